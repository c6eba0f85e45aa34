//! Real AdaBoost's look-up tables (Wu): weigh the samples, sum by bin, and take the log ratio.
//!
//! Regression uses the same sums. A residual r counts as positive with weight 1 + r and as
//! negative with weight 1 − r, so the feature with the least Z also explains most of it.

use crate::engine::cascade::Shape;
use crate::histogram::accumulate;
use crate::{Result, ensure};

/// A sample's positive weight in the high half and its negative weight in the low half, so that
/// one addition sums both. Integer sums are exact, and so the same in any order.
pub type Weight = u64;

/// What all weights add up to, with room in 32 bits for rounding.
const TOTAL_WEIGHT: f32 = 1.0e9;
/// Margins are looked up to this many logits either side of zero.
const MARGIN_RANGE: f32 = 16.0;

fn halves(weight: Weight) -> (f32, f32) {
    ((weight >> 32) as f32, weight as u32 as f32)
}

/// Half of Z: Σ √(W⁺·W⁻), for bins that repeat every `entries`.
pub fn impurity(totals: &[Weight; 256], entries: usize) -> f64 {
    let bins = (0..entries).map(|bin| totals[bin..].iter().step_by(entries).sum::<Weight>());
    bins.map(|total| ((total >> 32) as f64 * f64::from(total as u32)).sqrt()).sum()
}

#[derive(Clone, Copy)]
pub struct Fitting {
    pub shape: Shape,
    /// Table units for one logit, or for one unit of a regression's target.
    pub scale: f32,
    /// The share of each full step that is taken.
    pub shrinkage: f32,
    /// The share of a bin's weight that also counts in each neighbouring bin.
    pub smoothing: f32,
    /// ε: the samples of each class that every bin is taken to hold already.
    pub prior: f32,
    pub largest_entry: i8,
    /// For a regression, where residuals are clipped. `None` classifies by the targets' signs.
    pub residual_limit: Option<f32>,
}

/// The samples' side of boosting: what they should score, and what they score so far.
pub struct Booster<'a> {
    fitting: Fitting,
    targets: &'a [f32],
    importance: &'a [f32],
    pub scores: Vec<i32>,
    pub weights: Vec<Weight>,
    /// The weight of a typical sample, where samples count by their weights.
    typical_weight: f32,
    /// 1 / (1 + exp(margin)): AdaBoost's weight, capped so that wrong labels cannot take over.
    weight_by_margin: Vec<f32>,
    shares: Vec<f32>,
}

impl<'a> Booster<'a> {
    pub fn new(
        fitting: Fitting,
        targets: &'a [f32],
        importance: &'a [f32],
        scores: &[i32],
    ) -> Result<Self> {
        let count = scores.len();
        ensure!(
            targets.len() == count && importance.len() == count,
            "the samples differ in number"
        );
        ensure!((1..=1 << 26).contains(&count), "boosting needs 1 to 2^26 samples");
        ensure!((1.0..=65536.0).contains(&fitting.scale), "the scale is from 1 to 65536");
        ensure!(fitting.largest_entry > 0, "the largest entry must be positive");
        ensure!(
            importance.iter().all(|value| (0.0..1e20).contains(value)),
            "an importance is out of range"
        );
        let range = if fitting.residual_limit.is_some() {
            0
        } else {
            (MARGIN_RANGE * fitting.scale) as i32
        };
        let weight = |margin: i32| 1.0 / (1.0 + (margin as f32 / fitting.scale).exp());
        let mut booster = Self {
            fitting,
            targets,
            importance,
            scores: scores.to_vec(),
            weights: vec![0; count],
            typical_weight: 0.0,
            weight_by_margin: (-range..=range).map(weight).collect(),
            shares: importance.to_vec(),
        };
        booster.weigh();
        Ok(booster)
    }

