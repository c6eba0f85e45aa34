//! Every sample's bin for every feature, computed once, and a round's histograms over them.

use super::{Matrix, Weights};
use crate::histogram::{accumulate, accumulate_together};
use crate::{Result, ensure, threads};

/// Features whose bins are stored side by side. Their histograms fit the first-level cache.
const GROUP: usize = 8;
/// A byte holds the bin in its upper seven bits and the class in its lowest.
pub(super) const MOST_BINS: usize = 128;
/// Differences of values up to this size are finite.
const LARGEST_VALUE: f64 = 1e300;
/// Roughly the values in one thread's job.
const JOB_VALUES: usize = 1 << 19;

/// The negatives' and the positives' weight in each bin.
pub(super) type Histogram = [[u64; 2]];

pub(super) struct Binned {
    groups: Vec<Vec<[u8; GROUP]>>,
    samples: usize,
    features: usize,
    threads: usize,
}

impl Binned {
    /// `cut(values, bins)` fills one feature's bins, and describes them.
    pub fn new<V: Copy + Into<f64> + Sync, Cuts: Send>(
        matrix: Matrix<V>,
        positive: &[bool],
        threads: usize,
        cut: impl Fn(&[f64], &mut [u8]) -> Cuts + Sync,
    ) -> Result<(Self, Vec<Cuts>)> {
        let (samples, features) = (matrix.samples, matrix.features);
        ensure!(positive.len() == samples, "{samples} samples have {} labels", positive.len());
        let bin_group = |first: usize| -> Result<_> {
            let width = GROUP.min(features - first);
            let mut columns = vec![0.0; width * samples];
            for sample in 0..samples {
                for lane in 0..width {
                    columns[lane * samples + sample] = matrix.at(sample, first + lane);
                }
            }
            let (mut group, mut bins) = (vec![[0; GROUP]; samples], vec![0; samples]);
            let mut cuts = Vec::with_capacity(width);
            for (lane, values) in columns.chunks_exact(samples).enumerate() {
                check(values, first + lane)?;
                cuts.push(cut(values, &mut bins));
                for ((codes, bin), &positive) in group.iter_mut().zip(&bins).zip(positive) {
                    codes[lane] = bin << 1 | u8::from(positive);
                }
            }
            Ok((group, cuts))
        };
        let (mut groups, mut all_cuts) = (Vec::new(), Vec::new());
        for outcome in threads::map(threads, (0..features).step_by(GROUP).collect(), bin_group) {
            let (group, cuts) = outcome?;
            groups.push(group);
            all_cuts.extend(cuts);
        }
        Ok((Self { groups, samples, features, threads }, all_cuts))
    }

    /// `judge(feature, histogram)` for every feature.
    pub fn judge_all<R: Send>(
        &self,
        weights: &Weights,
        judge: impl Fn(usize, &Histogram) -> R + Sync,
    ) -> Result<Vec<R>> {
        let count = weights.shares.len();
        ensure!(count == self.samples, "{} samples have {count} weights", self.samples);
        let groups_a_job = JOB_VALUES.div_ceil(self.samples * GROUP);
        let jobs = self.groups.chunks(groups_a_job).enumerate().collect();
        let verdicts = threads::map(self.threads, jobs, |(job, groups)| {
            let mut verdicts = Vec::with_capacity(groups.len() * GROUP);
            for (index, group) in (job * groups_a_job..).zip(groups) {
                let mut totals = [[0; 256]; GROUP];
                accumulate_together(group, &weights.shares, &mut totals);
                let features = (index * GROUP..self.features).zip(&totals);
                verdicts.extend(features.map(|(feature, sums)| judge(feature, sums.as_chunks().0)));
            }
            verdicts
        });
        Ok(verdicts.into_iter().flatten().collect())
    }

    pub fn histogram(&self, feature: usize, weights: &Weights) -> Vec<[u64; 2]> {
        let codes: Vec<u8> =
            self.groups[feature / GROUP].iter().map(|codes| codes[feature % GROUP]).collect();
        let mut totals = [0; 256];
        accumulate(&codes, &weights.shares, &mut totals);
        totals.as_chunks().0.to_vec()
    }
}

fn check(values: &[f64], feature: usize) -> Result<()> {
    let usable = values.iter().fold(true, |all, value| all & (value.abs() <= LARGEST_VALUE));
    ensure!(usable, "feature {feature} holds NaN, infinity or a value past {LARGEST_VALUE:e}");
    Ok(())
}
