//! Discrete AdaBoost's search: the stump of least weighted error, over every threshold.
//!
//! A histogram gives the error at the edges of a feature's bins, and a bound on the error inside
//! each. Only the few bins whose bound could win are sorted, so the search is exact and linear.

use super::binned::{Binned, Histogram, MOST_BINS};
use super::weights::{TIE, fraction};
use super::{Matrix, Weights};
use crate::{Result, ensure, threads};

/// Votes `sign` for a value above `threshold`, and `-sign` for any other.
#[derive(Clone, Copy)]
pub struct Stump {
    pub feature: usize,
    pub threshold: f64,
    pub sign: i8,
    pub error: f64,
}

pub struct StumpSearch {
    binned: Binned,
    /// For each feature, which bins hold more than one value.
    mixed: Vec<[bool; MOST_BINS]>,
}

/// The weight of each class, which turns the weights below a threshold into an error.
#[derive(Clone, Copy)]
struct Classes([u64; 2]);

impl Classes {
    /// The errors of the signs +1 and -1, given the negatives' and positives' weights below.
    fn errors(self, [no, yes]: [u64; 2]) -> [u64; 2] {
        [yes + (self.0[0] - no), no + (self.0[1] - yes)]
    }

    /// For each bin: the weights below it, the error at its upper edge, and the least error that
    /// any order of its samples could give.
    fn walk(
        self,
        histogram: &Histogram,
        mixed: &[bool],
    ) -> impl Iterator<Item = ([u64; 2], u64, u64)> {
        histogram.iter().zip(mixed).scan([0; 2], move |above, (&[no, yes], &mixed)| {
            let below = std::mem::replace(above, [above[0] + no, above[1] + yes]);
            let [rising, falling] = self.errors(*above);
            let edge = rising.min(falling);
            Some((below, edge, if mixed { (rising - yes).min(falling - no) } else { edge }))
        })
    }

    /// A stump that votes for the heavier class everywhere.
    fn constant(self) -> Stump {
        let [no, yes] = self.0;
        let sign = if yes > no { 1 } else { -1 };
        Stump { feature: 0, threshold: f64::NEG_INFINITY, sign, error: fraction(no.min(yes)) }
    }
}

impl StumpSearch {
    pub fn new<V: Copy + Into<f64> + Sync>(
        matrix: Matrix<V>,
        positive: &[bool],
        threads: usize,
    ) -> Result<Self> {
        let (binned, mixed) = Binned::new(matrix, positive, threads, cut_at_quantiles)?;
        Ok(Self { binned, mixed })
    }

    /// `matrix` is the one that was binned. Of tied stumps the first feature wins, then the highest
    /// threshold. A threshold lies midway between two values, or is -∞ if a constant vote is better.
    pub fn best<V: Copy + Into<f64> + Sync>(
        &self,
        matrix: Matrix<V>,
        weights: &Weights,
    ) -> Result<Stump> {
        let shape = (self.binned.samples, self.binned.features);
        ensure!((matrix.samples, matrix.features) == shape, "this is not the binned matrix");
        let first = self.binned.histogram(0, weights);
        let classes = Classes([0, 1].map(|class| first.iter().map(|bin| bin[class]).sum()));
        let errors = self.binned.judge_all(weights, |feature, histogram| {
            let bins = classes.walk(histogram, &self.mixed[feature]);
            bins.fold((u64::MAX, u64::MAX), |least, (_, edge, bound)| {
                (least.0.min(edge), least.1.min(bound))
            })
        })?;
        let limit = errors.iter().map(|&(edge, _)| fraction(edge)).fold(1.0, f64::min) + TIE;
        let hopeful = (0..shape.1).filter(|&feature| fraction(errors[feature].1) <= limit);
        let finalists = threads::map(self.binned.threads, hopeful.collect(), |feature| {
            least(&self.stumps_within(limit, feature, matrix, weights, classes))
        });
        let mut finalists: Vec<Stump> = finalists.into_iter().flatten().collect();
        finalists.push(classes.constant());
        Ok(least(&finalists).map_or(classes.constant(), |stump| centred(stump, matrix)))
    }

    /// A feature's stumps whose error is at most `limit`, highest first. Each threshold is a value.
    fn stumps_within<V: Copy + Into<f64>>(
        &self,
        limit: f64,
        feature: usize,
        matrix: Matrix<V>,
        weights: &Weights,
        classes: Classes,
    ) -> Vec<Stump> {
        let histogram = self.binned.histogram(feature, weights);
        let mut below = [None; MOST_BINS];
        for (bin, (start, _, bound)) in classes.walk(&histogram, &self.mixed[feature]).enumerate() {
            below[bin] = (fraction(bound) <= limit).then_some(start);
        }
        let samples = self.binned.column(feature).enumerate();
        let mut samples: Vec<_> = samples
            .filter(|&(_, (bin, _))| below[bin].is_some())
            .map(|(sample, (bin, class))| (matrix.at(sample, feature), bin, class, sample))
            .collect();
        samples.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut stumps = Vec::new();
        for equals in samples.chunk_by(|a, b| a.0 == b.0) {
            let (threshold, bin, ..) = equals[0];
            let Some(below) = &mut below[bin] else { continue };
            for &(_, _, class, sample) in equals.iter().filter(|sample| sample.1 == bin) {
                below[class] += weights.shares[sample];
            }
            for (sign, error) in [1, -1].into_iter().zip(classes.errors(*below).map(fraction)) {
                if error <= limit && *below != classes.0 {
                    stumps.push(Stump { feature, threshold, sign, error });
                }
            }
        }
        stumps.reverse();
        stumps
    }
}

/// The first of the stumps that tie for the least error.
fn least(stumps: &[Stump]) -> Option<Stump> {
    let least = stumps.iter().map(|stump| stump.error).fold(1.0, f64::min);
    stumps.iter().copied().find(|stump| stump.error <= least + TIE)
}

/// Moves a threshold from a value to midway between it and the next.
fn centred<V: Copy + Into<f64>>(stump: Stump, matrix: Matrix<V>) -> Stump {
    let values = (0..matrix.samples).map(|sample| matrix.at(sample, stump.feature));
    let next = values.filter(|&value| value > stump.threshold).fold(f64::INFINITY, f64::min);
    let middle = stump.threshold.midpoint(next);
    Stump { threshold: if middle < next { middle } else { stump.threshold }, ..stump }
}

/// Fills bins of about equal counts, and says which hold more than one value.
fn cut_at_quantiles(values: &[f64], survey: &[f64], bins: &mut [u8]) -> [bool; MOST_BINS] {
    let quantile = |bin: usize| survey[(bin + 1) * (survey.len() - 1) / MOST_BINS];
    // A common value gets a bin to itself, which then never needs sorting.
    let tops: [f64; MOST_BINS] = std::array::from_fn(|bin| {
        let repeats = bin + 1 < MOST_BINS && quantile(bin) == quantile(bin + 1);
        if repeats { quantile(bin).next_down() } else { quantile(bin) }
    });
    // A binary search without branches, a step at a time for all values so that they overlap.
    bins.fill(0);
    for step in (0..MOST_BINS.ilog2()).rev().map(|power| 1_u8 << power) {
        for (&value, bin) in values.iter().zip(&mut *bins) {
            *bin |= step * u8::from(value > tops[usize::from(*bin | (step - 1)) % MOST_BINS]);
        }
    }
    let mut mixed = [false; MOST_BINS];
    for (&value, &bin) in values.iter().zip(&*bins) {
        let bin = usize::from(bin) % MOST_BINS;
        mixed[bin] |= value != tops[bin];
    }
    mixed
}
