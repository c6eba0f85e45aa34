//! The stages that describe objects and reject none: one chooses the label, and others find the
//! landmarks.

use super::candidate::{Candidate, wrapped};
use super::framing::Viewer;
use super::pyramid::Pyramid;
use super::regressor::{Correction, LANDMARKS, Quantity, Regressor};
use super::screen::Search;
use crate::{Result, threads};

/// For each landmark, the one that takes its place in a mirror.
const MIRRORED: [usize; LANDMARKS] = [1, 0, 2, 4, 3];

pub struct Regression {
    pub viewer: Viewer,
    pub regressor: Regressor,
}

/// A face as the aligners see it. Its frame follows the landmarks, and is not the reported box.
#[derive(Clone, Copy)]
pub struct Alignment {
    pub frame: Candidate,
    pub pitch: f32,
    pub landmarks: [[f32; 2]; LANDMARKS],
}

impl Regression {
    /// Checks the stage, and drops the planes that it never reads.
    pub fn prepare(&mut self) -> Result<()> {
        self.viewer.window = self.viewer.window.pruned(self.regressor.cascade().taps());
        self.viewer.check()
    }

    /// For each candidate, what `combine` makes of its looks, each with the outputs' values.
    fn each<R: Send>(
        &self,
        pyramid: &Pyramid,
        candidates: &[Candidate],
        search: &Search,
        combine: impl Fn(&[(Candidate, Vec<f32>)]) -> R + Sync,
    ) -> Result<Vec<R>> {
        search.budget.spend(candidates.len() * self.viewer.cost(self.regressor.cost()))?;
        let groups = self.viewer.batches(candidates, search.threads);
        let results = threads::map(search.threads, groups, |group| {
            self.viewer.with(pyramid, group.iter(), |looks, batch| {
                let outputs = self.regressor.values(batch);
                let of_lane = |lane: usize| outputs.iter().map(|values| values[lane]).collect();
                let looks: Vec<_> = looks.iter().copied().zip((0..).map(of_lane)).collect();
                looks.chunks(self.viewer.looks.len()).map(&combine).collect::<Vec<_>>()
            })
        });
        Ok(results.into_iter().flatten().collect())
    }

    /// For each candidate, each output's mean over the looks.
    pub fn means(
        &self,
        pyramid: &Pyramid,
        candidates: &[Candidate],
        search: &Search,
    ) -> Result<Vec<Vec<f32>>> {
        self.each(pyramid, candidates, search, |looks| {
            let of_output = |output: usize| mean(looks, |(_, values)| values[output]);
            (0..self.regressor.quantities().len()).map(of_output).collect()
        })
    }

    /// Each frame corrected, with its pitch and landmarks. All are means over the looks.
    pub fn align(
        &self,
        pyramid: &Pyramid,
        frames: &[Candidate],
        search: &Search,
    ) -> Result<Vec<Alignment>> {
        self.each(pyramid, frames, search, |looks| {
            let all: Vec<_> = looks.iter().map(|(look, values)| self.seen(look, values)).collect();
            let first = all[0].frame;
            let turn = mean(&all, |each| wrapped(each.frame.roll - first.roll));
            let frame = Candidate {
                x: mean(&all, |each| each.frame.x),
                y: mean(&all, |each| each.frame.y),
                width: mean(&all, |each| each.frame.width),
                height: mean(&all, |each| each.frame.height),
                roll: wrapped(first.roll + turn),
                yaw: mean(&all, |each| each.frame.yaw),
                ..first
            };
            let landmarks = std::array::from_fn(|landmark| {
                [0, 1].map(|axis| mean(&all, |each| each.landmarks[landmark][axis]))
            });
            Alignment { frame, pitch: mean(&all, |each| each.pitch), landmarks }
        })
    }

    fn seen(&self, look: &Candidate, values: &[f32]) -> Alignment {
        let (mut correction, mut pitch) = (Correction::default(), 0.0);
        let mut points = [[0.0; 2]; LANDMARKS];
        for (quantity, &value) in self.regressor.quantities().zip(values) {
            match quantity {
                Quantity::Pitch => pitch = 90.0 * value.clamp(-1.0, 1.0),
                Quantity::Landmark(index) => points[index / 2][index % 2] = value,
                _ => correction.note(quantity, value),
            }
        }
        let framing = &self.viewer.framing;
        if framing.side(look) < 0.0 {
            points = MIRRORED.map(|landmark| points[landmark]);
        }
        let landmarks = points.map(|point| framing.point(look, point));
        Alignment { frame: correction.applied(framing, look), pitch, landmarks }
    }
}

fn mean<T>(items: &[T], value: impl Fn(&T) -> f32) -> f32 {
    items.iter().map(value).sum::<f32>() / items.len() as f32
}
