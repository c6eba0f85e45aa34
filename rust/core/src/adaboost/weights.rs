//! One round's weights, as integer shares of a whole.

use crate::{Result, ensure};

const WHOLE: f64 = (1_u64 << 60) as f64;

/// Costs closer than this are tied, so that rounding does not choose between equal learners.
pub(super) const TIE: f64 = 1e-13;
pub(super) const TIED_SHARES: u64 = (TIE * WHOLE) as u64;

pub struct Weights {
    pub(super) shares: Vec<u64>,
    /// The logarithm of the weights' sum before they were normalised.
    pub log_total: f64,
}

impl Weights {
    /// Normalises `exp(logarithms)`, which may lie far outside the range of a float.
    pub fn new(logarithms: &[f64]) -> Result<Self> {
        ensure!(logarithms.iter().all(|value| value.is_finite()), "a weight is not finite");
        let largest = logarithms.iter().copied().fold(f64::MIN, f64::max);
        let weights: Vec<f64> = logarithms.iter().map(|value| (value - largest).exp()).collect();
        let total: f64 = weights.iter().sum();
        let shares = weights.iter().map(|weight| (weight / total * WHOLE) as u64).collect();
        Ok(Self { shares, log_total: largest + total.ln() })
    }

    pub fn fractions(&self) -> Vec<f64> {
        self.shares.iter().map(|&share| fraction(share)).collect()
    }
}

#[inline]
pub(super) fn fraction(share: u64) -> f64 {
    share as i64 as f64 / WHOLE
}
