//! The kernels that the training loop calls.

use haar_core::engine::batch::Prepared;
use haar_core::engine::cascade::Shape;
use haar_core::engine::cutter::Placement;
use haar_core::engine::window::{MOST_CELLS, Window};
use haar_core::training::distort::{self, Distortion};
use haar_core::training::fit::{Booster, Fitting};
use haar_core::training::patches::{self, Patches};
use haar_core::training::search::{self, Effort};
use numpy::{
    PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArray3, PyReadwriteArray3, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::convert::{ArgumentError, elements, raise};
use crate::engine::Pyramid;
use crate::parts::{self, field, rows};

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    if condition { Ok(()) } else { Err(ArgumentError::new_err(message)) }
}

/// The pixels of `count` patches, and each one's width and height.
fn writable<'a>(
    patches: &'a mut PyReadwriteArray3<u8>,
    count: usize,
) -> PyResult<(&'a mut [u8], (usize, usize))> {
    let (length, height, width) = patches.as_array().dim();
    require(
        length == count && patches.is_c_contiguous(),
        "the patches must be contiguous, one for each row",
    )?;
    require(
        width.min(height) >= 2 && width.max(height) <= 4 * MOST_CELLS,
        "the patches' size is out of range",
    )?;
    Ok((patches.as_slice_mut()?, (width, height)))
}

fn of_window<'a>(window: &'a Window, patches: &'a PyReadonlyArray3<u8>) -> PyResult<Patches<'a>> {
    let (_, height, width) = patches.as_array().dim();
    Patches::new(window, elements(patches)?, (width, height)).map_err(raise)
}

#[pyfunction]
fn cut_patches(
    py: Python,
    pyramids: Vec<Py<Pyramid>>,
    images: PyReadonlyArray1<i64>,
    placements: PyReadonlyArray2<f32>,
    mut out: PyReadwriteArray3<u8>,
    threads: usize,
) -> PyResult<()> {
    let sources = elements(&images)?.iter().zip(rows(&placements)?).map(
        |(&image, &[x, y, across, down, roll])| {
            let pyramid = pyramids
                .get(image as usize)
                .ok_or_else(|| ArgumentError::new_err("there is no such image"))?;
            Ok((&pyramid.get().0, Placement { centre: [x, y], steps: [across, down], roll }))
        },
    );
    let sources = sources.collect::<PyResult<Vec<_>>>()?;
    let (out, size) = writable(&mut out, sources.len())?;
    py.detach(|| patches::cut(&sources, size, out, threads));
    Ok(())
}

#[pyfunction]
fn distort_patches(
    py: Python,
    mut patches: PyReadwriteArray3<u8>,
    distortions: PyReadonlyArray2<f32>,
    covers: PyReadonlyArray3<u8>,
    seed: u64,
    threads: usize,
) -> PyResult<()> {
    let distortions = rows::<_, _, 17>(&distortions)?.iter().map(|row| Distortion {
        cover: row[0] as usize,
        ellipse: [row[1], row[2], row[3], row[4]],
        sketch: row[16],
        blur: [row[5], row[6]],
        bend: row[7],
        light: [row[8], row[9], row[10]],
        noise: row[11],
        cut: [row[12], row[13], row[14], row[15]].map(|pixels| pixels as usize),
    });
    let (distortions, covers): (Vec<_>, _) = (distortions.collect(), elements(&covers)?);
    let (patches, size) = writable(&mut patches, distortions.len())?;
    py.detach(|| distort::apply(patches, size, &distortions, covers, seed, threads));
    Ok(())
}

#[pyfunction]
fn score_patches<'py>(
    py: Python<'py>,
    window: &Bound<PyAny>,
    cascade: &Bound<PyAny>,
    patches: PyReadonlyArray3<u8>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<i32>>> {
    let window = parts::window(window)?;
    let prepared = Prepared::new(parts::cascade(cascade)?, &window).map_err(raise)?;
    let patches = of_window(&window, &patches)?;
    Ok(PyArray1::from_vec(py, py.detach(|| patches.scores(&prepared, threads))))
}

