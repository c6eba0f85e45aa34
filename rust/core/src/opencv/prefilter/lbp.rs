//! The prefilter's LBP tests, which are exact: for one vector of windows, or down a column of them.

use fearless_simd::{prelude::*, u8x16};

use super::feature::Feature;
use super::{Bound, NO_LOSS, Stage, Stump, Windows};
use crate::lanes::{average, where_set};
use crate::opencv::cascade::LBP_RING;

/// Three cells side by side, or the totals above them.
type Row<S> = [<S as Simd>::u16s; 3];

const BIT_AT_ODD_ENTRIES: [u8; 16] = [0, 1, 0, 2, 0, 4, 0, 8, 0, 16, 0, 32, 0, 64, 0, 128];

/// Vectors of windows below one another: `step` rows apart in a table of the given stride.
#[derive(Clone, Copy)]
pub struct Column {
    pub step: usize,
    pub stride: usize,
}

impl<S: Simd> Windows<'_, S> {
    /// Positive where the feature's code is in its subset, and otherwise zero.
    ///
    /// # Safety
    ///
    /// The feature's quads must be within `self.quads`.
    #[inline(always)]
    pub(super) unsafe fn in_subset(&self, feature: &Feature) -> S::i16s {
        let first = feature.first_quad as usize;
        // SAFETY: the caller vouches for the quads, of which this shape has four.
        let grid = unsafe { self.quads.get_unchecked(first..first + 4) };
        let mut totals = [[self.spread(Default::default()); 3]; 4];
        let down = (grid[1][0] - grid[0][0]) as usize;
        for (row, totals) in totals.iter_mut().enumerate() {
            // SAFETY: the grid's rows are evenly spaced, so these are the corners of `grid[row]`.
            *totals = unsafe { self.totals(&grid[0], row * down) };
        }
        let [a, b, c, d] = totals;
        let large = feature.has_large_cells;
        let cells = [Self::cells(a, b, large), Self::cells(b, c, large), Self::cells(c, d, large)];
        self.code_in(cells, self.subset(feature))
    }

    /// For a stage of LBP stumps, clears the bits of windows that fail, here and in each row below.
    #[inline(always)]
    pub fn narrow_down(
        &self,
        stage: &Stage,
        column: Column,
        losses: &mut [S::u16s],
        alive: &mut [u32],
    ) {
        losses.fill(S::u16s::splat(self.simd, NO_LOSS as u16));
        for stump in &stage.lbp_stumps {
            // At step 2, cells of odd height meet a row of windows only every other time.
            let is_odd = column.step == 2 && stump.feature.cell_height % 2 == 1;
            match (is_odd, stump.feature.has_large_cells) {
                (false, false) => self.add_losses::<1, false>(stump, column, losses),
                (false, true) => self.add_losses::<1, true>(stump, column, losses),
                (true, false) => self.add_losses::<2, false>(stump, column, losses),
                (true, true) => self.add_losses::<2, true>(stump, column, losses),
            }
        }
        for (alive, &loss) in alive.iter_mut().zip(&*losses) {
            *alive &= Self::allowed(loss, stage, Bound::Hopeful) as u32;
        }
    }

    /// Adds one stump's loss to each row of windows.
    ///
    /// Windows that are `ADVANCE` cells apart share rows of cells. They form a chain, along which
    /// each row of cells is summed once.
    #[inline(always)]
    fn add_losses<const ADVANCE: usize, const LARGE: bool>(
        &self,
        stump: &Stump,
        Column { step, stride }: Column,
        losses: &mut [S::u16s],
    ) {
        let (feature, loss) = (&stump.feature, self.spread(stump.loss).bitcast());
        let (top, subset) = (self.quads[feature.first_quad as usize], self.subset(feature));
        let (height, nothing) = (usize::from(feature.cell_height), S::u16s::splat(self.simd, 0));
        let (down, chains) = (height * stride, ADVANCE * height / step);
        let furthest = top.into_iter().max().unwrap_or(0) as usize + 3 * down;
        let last_row = losses.len().saturating_sub(1) * step * stride;
        assert!(chains > 0 && furthest + last_row + S::u16s::LEN <= self.table.len());
        for first in 0..chains.min(losses.len()) {
            let (mut shift, mut cells) = (first * step * stride, [[nothing; 3]; 3]);
            // SAFETY: `chains * step` rows are `ADVANCE` cells, so no shift passes the
            // last row of windows by more than three cells, which the assertion allows for.
            let mut above = unsafe { self.totals(&top, shift) };
            macro_rules! advance {
                ($count:expr) => {
                    for _ in 0..$count {
                        shift += down;
                        // SAFETY: as above.
                        let below = unsafe { self.totals(&top, shift) };
                        cells = [cells[1], cells[2], Self::cells(above, below, LARGE)];
                        above = below;
                    }
                };
            }
            advance!(3 - ADVANCE);
            let mut row = first;
            while let Some(total) = losses.get_mut(row) {
                advance!(ADVANCE);
                *total += where_set::<S>(loss, self.code_in(cells, subset)).bitcast::<S::u16s>();
                row += chains;
            }
        }
    }

    /// # Safety
    ///
    /// As for `entries`, at each corner plus `shift`.
    #[inline(always)]
    unsafe fn totals(&self, corners: &[u32; 4], shift: usize) -> Row<S> {
        let mut entries = [S::u16s::splat(self.simd, 0); 4];
        for (entry, &corner) in entries.iter_mut().zip(corners) {
            // SAFETY: the caller vouches for the offset.
            *entry = unsafe { self.entries(corner as usize + shift) };
        }
        let [a, b, c, d] = entries;
        [b - a, c - b, d - c]
    }

    /// Signed comparisons are the cheaper, so sums that need all 16 bits are shifted to suit them.
    #[inline(always)]
    fn cells(above: Row<S>, below: Row<S>, are_large: bool) -> Row<S> {
        let [a, b, c] = [below[0] - above[0], below[1] - above[1], below[2] - above[2]];
        if are_large { [a ^ 0x8000, b ^ 0x8000, c ^ 0x8000] } else { [a, b, c] }
    }

    /// The two halves of the feature's subset, in every block.
    #[inline(always)]
    fn subset(&self, feature: &Feature) -> [S::u8s; 2] {
        let (low, high) = self.prefilter.subsets[feature.factor.0 as usize].split_at(16);
        let (low, high) = (u8x16::from_slice(self.simd, low), u8x16::from_slice(self.simd, high));
        [S::u8s::block_splat(low), S::u8s::block_splat(high)]
    }

    #[inline(always)]
    fn code_in(&self, cells: [Row<S>; 3], [low, high]: [S::u8s; 2]) -> S::i16s {
        let centre: S::i16s = cells[1][1].bitcast();
        let mut darker = [centre.simd_eq(centre); 8];
        for (darker, (column, row)) in darker.iter_mut().zip(LBP_RING) {
            *darker = centre.simd_gt(cells[row][column].bitcast::<S::i16s>());
        }
        // The code's first bit chooses half of the subset, four more a byte, and the last three a
        // bit. A lane's high byte looks up entry 0 of each table, and no bit is set in that one.
        let [half, a, b, c, d, e, f, g] = darker;
        let (byte, bit) = (self.nibble(0, [d, c, b, a]), self.nibble(0x80, [g, f, e]));
        let bits = S::u8s::block_splat(u8x16::from_slice(self.simd, &BIT_AT_ODD_ENTRIES));
        let bit: S::u16s = bits.swizzle_dyn_within_blocks(bit).bitcast();
        let low: S::u16s = low.swizzle_dyn_within_blocks(byte).bitcast();
        (half.select(high.swizzle_dyn_within_blocks(byte).bitcast(), low) & bit).bitcast()
    }

    /// The top four bits of `start`, after each mask in turn has shifted a bit in from the left.
    #[inline(always)]
    fn nibble<const COUNT: usize>(&self, start: u8, masks: [S::mask16s; COUNT]) -> S::u8s {
        let mut bits = S::u8s::splat(self.simd, start);
        for mask in masks {
            bits = average::<S>(bits, mask.to_vector().bitcast());
        }
        (bits.bitcast::<S::u16s>() >> 12).to_bytes()
    }
}
