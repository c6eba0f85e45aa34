//! The Python module `haar_rs._core`: arguments and errors are converted here, and no more.

use pyo3::prelude::*;

mod adaboost;
mod convert;
mod haar;
mod opencv;
mod runtime;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    adaboost::register(module)?;
    haar::register(module)?;
    runtime::register(module)?;
    opencv::register(module)?;
    Ok(())
}
