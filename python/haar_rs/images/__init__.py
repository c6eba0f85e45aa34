"""Any image that a user may give, as upright 8-bit pixels."""

from .formats import IMAGE_SUFFIXES, list_images
from .limits import MAX_PIXELS, MAX_SIDE
from .loading import ImageLike, Picture, Shrink, load_image, read_colour, read_grey, read_size

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "MAX_SIDE",
    "ImageLike",
    "Picture",
    "Shrink",
    "list_images",
    "load_image",
    "read_colour",
    "read_grey",
    "read_size",
]
