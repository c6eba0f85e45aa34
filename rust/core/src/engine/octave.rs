//! One plane of an image at one power of two of its size.

use std::hint::black_box;
use std::slice::ChunksMut;

use fearless_simd::{dispatch, prelude::*};

use crate::{memory, simd, threads};

/// Pixels that one job converts or halves.
const BAND_PIXELS: usize = 1 << 16;

pub struct Octave {
    /// The rows, then a spare row and 16 spare bytes, which resampling reads with no weight.
    pixels: Vec<u8>,
    width: usize,
    height: usize,
}

impl Drop for Octave {
    fn drop(&mut self) {
        memory::keep(std::mem::take(&mut self.pixels));
    }
}

impl Octave {
    /// The caller must fill all of its [`Self::bands`].
    pub fn unfilled((width, height): (usize, usize)) -> Self {
        let mut pixels = memory::uncleared(width * (height + 1) + 16);
        memory::ask_for_huge_pages(&mut pixels);
        Self { pixels, width, height }
    }

    /// The rows of one job. They are even, so that half of them cover a plane of half the size.
    pub fn band_rows(&self) -> usize {
        BAND_PIXELS.div_ceil(self.width).next_multiple_of(2)
    }

    /// The pixels, so many rows at a time.
    pub fn bands(&mut self, rows: usize) -> ChunksMut<'_, u8> {
        self.pixels[..self.width * self.height].chunks_mut(rows * self.width)
    }

    /// An octave of half the size, for the caller to fill.
    pub fn unfilled_half(&self) -> Self {
        Self::unfilled((self.width.div_ceil(2), self.height.div_ceil(2)))
    }

    pub fn halved(&self, threads: usize) -> Self {
        let mut half = self.unfilled_half();
        // Halving is quick, so only a large plane is worth another thread.
        let rows = 4 * half.band_rows();
        let jobs = self.levels().chunks(2 * rows * self.width).zip(half.bands(rows)).collect();
        threads::map(threads, jobs, |(band, out)| halve(band, self.width, out));
        half
    }

    /// The first of some octaves that has at most so many pixels, or else the last.
    pub fn glance(octaves: &[Self], most_pixels: usize) -> Option<&Self> {
        octaves.iter().find(|octave| octave.levels().len() <= most_pixels).or(octaves.last())
    }

    pub fn mapped(mut self, change: impl Fn(u8) -> u8) -> Self {
        self.pixels.iter_mut().for_each(|level| *level = change(*level));
        self
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn levels(&self) -> &[u8] {
        &self.pixels[..self.width * self.height]
    }

    /// All pixels, with the spare row and bytes.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// Loads the pixels within `reach` of a point. Whoever samples them row by row would wait for
    /// one cache miss after another, and here the misses overlap.
    pub fn fetch_around(&self, centre: [f32; 2], reach: [f32; 2]) {
        let [columns, rows] = [(0, self.width), (1, self.height)].map(|(axis, length)| {
            let pixel = |at: f32| (at as usize).min(length - 1);
            pixel(centre[axis] - reach[axis])..pixel(centre[axis] + reach[axis]) + 1
        });
        let mut any = 0;
        for row in rows {
            let pixels = self.row(row).get(columns.clone()).unwrap_or_default();
            any |= pixels.iter().step_by(64).fold(*pixels.last().unwrap_or(&0), |a, b| a | b);
        }
        black_box(any);
    }

    /// The pixels from the start of a row on.
    pub fn row(&self, row: usize) -> &[u8] {
        &self.pixels[row * self.width..]
    }
}

/// The means of 2×2 blocks in some rows of pixels. An odd last row or column pairs with itself.
pub fn halve(rows: &[u8], width: usize, out: &mut [u8]) {
    dispatch!(simd::level(), simd => halve_with(simd, rows, width, out));
}

#[inline(always)]
fn halve_with<S: Simd>(simd: S, rows: &[u8], width: usize, out: &mut [u8]) {
    let lanes = S::u8s::LEN;
    for (both, out) in rows.chunks(2 * width).zip(out.chunks_mut(width.div_ceil(2))) {
        let (top, bottom) = (&both[..width], &both[both.len() - width..]);
        let pairs = width / 2;
        let mut done = 0;
        while done < pairs && pairs >= lanes {
            // The last vector overlaps the one before it.
            let at = done.min(pairs - lanes);
            let low = block_means(simd, &top[2 * at..], &bottom[2 * at..]);
            let high = block_means(simd, &top[2 * at + lanes..], &bottom[2 * at + lanes..]);
            low.relaxed_narrow(high).store_slice(&mut out[at..at + lanes]);
            done = at + lanes;
        }
        for (column, mean) in out.iter_mut().enumerate().skip(done) {
            let (left, right) = (2 * column, (2 * column + 1).min(width - 1));
            let block = [top[left], top[right], bottom[left], bottom[right]];
            *mean = ((block.map(u16::from).iter().sum::<u16>() + 2) >> 2) as u8;
        }
    }
}

#[inline(always)]
fn block_means<S: Simd>(simd: S, top: &[u8], bottom: &[u8]) -> S::u16s {
    let top = S::u8s::from_slice(simd, &top[..S::u8s::LEN]).pairwise_widening_add();
    let bottom = S::u8s::from_slice(simd, &bottom[..S::u8s::LEN]).pairwise_widening_add();
    (top + bottom + 2) >> 2
}
