//! A whole detector: the screen finds candidates, and each label's judges thin them out in turn.

use super::candidate::{Candidate, best_first};
use super::judge::Judge;
use super::merge::Merging;
use super::pyramid::Pyramid;
use super::screen::{Screen, Search};
use crate::{Result, ensure};

/// Estimates err, so an object is dropped only when it is this far past a limit.
const SIZE_SLACK: f32 = 1.35;
const ANGLE_SLACK: f32 = 15.0;

pub struct Label {
    pub judges: Vec<Judge>,
    /// A score is `1 / (1 + exp(slope · (midpoint − logits)))`.
    pub midpoint: f32,
    pub slope: f32,
}

/// Which objects the caller wants to hear of.
pub struct Wanted {
    pub max_roll: f32,
    pub min_score: f32,
}

pub struct Model {
    screen: Screen,
    merging: Merging,
    labels: Vec<Label>,
}

impl Model {
    pub fn new(screen: Screen, merging: Merging, mut labels: Vec<Label>) -> Result<Self> {
        merging.check()?;
        ensure!(
            screen.objects().iter().all(|object| (object.label as usize) < labels.len()),
            "a view's label does not exist"
        );
        for label in &mut labels {
            ensure!(
                label.midpoint.abs() <= 1e6 && (1e-6..=1e3).contains(&label.slope),
                "a label's calibration is out of range"
            );
            label.judges.iter_mut().try_for_each(Judge::prepare)?;
        }
        Ok(Self { screen, merging, labels })
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// The candidates that every layer passes, label by label, scored in logits.
    pub fn candidates(&self, pyramid: &Pyramid, search: &Search) -> Result<Vec<Candidate>> {
        let screened = self.merging.apply(&self.screen.scan(pyramid, search)?, &search.budget)?;
        let mut passed = Vec::new();
        for (number, label) in (0..).zip(&self.labels) {
            let mut left: Vec<_> =
                screened.iter().filter(|candidate| candidate.label == number).copied().collect();
            for judge in &label.judges {
                left = judge.apply(pyramid, &left, search)?;
            }
            passed.extend(left);
        }
        Ok(passed)
    }

    /// The wanted objects, best first, scored from 0 to 1, with sizes within the search's.
    pub fn detect(
        &self,
        pyramid: &Pyramid,
        search: &Search,
        wanted: &Wanted,
    ) -> Result<Vec<Candidate>> {
        let (least, greatest) = search.sizes;
        let mut objects = self.candidates(pyramid, search)?;
        objects.retain_mut(|object| {
            let Label { midpoint, slope, .. } = self.labels[object.label as usize];
            let resize = object.size().max(least).min(greatest) / object.size();
            (object.width, object.height) = (object.width * resize, object.height * resize);
            object.score = 1.0 / (1.0 + (slope * (midpoint - object.score)).exp());
            object.score >= wanted.min_score
                && (1.0 / SIZE_SLACK..=SIZE_SLACK).contains(&resize)
                && object.yaw.abs() <= search.max_yaw + ANGLE_SLACK
                && object.roll.abs() <= wanted.max_roll + ANGLE_SLACK
                && (0.0..=pyramid.width() as f32).contains(&object.x)
                && (0.0..=pyramid.height() as f32).contains(&object.y)
        });
        Ok(best_first(&objects))
    }
}