#[pyfunction]
fn table_indices<'py>(
    py: Python<'py>,
    window: &Bound<PyAny>,
    cascade: &Bound<PyAny>,
    patches: PyReadonlyArray3<u8>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let window = parts::window(window)?;
    let prepared = Prepared::new(parts::cascade(cascade)?, &window).map_err(raise)?;
    let patches = of_window(&window, &patches)?;
    let indices = py.detach(|| patches.indices(&prepared, threads));
    PyArray1::from_vec(py, indices).reshape([prepared.cascade().tables().count(), patches.count()])
}

fn fitting(fitting: &Bound<PyAny>) -> PyResult<Fitting> {
    Ok(Fitting {
        shape: Shape::new(field(fitting, "features")?, field(fitting, "bits")?).map_err(raise)?,
        scale: field(fitting, "scale")?,
        shrinkage: field(fitting, "shrinkage")?,
        smoothing: field(fitting, "smoothing")?,
        prior: field(fitting, "prior")?,
        largest_entry: field(fitting, "largest_entry")?,
        residual_limit: field(fitting, "residual_limit")?,
    })
}

/// The samples' targets, importance and scores so far.
type State<'py> =
    (PyReadonlyArray1<'py, f32>, PyReadonlyArray1<'py, f32>, PyReadonlyArray1<'py, i32>);

fn booster<'a>(
    fitting: Fitting,
    (targets, importance, scores): &'a State,
) -> PyResult<Booster<'a>> {
    Booster::new(fitting, elements(targets)?, elements(importance)?, elements(scores)?)
        .map_err(raise)
}

#[pyfunction]
fn fit_tables<'py>(
    py: Python<'py>,
    settings: &Bound<PyAny>,
    state: State,
    indices: PyReadonlyArray2<u8>,
) -> PyResult<Bound<'py, PyArray2<i8>>> {
    let fitting = fitting(settings)?;
    let mut booster = booster(fitting, &state)?;
    let ((count, samples), indices) = (indices.as_array().dim(), elements(&indices)?);
    require(samples == booster.scores.len(), "each table needs an index for each sample")?;
    let tables: Vec<_> =
        py.detach(|| indices.chunks(samples).flat_map(|row| booster.add_table(row)).collect());
    PyArray1::from_vec(py, tables).reshape([count, fitting.shape.entries()])
}

#[pyclass(module = "haar_rs._core")]
#[derive(Default)]
struct Pool(search::Pool);

#[pymethods]
impl Pool {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn fill(
        &mut self,
        py: Python,
        window: &Bound<PyAny>,
        taps: PyReadonlyArray2<u8>,
        patches: PyReadonlyArray3<u8>,
        threads: usize,
    ) -> PyResult<()> {
        let window = parts::window(window)?;
        let patches = of_window(&window, &patches)?;
        let taps = rows::<_, _, 4>(&taps)?.iter().map(|row| (parts::tap(row), row[3])).collect();
        py.detach(|| self.0.fill(&patches, taps, threads)).map_err(raise)
    }

    fn search<'py>(
        &self,
        settings: &Bound<'py, PyAny>,
        state: State,
        count: usize,
        seed: u64,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let (py, fitting) = (settings.py(), fitting(settings)?);
        let effort = Effort {
            candidates: field(settings, "candidates")?,
            lean: field(settings, "lean")?,
            threads,
        };
        let mut booster = booster(fitting, &state)?;
        let features =
            py.detach(|| self.0.search(&mut booster, fitting.shape, count, &effort, seed));
        let rows = features.map_err(raise)?.into_iter().flat_map(parts::feature_row);
        PyArray1::from_iter(py, rows).reshape([count, fitting.shape.features(), 8])
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Pool>()?;
    module.add_function(wrap_pyfunction!(cut_patches, module)?)?;
    module.add_function(wrap_pyfunction!(distort_patches, module)?)?;
    module.add_function(wrap_pyfunction!(score_patches, module)?)?;
    module.add_function(wrap_pyfunction!(table_indices, module)?)?;
    module.add_function(wrap_pyfunction!(fit_tables, module)?)
}
