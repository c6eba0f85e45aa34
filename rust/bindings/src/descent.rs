//! Gradient descent on tables that Python holds, as (tables, 64 entries, 8 outputs).

use haar_core::training::descent::{self, ENTRIES, OUTPUTS};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray3,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::convert::{ArgumentError, elements};
use crate::parts::rows;

/// Each table's indices for `count` samples from `first` on, if there is a row for each table.
fn columns<'a>(
    indices: &'a PyReadonlyArray2<u8>,
    tables: &[usize],
    (first, count): (usize, usize),
) -> PyResult<Vec<&'a [u8]>> {
    let (all, (length, samples)) = (elements(indices)?, indices.as_array().dim());
    if tables != [length, ENTRIES, OUTPUTS] || first.saturating_add(count) > samples {
        return Err(ArgumentError::new_err("each table needs an index for each sample"));
    }
    Ok((0..length).map(|table| &all[table * samples + first..][..count]).collect())
}

#[pyfunction]
fn sum_tables<'py>(
    py: Python<'py>,
    tables: PyReadonlyArray3<f32>,
    indices: PyReadonlyArray2<u8>,
    first: usize,
    count: usize,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let indices = columns(&indices, tables.shape(), (first, count))?;
    let tables = elements(&tables)?.as_chunks().0.as_chunks().0;
    let sums = py.detach(|| descent::sums(tables, &indices, count, threads));
    PyArray1::from_vec(py, sums.into_flattened()).reshape([count, OUTPUTS])
}

/// Changes `tables` in place, by the slopes of the samples from `first` on.
#[pyfunction]
fn descend(
    mut tables: PyReadwriteArray3<f32>,
    indices: PyReadonlyArray2<u8>,
    first: usize,
    slopes: PyReadonlyArray2<f32>,
    gains: PyReadonlyArray2<f32>,
    smoothing: f32,
    threads: usize,
) -> PyResult<()> {
    let (py, slopes, gains) = (tables.py(), rows(&slopes)?, rows(&gains)?);
    let indices = columns(&indices, tables.shape(), (first, slopes.len()))?;
    if gains.len() != indices.len() || !tables.is_c_contiguous() {
        return Err(ArgumentError::new_err("the tables must be contiguous, and each needs gains"));
    }
    let tables = tables.as_slice_mut()?.as_chunks_mut().0.as_chunks_mut().0;
    py.detach(|| descent::descend(tables, &indices, slopes, gains, smoothing, threads));
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sum_tables, module)?)?;
    module.add_function(wrap_pyfunction!(descend, module)?)
}
