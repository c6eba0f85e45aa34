//! Haar features on patches.

use haar_core::haar::{self, Patches};
use numpy::{PyReadonlyArray3, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::convert::{elements, raise};

#[pyfunction]
fn fill_haar_values(
    py: Python,
    patches: PyReadonlyArray3<u8>,
    features: PyReadonlyArray3<i32>,
    mut values: PyReadwriteArray2<f32>,
    threads: usize,
) -> PyResult<()> {
    let (_, height, width) = patches.as_array().dim();
    let patches = Patches { pixels: elements(&patches)?, width, height };
    let features = elements(&features)?.as_chunks().0.as_chunks().0;
    let values = values.as_slice_mut()?;
    py.detach(|| haar::evaluate(patches, features, values, threads)).map_err(raise)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fill_haar_values, module)?)
}
