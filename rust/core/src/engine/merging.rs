//! The rules of non-maximum suppression, by which a candidate gives way to a stronger one.

use crate::{Result, ensure};

/// Only candidates of one label are merged.
#[derive(Clone, Copy)]
pub struct Merging {
    /// A candidate joins a stronger one if their intersection over union is above this…
    pub overlap: f32,
    /// …and their rolls differ by no more than this.
    pub roll_gap: f32,
    /// Otherwise it is dropped if more than this share of the smaller box is inside the other.
    pub inside: f32,
    /// A group scores `softness · ln Σ exp(score / softness)`, and averages by those terms.
    pub softness: f32,
    /// Groups that score less are dropped.
    pub floor: f32,
    /// A group loses c² times this many logits, if a share c of its leader lies inside a stronger
    /// one, or of that one inside it.
    pub crowding: f32,
}

impl Merging {
    pub fn check(&self) -> Result<()> {
        ensure!((0.05..=0.9).contains(&self.overlap), "merging's overlap is from 0.05 to 0.9");
        ensure!(self.roll_gap >= 10.0 && self.inside >= 0.05, "merging's limits are too small");
        ensure!((0.01..=100.0).contains(&self.softness), "merging's softness is from 0.01 to 100");
        ensure!((0.0..=1e3).contains(&self.crowding), "merging's crowding is from 0 to 1000");
        Ok(())
    }

    pub fn minds_nesting(&self) -> bool {
        self.inside < 1.0 || self.crowding > 0.0
    }

    /// How far from its centre a candidate meets leaders. Only nesting needs more than the centre.
    #[inline(always)]
    pub fn reach(&self, longer_side: f32) -> f32 {
        if self.minds_nesting() { longer_side / 2.0 } else { 0.0 }
    }
}
