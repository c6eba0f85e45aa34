//! One layer's score on vectors of windows, with a window in each 16-bit lane.

use fearless_simd::{prelude::*, u8x16};

use super::cascade::{BLOCK, Layer, LayeredCascade, Weak};
use crate::lanes::high_product;

/// Where a table keeps each corner of a window, counted from the window's start.
pub(super) struct Offsets {
    each: Vec<u32>,
    greatest: usize,
}

impl Offsets {
    pub fn new(each: Vec<u32>) -> Self {
        Self { greatest: each.iter().copied().max().unwrap_or(0) as usize, each }
    }
}

/// `N` vectors of windows in one table. They share the work of reading each weak classifier.
pub(super) struct Vectors<'a, S: Simd, const N: usize> {
    pub table: &'a [u16],
    pub offsets: &'a Offsets,
    pub starts: [usize; N],
    pub gains: [S::i16s; N],
}

impl<S: Simd, const N: usize> Vectors<'_, S, N> {
    #[inline(always)]
    pub fn scores(&self, simd: S, cascade: &LayeredCascade, layer: usize) -> [S::i16s; N] {
        // These checks stand for every load.
        assert!(cascade.size.corners() <= self.offsets.each.len());
        for start in self.starts {
            assert!(start + self.offsets.greatest + S::u16s::LEN <= self.table.len());
        }
        let Layer { short, long, general, start, .. } = &cascade.layers[layer];
        let mut scores = [S::i16s::splat(simd, *start); N];
        // SAFETY: a cascade's corners are below `size.corners()`, so each has an offset, and a
        // vector at any offset from any start is within the table. Both were asserted above.
        unsafe {
            self.add(simd, short, cascade.blocks, &mut scores);
            self.add(simd, long, cascade.blocks, &mut scores);
            self.add(simd, general, cascade.blocks, &mut scores);
        }
        scores
    }

    /// # Safety
    ///
    /// Every corner must have an offset, at which a vector from each start is within the table.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "zipped arrays of vectors are not inlined")]
    unsafe fn add<const CORNERS: usize>(
        &self,
        simd: S,
        classifiers: &[Weak<CORNERS>],
        blocks: usize,
        scores: &mut [S::i16s; N],
    ) {
        let zero = S::i16s::splat(simd, 0);
        for weak in classifiers {
            let mut sums = [zero; N];
            for quad in 0..CORNERS.div_ceil(4) {
                let mut parts = [zero; N];
                for corner in 4 * quad..CORNERS.min(4 * quad + 4) {
                    let number = usize::from(weak.corners[corner]);
                    // SAFETY: the caller vouches for the corner.
                    let offset = unsafe { *self.offsets.each.get_unchecked(number) } as usize;
                    for at in 0..N {
                        let (part, start) = (&mut parts[at], self.starts[at] + offset);
                        // SAFETY: the caller vouches for the range, and an array is aligned as its
                        // entries are. Loading from a slice would test each address for null.
                        let entries = unsafe { &*self.table.as_ptr().add(start).cast() };
                        let entries: S::i16s = S::u16s::load_array_ref(simd, entries).bitcast();
                        *part = if corner % 2 == 0 { *part + entries } else { *part - entries };
                    }
                }
                for at in 0..N {
                    sums[at] += parts[at] * weak.weights[quad];
                }
            }
            for at in 0..N {
                let value = high_product::<S>(sums[at], self.gains[at]) + weak.bias;
                let bin = high_product::<S>(value, S::i16s::splat(simd, weak.scale)).max(0);
                scores[at] += look_up(simd, &weak.entries, blocks, bin);
            }
        }
    }
}

/// Each lane's entry. With one block, the lane's high byte holds entry 0 as well.
#[inline(always)]
fn look_up<S: Simd>(simd: S, entries: &[u8], blocks: usize, bin: S::i16s) -> S::i16s {
    let last = BLOCK as i16 - 1;
    if blocks == 1 {
        return shuffle(simd, entries, bin.min(last));
    }
    let (bin, mut found) = (bin.min((blocks * BLOCK) as i16 - 1), bin);
    for start in (0..blocks).map(|block| block * BLOCK) {
        let own = shuffle(simd, &entries[start..], bin & last);
        found = bin.simd_ge(start as i16).select(own, found);
    }
    found & 255
}

#[inline(always)]
fn shuffle<S: Simd>(simd: S, entries: &[u8], bin: S::i16s) -> S::i16s {
    let block = S::u8s::block_splat(u8x16::from_slice(simd, &entries[..BLOCK]));
    block.swizzle_dyn_within_blocks(bin.bitcast::<S::u8s>()).bitcast()
}

/// The numbers of the bits that are set, from the lowest.
#[inline(always)]
pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
