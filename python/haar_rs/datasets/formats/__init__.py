"""One reader for each annotation format. Each turns a file into entries and opens no image."""
