//! Runs the prefilter on a vector of windows, one in each 16-bit lane.

use fearless_simd::prelude::*;

use super::feature::{CONTRAST_UNIT, Feature, Shape};
use super::{Bound, NO_LOSS, Outcome, Pair, Prefilter, Stage};
use crate::lanes::{high_product, where_set};
use crate::opencv::cascade::Corner;

/// A window with less contrast is flat for certain: OpenCV draws the line at a deviation of 10.
const LEAST_CONTRAST: i16 = 10 * CONTRAST_UNIT as i16 - 3;

/// Where some arrangement of a table keeps the corners of a prefilter's first stages.
pub struct Offsets {
    quads: Vec<[u32; 4]>,
    greatest: usize,
}

impl Offsets {
    pub fn new(prefilter: &Prefilter, stages: usize, offset: impl Fn(Corner) -> usize) -> Self {
        let quads = &prefilter.quads[..prefilter.stages[stages - 1].quads_end];
        // Rows are evenly spaced by construction, which the LBP kernel's unchecked loads rely on.
        let stride = offset(Corner { x: 0, y: 1, tilted: false });
        let offset = |at: Corner| usize::from(at.y) * stride + offset(Corner { y: 0, ..at });
        let quads: Vec<_> = quads.iter().map(|quad| quad.map(|at| offset(at) as u32)).collect();
        let greatest = quads.as_flattened().iter().copied().max().unwrap_or(0) as usize;
        Self { quads, greatest }
    }
}

impl Prefilter {
    /// Room for the nodes of one tree, which [`Windows::passing`] needs.
    #[inline(always)]
    pub fn slots<S: Simd>(&self, simd: S) -> Vec<S::u16s> {
        vec![S::u16s::splat(simd, 0); self.largest_tree]
    }
}

/// Windows whose entries at each offset lie side by side.
#[derive(Clone, Copy)]
pub struct Windows<'a, S: Simd> {
    pub(super) simd: S,
    pub(super) prefilter: &'a Prefilter,
    /// Long enough for a vector at every offset.
    pub(super) table: &'a [u16],
    pub(super) quads: &'a [[u32; 4]],
    pub contrast: S::i16s,
}

