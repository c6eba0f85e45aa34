//! Pyramids, and a model that is ready to scan them.

use haar_core::engine::budget::Budget;
use haar_core::engine::candidate::Candidate;
use haar_core::engine::model::{Object, Wanted};
use haar_core::engine::pyramid::Colour;
use haar_core::engine::regressor::LANDMARKS;
use haar_core::engine::screen::Search;
use haar_core::engine::sweep::Shortcuts;
use haar_core::engine::{model, pyramid};
use haar_core::threads;
use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::convert::{self, raise};
use crate::parts::{self, field, rows};

/// A `haar_rs.images.Picture`: pixels, whether blue comes first, the full size, the scale and chroma.
type Picture<'py> =
    (PyReadonlyArrayDyn<'py, u8>, bool, (f32, f32), f32, Option<PyReadonlyArrayDyn<'py, u8>>);

fn colour<'a>(picture: &'a Picture, is_used: bool) -> PyResult<Colour<'a>> {
    Ok(match &picture.4 {
        _ if !is_used => Colour::Unused,
        Some(planes) => Colour::Planes(convert::elements(planes)?),
        None => Colour::OfImage,
    })
}

#[pyclass(frozen, module = "haar_rs._core")]
pub struct Pyramid(pub pyramid::Pyramid);

#[pymethods]
impl Pyramid {
    #[new]
    fn new(py: Python, picture: Picture, in_colour: bool, evens_exposure: bool) -> PyResult<Self> {
        let (image, colour) =
            (convert::image(&picture.0, picture.1)?, colour(&picture, in_colour)?);
        let pyramid = py.detach(|| pyramid::Pyramid::new(&image, colour, evens_exposure, 1));
        pyramid.map(Self).map_err(raise)
    }

    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.0.width(), self.0.height())
    }

    #[getter]
    fn is_monochrome(&self) -> bool {
        self.0.is_monochrome()
    }
}

fn candidate_rows<'py>(
    py: Python<'py>,
    candidates: &[Candidate],
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let row = |c: &Candidate| {
        [c.x, c.y, c.width, c.height, c.roll, c.yaw, c.score, c.label as f32, c.view as f32]
    };
    PyArray1::from_iter(py, candidates.iter().flat_map(row)).reshape([candidates.len(), 9])
}

/// Rows of left, top, right, bottom, roll, yaw and label, in an image `scale` times the size.
fn hints(near: &PyReadonlyArray2<f32>, scale: f32) -> PyResult<Vec<Candidate>> {
    let sound = rows::<_, _, 7>(near)?.iter().filter(|row| {
        row.iter().all(|value| value.abs() <= 1e7) && (row[2] - row[0]).min(row[3] - row[1]) >= 1.0
    });
    let hint = |&[left, top, right, bottom, roll, yaw, label]: &[f32; 7]| Candidate {
        x: (left + right) / 2.0 / scale,
        y: (top + bottom) / 2.0 / scale,
        width: (right - left) / scale,
        height: (bottom - top) / scale,
        roll,
        yaw: yaw.clamp(-90.0, 90.0),
        label: label as u32,
        ..Candidate::default()
    };
    Ok(sound.map(hint).collect())
}

type Column<'py, T = f32> = Bound<'py, PyArray1<T>>;
/// The fields of `haar_rs.detection.backends.Found`.
type Columns<'py> = (
    Bound<'py, PyArray2<f32>>,
    Column<'py>,
    Column<'py>,
    Column<'py>,
    Column<'py, isize>,
    Bound<'py, PyArray3<f32>>,
    Column<'py>,
    Column<'py>,
);
/// A pyramid, with the sizes and the views to look for in it.
type Scan = (Py<Pyramid>, (f32, f32), Vec<usize>);

