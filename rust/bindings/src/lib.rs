//! The Python module `haar_rs._core`: arguments and errors are converted here, and no more.

use pyo3::prelude::*;

mod adaboost;
mod convert;
mod descent;
mod engine;
mod haar;
mod opencv;
mod paint;
mod parts;
mod runtime;
mod training;
mod ycbcr;

// Free-threaded Python is untested, so it keeps its GIL.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    adaboost::register(module)?;
    haar::register(module)?;
    paint::register(module)?;
    ycbcr::register(module)?;
    runtime::register(module)?;
    opencv::register(module)?;
    descent::register(module)?;
    engine::register(module)?;
    training::register(module)?;
    Ok(())
}
