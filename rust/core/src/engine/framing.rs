//! How a candidate becomes a patch, and how what is seen in the patch maps back to the image.
//! Detection and training both cut their patches through here.

use std::cell::RefCell;

use super::batch::{Batch, MOST_LANES, lanes_for};
use super::budget::HIT;
use super::candidate::{Candidate, wrapped};
use super::cutter::{PatchCutter, Placement};
use super::pyramid::Pyramid;
use super::window::Window;
use crate::{Result, ensure, threads};

thread_local! {
    /// Kept between batches, so that it need not be cleared for each.
    static PATCHES: RefCell<Vec<u8>> = RefCell::default();
}

/// A change to a candidate, as seen in its patch: the shift across and down in sides of the box,
/// the logarithm of the change in size, half that of the change in width over height, and the
/// changes in roll and yaw in right angles.
pub type Change = [f32; 6];

#[derive(Clone, Copy)]
pub struct Framing {
    /// The width and height of the object's box in the patch, in pixels.
    pub object: [f32; 2],
    /// Whether an object that looks left is mirrored, so that the tables know one side only.
    pub mirrors: bool,
    /// Whether a box of any shape is stretched to fit. Otherwise only its area counts.
    pub stretches: bool,
    /// A smaller roll is taken to be none, since an upright patch is much faster to cut.
    pub least_roll: f32,
}

impl Framing {
    /// −1 if the candidate is mirrored, and otherwise 1.
    pub fn side(&self, candidate: &Candidate) -> f32 {
        if self.mirrors && candidate.yaw < 0.0 { -1.0 } else { 1.0 }
    }

    /// The candidate with the box that its patch stands for.
    pub fn fitted(&self, candidate: &Candidate) -> Candidate {
        let roll = if candidate.roll.abs() < self.least_roll { 0.0 } else { candidate.roll };
        if self.stretches {
            return Candidate { roll, ..*candidate };
        }
        let [width, height] = self.object;
        let step = (candidate.width * candidate.height / (width * height)).sqrt();
        Candidate { width: width * step, height: height * step, roll, ..*candidate }
    }

    /// Where the patch of a fitted candidate lies. A `side` of −1 mirrors it.
    pub fn place(&self, candidate: &Candidate, side: f32) -> Placement {
        let steps = [side * candidate.width / self.object[0], candidate.height / self.object[1]];
        Placement { centre: [candidate.x, candidate.y], steps, roll: candidate.roll, shear: 0.0 }
    }

    /// The image's point that lies so many box sides from the middle of the candidate's patch.
    pub fn point(&self, candidate: &Candidate, [x, y]: [f32; 2]) -> [f32; 2] {
        let (across, down) = (self.side(candidate) * x * candidate.width, y * candidate.height);
        let (sin, cos) = candidate.roll.to_radians().sin_cos();
        [candidate.x + across * cos - down * sin, candidate.y + across * sin + down * cos]
    }

    pub fn changed(&self, candidate: &Candidate, change: Change) -> Candidate {
        let [x, y, size, aspect, roll, yaw] = change;
        let (side, [x, y]) = (self.side(candidate), self.point(candidate, [x, y]));
        Candidate {
            x,
            y,
            width: candidate.width * (size + aspect).exp(),
            height: candidate.height * (size - aspect).exp(),
            roll: wrapped(candidate.roll + side * 90.0 * roll),
            yaw: (candidate.yaw + side * 90.0 * yaw).clamp(-90.0, 90.0),
            ..*candidate
        }
    }
}

/// The patches that a stage sees of each candidate.
pub struct Viewer {
    pub window: Window,
    pub framing: Framing,
    /// Each candidate is seen once for each of these changes to it.
    pub looks: Vec<Change>,
}

impl Viewer {
    pub fn check(&self) -> Result<()> {
        let sides_fit = self.framing.object.iter().all(|side| (4.0..=256.0).contains(side));
        ensure!(sides_fit, "a judge's box is out of range");
        ensure!(
            (1..=MOST_LANES).contains(&self.looks.len()),
            "a judge has 1 to {MOST_LANES} looks"
        );
        ensure!(
            self.looks.as_flattened().iter().all(|change| change.abs() <= 2.0),
            "a look is out of range"
        );
        Ok(())
    }

    /// The candidates in batches. Every thread gets as many full ones, and a share of the rest.
    pub fn batches<'a, T>(&self, candidates: &'a [T], threads: usize) -> Vec<&'a [T]> {
        let most = (lanes_for(&self.window) / self.looks.len()).max(1);
        let threads = threads::count(threads);
        let (full, rest) =
            candidates.split_at(candidates.len() - candidates.len() % (most * threads));
        full.chunks(most).chain(rest.chunks(rest.len().div_ceil(threads).max(1))).collect()
    }

    /// The budget's price for one candidate, given that for the tables of one look.
    pub fn cost(&self, tables: usize) -> usize {
        let (columns, rows) = self.window.patch_cells();
        let each_cell = 4 + self.window.channels().len() + self.window.plane_count() / 16;
        self.looks.len() * (HIT + columns * rows * each_cell + tables)
    }

    /// Lends `work` the looks of one batch's candidates, in order, and their planes.
    pub fn with<'a, R>(
        &self,
        pyramid: &Pyramid,
        candidates: impl Iterator<Item = &'a Candidate>,
        work: impl FnOnce(&[Candidate], &Batch) -> R,
    ) -> R {
        let framing = &self.framing;
        let looks: Vec<_> = candidates
            .map(|each| framing.fitted(each))
            .flat_map(|each| self.looks.iter().map(move |&look| framing.changed(&each, look)))
            .collect();
        let shape = self.window.patch_shape();
        let mut cutter = PatchCutter::new(shape);
        PATCHES.with_borrow_mut(|memory| {
            let length = looks.len() * shape.bytes();
            memory.resize(length.max(memory.len()), 0);
            for (look, patch) in looks.iter().zip(memory.chunks_mut(shape.bytes())) {
                cutter.cut(pyramid, framing.place(look, framing.side(look)), patch);
            }
            Batch::with(&self.window, &memory[..length], |batch| work(&looks, batch))
        })
    }
}
