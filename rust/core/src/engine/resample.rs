//! Bilinear resampling at sixteenths of a pixel: tiles of a level, and upright patches.
//!
//! Past the image's edge, the edge's pixels repeat. Positions are integers, so a pixel's value
//! depends neither on the instruction set nor on the tile that it falls in.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32, u16x16};

use super::octave::Octave;
use crate::lanes::weighted_pairs;
use crate::simd;

/// Positions and steps have 16 fractional bits.
const ONE: f64 = 65536.0;

pub fn fixed(value: f64) -> i64 {
    // `floor` is a library call on the baseline processor.
    let exact = value * ONE + 0.5;
    (exact as i64).saturating_sub(i64::from((exact as i64) as f64 > exact))
}

/// Evenly spaced samples along one side of an octave.
#[derive(Clone, Copy)]
pub struct Axis {
    first: i64,
    step: i64,
    last_pixel: i64,
}

impl Axis {
    /// `count` samples, `step` pixels apart, centred on `centre` in a side of `length` pixels.
    pub fn centred(centre: f64, step: f64, count: usize, length: usize) -> Self {
        let step = fixed(step);
        let first = fixed(centre - 0.5) - step * (count as i64 - 1) / 2;
        Self { first, step, last_pixel: length as i64 - 1 }
    }

    /// Samples from `first` on, both in fixed point. `None` if they are two pixels apart or more.
    pub fn fine(first: i64, step: i64, length: usize) -> Option<Self> {
        (step.abs() < fixed(2.0)).then_some(Self { first, step, last_pixel: length as i64 - 1 })
    }

    pub fn skipping(self, samples: usize) -> Self {
        Self { first: self.first + self.step * samples as i64, ..self }
    }

    /// The pixel at or before a sample, and the sixteenths beyond it.
    #[inline(always)]
    fn locate(&self, sample: usize) -> (usize, u16) {
        let position = (self.first + self.step * sample as i64 + 2048) >> 12;
        let position = position.clamp(0, self.last_pixel << 4);
        ((position >> 4) as usize, (position & 15) as u16)
    }
}

/// Where 16 samples of a row come from: two runs of 16 pixels, with eight samples in each.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Columns {
    /// For each sample, its left and its right pixel in the run.
    neighbours: [u8; 32],
    /// Their weights, in sixteenths.
    weights: [u8; 32],
    runs: [usize; 2],
}

impl Columns {
    #[inline(always)]
    fn new(across: Axis) -> Self {
        let leftmost = if across.step < 0 { 7 } else { 0 };
        let runs = [0, 8].map(|sample| across.locate(sample + leftmost).0);
        let mut columns = Self { runs, neighbours: [0; 32], weights: [0; 32] };
        // Each run is measured from its own start, in 32 bits, so that this loop vectorises.
        let step = across.step.clamp(-1 << 24, 1 << 24) as i32;
        let neighbours = columns.neighbours.as_chunks_mut::<16>().0;
        let parts = neighbours.iter_mut().zip(columns.weights.as_chunks_mut::<16>().0);
        for ((neighbours, weights), (number, run)) in parts.zip((0..).zip(runs)) {
            let first = across.first + across.step * 8 * number + 2048 - ((run as i64) << 16);
            let first = first.clamp(-1 << 29, 1 << 29) as i32;
            let last = (across.last_pixel - run as i64).min(1 << 12) as i32 * 16;
            let least = (run.min(1 << 12) as i32) * -16;
            let pairs = neighbours.as_chunks_mut().0.iter_mut().zip(weights.as_chunks_mut().0);
            for (sample, (neighbours, weights)) in (0..).zip(pairs) {
                let position = ((first + step * sample) >> 12).max(least).min(last);
                // Eight steps stay within a run, since a step is under two pixels.
                let (left, right) = ((position >> 4).clamp(0, 14) as u16, position as u16 & 15);
                *neighbours = (left * 257 + 256).to_le_bytes();
                *weights = (right * 255 + 16).to_le_bytes();
            }
        }
        columns
    }
}

/// Where the samples of every row come from. It serves any octave of one size.
#[derive(Default)]
pub struct Grid {
    parts: Vec<Columns>,
    /// Where the furthest run ends. One bounds check against it stands for all of them.
    end: usize,
}

/// One row of samples, and the two rows of pixels that it lies between.
struct Row<'a, S: Simd> {
    simd: S,
    parts: &'a [Columns],
    /// Each is as long as the grid's `end`.
    pixels: [&'a [u8]; 2],
    down: u16x16<S>,
}

