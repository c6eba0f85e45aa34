"""One reader for each annotation format. None of them looks for an image or opens one."""
