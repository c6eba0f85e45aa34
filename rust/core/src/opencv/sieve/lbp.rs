//! The sieve's LBP tests, which are exact: for one vector of windows, or down a column of them.

use fearless_simd::{prelude::*, u8x16};

use super::feature::Feature;
use super::{Bound, NO_LOSS, Stage, Windows};
use crate::opencv::cascade::LBP_RING;

/// Three cells side by side, or the totals above them.
type Row<S> = [<S as Simd>::u16s; 3];

/// Vectors of windows below one another: `step` rows apart in a table of the given stride.
#[derive(Clone, Copy)]
pub struct Column {
    pub step: usize,
    pub stride: usize,
}

impl<S: Simd> Windows<'_, S> {
    /// Where the feature's code is in its subset.
    ///
    /// # Safety
    ///
    /// The feature's quads must be within `self.quads`.
    #[inline(always)]
    pub(super) unsafe fn in_subset(&self, feature: &Feature) -> S::mask16s {
        let first = feature.first_quad as usize;
        // SAFETY: the caller vouches for the quads, of which this shape has four.
        let grid = unsafe { self.quads.get_unchecked(first..first + 4) };
        let mut totals = [[self.spread(Default::default()); 3]; 4];
        for (totals, corners) in totals.iter_mut().zip(grid) {
            // SAFETY: the corners are from `self.quads`.
            *totals = unsafe { self.totals(corners, 0) };
        }
        let [a, b, c, d] = totals;
        let cells =
            [Self::cells(a, b, feature), Self::cells(b, c, feature), Self::cells(c, d, feature)];
        Self::code_in(cells, self.subset(feature))
    }

    /// For a stage of LBP stumps, clears the bits of windows that fail, here and in each row below.
    ///
    /// Windows that are a cell's height apart share two rows of cells, which are summed once.
    #[inline(always)]
    pub fn narrow_down(
        &self,
        stage: &Stage,
        Column { step, stride }: Column,
        losses: &mut [S::u16s],
        alive: &mut [u32],
    ) {
        let nothing = S::u16s::splat(self.simd, 0);
        losses.fill(nothing + NO_LOSS as u16);
        for stump in &stage.lbp_stumps {
            let (feature, loss) = (&stump.feature, self.spread(stump.loss));
            let (grid, subset) =
                (&self.quads[feature.first_quad as usize..][..4], self.subset(feature));
            let (top, down) = (grid[0], (grid[1][0] - grid[0][0]) as usize);
            // At step 2, a cell of odd height comes back to a row of windows every other time.
            let advances = if down / stride % step == 0 { 1 } else { step };
            let chains = advances * down / stride / step;
            let furthest = top.into_iter().max().unwrap_or(0) as usize + 3 * down;
            assert!(
                furthest + losses.len().saturating_sub(1) * step * stride + S::u16s::LEN
                    <= self.table.len()
            );
            for first in 0..chains.min(losses.len()) {
                let mut shift = first * step * stride;
                // SAFETY: no shift passes the last row of windows by more than three cells, which
                // the assertion allows for.
                let (mut above, mut cells) =
                    (unsafe { self.totals(&top, shift) }, [[nothing; 3]; 3]);
                let (mut row, mut due) = (first, 3);
                while row < losses.len() {
                    shift += down;
                    // SAFETY: as above.
                    let below = unsafe { self.totals(&top, shift) };
                    (cells, above) =
                        ([cells[1], cells[2], Self::cells(above, below, feature)], below);
                    due -= 1;
                    if due == 0 {
                        losses[row] += Self::code_in(cells, subset).select(loss, nothing);
                        (row, due) = (row + chains, advances);
                    }
                }
            }
        }
        for (alive, &loss) in alive.iter_mut().zip(&*losses) {
            *alive &= Self::allowed(loss, stage, Bound::Hopeful) as u32;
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
    fn cells(above: Row<S>, below: Row<S>, feature: &Feature) -> Row<S> {
        let [a, b, c] = [below[0] - above[0], below[1] - above[1], below[2] - above[2]];
        if feature.has_large_cells { [a ^ 0x8000, b ^ 0x8000, c ^ 0x8000] } else { [a, b, c] }
    }

    /// The two halves of the feature's subset, in every block.
    #[inline(always)]
    fn subset(&self, feature: &Feature) -> [S::u8s; 2] {
        let (low, high) = self.sieve.subsets[feature.factor.0 as usize].split_at(16);
        let (low, high) = (u8x16::from_slice(self.simd, low), u8x16::from_slice(self.simd, high));
        [S::u8s::block_splat(low), S::u8s::block_splat(high)]
    }

    #[inline(always)]
    fn code_in(cells: [Row<S>; 3], [low, high]: [S::u8s; 2]) -> S::mask16s {
        let centre: S::i16s = cells[1][1].bitcast();
        let mut clear = [centre.simd_eq(centre); 8];
        for (clear, (column, row)) in clear.iter_mut().zip(LBP_RING) {
            *clear = centre.simd_gt(cells[row][column].bitcast::<S::i16s>());
        }
        // The code's first bit chooses half of the subset, and four more a byte. Each of the last
        // three then rules out half of that byte's bits. A lane's two bytes are kept alike.
        let mut masks = [cells[1][1]; 8];
        for (mask, clear) in masks.iter_mut().zip(clear) {
            *mask = clear.to_vector().bitcast();
        }
        let byte = (!masks[1] & 0x0808)
            | (!masks[2] & 0x0404)
            | (!masks[3] & 0x0202)
            | (!masks[4] & 0x0101);
        let low: S::u16s = low.swizzle_dyn_within_blocks(byte.to_bytes()).bitcast();
        let bits = clear[0].select(low, high.swizzle_dyn_within_blocks(byte.to_bytes()).bitcast());
        !(bits & (masks[5] ^ 0xf0f0) & (masks[6] ^ 0xcccc) & (masks[7] ^ 0xaaaa)).simd_eq(0)
    }
}
