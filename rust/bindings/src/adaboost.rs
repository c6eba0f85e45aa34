//! The searches of a boosting round, and its weights.

use haar_core::adaboost::{self, Matrix};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::convert::{elements, raise};

type Neighbours = Option<(usize, usize)>;

#[derive(FromPyObject)]
enum Values<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

fn matrix<'a, V: numpy::Element + Copy + Into<f64>>(
    array: &'a PyReadonlyArray2<'_, V>,
) -> PyResult<Matrix<'a, V>> {
    Matrix::new(array.as_slice()?, array.as_array().dim(), array.is_c_contiguous()).map_err(raise)
}

/// Runs `$work` on the values as a matrix of their own precision, without the GIL.
macro_rules! with_matrix {
    ($py:expr, $values:expr, $work:expr) => {
        match &$values {
            Values::Single(array) => matrix(array).map(|matrix| $py.detach(|| $work(matrix))),
            Values::Double(array) => matrix(array).map(|matrix| $py.detach(|| $work(matrix))),
        }?
        .map_err(raise)
    };
}

#[pyclass(frozen, module = "haar_rs._core")]
struct RoundWeights(adaboost::Weights);

#[pymethods]
impl RoundWeights {
    #[new]
    fn new(logarithms: PyReadonlyArray1<f64>) -> PyResult<Self> {
        adaboost::Weights::new(elements(&logarithms)?).map(Self).map_err(raise)
    }

    #[getter]
    fn log_total(&self) -> f64 {
        self.0.log_total
    }

    fn fractions<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.0.fractions())
    }
}

/// NumPy lets a boolean hold any byte, and Rust does not, so booleans arrive as bytes.
fn flags(bytes: &PyReadonlyArray1<u8>) -> PyResult<Vec<bool>> {
    Ok(elements(bytes)?.iter().map(|&byte| byte != 0).collect())
}

#[pyclass(frozen, module = "haar_rs._core")]
struct StumpSearch(adaboost::StumpSearch);

#[pymethods]
impl StumpSearch {
    #[new]
    fn new(
        py: Python,
        values: Values,
        positive: PyReadonlyArray1<u8>,
        threads: usize,
    ) -> PyResult<Self> {
        let positive = &flags(&positive)?;
        with_matrix!(py, values, |matrix| adaboost::StumpSearch::new(matrix, positive, threads))
            .map(Self)
    }

    fn best(&self, py: Python, weights: &RoundWeights) -> PyResult<(usize, Neighbours, i8, f64)> {
        let stump = py.detach(|| self.0.best(&weights.0)).map_err(raise)?;
        Ok((stump.feature, stump.between, stump.sign, stump.error()))
    }
}

#[pyclass(frozen, module = "haar_rs._core")]
struct TableSearch(adaboost::TableSearch);

#[pymethods]
impl TableSearch {
    #[new]
    fn new(
        py: Python,
        values: Values,
        positive: PyReadonlyArray1<u8>,
        bins: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let positive = &flags(&positive)?;
        with_matrix!(py, values, |matrix| adaboost::TableSearch::new(
            matrix, positive, bins, threads
        ))
        .map(Self)
    }

    fn best(
        &self,
        py: Python,
        weights: &RoundWeights,
    ) -> PyResult<(usize, f64, f64, Vec<[f64; 2]>)> {
        let table = py.detach(|| self.0.best(&weights.0)).map_err(raise)?;
        Ok((table.feature, table.low, table.scale, table.weights))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RoundWeights>()?;
    module.add_class::<StumpSearch>()?;
    module.add_class::<TableSearch>()
}
