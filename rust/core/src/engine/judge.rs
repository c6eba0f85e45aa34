//! A judge: a long cascade on each candidate's upright patch, and tables that correct its pose.

use super::batch::{Batch, MOST_LANES, Prepared};
use super::budget::HIT;
use super::candidate::{Candidate, wrapped};
use super::cascade::Cascade;
use super::cutter::{Cutter, Placement};
use super::merge::Merging;
use super::pyramid::Pyramid;
use super::screen::Search;
use super::window::Window;
use crate::{Result, ensure, threads};

/// Candidates are judged square by square, of this side, so that their pixels stay in the cache.
const REGION: f32 = 768.0;

/// What a regressor estimates, as seen in the patch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// The object's shift across and down, in widths and heights of the box.
    X,
    Y,
    /// The logarithm of the change in size, and half that of the change in width over height.
    Size,
    Aspect,
    /// The change in roll, and the yaw itself, in right angles.
    Roll,
    Yaw,
}

/// A cascade whose score, times `unit`, plus `offset`, is a number.
pub struct Estimator {
    prepared: Prepared,
    unit: f32,
    offset: f32,
}

impl Estimator {
    pub fn new(cascade: Cascade, window: &Window, unit: f32, offset: f32) -> Result<Self> {
        ensure!(
            unit.abs() <= 1.0 && offset.abs() <= 1e4,
            "a table's unit or offset is out of range"
        );
        Ok(Self { prepared: Prepared::new(cascade, window)?, unit, offset })
    }

    fn values(&self, batch: &Batch) -> [Option<f32>; MOST_LANES] {
        batch.scores(&self.prepared).map(|score| Some(f32::from(score?) * self.unit + self.offset))
    }
}

/// How candidates are cut out as patches.
#[derive(Clone, Copy)]
pub struct Framing {
    /// The width and height of the object's box in the patch, in pixels.
    pub object: [f32; 2],
    /// Whether an object that looks left is mirrored, so that the judge knows one side only.
    pub mirrors: bool,
}

impl Framing {
    /// −1 if the candidate is mirrored, and otherwise 1.
    fn side(&self, candidate: &Candidate) -> f32 {
        if self.mirrors && candidate.yaw < 0.0 { -1.0 } else { 1.0 }
    }

    pub fn place(&self, candidate: &Candidate) -> Placement {
        let across = self.side(candidate) * candidate.width / self.object[0];
        let steps = [across, candidate.height / self.object[1]];
        Placement { centre: [candidate.x, candidate.y], steps, roll: candidate.roll }
    }
}

pub struct Judge {
    pub window: Window,
    pub framing: Framing,
    /// Each candidate is judged once for each of these changes to it, in [`Quantity`]'s order.
    pub looks: Vec<[f32; 6]>,
    /// One for each range of yaw, with the least `max_yaw` that needs it. The most confident
    /// one gives the score.
    pub classifiers: Vec<(f32, Estimator)>,
    pub regressors: Vec<(Quantity, Estimator)>,
    /// The share of its earlier score that a candidate keeps.
    pub carry: f32,
    pub merging: Merging,
}

impl Judge {
    /// Checks the judge, and drops the planes that it never reads.
    pub fn prepare(&mut self) -> Result<()> {
        let sides_fit = self.framing.object.iter().all(|side| (4.0..=256.0).contains(side));
        ensure!(
            sides_fit && (0.0..=2.0).contains(&self.carry),
            "a judge's box or carry is out of range"
        );
        ensure!(
            (1..=MOST_LANES).contains(&self.looks.len()),
            "a judge has 1 to {MOST_LANES} looks"
        );
        ensure!(
            self.looks.as_flattened().iter().all(|change| change.abs() <= 2.0),
            "a look is out of range"
        );
        self.window = self.window.pruned(self.cascades().flat_map(Cascade::taps));
        self.merging.check()
    }

    fn cascades(&self) -> impl Iterator<Item = &Cascade> {
        let classifiers = self.classifiers.iter().map(|(_, each)| each);
        let regressors = self.regressors.iter().map(|(_, each)| each);
        classifiers.chain(regressors).map(|each| each.prepared.cascade())
    }

