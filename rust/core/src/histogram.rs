//! The inner loop of every boosting round: the samples' weights, summed by bin.

use std::ops::AddAssign;

/// Adds each weight to the total of its sample's bin.
#[inline]
pub fn accumulate<W: Copy + AddAssign>(bins: &[u8], weights: &[W], totals: &mut [W; 256]) {
    for (&bin, &weight) in bins.iter().zip(weights) {
        totals[usize::from(bin)] += weight;
    }
}
