//! OpenCV's cascades and `groupRectangles`.

use haar_core::opencv::{self, Classifier, Hit, Search};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::convert::{self, raise};

/// Rectangles, counts and weights.
type Hits<'py> = (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<f64>>);

fn arrays<'py>(py: Python<'py>, hits: &[Hit]) -> PyResult<Hits<'py>> {
    Ok((
        PyArray1::from_iter(py, hits.iter().flat_map(|hit| hit.rect)).reshape([hits.len(), 4])?,
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.count)),
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.weight)),
    ))
}

#[pyclass(frozen, module = "haar_rs._core")]
struct OpenCvCascade(Classifier);

#[pymethods]
impl OpenCvCascade {
    #[staticmethod]
    fn read(py: Python<'_>, content: &[u8]) -> PyResult<Option<Self>> {
        Ok(py.detach(|| Classifier::read(content)).map_err(raise)?.map(Self))
    }

    #[getter]
    fn window_size(&self) -> (usize, usize) {
        (self.0.cascade().width, self.0.cascade().height)
    }

    #[getter]
    fn is_lbp(&self) -> bool {
        self.0.cascade().is_lbp
    }

    #[getter]
    fn stage_count(&self) -> usize {
        self.0.cascade().stage_count()
    }

    #[getter]
    fn tree_count(&self) -> usize {
        self.0.cascade().tree_count()
    }

    fn detect<'py>(
        &self,
        pixels: PyReadonlyArrayDyn<'py, u8>,
        blue_first: bool,
        search: (f64, (i32, i32), (i32, i32)),
        min_neighbours: i32,
        threads: usize,
    ) -> PyResult<Hits<'py>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, blue_first)?);
        let (scale_factor, min_size, max_size) = search;
        let search = Search { scale_factor, min_size, max_size };
        let hits = py.detach(|| self.0.detect(&image, search, min_neighbours, threads));
        arrays(py, &hits.map_err(raise)?)
    }
}

#[pyfunction]
fn group_rectangles<'py>(
    rects: PyReadonlyArray2<'py, i32>,
    threshold: i32,
    eps: f64,
) -> PyResult<Hits<'py>> {
    let (rects, py) = (convert::elements(&rects)?.as_chunks().0, rects.py());
    let hits = rects.iter().map(|&rect| Hit { rect, count: 1, weight: 0.0 }).collect();
    arrays(py, &py.detach(|| opencv::group(hits, threshold, eps)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<OpenCvCascade>()?;
    module.add_function(wrap_pyfunction!(group_rectangles, module)?)
}