impl Grid {
    #[inline(always)]
    pub fn lay(&mut self, across: Axis, width: usize) {
        self.parts.clear();
        for column in (0..width).step_by(16) {
            self.parts.push(Columns::new(across.skipping(column)));
        }
        self.end = self.parts.iter().flat_map(|part| part.runs).max().unwrap_or(0) + 16;
    }

    #[inline(always)]
    fn row<'a, S: Simd>(
        &'a self,
        simd: S,
        octave: &'a Octave,
        down: Axis,
        row: usize,
    ) -> Row<'a, S> {
        let (source, weight) = down.locate(row);
        let both = &octave.row(source)[..octave.width() + self.end];
        let pixels = [&both[..self.end], &both[octave.width()..]];
        Row { simd, parts: &self.parts, pixels, down: u16x16::splat(simd, weight) }
    }

    /// Resamples `height` rows of `width` into `out`, which needs 16 spare bytes after them.
    #[inline(always)]
    pub fn rows<S: Simd>(
        &self,
        simd: S,
        (octave, down): (&Octave, Axis),
        (width, height): (usize, usize),
        out: &mut [u8],
    ) {
        for number in 0..height {
            let row = self.row(simd, octave, down, number);
            // A row's last part runs over into the next row, which is written later.
            let out = &mut out[number * width..][..16 * self.parts.len()];
            for (part, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                let (low, high) = row.samples(part).split();
                low.relaxed_narrow(high).store_slice(out);
            }
        }
    }
}

impl<S: Simd> Row<'_, S> {
    #[inline(always)]
    fn samples(&self, part: usize) -> u16x16<S> {
        let (top, bottom) = (self.across(part, 0), self.across(part, 1));
        ((top << 4) + (bottom - top) * self.down + 128) >> 8
    }

    /// Sixteen times the samples of the upper or the lower row of pixels.
    #[inline(always)]
    fn across(&self, part: usize, row: usize) -> u16x16<S> {
        let (simd, part) = (self.simd, &self.parts[part]);
        let mut runs = [u8x16::splat(simd, 0); 2];
        for (run, start) in runs.iter_mut().zip(part.runs) {
            // SAFETY: the row is as long as the grid's `end`, which is 16 past its last run.
            let pixels: &[u8; 16] = unsafe { &*self.pixels[row].as_ptr().add(start).cast() };
            *run = u8x16::load_array_ref(simd, pixels);
        }
        let neighbours = u8x32::from_slice(simd, &part.neighbours);
        let pairs = runs[0].combine(runs[1]).swizzle_dyn_within_blocks(neighbours);
        weighted_pairs(pairs, u8x32::from_slice(simd, &part.weights))
    }
}

/// Resamples `cells` (columns, rows) of 2×2 samples into four planes, one for each sample of a
/// cell in reading order. Each plane needs 16 spare bytes after its rows.
pub fn tile(octave: &Octave, axes: [Axis; 2], cells: (usize, usize), phases: [&mut [u8]; 4]) {
    dispatch!(simd::level(), simd => tile_with(simd, octave, axes, cells, phases));
}

#[inline(always)]
fn tile_with<S: Simd>(
    simd: S,
    octave: &Octave,
    [across, down]: [Axis; 2],
    (columns, rows): (usize, usize),
    mut phases: [&mut [u8]; 4],
) {
    let mut grid = Grid::default();
    grid.lay(across, 2 * columns.next_multiple_of(16));
    let evens_then_odds = u8x16::from_fn(simd, |lane| (lane % 8 * 2 + lane / 8) as u8);
    let evens_then_odds = evens_then_odds.combine(evens_then_odds);
    for number in 0..2 * rows {
        let row = grid.row(simd, octave, down, number);
        let (even, odd) = phases[number % 2 * 2..].split_at_mut(1);
        let even = even[0][number / 2 * columns..].chunks_exact_mut(16);
        let odd = odd[0][number / 2 * columns..].chunks_exact_mut(16);
        for ((pair, even), odd) in (0..grid.parts.len() / 2).zip(even).zip(odd) {
            let samples = row.samples(2 * pair).relaxed_narrow(row.samples(2 * pair + 1));
            let sorted = samples.swizzle_dyn_within_blocks(evens_then_odds);
            let (low, high) = sorted.bitcast::<fearless_simd::u64x4<S>>().split();
            low.zip_low(high).to_bytes().store_slice(even);
            low.zip_high(high).to_bytes().store_slice(odd);
        }
    }
}

/// Resamples `size` (columns, rows) into `out`, which needs 16 spare bytes after them.
pub fn plane(octave: &Octave, [across, down]: [Axis; 2], size: (usize, usize), out: &mut [u8]) {
    let mut grid = Grid::default();
    dispatch!(simd::level(), simd => {
        grid.lay(across, size.0);
        grid.rows(simd, (octave, down), size, out);
    });
}