#[pyclass(frozen, module = "haar_rs._core")]
pub struct Engine {
    model: model::Model,
    /// What detects in monochrome images, if not `model`.
    for_grey: Option<model::Model>,
    evens_exposure: bool,
    #[pyo3(get)]
    uses_colour: bool,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(model: &Bound<PyAny>) -> PyResult<Self> {
        let for_grey: Option<Bound<PyAny>> = field(model, "for_grey")?;
        let for_grey = for_grey.as_ref().map(parts::model).transpose()?;
        let (evens_exposure, model) = (field(model, "evens_exposure")?, parts::model(model)?);
        Ok(Self { uses_colour: model.uses_colour(), model, for_grey, evens_exposure })
    }

    /// `query` is a `haar_rs.detection.backends.Query`, and `views` has a flag for each view.
    fn detect<'py>(
        &self,
        picture: Picture<'py>,
        query: &Bound<'py, PyAny>,
        views: &[u8],
    ) -> PyResult<Columns<'py>> {
        let (py, full_size, scale) = (query.py(), picture.2, picture.3);
        let image = convert::image(&picture.0, picture.1)?;
        let colour = colour(&picture, self.uses_colour)?;
        let views: Vec<_> = (0..views.len()).filter(|&view| views[view] != 0).collect();
        let (least, greatest): (f32, f32) = field(query, "sizes")?;
        let (best_view_only, coarse_to_fine) = field(query, "shortcuts")?;
        let search = Search {
            sizes: (least / scale, greatest / scale),
            own_sizes: field::<bool>(query, "own_sizes")?.then_some(scale.recip()),
            usual_size: field::<f32>(query, "usual_size")? / scale,
            views: &views,
            max_yaw: field(query, "max_yaw")?,
            shortcuts: Shortcuts { best_view_only, coarse_to_fine },
            budget: Budget::for_pixels(image.width() * image.height()),
            threads: field(query, "threads")?,
        };
        let near: Option<PyReadonlyArray2<f32>> = field(query, "near")?;
        let wanted = Wanted {
            max_roll: field(query, "max_roll")?,
            min_score: field(query, "min_score")?,
            penalty_share: field(query, "penalty_share")?,
            hints: &near.map_or(Ok(Vec::new()), |near| hints(&near, scale))?,
        };
        let objects = py.detach(|| {
            if image.pixels().is_empty() {
                return Ok(Vec::new());
            }
            let pyramid =
                pyramid::Pyramid::new(&image, colour, self.evens_exposure, search.threads)?;
            let for_grey = self.for_grey.as_ref().filter(|_| pyramid.is_monochrome());
            for_grey.unwrap_or(&self.model).detect(&pyramid, &search, &wanted)
        });
        let objects = objects.map_err(raise)?;
        let column = |part: fn(&Object) -> f32| PyArray1::from_iter(py, objects.iter().map(part));
        let corners = objects.iter().flat_map(|object| object.found.corners(scale, full_size));
        let each = if self.model.has_landmarks() { LANDMARKS } else { 0 };
        let landmarks = objects.iter().flat_map(|object| object.landmarks[..each].as_flattened());
        Ok((
            PyArray1::from_iter(py, corners).reshape([objects.len(), 4])?,
            column(|object| object.found.score),
            column(|object| object.found.yaw),
            column(|object| object.found.roll),
            PyArray1::from_iter(py, objects.iter().map(|object| object.found.label as isize)),
            PyArray1::from_iter(py, landmarks.map(|at| at * scale)).reshape([
                objects.len(),
                each,
                2,
            ])?,
            column(|object| object.pitch),
            column(|object| object.logit),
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
                    own_sizes: None,
                    usual_size: 0.0,
                    views,
                    max_yaw: 90.0,
                    shortcuts: Shortcuts::default(),
                    budget: Budget::unlimited(),
                    threads: 1,
                };
                let pyramid = &pyramid.get().0;
                let all = if screen_only {
                    self.model.screen().scan(pyramid, &search)
                } else {
                    self.model.candidates(pyramid, &search, &[])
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