    fn weigh(&mut self) {
        let samples = self.targets.iter().zip(&self.scores);
        if self.fitting.residual_limit.is_none() {
            let range = self.weight_by_margin.len() as i32 / 2;
            for (share, ((&target, &score), importance)) in
                self.shares.iter_mut().zip(samples.clone().zip(self.importance))
            {
                let margin = score.clamp(-range, range) * if target > 0.0 { 1 } else { -1 };
                *share = importance * self.weight_by_margin[(margin + range) as usize];
            }
        }
        let (mut sum, mut squares) = (f64::MIN_POSITIVE, 0.0);
        for part in self.shares.chunks(256) {
            let (part_sum, part_squares) = sums(part);
            (sum, squares) = (sum + f64::from(part_sum), squares + f64::from(part_squares));
        }
        let factor = (f64::from(TOTAL_WEIGHT) / sum) as f32;
        self.typical_weight = (squares / sum) as f32 * factor;
        let (unit, limit) = (1.0 / self.fitting.scale, self.fitting.residual_limit);
        for ((weight, share), (&target, &score)) in
            self.weights.iter_mut().zip(&self.shares).zip(samples)
        {
            let positive = match limit {
                Some(limit) => {
                    0.5 + 0.5 * ((target - score as f32 * unit) / limit).clamp(-1.0, 1.0)
                }
                None => f32::from(u8::from(target > 0.0)),
            };
            let share = share * factor;
            *weight = u64::from((share * positive) as u32) << 32
                | u64::from((share * (1.0 - positive)) as u32);
        }
    }

    /// Fits a table to the samples' indices into it, and adds it to their scores.
    pub fn add_table(&mut self, indices: &[u8]) -> Vec<i8> {
        let Fitting { shape, scale, shrinkage, smoothing, prior, largest_entry, residual_limit } =
            self.fitting;
        let mut totals = [0; 256];
        accumulate(indices, &self.weights, &mut totals);
        let mut bins: Vec<_> =
            totals[..shape.entries()].iter().map(|&total| halves(total)).collect();
        for feature in 0..shape.features() {
            bins =
                smoothed(&bins, 1 << (feature as u32 * shape.bits()), 1 << shape.bits(), smoothing);
        }
        let (epsilon, largest) = (prior * self.typical_weight + 1.0, f32::from(largest_entry));
        let mut table = [0; 256];
        for (entry, (positive, negative)) in table.iter_mut().zip(bins) {
            let step = match residual_limit {
                Some(limit) => {
                    limit * (positive - negative) / (positive + negative + 2.0 * epsilon)
                }
                None => ((positive + epsilon) / (negative + epsilon)).ln(),
            };
            *entry = (step * shrinkage * scale).round().clamp(-largest, largest) as i8;
        }
        for (score, &index) in self.scores.iter_mut().zip(indices) {
            *score = score.saturating_add(i32::from(table[usize::from(index)]));
        }
        self.weigh();
        table[..shape.entries()].to_vec()
    }
}

/// The sum and the sum of squares, in eight interleaved parts so that they vectorise.
fn sums(values: &[f32]) -> (f32, f32) {
    let (mut sum, mut squares) = ([0.0f32; 8], [0.0f32; 8]);
    let (whole, rest) = values.as_chunks::<8>();
    let mut last = [0.0; 8];
    last[..rest.len()].copy_from_slice(rest);
    for part in whole.iter().chain([&last]) {
        for lane in 0..8 {
            sum[lane] += part[lane];
            squares[lane] += part[lane] * part[lane];
        }
    }
    (sum.iter().sum(), squares.iter().sum())
}

/// Shares weight between neighbours along one feature, whose `count` bins are `stride` apart.
fn smoothed(bins: &[(f32, f32)], stride: usize, count: usize, share: f32) -> Vec<(f32, f32)> {
    let smooth = |(index, &(positive, negative)): (usize, &(f32, f32))| {
        let place = index / stride % count;
        let before = if place > 0 { bins[index - stride] } else { (0.0, 0.0) };
        let after = if place + 1 < count { bins[index + stride] } else { (0.0, 0.0) };
        (positive + share * (before.0 + after.0), negative + share * (before.1 + after.1))
    };
    bins.iter().enumerate().map(smooth).collect()
}
