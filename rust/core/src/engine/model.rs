//! A whole detector. The screen proposes candidates, judges thin them out and correct them, the
//! labeller names those of shared views, and aligners find the landmarks of what is reported.

use super::budget::HIT;
use super::candidate::{Candidate, UNLABELLED, halvings, smallness};
use super::company;
use super::judge::Judge;
use super::merging::Merging;
use super::pyramid::Pyramid;
use super::regression::Regression;
use super::regressor::{LANDMARKS, Quantity};
use super::screen::{Screen, Search};
use super::window::Window;
use crate::{Result, ensure};

/// Estimates err, so an object is dropped only when it is this far past a limit.
const SIZE_SLACK: f32 = 1.35;
const ANGLE_SLACK: f32 = 15.0;
/// Labels that are less likely than this are not offered as second choices.
const LEAST_SECOND_CHOICE: f32 = 0.02;

pub struct Label {
    pub judges: Vec<Judge>,
    pub aligners: Vec<Regression>,
    /// A score is `1 / (1 + exp(slope · (midpoint − logit)))`.
    pub midpoint: f32,
    pub slope: f32,
    /// The least shorter side of a box, unless the caller gives one.
    pub min_size: f32,
    /// The mean and the deviation of the logarithm of its objects' sizes, if they are known.
    pub log_sizes: Option<(f32, f32)>,
}

impl Label {
    /// What an object's size says for this label, in logits. The tails are Student's with three
    /// degrees of freedom, so a size that is far from every label's favours none by much.
    fn evidence_of(&self, size: f32) -> f32 {
        self.log_sizes.map_or(0.0, |(mean, deviation)| {
            -2.0 * (((size.ln() - mean) / deviation).powi(2) / 3.0).ln_1p() - deviation.ln()
        })
    }
}

/// The stages that all labels share. They get the candidates of the views that have no label.
pub struct Shared {
    pub judges: Vec<Judge>,
    /// Without one, those candidates get the first label.
    pub labeller: Option<Regression>,
}

/// How candidates become reported objects.
#[derive(Clone, Copy)]
pub struct Reporting {
    /// Whether a box under the least size grows as a whole, or only where it is too short.
    pub keeps_shape: bool,
    /// The share of a box's side that may lie outside the image.
    pub most_outside: f32,
    /// An object that is h halvings under the usual size loses h times this many logits.
    pub small_penalty: f32,
    /// The most logits that an object gains from a clear one of its size beside it.
    pub company: f32,
    /// What that grows by for each halving.
    pub small_company: f32,
    /// To go on to judge n, a lone candidate needs n times this many logits more, times its
    /// smallness. A later stage's scores are spread more widely.
    pub small_thrift: f32,
}

/// Which objects the caller wants to hear of.
pub struct Wanted<'a> {
    pub max_roll: f32,
    pub min_score: f32,
    /// How much of [`Reporting::small_penalty`] applies.
    pub penalty_share: f32,
    /// Places to judge even if the screen passes nothing there.
    pub hints: &'a [Candidate],
}

#[derive(Clone, Copy)]
pub struct Object {
    /// Its score is from 0 to 1.
    pub found: Candidate,
    /// The evidence before calibration. A second choice of label has none.
    pub logit: f32,
    pub pitch: f32,
    /// Not numbers, if the label has no aligners.
    pub landmarks: [[f32; 2]; LANDMARKS],
}

pub struct Model {
    screen: Screen,
    merging: Merging,
    shared: Shared,
    labels: Vec<Label>,
    reporting: Reporting,
}

