//! Tables with several outputs. The outputs share the features, which are most of the work.

use super::batch::{Batch, MOST_LANES, Prepared};
use super::candidate::Candidate;
use super::cascade::{Cascade, Feature, Layer, Shape, Tables};
use super::framing::{Change, Framing};
use super::nibbles::{NibbleTables, Sums};
use super::window::Window;
use crate::{Result, ensure};

pub const LANDMARKS: usize = 5;

/// What an output estimates, as seen in the patch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// One of the first five parts of a [`Change`].
    Change(usize),
    /// The angle itself, in right angles.
    Yaw,
    Pitch,
    /// A landmark's x or y, in box sides from the middle. They are numbered x, y, x, y and so on.
    Landmark(usize),
    /// The logit of the label whose number is the output's.
    Label,
    /// The logit of one look of the object. A judge's experts add their odds.
    Expert,
}

/// An output is the sum of its tables' entries, times `unit`, plus `offset`.
#[derive(Clone, Copy)]
pub struct Output {
    pub quantity: Quantity,
    pub unit: f32,
    pub offset: f32,
}

pub struct Regressor {
    /// Only its features are used.
    prepared: Prepared,
    outputs: Vec<Output>,
    tables: NibbleTables,
}

impl Regressor {
    /// `entries` holds all tables of the first output, then those of the second, and so on.
    pub fn new(
        window: &Window,
        features: Vec<Feature>,
        shape: Shape,
        entries: &[i8],
        outputs: &[Output],
    ) -> Result<Self> {
        let count = features.len() / shape.features();
        let each = count * shape.entries();
        ensure!(!outputs.is_empty(), "a regressor has no outputs");
        ensure!(each * outputs.len() == entries.len(), "a regressor's tables do not match");
        ensure!(
            outputs.iter().all(|output| output.unit.abs() <= 1.0 && output.offset.abs() <= 1e4),
            "a table's unit or offset is out of range"
        );
        let layers = (count > 0).then_some(Layer { end: count, threshold: i16::MIN });
        let first = Tables::new(shape, &entries[..each], Vec::from_iter(layers), false)?;
        first.check_feature_count(features.len())?;
        let (tables, order) = NibbleTables::new(entries, outputs.len(), shape.entries());
        let of_table = |table: usize| &features[table * shape.features()..][..shape.features()];
        let features = order.into_iter().flat_map(of_table).copied().collect();
        let prepared = Prepared::new(Cascade::new(features, first)?, window)?;
        Ok(Self { prepared, outputs: outputs.to_vec(), tables })
    }

    pub fn cascade(&self) -> &Cascade {
        self.prepared.cascade()
    }

    pub fn quantities(&self) -> impl ExactSizeIterator<Item = Quantity> {
        self.outputs.iter().map(|output| output.quantity)
    }

    /// The budget's price for one patch.
    pub fn cost(&self) -> usize {
        (16 + self.cascade().binnings().len()) * (1 + self.outputs.len()) / 16
    }

    /// For each output, each patch's value.
    pub fn values(&self, batch: &Batch) -> Vec<[f32; MOST_LANES]> {
        let values = |(sums, output): (Sums, &Output)| {
            sums.map(|sum| f32::from(sum as i16) * output.unit + output.offset)
        };
        batch
            .sums(&self.prepared, &self.tables)
            .into_iter()
            .zip(&self.outputs)
            .map(values)
            .collect()
    }
}

/// What regressors say of one patch: its box, its pose, and whether it holds an object.
#[derive(Clone, Copy, Default)]
pub struct Correction {
    change: Change,
    yaw: Option<f32>,
    /// The experts' greatest logit, and the sum of their odds over that one's.
    experts: Option<(f32, f32)>,
}

impl Correction {
    pub fn note(&mut self, quantity: Quantity, value: f32) {
        match quantity {
            Quantity::Change(part) => self.change[part] = value.clamp(-0.5, 0.5),
            Quantity::Yaw => self.yaw = Some(value.clamp(-1.0, 1.0)),
            Quantity::Expert => {
                let (best, odds) = self.experts.unwrap_or((value, 0.0));
                let lesser = (-(value - best).abs()).exp();
                let odds = if value > best { odds * lesser + 1.0 } else { odds + lesser };
                self.experts = Some((best.max(value), odds));
            }
            _ => {}
        }
    }

    pub fn logit(&self) -> Option<f32> {
        self.experts.map(|(best, odds)| best + odds.ln())
    }

    pub fn applied(mut self, framing: &Framing, candidate: &Candidate) -> Candidate {
        if let Some(yaw) = self.yaw {
            self.change[5] = yaw - framing.side(candidate) * candidate.yaw / 90.0;
        }
        framing.changed(candidate, self.change)
    }
}