impl<'a, S: Simd> Windows<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, prefilter: &'a Prefilter, table: &'a [u16], offsets: &'a Offsets) -> Self {
        assert!(offsets.greatest + S::u16s::LEN <= table.len());
        Self { simd, prefilter, table, quads: &offsets.quads, contrast: S::i16s::splat(simd, 0) }
    }

    /// Sets the contrast from the sums of squares. Marks each window that may have enough.
    #[inline(always)]
    pub fn measure_contrast(&mut self, squares: [S::u32s; 2]) -> u64 {
        let mut sums = [S::u32s::splat(self.simd, 0); 2];
        for quad in &self.quads[..self.prefilter.inner_quads] {
            // SAFETY: the quad is one of `self.quads`.
            let (low, high) = unsafe { self.sum(quad) }.widen();
            sums = [sums[0] + low, sums[1] + high];
        }
        // The variance is at least 1/651 of the mean square, which bounds the cancellation.
        let area = self.prefilter.inner_area;
        let mut halves = [S::i32s::splat(self.simd, 0); 2];
        for half in 0..2 {
            let sum: S::f32s = sums[half].bitcast::<S::i32s>().to_float();
            let spread = squares[half].to_float::<S::f32s>() * area - sum * sum;
            halves[half] = (spread.max(0.0).sqrt() * (CONTRAST_UNIT as f32 / area) + 0.5).to_int();
        }
        self.contrast = halves[0].saturating_narrow(halves[1]);
        self.contrast.simd_gt(LEAST_CONTRAST).to_bitmask()
    }

    /// A bit for each window that passes the stage under the bound.
    #[inline(always)]
    pub fn passing(&self, stage: &Stage, bound: Bound, slots: &mut [S::u16s]) -> u64 {
        assert!(stage.quads_end <= self.quads.len());
        let lean = if bound == Bound::Hopeful { -1 } else { 1 };
        let nothing = S::u16s::splat(self.simd, 0);
        let mut loss = S::u16s::splat(self.simd, NO_LOSS as u16);
        for stump in &stage.lbp_stumps {
            // SAFETY: the stage's quads end within `self.quads`, as asserted above.
            let above = unsafe { self.in_subset(&stump.feature) };
            loss += where_set::<S>(self.spread(stump.loss).bitcast(), above).bitcast::<S::u16s>();
        }
        for stump in &stage.stumps {
            // SAFETY: as above.
            let value = unsafe { self.value(&stump.feature, lean) };
            let above = value.simd_gt(self.threshold(&stump.feature, bound));
            loss += above.select(self.spread(stump.loss), nothing);
        }
        for branch in &stage.branches {
            // SAFETY: as above.
            let (surely, perhaps) = unsafe { self.above(&branch.feature) };
            let (below, above) =
                (self.outcome(branch.below, slots), self.outcome(branch.above, slots));
            let (one, other) = (surely.select(above, below), perhaps.select(above, below));
            let result = if bound == Bound::Hopeful { one.min(other) } else { one.max(other) };
            match branch.slot {
                0 => loss += result,
                slot => slots[slot] = result,
            }
        }
        Self::allowed(loss, stage, bound)
    }

    #[inline(always)]
    pub(super) fn allowed(loss: S::u16s, stage: &Stage, bound: Bound) -> u64 {
        !loss.bitcast::<S::i16s>().simd_gt(stage.allowance[bound as usize]).to_bitmask()
    }

    /// Where the feature is surely above its threshold, and where it may be.
    ///
    /// # Safety
    ///
    /// Here and below, the feature's quads must be within `self.quads`.
    #[inline(always)]
    unsafe fn above(&self, feature: &Feature) -> (S::mask16s, S::mask16s) {
        if feature.shape == Shape::Lbp {
            // SAFETY: the caller vouches for the quads.
            let above = unsafe { self.in_subset(feature) }.simd_gt(0);
            return (above, above);
        }
        // SAFETY: likewise.
        let value = unsafe { self.value(feature, 0) };
        let (mut least, mut most) = (value, value);
        if feature.slack != 0 {
            (least, most) = (value - feature.slack, value + feature.slack);
        }
        let surely = least.simd_gt(self.threshold(feature, Bound::Hopeful));
        (surely, most.simd_gt(self.threshold(feature, Bound::Doubtful)))
    }

    #[inline(always)]
    pub(super) fn spread(&self, pair: Pair) -> S::u16s {
        S::u32s::splat(self.simd, pair.0).bitcast()
    }

    #[inline(always)]
    fn outcome(&self, outcome: Outcome, slots: &[S::u16s]) -> S::u16s {
        match outcome {
            Outcome::Loss(loss) => self.spread(loss),
            Outcome::Slot(slot) => slots[slot as usize],
        }
    }

    #[inline(always)]
    fn threshold(&self, feature: &Feature, bound: Bound) -> S::i16s {
        high_product::<S>(self.contrast, self.spread(feature.threshold[bound as usize]).bitcast())
    }

    /// # Safety
    ///
    /// A vector at `start` must be within the table, as it is for every offset in `self.quads`.
    #[inline(always)]
    pub(super) unsafe fn entries(&self, start: usize) -> S::u16s {
        // `from_slice` would test each address for null, which slows an AVX2 scan markedly.
        // SAFETY: the caller vouches for the range, and an array is aligned as its entries are.
        S::u16s::load_array_ref(self.simd, unsafe { &*self.table.as_ptr().add(start).cast() })
    }

    /// # Safety
    ///
    /// Both offsets must be from `self.quads`.
    #[inline(always)]
    unsafe fn difference(&self, plus: u32, minus: u32) -> S::u16s {
        // SAFETY: the caller vouches for the offsets, and `new` checked the greatest of them.
        unsafe { self.entries(plus as usize) - self.entries(minus as usize) }
    }

    /// # Safety
    ///
    /// The quad must be one of `self.quads`.
    #[inline(always)]
    unsafe fn sum(&self, &[a, b, c, d]: &[u32; 4]) -> S::u16s {
        // SAFETY: the caller vouches for the quad.
        unsafe { self.difference(a, c) + self.difference(b, d) }
    }

    /// A Haar feature's value, plus `lean` times its slack.
    #[inline(always)]
    unsafe fn value(&self, feature: &Feature, lean: i16) -> S::i16s {
        let first = feature.first_quad as usize;
        let range = first..first + usize::from(feature.quad_count);
        // SAFETY: the caller vouches for the range.
        let quads = unsafe { self.quads.get_unchecked(range.clone()) };
        // SAFETY: only those quads are read, and the first two shapes have two of them.
        let value = unsafe {
            if feature.shape <= Shape::Two {
                let (whole, part) = (quads.get_unchecked(0), quads.get_unchecked(1));
                if feature.shape == Shape::Edge {
                    let side = self.difference(part[0], part[2]);
                    self.sum(whole) + side + side
                } else {
                    self.sum(whole) + self.sum(part) * self.spread(feature.factor)
                }
            } else if feature.shape == Shape::Whole {
                let mut value = S::u16s::splat(self.simd, 0);
                for (quad, &weight) in quads.iter().zip(&self.prefilter.weights[range]) {
                    value += self.sum(quad) * weight as u16;
                }
                value
            } else {
                let mut value = self.spread(feature.factor) + (lean * feature.slack) as u16;
                for (quad, &weight) in quads.iter().zip(&self.prefilter.weights[range]) {
                    let centred = (self.sum(quad) ^ 0x8000).bitcast();
                    value += high_product::<S>(centred, S::i16s::splat(self.simd, weight))
                        .bitcast::<S::u16s>();
                }
                value
            }
        };
        value.bitcast()
    }
}