impl Model {
    pub fn new(
        (screen, merging): (Screen, Merging),
        mut shared: Shared,
        mut labels: Vec<Label>,
        reporting: Reporting,
    ) -> Result<Self> {
        merging.check()?;
        ensure!(!labels.is_empty(), "a model needs a label");
        let exists = |label: u32| (label as usize) < labels.len() || label == UNLABELLED;
        ensure!(
            screen.objects().iter().all(|object| exists(object.label)),
            "a view's label does not exist"
        );
        let Reporting { small_penalty, company, small_company, small_thrift, .. } = reporting;
        ensure!(
            (0.0..=1.0).contains(&reporting.most_outside)
                && [small_penalty, company, small_company, small_thrift]
                    .iter()
                    .all(|logits| (0.0..=1e3).contains(logits)),
            "the rules for reporting are out of range"
        );
        shared.judges.iter_mut().try_for_each(Judge::prepare)?;
        if let Some(labeller) = &mut shared.labeller {
            let quantities = labeller.regressor.quantities();
            ensure!(
                quantities.eq(labels.iter().map(|_| Quantity::Label)),
                "the labeller needs one output for each label"
            );
            labeller.prepare()?;
        }
        for label in &mut labels {
            ensure!(
                label.midpoint.abs() <= 1e6 && (1e-6..=1e3).contains(&label.slope),
                "a label's calibration is out of range"
            );
            let is_sound = |(mean, deviation): (f32, f32)| {
                mean.abs() <= 20.0 && (0.01..=20.0).contains(&deviation)
            };
            ensure!(label.log_sizes.is_none_or(is_sound), "a label's sizes are out of range");
            label.judges.iter_mut().try_for_each(Judge::prepare)?;
            label.aligners.iter_mut().try_for_each(Regression::prepare)?;
        }
        Ok(Self { screen, merging, shared, labels, reporting })
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    pub fn has_landmarks(&self) -> bool {
        self.labels.iter().any(|label| !label.aligners.is_empty())
    }

    pub fn uses_colour(&self) -> bool {
        let judges = self.labels.iter().flat_map(|label| &label.judges).chain(&self.shared.judges);
        let others =
            self.labels.iter().flat_map(|each| &each.aligners).chain(&self.shared.labeller);
        let viewers = judges.map(|each| &each.viewer).chain(others.map(|each| &each.viewer));
        viewers.map(|each| &each.window).chain([self.screen.window()]).any(Window::reads_colour)
    }

    /// The candidates that every judge passes, label by label, scored in logits.
    pub fn candidates(
        &self,
        pyramid: &Pyramid,
        search: &Search,
        hints: &[Candidate],
    ) -> Result<Vec<Candidate>> {
        let usual_size = search.usual_size;
        // A small candidate with no company would end too far under the threshold to matter.
        let promising = |candidates: Vec<Candidate>, Merging { floor, .. }, next_judge: usize| {
            let thrift = self.reporting.small_thrift * next_judge as f32;
            if thrift * usual_size == 0.0 {
                return Ok(candidates);
            }
            let margin = |each: &Candidate| thrift * smallness(each.size(), usual_size);
            company::vouched_for(&candidates, floor, margin, &search.budget)
        };
        let screened = self.merging.apply(&self.screen.scan(pyramid, search)?, &search.budget)?;
        let mut screened = promising(screened, self.merging, 1)?;
        let own = (0..).zip(self.labels.iter().map(|label| &label.judges));
        let is_shared = !self.shared.judges.is_empty();
        screened.extend(hints.iter().map(|&hint| Candidate {
            label: if is_shared { UNLABELLED } else { hint.label },
            ..hint
        }));
        let mut passed = Vec::new();
        for (number, judges) in own.chain([(UNLABELLED, &self.shared.judges)]) {
            // With no judge to check it, a hint would be reported as it came.
            let offered =
                &screened[..screened.len() - hints.len() * usize::from(judges.is_empty())];
            let mut left: Vec<_> =
                offered.iter().filter(|candidate| candidate.label == number).copied().collect();
            for (stage, judge) in (1..).zip(judges) {
                left = judge.apply(pyramid, &left, search)?;
                if stage < judges.len() {
                    left = promising(left, judge.merging, stage + 1)?;
                }
            }
            passed.extend(left);
        }
        Ok(passed)
    }

    /// The wanted objects, best first, with sizes within the search's.
    pub fn detect(
        &self,
        pyramid: &Pyramid,
        search: &Search,
        wanted: &Wanted,
    ) -> Result<Vec<Object>> {
        let mut candidates = self.candidates(pyramid, search, wanted.hints)?;
        let Reporting { company, small_company, .. } = self.reporting;
        if company + small_company > 0.0 {
            let most = |each: &Candidate| {
                company + small_company * halvings(each.size(), search.usual_size)
            };
            company::vouch(&mut candidates, most, &search.budget)?;
        }
        let mut objects = self.labelled(pyramid, candidates, search, wanted)?;
        let is_inside = |centre: f32, side: f32, length: usize| {
            let margin = (self.reporting.most_outside - 0.5) * side;
            (-margin..=length as f32 + margin).contains(&centre)
        };
        let (least, greatest) = search.sizes;
        objects.retain(|Object { found, .. }| {
            let resize = found.size().max(least).min(greatest) / found.size();
            found.score >= wanted.min_score
                && (1.0 / SIZE_SLACK..=SIZE_SLACK).contains(&resize)
                && found.yaw.abs() <= search.max_yaw + ANGLE_SLACK
                && found.roll.abs() <= wanted.max_roll + ANGLE_SLACK
                && is_inside(found.x, found.width, pyramid.width())
                && is_inside(found.y, found.height, pyramid.height())
        });
        self.align(pyramid, &mut objects, search)?;
        for Object { found, .. } in &mut objects {
            let resize = found.size().max(least).min(greatest) / found.size();
            (found.width, found.height) = if self.reporting.keeps_shape || resize < 1.0 {
                (found.width * resize, found.height * resize)
            } else {
                (found.width.max(least), found.height.max(least))
            };
        }
        objects.sort_by(|a, b| b.found.score.total_cmp(&a.found.score));
        Ok(objects)
    }

    /// The candidates with their labels and scores. A likely second label gives a second object,
    /// whose score is under a half.
    fn labelled(
        &self,
        pyramid: &Pyramid,
        candidates: Vec<Candidate>,
        search: &Search,
        wanted: &Wanted,
    ) -> Result<Vec<Object>> {
        let penalty = self.reporting.small_penalty * wanted.penalty_share;
        let fits = |candidate: &Candidate, label: usize| {
            let least = self.labels[label].min_size * search.own_sizes.unwrap_or(0.0);
            candidate.size() * SIZE_SLACK >= least
        };
        let object = |candidate: &Candidate, label: usize, evidence: f32| {
            let halvings = halvings(candidate.size(), search.usual_size);
            let logit = candidate.score + evidence - penalty * halvings;
            let Label { midpoint, slope, .. } = self.labels[label];
            let score = 1.0 / (1.0 + (slope * (midpoint - logit)).exp());
            let found = Candidate { score, label: label as u32, ..*candidate };
            Object { found, logit, pitch: 0.0, landmarks: [[f32::NAN; 2]; LANDMARKS] }
        };
        let (open, settled): (Vec<_>, Vec<_>) = candidates
            .into_iter()
            .partition(|each| each.label == UNLABELLED && self.shared.labeller.is_some());
        let mut objects = Vec::new();
        for candidate in &settled {
            let label = if candidate.label == UNLABELLED { 0 } else { candidate.label as usize };
            objects.extend(fits(candidate, label).then(|| object(candidate, label, 0.0)));
        }
        let Some(labeller) = &self.shared.labeller else { return Ok(objects) };
        for (candidate, mut logits) in open.iter().zip(labeller.means(pyramid, &open, search)?) {
            if let Some(scale) = search.own_sizes {
                let size = candidate.mean_side() / scale;
                for (logit, label) in logits.iter_mut().zip(&self.labels) {
                    *logit += label.evidence_of(size);
                }
            }
            let choices = (0..logits.len()).filter(|&label| fits(candidate, label));
            let Some(best) = choices.clone().max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
            else {
                continue;
            };
            let odds = |label: usize| (logits[label] - logits[best]).exp();
            let evidence = -choices.clone().map(odds).sum::<f32>().ln();
            objects.push(object(candidate, best, evidence));
            for label in
                choices.filter(|&label| label != best && odds(label) >= LEAST_SECOND_CHOICE)
            {
                search.budget.spend(HIT)?;
                let mut second = object(candidate, label, evidence);
                second.found.score *= 0.99 * odds(label) / (1.0 + odds(label));
                objects.push(Object { logit: f32::NEG_INFINITY, ..second });
            }
        }
        Ok(objects)
    }

    /// Gives objects their landmarks and pitch, and a roll and yaw that agree with those.
    fn align(&self, pyramid: &Pyramid, objects: &mut [Object], search: &Search) -> Result<()> {
        for (number, label) in (0..).zip(&self.labels).filter(|(_, each)| !each.aligners.is_empty())
        {
            let mut own: Vec<_> =
                objects.iter_mut().filter(|object| object.found.label == number).collect();
            let mut frames: Vec<_> = own.iter().map(|object| object.found).collect();
            for aligner in &label.aligners {
                let alignments = aligner.align(pyramid, &frames, search)?;
                frames = alignments.iter().map(|each| each.frame).collect();
                for (object, alignment) in own.iter_mut().zip(alignments) {
                    (object.pitch, object.landmarks) = (alignment.pitch, alignment.landmarks);
                    object.found.roll = alignment.frame.roll;
                    object.found.yaw = alignment.frame.yaw;
                }
            }
        }
        Ok(())
    }
}
