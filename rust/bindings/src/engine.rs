//! Pyramids, and a model that is ready to scan them.

use haar_core::engine::budget::Budget;
use haar_core::engine::candidate::Candidate;
use haar_core::engine::model::Wanted;
use haar_core::engine::screen::Search;
use haar_core::engine::sweep::Shortcuts;
use haar_core::engine::{model, pyramid};
use haar_core::threads;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::convert::{self, raise};
use crate::parts;

#[pyclass(frozen, module = "haar_rs._core")]
pub struct Pyramid(pub pyramid::Pyramid);

#[pymethods]
impl Pyramid {
    #[new]
    fn new(py: Python, pixels: PyReadonlyArrayDyn<u8>) -> PyResult<Self> {
        let image = convert::image(&pixels, false)?;
        py.detach(|| pyramid::Pyramid::new(&image, 1)).map(Self).map_err(raise)
    }

    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.0.width(), self.0.height())
    }
}

fn candidate_rows<'py>(
    py: Python<'py>,
    candidates: &[Candidate],
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let row = |c: &Candidate| [c.x, c.y, c.width, c.height, c.roll, c.yaw, c.score, c.label as f32];
    PyArray1::from_iter(py, candidates.iter().flat_map(row)).reshape([candidates.len(), 8])
}

type Column<'py, T = f32> = Bound<'py, PyArray1<T>>;
type Columns<'py> =
    (Bound<'py, PyArray2<f32>>, Column<'py>, Column<'py>, Column<'py>, Column<'py, isize>);
/// A pyramid, with the sizes and the views to look for in it.
type Scan = (Py<Pyramid>, (f32, f32), Vec<usize>);

#[pyclass(frozen, module = "haar_rs._core")]
pub struct Engine(model::Model);

#[pymethods]
impl Engine {
    #[new]
    fn new(model: &Bound<PyAny>) -> PyResult<Self> {
        parts::model(model).map(Self)
    }

    /// Boxes as xyxy in an image of `full_size`, which is `scale` times the pixels' size; then
    /// scores, yaws, rolls and the labels' numbers.
    fn detect<'py>(
        &self,
        picture: (PyReadonlyArrayDyn<'py, u8>, bool, (f32, f32), f32),
        sizes: (f32, f32),
        views: &[u8],
        wanted: (f32, f32, f32),
        shortcuts: (bool, bool),
        threads: usize,
    ) -> PyResult<Columns<'py>> {
        let (pixels, blue_first, full_size, scale) = picture;
        let py = pixels.py();
        let image = convert::image(&pixels, blue_first)?;
        let views: Vec<_> = (0..views.len()).filter(|&view| views[view] != 0).collect();
        let shortcuts = Shortcuts { best_view_only: shortcuts.0, coarse_to_fine: shortcuts.1 };
        let (sizes, budget) = (
            (sizes.0 / scale, sizes.1 / scale),
            Budget::for_pixels(image.width() * image.height()),
        );
        let search = Search { sizes, views: &views, max_yaw: wanted.0, shortcuts, budget, threads };
        let wanted = Wanted { max_roll: wanted.1, min_score: wanted.2 };
        let found = py.detach(|| match image.pixels() {
            [] => Ok(Vec::new()),
            _ => self.0.detect(&pyramid::Pyramid::new(&image, threads)?, &search, &wanted),
        });
        let found = found.map_err(raise)?;
        let column = |part: fn(&Candidate) -> f32| PyArray1::from_iter(py, found.iter().map(part));
        let corners = found.iter().flat_map(|object| object.corners(scale, full_size));
        Ok((
            PyArray1::from_iter(py, corners).reshape([found.len(), 4])?,
            column(|object| object.score),
            column(|object| object.yaw),
            column(|object| object.roll),
            PyArray1::from_iter(py, found.iter().map(|object| object.label as isize)),
        ))
    }

    /// Keeps at most `most` of each scan's candidates, evenly spaced, and tells how many it had.
    fn mine<'py>(
        &self,
        py: Python<'py>,
        scans: Vec<Scan>,
        screen_only: bool,
        most: usize,
        threads: usize,
    ) -> PyResult<Vec<(Bound<'py, PyArray2<f32>>, usize)>> {
        let found = py.detach(|| {
            threads::map(threads, scans.iter().collect(), |(pyramid, sizes, views)| {
                let search = Search {
                    sizes: *sizes,
                    views,
                    max_yaw: 90.0,
                    shortcuts: Shortcuts::default(),
                    budget: Budget::unlimited(),
                    threads: 1,
                };
                let pyramid = &pyramid.get().0;
                let all = if screen_only {
                    self.0.screen().scan(pyramid, &search)
                } else {
                    self.0.candidates(pyramid, &search)
                }?;
                let kept = all.len().min(most);
                Ok((
                    (0..kept)
                        .map(|index| all[(2 * index + 1) * all.len() / (2 * kept)])
                        .collect::<Vec<_>>(),
                    all.len(),
                ))
            })
        });
        let rows = found.into_iter().map(|found| {
            let (kept, count) = found.map_err(raise)?;
            Ok((candidate_rows(py, &kept)?, count))
        });
        rows.collect()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Pyramid>()?;
    module.add_class::<Engine>()
}
