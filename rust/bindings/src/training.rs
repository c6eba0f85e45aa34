//! The kernels that the training loop calls.

use haar_core::engine::batch::Prepared;
use haar_core::engine::candidate::Candidate;
use haar_core::engine::cascade::Shape;
use haar_core::engine::channel::{Channel, PatchShape};
use haar_core::engine::cutter::Placement;
use haar_core::engine::framing::Framing;
use haar_core::engine::window::{MOST_CELLS, Window};
use haar_core::training::augment::{self, Augmentation};
use haar_core::training::fit::{Booster, Fitting};
use haar_core::training::patches::{self, Patches};
use haar_core::training::search::{self, Effort};
use numpy::{
    PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::convert::{ArgumentError, elements, raise};
use crate::engine::Pyramid;
use crate::parts::{self, field, rows};

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    if condition { Ok(()) } else { Err(ArgumentError::new_err(message)) }
}

/// The grey pixels' width and height, and the channels, of a `PatchShape`.
fn patch_shape(shape: &Bound<PyAny>) -> PyResult<((usize, usize), Vec<Channel>)> {
    let (width, height): (usize, usize) = field(shape, "pixels")?;
    let channels = parts::channels(shape)?;
    let least = if channels.is_empty() { 2 } else { 4 };
    require(
        width.min(height) >= least && width.max(height) <= 4 * MOST_CELLS,
        "the patches' size is out of range",
    )?;
    Ok(((width, height), channels))
}

fn writable<'a>(
    patches: &'a mut PyReadwriteArrayDyn<u8>,
    count: usize,
    shape: PatchShape,
) -> PyResult<&'a mut [u8]> {
    require(
        patches.len() == count * shape.bytes() && patches.is_c_contiguous(),
        "the patches must be contiguous, one for each row",
    )?;
    Ok(patches.as_slice_mut()?)
}

fn of_window<'a>(window: &'a Window, patches: &'a PyReadonlyArrayDyn<u8>) -> PyResult<Patches<'a>> {
    Patches::new(window, elements(patches)?, patches.shape().iter().skip(1).product())
        .map_err(raise)
}

/// Cuts as a judge does. A row of `boxes` has x, y, width, height, roll, side and shear.
#[pyfunction]
fn cut_patches(
    shape: &Bound<PyAny>,
    pyramids: Vec<Py<Pyramid>>,
    images: PyReadonlyArray1<i64>,
    boxes: PyReadonlyArray2<f32>,
    mut out: PyReadwriteArrayDyn<u8>,
    threads: usize,
) -> PyResult<()> {
    let framing =
        Framing { object: field(shape, "box")?, mirrors: false, stretches: true, least_roll: 0.0 };
    let sources = elements(&images)?.iter().zip(rows(&boxes)?).map(|(&image, row)| {
        let [x, y, width, height, roll, side, shear] = *row;
        let pyramid = pyramids.get(image as usize);
        let pyramid = pyramid.ok_or_else(|| ArgumentError::new_err("there is no such image"))?;
        let candidate = Candidate { x, y, width, height, roll, ..Candidate::default() };
        Ok((&pyramid.get().0, Placement { shear, ..framing.place(&candidate, side) }))
    });
    let sources = sources.collect::<PyResult<Vec<_>>>()?;
    let (py, (pixels, channels)) = (shape.py(), patch_shape(shape)?);
    let shape = PatchShape { pixels, channels: &channels };
    let out = writable(&mut out, sources.len(), shape)?;
    py.detach(|| patches::cut(&sources, shape, out, threads));
    Ok(())
}

#[pyfunction]
fn augment_patches(
    shape: &Bound<PyAny>,
    mut patches: PyReadwriteArrayDyn<u8>,
    augmentations: PyReadonlyArray2<f32>,
    covers: PyReadonlyArrayDyn<u8>,
    seed: u64,
    threads: usize,
) -> PyResult<()> {
    let changes = rows::<_, _, 23>(&augmentations)?.iter().map(|row| Augmentation {
        cover: row[0] as usize,
        ellipse: [row[1], row[2], row[3], row[4]],
        blur: [row[5], row[6]],
        bend: row[7],
        light: [row[8], row[9], row[10]],
        noise: row[11],
        edges: [row[12], row[13], row[14], row[15]],
        sketch: row[16],
        colour: [[row[17], row[18], row[19]], [row[20], row[21], row[22]]],
    });
    let (changes, covers): (Vec<_>, _) = (changes.collect(), elements(&covers)?);
    let (py, (pixels, channels)) = (shape.py(), patch_shape(shape)?);
    let shape = PatchShape { pixels, channels: &channels };
    let patches = writable(&mut patches, changes.len(), shape)?;
    py.detach(|| augment::apply(patches, shape, &changes, covers, seed, threads));
    Ok(())
}

#[pyfunction]
fn score_patches<'py>(
    py: Python<'py>,
    window: &Bound<PyAny>,
    cascade: &Bound<PyAny>,
    patches: PyReadonlyArrayDyn<u8>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<i32>>> {
    let window = parts::window(window)?;
    let prepared = Prepared::new(parts::cascade(cascade)?, &window).map_err(raise)?;
    let window = window.pruned(prepared.cascade().taps());
    let patches = of_window(&window, &patches)?;
    Ok(PyArray1::from_vec(py, py.detach(|| patches.scores(&prepared, threads))))
}

#[pyfunction]
fn table_indices<'py>(
    py: Python<'py>,
    window: &Bound<PyAny>,
    cascade: &Bound<PyAny>,
    patches: PyReadonlyArrayDyn<u8>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let window = parts::window(window)?;
    let prepared = Prepared::new(parts::cascade(cascade)?, &window).map_err(raise)?;
    let window = window.pruned(prepared.cascade().taps());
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

/// The tables, and the samples' scores with them.
#[pyfunction]
#[allow(clippy::type_complexity)]
fn fit_tables<'py>(
    py: Python<'py>,
    settings: &Bound<PyAny>,
    state: State,
    indices: PyReadonlyArray2<u8>,
) -> PyResult<(Bound<'py, PyArray2<i8>>, Bound<'py, PyArray1<i32>>)> {
    let fitting = fitting(settings)?;
    let mut booster = booster(fitting, &state)?;
    let ((count, samples), indices) = (indices.as_array().dim(), elements(&indices)?);
    require(samples == booster.scores.len(), "each table needs an index for each sample")?;
    let tables: Vec<_> =
        py.detach(|| indices.chunks(samples).flat_map(|row| booster.add_table(row)).collect());
    let tables = PyArray1::from_vec(py, tables).reshape([count, fitting.shape.entries()])?;
    Ok((tables, PyArray1::from_vec(py, booster.scores)))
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
        patches: PyReadonlyArrayDyn<u8>,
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
    module.add_function(wrap_pyfunction!(augment_patches, module)?)?;
    module.add_function(wrap_pyfunction!(score_patches, module)?)?;
    module.add_function(wrap_pyfunction!(table_indices, module)?)?;
    module.add_function(wrap_pyfunction!(fit_tables, module)?)
}
