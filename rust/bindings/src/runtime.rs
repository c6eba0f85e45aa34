//! The instruction set, the core count and grey conversion.

use haar_core::{grey, memory, simd, threads};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::convert::{self, raise};

#[pyfunction]
fn instruction_sets() -> Vec<&'static str> {
    simd::available()
}

#[pyfunction]
fn instruction_set() -> &'static str {
    simd::name()
}

#[pyfunction]
fn choose_instruction_set(name: &str) -> PyResult<()> {
    simd::choose(name).map_err(raise)
}

#[pyfunction]
fn usable_cores() -> usize {
    threads::usable_cores()
}

#[pyfunction]
fn to_grey<'py>(
    py: Python<'py>,
    pixels: PyReadonlyArrayDyn<'py, u8>,
    blue_first: bool,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let image = convert::image(&pixels, blue_first)?;
    let grey = py.detach(|| grey::convert(&image));
    PyArray1::from_vec(py, grey).reshape([image.height(), image.width()])
}

#[pyfunction]
fn release_memory() {
    memory::release();
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    if let Some(name) = std::env::var("HAAR_RS_SIMD").ok().filter(|name| !name.is_empty()) {
        simd::choose(&name.to_lowercase())
            .map_err(|error| raise(haar_core::Error(format!("HAAR_RS_SIMD: {error}"))))?;
    }
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(instruction_sets, module)?)?;
    module.add_function(wrap_pyfunction!(instruction_set, module)?)?;
    module.add_function(wrap_pyfunction!(choose_instruction_set, module)?)?;
    module.add_function(wrap_pyfunction!(usable_cores, module)?)?;
    module.add_function(wrap_pyfunction!(release_memory, module)?)?;
    module.add_function(wrap_pyfunction!(to_grey, module)?)
}
