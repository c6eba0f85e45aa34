//! A borrowed matrix of samples by features.

use crate::{Result, ensure};

#[derive(Clone, Copy)]
pub struct Matrix<'a, V> {
    values: &'a [V],
    pub(super) samples: usize,
    pub(super) features: usize,
    sample_stride: usize,
    feature_stride: usize,
}

impl<'a, V: Copy + Into<f64>> Matrix<'a, V> {
    pub fn new(
        values: &'a [V],
        (samples, features): (usize, usize),
        row_major: bool,
    ) -> Result<Self> {
        ensure!(!values.is_empty(), "the matrix is empty");
        ensure!(samples.checked_mul(features) == Some(values.len()), "the matrix is not full");
        let (sample_stride, feature_stride) = if row_major { (features, 1) } else { (1, samples) };
        Ok(Self { values, samples, features, sample_stride, feature_stride })
    }

    #[inline]
    pub(super) fn at(&self, sample: usize, feature: usize) -> f64 {
        self.values[sample * self.sample_stride + feature * self.feature_stride].into()
    }
}
