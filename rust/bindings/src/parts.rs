//! The dataclasses of `haar_rs.model`, read into the core's checked types.

use haar_core::engine::candidate::{Candidate, UNLABELLED};
use haar_core::engine::cascade::{Cascade, Feature, Layer, Shape, Tables};
use haar_core::engine::channel::{Channel, Source};
use haar_core::engine::classic::{HaarCascade, HaarFeature};
use haar_core::engine::framing::{Framing, Viewer};
use haar_core::engine::judge::{Classifier, Judge};
use haar_core::engine::layered::{IntegerFeature, LayeredCascade};
use haar_core::engine::merging::Merging;
use haar_core::engine::model::{Label, Model, Reporting, Shared};
use haar_core::engine::regression::Regression;
use haar_core::engine::regressor::{LANDMARKS, Output, Quantity, Regressor};
use haar_core::engine::screen::{Cascades, Screen};
use haar_core::engine::steps::{Operation, Step};
use haar_core::engine::tap::Tap;
use haar_core::engine::tiles::Spacing;
use haar_core::engine::window::{Normalisation, Window};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::convert::{ArgumentError, elements, raise};

type Object<'py> = Bound<'py, PyAny>;

/// An attribute, converted.
pub fn field<'py, T: FromPyObjectOwned<'py>>(object: &Object<'py>, name: &str) -> PyResult<T> {
    object.getattr(name)?.extract().map_err(Into::into)
}

/// An array's elements as rows of `WIDTH`.
pub fn rows<'a, T: numpy::Element, D: numpy::ndarray::Dimension, const WIDTH: usize>(
    array: &'a numpy::PyReadonlyArray<'_, T, D>,
) -> PyResult<&'a [[T; WIDTH]]> {
    use numpy::PyUntypedArrayMethods;
    if array.shape().last() != Some(&WIDTH) {
        return Err(ArgumentError::new_err(format!("the array's rows must have {WIDTH} values")));
    }
    Ok(elements(array)?.as_chunks().0)
}

pub fn tap(bytes: &[u8]) -> Tap {
    Tap { plane: bytes[0], x: bytes[1], y: bytes[2] }
}

pub fn channels(owner: &Object) -> PyResult<Vec<Channel>> {
    each(owner, "channels", |channel| {
        let source = match field::<String>(channel, "source")?.as_str() {
            "luma" => Source::Luma,
            "cb" => Source::Cb,
            "cr" => Source::Cr,
            "aspect" => Source::Aspect,
            _ => return Err(ArgumentError::new_err("a channel's source is unknown")),
        };
        Ok(Channel { source, zoom: field(channel, "zoom")? })
    })
}

pub fn window(window: &Object) -> PyResult<Window> {
    let steps: PyReadonlyArray2<u8> = field(window, "steps")?;
    let steps = rows::<_, _, 13>(&steps)?.iter().map(|row| {
        let operation = match row[0] {
            0 => Operation::Pair,
            1 => Operation::Quad,
            2 => Operation::Edge,
            5 => Operation::Neutral,
            _ => return Err(ArgumentError::new_err("a plane's operation is unknown")),
        };
        Ok(Step { operation, taps: [1, 4, 7, 10].map(|at| tap(&row[at..])) })
    });
    let normalisation = field::<Option<usize>>(window, "margin")?
        .map_or(Normalisation::Local, Normalisation::Patch);
    Window::new(
        field(window, "cells")?,
        normalisation,
        channels(window)?,
        steps.collect::<PyResult<_>>()?,
    )
    .map_err(raise)
}

pub fn feature_row(Feature { plus, minus, bias, shift }: Feature) -> [u8; 8] {
    [plus.plane, plus.x, plus.y, minus.plane, minus.x, minus.y, bias, shift]
}

fn tables(cascade: &Object, features_each: usize) -> PyResult<Tables> {
    let shape = Shape::new(features_each, field(cascade, "bits")?).map_err(raise)?;
    let entries: PyReadonlyArray2<i8> = field(cascade, "tables")?;
    let ends: PyReadonlyArray1<i32> = field(cascade, "layer_ends")?;
    let thresholds: PyReadonlyArray1<i16> = field(cascade, "thresholds")?;
    let (ends, thresholds) = (elements(&ends)?, elements(&thresholds)?);
    if ends.len() != thresholds.len() {
        return Err(ArgumentError::new_err("the layers and their thresholds differ in number"));
    }
    if entries.as_array().ncols() != shape.entries() {
        return Err(ArgumentError::new_err("a table's length does not match its features' bits"));
    }
    let layers = ends
        .iter()
        .zip(thresholds)
        .map(|(&end, &threshold)| Layer { end: end as usize, threshold });
    Tables::new(shape, elements(&entries)?, layers.collect(), field(cascade, "restarts")?)
        .map_err(raise)
}

