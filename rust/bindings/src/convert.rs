//! NumPy arrays and core errors, each in the other side's terms.

use haar_core::image::Image;
use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

pyo3::import_exception!(haar_rs.errors, ArgumentError);

/// Raises a core error as `haar_rs.ArgumentError`.
pub fn raise(error: haar_core::Error) -> PyErr {
    ArgumentError::new_err(error.0)
}

/// An array's elements in row-major order.
pub fn elements<'a, T: numpy::Element, D: numpy::ndarray::Dimension>(
    array: &'a numpy::PyReadonlyArray<'_, T, D>,
) -> PyResult<&'a [T]> {
    // `as_slice` also accepts column-major arrays, whose elements are in another order.
    let slice = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    slice.ok_or_else(|| ArgumentError::new_err("the array must be C-contiguous and aligned"))
}

/// A C-contiguous `(height, width)` or `(height, width, channels)` array as an image.
pub fn image<'a>(array: &'a PyReadonlyArrayDyn<'_, u8>, blue_first: bool) -> PyResult<Image<'a>> {
    let shape = match *array.shape() {
        [height, width] => (height, width, 1),
        [height, width, channels] => (height, width, channels),
        _ => return Err(ArgumentError::new_err("an image has two or three dimensions")),
    };
    Image::new(elements(array)?, shape, blue_first).map_err(raise)
}
