//! The inner loop of every boosting round: the samples' weights, summed by bin.

use std::ops::AddAssign;

/// Adds each weight to the total of its sample's bin.
#[inline]
pub fn accumulate<W: Copy + AddAssign>(bins: &[u8], weights: &[W], totals: &mut [W; 256]) {
    for (&bin, &weight) in bins.iter().zip(weights) {
        totals[usize::from(bin)] += weight;
    }
}

/// [`accumulate`] for several features at once, each sample holding one bin a feature.
///
/// A weight is loaded once for all of them, and a run of equal bins no longer waits on one total.
#[inline]
pub fn accumulate_together<W: Copy + AddAssign, const FEATURES: usize>(
    bins: &[[u8; FEATURES]],
    weights: &[W],
    totals: &mut [[W; 256]; FEATURES],
) {
    for (sample, &weight) in bins.iter().zip(weights) {
        for (&bin, totals) in sample.iter().zip(&mut *totals) {
            totals[usize::from(bin)] += weight;
        }
    }
}