/// The features, and how many of them index each table.
fn features(owner: &Object) -> PyResult<(Vec<Feature>, usize)> {
    let array: PyReadonlyArray3<u8> = field(owner, "features")?;
    let features = rows::<_, _, 8>(&array)?.iter().map(|row| Feature {
        plus: tap(row),
        minus: tap(&row[3..]),
        bias: row[6],
        shift: row[7],
    });
    Ok((features.collect(), array.as_array().dim().1))
}

pub fn cascade(cascade: &Object) -> PyResult<Cascade> {
    let (features, each_table) = features(cascade)?;
    Cascade::new(features, tables(cascade, each_table)?).map_err(raise)
}

pub fn merging(merging: &Object) -> PyResult<Merging> {
    Ok(Merging {
        overlap: field(merging, "overlap")?,
        roll_gap: field(merging, "roll_gap")?,
        inside: field(merging, "inside")?,
        softness: field(merging, "softness")?,
        floor: field(merging, "floor")?,
        crowding: field(merging, "crowding")?,
    })
}

fn haar_cascade(cascade: &Object) -> PyResult<HaarCascade> {
    let array: PyReadonlyArray3<f32> = field(cascade, "features")?;
    let features = rows::<_, _, 22>(&array)?.iter().map(|row| HaarFeature {
        rectangles: [0, 5, 10, 15].map(|at| std::array::from_fn(|part| row[at + part] as i32)),
        centre: row[20],
        scale: row[21],
    });
    Ok(HaarCascade {
        features: features.collect(),
        tables: tables(cascade, array.as_array().dim().1)?,
    })
}

pub fn layered_cascade(cascade: &Object, size: (usize, usize)) -> PyResult<LayeredCascade> {
    let array: PyReadonlyArray3<i16> = field(cascade, "features")?;
    let features = rows::<_, _, 23>(&array)?.iter().map(|row| IntegerFeature {
        rectangles: [0, 5, 10, 15].map(|at| std::array::from_fn(|part| row[at + part].into())),
        multiplier: row[20],
        bias: row[21],
        scale: row[22],
    });
    let tables = tables(cascade, array.as_array().dim().1)?;
    LayeredCascade::new(size, &features.collect::<Vec<_>>(), &tables).map_err(raise)
}

fn object(view: &Object) -> PyResult<Candidate> {
    let (width, height) = field(view, "box")?;
    let pose = view.getattr("pose")?;
    let (roll, yaw) = (field(&pose, "roll")?, field(&pose, "yaw")?);
    let score = field(view, "offset")?;
    let label = field::<Option<u16>>(view, "label")?.map_or(UNLABELLED, u32::from);
    Ok(Candidate { width, height, roll, yaw, score, label, ..Candidate::default() })
}

/// A list or tuple attribute, with each item converted.
fn each<T>(
    object: &Object,
    name: &str,
    convert: impl Fn(&Object) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    field::<Vec<Object>>(object, name)?.iter().map(convert).collect()
}

fn screen(screen: &Object) -> PyResult<Screen> {
    let window = window(&screen.getattr("window")?)?;
    let size = (2 * window.cells().0, 2 * window.cells().1);
    let cascades = if field(screen, "is_layered")? {
        let cascade = |view: &Object| layered_cascade(&view.getattr("cascade")?, size);
        Cascades::Layered(each(screen, "views", cascade)?)
    } else if field(screen, "is_classic")? {
        Cascades::Classic(each(screen, "views", |view| haar_cascade(&view.getattr("cascade")?))?)
    } else {
        Cascades::OnPlanes(each(screen, "views", |view| cascade(&view.getattr("cascade")?))?)
    };
    let objects = each(screen, "views", object)?;
    let scale_step = field(screen, "scale_step")?;
    let spacing = Spacing {
        object_size: field(screen, "object_size")?,
        scale_step,
        later_scale_step: field::<Option<f32>>(screen, "later_scale_step")?.unwrap_or(scale_step),
        leniency: field(screen, "leniency")?,
        small_thrift: field(screen, "small_thrift")?,
        overhang: field(screen, "overhang")?,
        stride: field(screen, "stride")?,
        pool: field(screen, "pool")?,
    };
    Screen::new(
        window,
        cascades,
        (objects, each(screen, "views", |view| field(view, "min_size"))?),
        spacing,
        field(screen, "unit")?,
        field(screen, "first_layers")?,
    )
    .map_err(raise)
}

