"""A local web page that runs a detector on the camera, or on a dropped photo."""
