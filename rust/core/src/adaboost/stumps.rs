//! Discrete AdaBoost's search: the stump of least weighted error, over every threshold.
//!
//! A histogram gives the error at the edges of a feature's bins, and a bound on the error inside
//! each. Only the few bins whose bound could win are walked sample by sample.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::binned::{Binned, Histogram, MOST_BINS};
use super::ranking::{MOST_SAMPLES, Ranking};
use super::weights::{TIED_SHARES, fraction};
use super::{Matrix, Weights};
use crate::{Result, ensure};

/// Votes `sign` for a value above its threshold, and `-sign` for any other.
pub struct Stump {
    pub feature: usize,
    /// The samples just below and just above the threshold, or none if the vote is constant.
    pub between: Option<(usize, usize)>,
    pub sign: i8,
    error: u64,
}

impl Stump {
    pub fn error(&self) -> f64 {
        fraction(self.error)
    }
}

pub struct StumpSearch {
    binned: Binned,
    rankings: Vec<Ranking>,
    positive: Vec<bool>,
}

/// What all features share in one round.
struct Round<'a> {
    shares: &'a [u64],
    /// The negatives' and the positives' weight.
    totals: [u64; 2],
    /// The least error so far. It only prunes, so the threads' timing cannot change the winner.
    least: AtomicU64,
}

impl Round<'_> {
    /// The errors of the signs +1 and -1, given each class's weight above the threshold.
    fn errors(&self, [no, yes]: [u64; 2]) -> [u64; 2] {
        [no + (self.totals[1] - yes), yes + (self.totals[0] - no)]
    }
}

impl StumpSearch {
    pub fn new<V: Copy + Into<f64> + Sync>(
        matrix: Matrix<V>,
        positive: &[bool],
        threads: usize,
    ) -> Result<Self> {
        ensure!(matrix.samples <= MOST_SAMPLES, "there are more than {MOST_SAMPLES} samples");
        let (binned, rankings) = Binned::new(matrix, positive, threads, Ranking::new)?;
        Ok(Self { binned, rankings, positive: positive.to_vec() })
    }

    /// Of tied stumps the first feature wins, then the highest threshold. A constant comes last.
    pub fn best(&self, weights: &Weights) -> Result<Stump> {
        let mut totals = [0; 2];
        for (&positive, share) in self.positive.iter().zip(&weights.shares) {
            totals[usize::from(positive)] += share;
        }
        let (sign, error) = if totals[1] > totals[0] { (1, totals[0]) } else { (-1, totals[1]) };
        let constant = Stump { feature: 0, between: None, sign, error };
        let round = Round { shares: &weights.shares, totals, least: AtomicU64::new(error) };
        let contenders = self
            .binned
            .judge_all(weights, |feature, histogram| self.contenders(feature, histogram, &round))?;
        let limit = round.least.into_inner() + TIED_SHARES;
        Ok(contenders.into_iter().flatten().find(|stump| stump.error <= limit).unwrap_or(constant))
    }

    /// A feature's stumps that could still win: from the highest down, each better than the last.
    fn contenders(&self, feature: usize, histogram: &Histogram, round: &Round) -> Vec<Stump> {
        let ranking = &self.rankings[feature];
        let mut least = round.least.load(Relaxed);
        let (mut above, mut bounds) = ([[0; 2]; MOST_BINS], [0; MOST_BINS]);
        let mut passed = [0; 2];
        for (bin, &[no, yes]) in histogram.iter().enumerate().rev() {
            let [rising, falling] = round.errors(passed);
            least = least.min(rising).min(falling);
            // At best, one class of the bin lies wholly above the other.
            let (no_gain, yes_gain) = if ranking.mixed[bin] { (no, yes) } else { (0, 0) };
            (above[bin], bounds[bin]) = (passed, (rising - yes_gain).min(falling - no_gain));
            passed = [passed[0] + no, passed[1] + yes];
        }
        let (mut stumps, mut limit) = (Vec::new(), least + TIED_SHARES + 1);
        for bin in (0..MOST_BINS).rev() {
            if bounds[bin] >= limit {
                continue;
            }
            let ranks = if ranking.mixed[bin] { usize::MAX } else { 1 };
            for rank in ranking.ranks_in(bin).rev().take(ranks) {
                let sample = ranking.sample(rank);
                for (sign, error) in [1, -1].into_iter().zip(round.errors(above[bin])) {
                    if error < limit && ranking.has_gap_above(rank) {
                        let between = Some((sample, ranking.sample(rank + 1)));
                        stumps.push(Stump { feature, between, sign, error });
                        (limit, least) = (error, least.min(error));
                    }
                }
                above[bin][usize::from(self.positive[sample])] += round.shares[sample];
            }
        }
        if !stumps.is_empty() {
            stumps.retain(|stump| stump.error <= least + TIED_SHARES);
            round.least.fetch_min(least, Relaxed);
        }
        stumps
    }
}