fn quantity(name: &str) -> PyResult<Quantity> {
    let change = ["x", "y", "size", "aspect", "roll"].iter().position(|&known| known == name);
    let is_landmark =
        |index: &usize| name == format!("landmark {} {}", index / 2, ["x", "y"][index % 2]);
    let quantity = match name {
        "yaw" => Some(Quantity::Yaw),
        "pitch" => Some(Quantity::Pitch),
        "expert" => Some(Quantity::Expert),
        "label" => Some(Quantity::Label),
        _ => change.map(Quantity::Change),
    };
    quantity
        .or_else(|| (0..2 * LANDMARKS).find(is_landmark).map(Quantity::Landmark))
        .ok_or_else(|| ArgumentError::new_err("a regressor's quantity is unknown"))
}

fn regressor(regressor: &Object, window: &Window) -> PyResult<Regressor> {
    let outputs = each(regressor, "outputs", |output| {
        Ok(Output {
            quantity: quantity(&field::<String>(output, "quantity")?)?,
            unit: field(output, "unit")?,
            offset: field(output, "offset")?,
        })
    })?;
    let (features, each_table) = features(regressor)?;
    let shape = Shape::new(each_table, field(regressor, "bits")?).map_err(raise)?;
    let entries: PyReadonlyArray3<i8> = field(regressor, "tables")?;
    Regressor::new(window, features, shape, elements(&entries)?, &outputs).map_err(raise)
}

fn viewer(stage: &Object, least_roll: f32) -> PyResult<Viewer> {
    let framing = Framing {
        object: field(stage, "box")?,
        mirrors: field(stage, "mirrors")?,
        stretches: field(stage, "stretches")?,
        least_roll,
    };
    Ok(Viewer {
        window: window(&stage.getattr("window")?)?,
        framing,
        looks: field(stage, "looks")?,
    })
}

fn judge(judge: &Object) -> PyResult<Judge> {
    let viewer = viewer(judge, field(judge, "least_roll")?)?;
    let classifier = |classifier: &Object| {
        let cascade = cascade(&classifier.getattr("cascade")?)?;
        let (unit, offset) = (field(classifier, "unit")?, field(classifier, "offset")?);
        let ready = Classifier::new(cascade, &viewer.window, unit, offset).map_err(raise)?;
        Ok((field(classifier, "least_yaw")?, ready))
    };
    Ok(Judge {
        classifiers: each(judge, "classifiers", classifier)?,
        regressors: each(judge, "regressors", |each| regressor(each, &viewer.window))?,
        carry: field(judge, "carry")?,
        merging: merging(&judge.getattr("merging")?)?,
        viewer,
    })
}

fn regression(stage: &Object) -> PyResult<Regression> {
    let viewer = viewer(stage, 0.0)?;
    Ok(Regression { regressor: regressor(&stage.getattr("regressor")?, &viewer.window)?, viewer })
}

fn label(label: &Object) -> PyResult<Label> {
    Ok(Label {
        judges: each(label, "judges", judge)?,
        aligners: each(label, "aligners", regression)?,
        midpoint: field(label, "midpoint")?,
        slope: field(label, "slope")?,
        min_size: field(label, "min_size")?,
        log_sizes: field(label, "log_sizes")?,
    })
}

pub fn model(model: &Object) -> PyResult<Model> {
    let part = model.getattr("screen")?;
    let screen = (screen(&part)?, merging(&part.getattr("merging")?)?);
    let labeller = field::<Option<Object>>(model, "labeller")?;
    let shared = Shared {
        judges: each(model, "judges", judge)?,
        labeller: labeller.as_ref().map(regression).transpose()?,
    };
    let rules = model.getattr("reporting")?;
    let reporting = Reporting {
        keeps_shape: field(&rules, "keeps_shape")?,
        most_outside: field(&rules, "most_outside")?,
        small_penalty: field(&rules, "small_penalty")?,
        company: field(&rules, "company")?,
        small_company: field(&rules, "small_company")?,
        small_thrift: field(&rules, "small_thrift")?,
    };
    Model::new(screen, shared, each(model, "labels", label)?, reporting).map_err(raise)
}