    /// The candidates that pass, rescored, corrected and merged.
    pub fn apply(
        &self,
        pyramid: &Pyramid,
        candidates: &[Candidate],
        search: &Search,
    ) -> Result<Vec<Candidate>> {
        let Search { budget, max_yaw, threads, .. } = search;
        budget.spend(candidates.len() * self.looks.len() * self.cost_of_a_look())?;
        let mut order: Vec<_> = candidates.iter().copied().enumerate().collect();
        order.sort_by_cached_key(|(_, each)| ((each.y / REGION) as u16, (each.x / REGION) as u16));
        let groups = order.chunks(MOST_LANES / self.looks.len()).collect();
        let mut judged = threads::map(*threads, groups, |group| {
            let looks = group
                .iter()
                .flat_map(|(_, each)| self.looks.iter().map(|&look| self.changed(each, look)));
            let passing = self.judge(pyramid, &looks.collect::<Vec<_>>(), *max_yaw).into_iter();
            passing.map(|(lane, each)| (group[lane / self.looks.len()].0, each)).collect::<Vec<_>>()
        })
        .concat();
        // Merging breaks ties by order, so the order is restored.
        judged.sort_by_key(|&(place, _)| place);
        self.merging.apply(&judged.into_iter().map(|(_, each)| each).collect::<Vec<_>>(), budget)
    }

    fn cost_of_a_look(&self) -> usize {
        let (columns, rows) = self.window.patch_cells();
        let features = self.cascades().map(|each| 16 + each.binnings().len());
        HIT + columns * rows * (4 + self.window.plane_count() / 16) + features.sum::<usize>() / 8
    }

    /// Those that pass, each with its index.
    fn judge(
        &self,
        pyramid: &Pyramid,
        candidates: &[Candidate],
        max_yaw: f32,
    ) -> Vec<(usize, Candidate)> {
        let (width, height) = self.window.patch_pixels();
        let mut cutter = Cutter::new((width, height));
        let mut patches = Vec::with_capacity(candidates.len() * width * height);
        for candidate in candidates {
            patches.extend_from_slice(cutter.cut(pyramid, self.framing.place(candidate)));
        }
        Batch::with(&self.window, &patches, |batch| {
            let mut scores = [None; MOST_LANES];
            for (_, classifier) in self.classifiers.iter().filter(|(least, _)| *least <= max_yaw) {
                for (best, score) in scores.iter_mut().zip(classifier.values(batch)) {
                    if score > *best {
                        *best = score;
                    }
                }
            }
            if scores.iter().all(Option::is_none) {
                return Vec::new();
            }
            let mut estimates = [[None; 6]; MOST_LANES];
            for (quantity, regressor) in &self.regressors {
                for (estimates, value) in estimates.iter_mut().zip(regressor.values(batch)) {
                    estimates[*quantity as usize] = value;
                }
            }
            let lanes = candidates.iter().zip(scores.into_iter().zip(estimates));
            let passing =
                lanes.enumerate().filter_map(|(lane, (candidate, (score, estimates)))| {
                    let mut change = estimates.map(|value| value.unwrap_or(0.0).clamp(-0.5, 0.5));
                    if let Some(yaw) = estimates[Quantity::Yaw as usize] {
                        let before = self.framing.side(candidate) * candidate.yaw / 90.0;
                        change[Quantity::Yaw as usize] = yaw.clamp(-1.0, 1.0) - before;
                    }
                    let score = score? + self.carry * candidate.score;
                    Some((lane, Candidate { score, ..self.changed(candidate, change) }))
                });
            passing.collect()
        })
    }

    fn changed(
        &self,
        candidate: &Candidate,
        [x, y, size, aspect, roll, yaw]: [f32; 6],
    ) -> Candidate {
        let side = self.framing.side(candidate);
        let (across, down) = (side * x * candidate.width, y * candidate.height);
        let (sin, cos) = candidate.roll.to_radians().sin_cos();
        Candidate {
            x: candidate.x + across * cos - down * sin,
            y: candidate.y + across * sin + down * cos,
            width: candidate.width * (size + aspect).exp(),
            height: candidate.height * (size - aspect).exp(),
            roll: wrapped(candidate.roll + side * 90.0 * roll),
            yaw: (candidate.yaw + side * 90.0 * yaw).clamp(-90.0, 90.0),
            ..*candidate
        }
    }
}
