//! Integral images: entry `(x, y)` totals the pixels above and to the left of it.
//!
//! A table has one more row and column than its image. Entries wrap on overflow, so the wrapping
//! difference of a rectangle's corners is right whenever that rectangle's own total fits.

use fearless_simd::{SimdIntElement, dispatch, prelude::*};

use crate::lanes::MOST_LANES;
use crate::simd;

const LONGEST_RUN: usize = 2 * MOST_LANES;

/// Grey pixels whose rows start `stride` bytes apart.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub pixels: &'a [u8],
    pub width: usize,
    pub height: usize,
    pub stride: usize,
}

impl<'a> Plane<'a> {
    /// Panics if the row is not within `pixels`.
    #[inline]
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.pixels[y * self.stride..][..self.width]
    }
}

/// Fills `table`, whose rows start `stride` entries apart, with sums of pixels.
///
/// Panics unless `stride > width` and the table holds `height * stride + width + 1` entries.
pub fn sums(grey: Plane, table: &mut [u32], stride: usize) {
    dispatch!(simd::level(), simd => fill::<_, u32, false>(simd, grey, table, stride));
}

/// As [`sums`], of the pixels' squares.
pub fn square_sums(grey: Plane, table: &mut [u32], stride: usize) {
    dispatch!(simd::level(), simd => fill::<_, u32, true>(simd, grey, table, stride));
}

/// As [`sums`], in 16 bits: enough for rectangles of up to 257 pixels.
pub fn short_sums(grey: Plane, table: &mut [u16], stride: usize) {
    dispatch!(simd::level(), simd => fill::<_, u16, false>(simd, grey, table, stride));
}

#[inline(always)]
fn fill<S: Simd, T: SimdIntElement + From<u8> + From<u16>, const SQUARED: bool>(
    simd: S,
    grey: Plane,
    table: &mut [T],
    stride: usize,
) {
    assert!(stride > grey.width, "a table is wider than its image");
    let run = 2 * T::Native::<S>::LEN;
    let whole = grey.width - grey.width % run;
    table[..=grey.width].fill(T::default());
    for y in 0..grey.height {
        let (above, row) = table[y * stride..].split_at_mut(stride);
        let (above, row) = (&above[..=grey.width], &mut row[..=grey.width]);
        let pixels = grey.row(y);
        let mut carry = T::Native::<S>::splat(simd, T::default());
        let entries = above.chunks_exact(run).zip(row.chunks_exact_mut(run));
        for (pixels, (above, row)) in pixels.chunks_exact(run).zip(entries) {
            add_run::<S, T, SQUARED>(simd, pixels, &mut carry, above, row);
        }
        if whole == grey.width {
            row[whole] = (carry + above[whole])[0];
            continue;
        }
        let (mut last_pixels, mut last_above) = ([0; LONGEST_RUN], [T::default(); LONGEST_RUN]);
        last_pixels[..grey.width - whole].copy_from_slice(&pixels[whole..]);
        let (rest, mut last) = (grey.width + 1 - whole, last_above);
        last_above[..rest].copy_from_slice(&above[whole..]);
        add_run::<S, T, SQUARED>(simd, &last_pixels, &mut carry, &last_above, &mut last);
        row[whole..].copy_from_slice(&last[..rest]);
    }
}

/// For each of two vectors of pixels, writes the entry above it, plus `carry`, plus the pixels
/// before it. Adds them all to `carry`. Summing in pairs halves the slow shifts between lanes.
#[inline(always)]
fn add_run<S: Simd, T: SimdIntElement + From<u8> + From<u16>, const SQUARED: bool>(
    simd: S,
    pixels: &[u8],
    carry: &mut T::Native<S>,
    above: &[T],
    row: &mut [T],
) {
    let (zero, lanes) = (T::default(), T::Native::<S>::LEN);
    let pixels = &pixels.as_chunks().0[..lanes];
    let both = T::Native::<S>::from_fn(
        simd,
        #[inline(always)]
        |lane| T::from(u16::from_le_bytes(pixels[lane])),
    );
    let (even, odd) = (both & T::from(u8::MAX), both >> 8);
    let (even, odd) = if SQUARED { (even * even, odd * odd) } else { (even, odd) };
    let mut totals = even + odd;
    totals += totals.shift_elements_right::<1>(zero);
    totals += totals.shift_elements_right::<2>(zero);
    totals += totals.shift_elements_right::<4>(zero);
    totals += totals.shift_elements_right::<8>(zero);
    totals += totals.shift_elements_right::<16>(zero);
    let before_odd = *carry + totals - odd;
    *carry += totals[lanes - 1];
    let (low, high) = (before_odd - even).interleave(before_odd);
    for (at, left) in [(0, low), (lanes, high)] {
        let above = T::Native::<S>::from_slice(simd, &above[at..][..lanes]);
        (left + above).store_slice(&mut row[at..][..lanes]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_match_their_definition_on_every_instruction_set() {
        let pixels: Vec<u8> =
            (0..2000u32).map(|n| (n.wrapping_mul(2654435761) >> 24) as u8).collect();
        for name in simd::available() {
            simd::choose(name).unwrap();
            for (width, height) in [(0, 0), (0, 3), (1, 1), (15, 4), (32, 5), (63, 2), (97, 19)] {
                let grey = Plane { pixels: &pixels, width, height, stride: width + 3 };
                let stride = width + 2;
                let length = height * stride + width + 1;
                let (mut plain, mut squares) = (vec![7; length], vec![7; length]);
                let mut short = vec![7; length];
                sums(grey, &mut plain, stride);
                square_sums(grey, &mut squares, stride);
                short_sums(grey, &mut short, stride);
                for (x, y) in (0..=height).flat_map(|y| (0..=width).map(move |x| (x, y))) {
                    let covered = (0..y).flat_map(|row| &grey.row(row)[..x]).map(|&p| u32::from(p));
                    let at = y * stride + x;
                    assert_eq!(plain[at], covered.clone().sum());
                    assert_eq!(squares[at], covered.map(|pixel| pixel * pixel).sum());
                    assert_eq!(short[at], plain[at] as u16);
                }
            }
        }
    }
}
