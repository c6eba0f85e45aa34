//! Real AdaBoost's search: the feature whose equal bins give the least Z (Wu and others).

use super::binned::{Binned, Histogram, MOST_BINS};
use super::weights::{TIE, fraction};
use super::{Matrix, Weights};
use crate::{Result, ensure};

/// A feature's range is set by about this many of its values.
const SURVEYED: usize = 1024;

/// A value's bin is `floor((value - low) * scale)`, clamped to the table.
pub struct Table {
    pub feature: usize,
    pub low: f64,
    pub scale: f64,
    /// The negatives' and the positives' weight in each bin.
    pub weights: Vec<[f64; 2]>,
}

pub struct TableSearch {
    binned: Binned,
    bins: usize,
    lows_and_scales: Vec<(f64, f64)>,
}

impl TableSearch {
    pub fn new<V: Copy + Into<f64> + Sync>(
        matrix: Matrix<V>,
        positive: &[bool],
        bins: usize,
        threads: usize,
    ) -> Result<Self> {
        ensure!((1..=MOST_BINS).contains(&bins), "a table cannot have {bins} bins");
        let (binned, lows_and_scales) = Binned::new(matrix, positive, threads, |values, out| {
            let (low, high) = range(values);
            let scale = Some(bins as f64 / (high - low)).filter(|scale| scale.is_finite());
            let (scale, last) = (scale.unwrap_or(0.0), (bins - 1) as u8);
            for (value, bin) in values.iter().zip(out) {
                *bin = (((value - low) * scale) as u8).min(last);
            }
            (low, scale)
        })?;
        Ok(Self { binned, bins, lows_and_scales })
    }

    /// Of tied features, the first wins.
    pub fn best(&self, weights: &Weights) -> Result<Table> {
        let costs = self.binned.judge_all(weights, |_, histogram| z(&histogram[..self.bins]))?;
        let least = costs.iter().copied().fold(f64::MAX, f64::min);
        let feature = costs.iter().position(|&cost| cost <= least + TIE).unwrap_or(0);
        let (low, scale) = self.lows_and_scales[feature];
        let histogram = self.binned.histogram(feature, weights);
        let weights = histogram[..self.bins].iter().map(|bin| bin.map(fraction)).collect();
        Ok(Table { feature, low, scale, weights })
    }
}

fn z(histogram: &Histogram) -> f64 {
    let roots = histogram.iter().map(|&[no, yes]| (fraction(no) * fraction(yes)).sqrt());
    2.0 * roots.sum::<f64>()
}

/// From the least value to the greatest, but at most half a span beyond the middle 98% of the
/// distinct values: one wild value would otherwise crowd all the rest into a single bin.
fn range(values: &[f64]) -> (f64, f64) {
    let mut distinct = survey(values);
    distinct.dedup();
    let (last, tail) = (distinct.len() - 1, (distinct.len() + 90) / 100);
    let (low, high) = (distinct[tail], distinct[last - tail]);
    let margin = (high - low) / 2.0;
    (distinct[0].max(low - margin), distinct[last].min(high + margin))
}

/// A sorted selection of the values that includes the least and the greatest.
fn survey(values: &[f64]) -> Vec<f64> {
    // Several running extremes, so that the comparisons do not wait on each other.
    let (mut least, mut greatest) = ([values[0]; 8], [values[0]; 8]);
    for chunk in values.chunks(8) {
        for ((&value, least), greatest) in chunk.iter().zip(&mut least).zip(&mut greatest) {
            *least = if value < *least { value } else { *least };
            *greatest = if value > *greatest { value } else { *greatest };
        }
    }
    let mut survey: Vec<f64> =
        values.iter().copied().step_by(values.len().div_ceil(SURVEYED)).collect();
    survey.push(least.into_iter().fold(f64::MAX, f64::min));
    survey.push(greatest.into_iter().fold(f64::MIN, f64::max));
    survey.sort_unstable_by(f64::total_cmp);
    survey
}
