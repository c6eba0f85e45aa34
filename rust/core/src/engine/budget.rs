//! A limit on one call's work, so that no model can make a small image take minutes or gigabytes.
//!
//! Costs are counts, weighted to be roughly nanoseconds. Their total does not depend on the order
//! of the work, so whether a call is refused depends on neither the machine nor the threads.

use std::sync::atomic::{AtomicI64, Ordering};

use crate::{Result, ensure};

/// About a thousand times what a trained model spends on a photo.
const FOR_A_CALL: i64 = 1 << 30;
const FOR_A_PIXEL: i64 = 1 << 13;

/// A window that passes the screen. This is its price in memory, which is dearer than its time.
pub const HIT: usize = 2048;
/// In merging, a comparison with a block of leaders, and the memory for a leader in one cell.
pub const COMPARISON: usize = 32;
pub const LINK: usize = 512;
/// A comparison with one neighbour that may vouch for a candidate.
pub const NEIGHBOUR: usize = 2;

pub struct Budget(AtomicI64);

impl Budget {
    pub fn for_pixels(pixels: usize) -> Self {
        Self(AtomicI64::new(FOR_A_CALL + FOR_A_PIXEL * pixels as i64))
    }

    /// For mining, where an unfinished model passes most windows.
    pub fn unlimited() -> Self {
        Self(AtomicI64::new(i64::MAX))
    }

    pub fn left(&self) -> usize {
        usize::try_from(self.0.load(Ordering::Relaxed).max(0)).unwrap_or(usize::MAX)
    }

    pub fn spend(&self, cost: usize) -> Result<()> {
        ensure!(
            self.0.fetch_sub(cost as i64, Ordering::Relaxed) >= cost as i64,
            "the model passes too many of this image's windows to finish; raise min_size, or use \
             a model that rejects more"
        );
        Ok(())
    }
}
