//! Every sample's bin for every feature, computed once, and a round's histograms over them.

use super::{Matrix, Weights};
use crate::histogram::accumulate_together;
use crate::{Result, ensure, threads};

/// Features whose bins are stored side by side. Their histograms fit the first-level cache.
const GROUP: usize = 8;
/// A byte holds the bin in its upper seven bits and the class in its lowest.
pub(super) const MOST_BINS: usize = 128;
/// Differences of values up to this size are finite.
const LARGEST_VALUE: f64 = 1e300;
/// Bins are placed by about this many of a feature's values.
const SURVEYED: usize = 1024;
/// Roughly the values in one thread's job.
const JOB_VALUES: usize = 1 << 19;

/// The negatives' and the positives' weight in each bin.
pub(super) type Histogram = [[u64; 2]];

pub(super) struct Binned {
    groups: Vec<Vec<[u8; GROUP]>>,
    pub samples: usize,
    pub features: usize,
    pub threads: usize,
}

impl Binned {
    /// `cut(values, survey, bins)` fills one feature's bins, and describes them. `survey` is a
    /// sorted selection of the values that includes the least and the greatest.
    pub fn new<V: Copy + Into<f64> + Sync, Cuts: Send>(
        matrix: Matrix<V>,
        positive: &[bool],
        threads: usize,
        cut: impl Fn(&[f64], &[f64], &mut [u8]) -> Cuts + Sync,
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
                cuts.push(cut(values, &survey(values, first + lane)?, &mut bins));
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

    /// Each sample's bin and class (1 for a positive).
    pub fn column(&self, feature: usize) -> impl Iterator<Item = (usize, usize)> {
        let codes = self.groups[feature / GROUP].iter().map(move |codes| codes[feature % GROUP]);
        codes.map(|code| (usize::from(code >> 1), usize::from(code & 1)))
    }

    pub fn histogram(&self, feature: usize, weights: &Weights) -> [[u64; 2]; MOST_BINS] {
        let mut histogram = [[0; 2]; MOST_BINS];
        for ((bin, class), share) in self.column(feature).zip(&weights.shares) {
            histogram[bin][class] += share;
        }
        histogram
    }
}

fn survey(values: &[f64], feature: usize) -> Result<Vec<f64>> {
    let usable = values.iter().fold(true, |all, value| all & (value.abs() <= LARGEST_VALUE));
    ensure!(usable, "feature {feature} holds NaN, infinity or a value past {LARGEST_VALUE:e}");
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
    Ok(survey)
}
