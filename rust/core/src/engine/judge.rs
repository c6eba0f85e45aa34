//! A judge: a long classifier on each candidate's upright patch, and tables that correct its box.

use super::batch::{Batch, MOST_LANES, Prepared};
use super::candidate::Candidate;
use super::cascade::Cascade;
use super::framing::Viewer;
use super::merging::Merging;
use super::pyramid::Pyramid;
use super::regressor::{Correction, Quantity, Regressor};
use super::screen::Search;
use super::window::Window;
use crate::{Result, ensure, threads};

/// Candidates are judged square by square, of this side, so that their pixels stay in the cache.
const REGION: f32 = 128.0;

/// A cascade whose score, times `unit`, plus `offset`, is a logit.
pub struct Classifier {
    prepared: Prepared,
    unit: f32,
    offset: f32,
}

impl Classifier {
    pub fn new(cascade: Cascade, window: &Window, unit: f32, offset: f32) -> Result<Self> {
        ensure!(
            unit.abs() <= 1.0 && offset.abs() <= 1e4,
            "a table's unit or offset is out of range"
        );
        Ok(Self { prepared: Prepared::new(cascade, window)?, unit, offset })
    }

    fn logits(&self, batch: &Batch) -> [Option<f32>; MOST_LANES] {
        batch.scores(&self.prepared).map(|score| Some(f32::from(score?) * self.unit + self.offset))
    }
}

pub struct Judge {
    pub viewer: Viewer,
    /// One for each range of yaw, with the least `max_yaw` that needs it. The most confident
    /// one gives the score, and where none does, the regressors' experts.
    pub classifiers: Vec<(f32, Classifier)>,
    pub regressors: Vec<Regressor>,
    /// The share of its earlier score that a candidate keeps.
    pub carry: f32,
    pub merging: Merging,
}

impl Judge {
    /// Checks the judge, and drops the planes that it never reads.
    pub fn prepare(&mut self) -> Result<()> {
        self.viewer.check()?;
        ensure!((0.0..=2.0).contains(&self.carry), "a judge's carry is out of range");
        let classifiers = self.classifiers.iter().map(|(_, each)| each.prepared.cascade());
        let cascades = classifiers.chain(self.regressors.iter().map(Regressor::cascade));
        self.viewer.window = self.viewer.window.pruned(cascades.flat_map(Cascade::taps));
        self.merging.check()
    }

    /// The candidates that pass, rescored, corrected and merged.
    pub fn apply(
        &self,
        pyramid: &Pyramid,
        candidates: &[Candidate],
        search: &Search,
    ) -> Result<Vec<Candidate>> {
        let Search { budget, max_yaw, threads, .. } = search;
        budget.spend(candidates.len() * self.cost())?;
        let mut order: Vec<_> = candidates.iter().copied().enumerate().collect();
        order.sort_by_cached_key(|(_, each)| ((each.y / REGION) as u16, (each.x / REGION) as u16));
        let groups = self.viewer.batches(&order, *threads);
        let mut judged = threads::map(*threads, groups, |group| {
            let candidates = group.iter().map(|(_, each)| each);
            let judge = |looks: &[Candidate], batch: &Batch| self.judge(looks, batch, *max_yaw);
            let passing = self.viewer.with(pyramid, candidates, judge).into_iter();
            let looks = self.viewer.looks.len();
            passing.map(|(lane, each)| (group[lane / looks].0, each)).collect::<Vec<_>>()
        })
        .concat();
        // Merging breaks ties by order, so the order is restored.
        judged.sort_by_key(|&(place, _)| place);
        self.merging.apply(&judged.into_iter().map(|(_, each)| each).collect::<Vec<_>>(), budget)
    }

    fn cost(&self) -> usize {
        let features = |each: &Classifier| 16 + each.prepared.cascade().binnings().len();
        let classifiers: usize = self.classifiers.iter().map(|(_, each)| features(each)).sum();
        let regressors: usize = self.regressors.iter().map(Regressor::cost).sum();
        self.viewer.cost(classifiers / 8 + regressors)
    }

    /// The looks that pass, each with its lane.
    fn judge(&self, looks: &[Candidate], batch: &Batch, max_yaw: f32) -> Vec<(usize, Candidate)> {
        let mut scores = [None; MOST_LANES];
        for (_, classifier) in self.classifiers.iter().filter(|(least, _)| *least <= max_yaw) {
            for (best, score) in scores.iter_mut().zip(classifier.logits(batch)) {
                if score > *best {
                    *best = score;
                }
            }
        }
        let has_experts = |each: &Regressor| each.quantities().any(|own| own == Quantity::Expert);
        if scores.iter().all(Option::is_none) && !self.regressors.iter().any(has_experts) {
            return Vec::new();
        }
        let mut corrections = [Correction::default(); MOST_LANES];
        for regressor in &self.regressors {
            for (quantity, values) in regressor.quantities().zip(regressor.values(batch)) {
                for (correction, value) in corrections[..looks.len()].iter_mut().zip(values) {
                    correction.note(quantity, value);
                }
            }
        }
        let passing = looks.iter().enumerate().filter_map(|(lane, look)| {
            let score = scores[lane].or(corrections[lane].logit())? + self.carry * look.score;
            Some((
                lane,
                Candidate { score, ..corrections[lane].applied(&self.viewer.framing, look) },
            ))
        });
        passing.collect()
    }
}
