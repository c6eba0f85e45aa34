//! One strip's integral images. Sums have 16 bits, so larger rectangles are summed in pieces.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::cascade::{Cascade, Corner, Rect, SHORT_AREA};
use super::layers::Layer;
use super::resize::{RUN, resize};
use crate::integral::{self, Plane};
use crate::lanes::{MOST_LANES, aligned};
use crate::simd;

/// Where a table keeps its entries. Each upright row is followed by its tilted one, if any.
#[derive(Clone, Copy)]
pub struct Layout {
    pub pitch: usize,
    pub planes: usize,
}

impl Layout {
    /// One layout serves all of an image's layers, so that offsets are worked out once.
    pub fn for_layers(widest: usize, planes: usize) -> Self {
        // An odd number of runs keeps the rows from competing for the same cache sets.
        Self { pitch: ((widest.div_ceil(RUN) + 1) | 1) * RUN, planes }
    }

    #[inline]
    pub fn stride(self) -> usize {
        self.pitch * self.planes
    }

    #[inline]
    pub fn offset(self, corner: Corner) -> usize {
        let row = usize::from(corner.y) * self.stride() + usize::from(corner.tilted) * self.pitch;
        row + usize::from(corner.x)
    }

    /// The offset when each row has its even columns first, and then its odd ones.
    pub fn split_offset(self, corner: Corner) -> usize {
        self.offset(Corner { x: corner.x / 2, ..corner })
            + usize::from(corner.x % 2) * self.pitch / 2
    }
}

/// Memory for tables, reused from strip to strip.
#[derive(Default)]
pub struct Buffers {
    pixels: Vec<u8>,
    sums: Vec<u16>,
    split: Vec<u16>,
    squares: Vec<u32>,
}

impl Buffers {
    pub fn bytes(&self) -> usize {
        self.pixels.len() + 2 * (self.sums.len() + self.split.len()) + 4 * self.squares.len()
    }
}

/// Each table has spare entries at its end, for vectors that overhang the last row.
pub struct Tables<'a> {
    pub layout: Layout,
    pub sums: &'a [u16],
    /// The sums, arranged so that neighbouring windows' entries are neighbours: split at step 2.
    pub dense: &'a [u16],
    /// Rows are `layout.pitch` apart. Empty for LBP.
    pub squares: &'a [u32],
}

impl<'a> Tables<'a> {
    pub fn new(
        buffers: &'a mut Buffers,
        (cascade, layout): (&Cascade, Layout),
        (grey, layer): (Plane, &Layer),
        window_rows: Range<usize>,
    ) -> Self {
        let rows =
            window_rows.start * layer.step..(window_rows.end - 1) * layer.step + cascade.height;
        // Whole vectors are summed faster than a ragged end.
        let (width, height) = (layer.width.next_multiple_of(MOST_LANES), rows.len());
        let stride = width.next_multiple_of(RUN);
        let pixels = aligned(&mut buffers.pixels, stride * height);
        resize(grey, layer, rows, pixels);
        let plane = Plane { pixels, width, height, stride };

        let length = |stride| (height + 1) * stride + 2 * MOST_LANES;
        let sums = aligned(&mut buffers.sums, length(layout.stride()));
        integral::short_sums(plane, sums, layout.stride());
        if layout.planes == 2 {
            dispatch!(simd::level(), simd => add_tilted(simd, sums, layout.pitch, width));
        }
        let mut squares: &mut [u32] = &mut [];
        if !cascade.is_lbp {
            squares = aligned(&mut buffers.squares, length(layout.pitch));
            integral::square_sums(plane, squares, layout.pitch);
        }
        let mut dense = &*sums;
        if layer.step == 2 {
            let split = aligned(&mut buffers.split, sums.len());
            let used = (layer.width + 1).next_multiple_of(RUN);
            dispatch!(simd::level(), simd => split_columns(simd, sums, split, layout.pitch, used));
            dense = split;
        }
        Self { layout, sums, dense, squares }
    }

    /// The sum of a rectangle's pixels, in the window whose first entry is at `origin`.
    #[inline]
    pub fn sum(&self, origin: usize, rect: Rect) -> i32 {
        let entry = |corner| self.sums[origin + self.layout.offset(corner)];
        let short = |rect: Rect| {
            let [a, b, c, d] = rect.corners();
            i32::from(entry(a).wrapping_add(entry(b)).wrapping_sub(entry(c)).wrapping_sub(entry(d)))
        };
        if rect.area() <= SHORT_AREA { short(rect) } else { rect.pieces().map(short).sum() }
    }
}

/// Fills the tilted rows: each is the difference of two diagonal sums of the rows' prefixes.
#[inline(always)]
fn add_tilted<S: Simd>(_: S, sums: &mut [u16], pitch: usize, width: usize) {
    let height = sums.len() / (2 * pitch) - 1;
    // A diagonal's total stays in place while the row slides along the array.
    let (mut rising, mut falling) =
        (vec![0u16; width + height + 1], vec![0u16; width + height + 1]);
    sums[pitch..][..=width].fill(0);
    for y in 1..=height {
        let (above, row) = sums[(y - 1) * 2 * pitch..].split_at_mut(2 * pitch);
        let (upright, tilted) = row.split_at_mut(pitch);
        let (rising, falling) = (&mut rising[y..][..=width], &mut falling[height - y..][..=width]);
        rising[width] = above[width];
        let inputs = upright.iter().zip(&*above);
        for ((here, above), (rising, falling)) in inputs.zip(rising.iter_mut().zip(&mut *falling)) {
            let prefix = here.wrapping_sub(*above);
            *rising = rising.wrapping_add(prefix);
            *falling = falling.wrapping_add(prefix);
        }
        tilted[0] = rising[0];
        for (entry, (rising, falling)) in
            tilted[1..].iter_mut().zip(rising[1..].iter().zip(falling))
        {
            *entry = rising.wrapping_sub(*falling);
        }
    }
}

#[inline(always)]
fn split_columns<S: Simd>(simd: S, sums: &[u16], split: &mut [u16], pitch: usize, used: usize) {
    let lanes = S::u16s::LEN;
    for (row, target) in sums.chunks_exact(pitch).zip(split.chunks_exact_mut(pitch)) {
        let (evens, odds) = target.split_at_mut(pitch / 2);
        let targets = evens.chunks_exact_mut(lanes).zip(odds.chunks_exact_mut(lanes));
        for (pair, (evens, odds)) in row[..used].chunks_exact(2 * lanes).zip(targets) {
            let first = S::u16s::from_slice(simd, &pair[..lanes]);
            let (even, odd) = first.deinterleave(S::u16s::from_slice(simd, &pair[lanes..]));
            even.store_slice(evens);
            odd.store_slice(odds);
        }
    }
}
