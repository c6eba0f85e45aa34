//! Bilinear resampling at sixteenths of a pixel: tiles of a level, and upright patches.
//!
//! Past the image's edge, the edge's pixels repeat. Positions are integers, so a pixel's value
//! depends neither on the instruction set nor on the tile that it falls in.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32, u16x16, u32x8};

use super::octave::Octave;
use crate::lanes::weighted_pairs;
use crate::simd;

/// Positions and steps have 16 fractional bits.
const ONE: f64 = 65536.0;
/// So many rows are sampled together, one strip of columns after another.
const ROWS_A_BAND: usize = 48;
/// The same in a tile, whose long rows come from further away.
const CELLS_A_BAND: usize = 2;

#[inline(always)]
pub fn fixed(value: f64) -> i64 {
    (value * ONE + 0.5).floor() as i64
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

/// Where a row of samples comes from.
#[derive(Clone, Copy)]
struct Row {
    /// Of the row of pixels at or above it.
    offset: u32,
    /// The sixteenths below that row, in each half.
    down: u32,
}

/// Where all samples come from. It serves any octave of one size.
#[derive(Default)]
pub struct Grid {
    parts: Vec<Columns>,
    rows: Vec<Row>,
    octave_width: usize,
    /// Where the furthest run of the lowest row ends. One bounds check stands for all of them.
    end: usize,
}

/// One part of a grid, held in registers while it goes down the rows.
struct Strip<'a, S: Simd> {
    /// For the upper and the lower row of pixels, the octave from the start of each run on.
    runs: [[&'a [u8]; 2]; 2],
    neighbours: u8x32<S>,
    weights: u8x32<S>,
}

impl Grid {
    #[inline(always)]
    pub fn lay(&mut self, octave: &Octave, [across, down]: [Axis; 2], size: (usize, usize)) {
        let (mut furthest, mut lowest) = (0, 0);
        self.octave_width = octave.width();
        self.parts.clear();
        for column in (0..size.0).step_by(16) {
            let part = Columns::new(across.skipping(column));
            furthest = furthest.max(part.runs[0]).max(part.runs[1]);
            self.parts.push(part);
        }
        self.rows.resize(size.1, Row { offset: 0, down: 0 });
        for (number, row) in self.rows.iter_mut().enumerate() {
            let (source, weight) = down.locate(number);
            let offset = (source * octave.width()) as u32;
            *row = Row { offset, down: u32::from(weight) * 0x1_0001 };
            lowest = lowest.max(offset);
        }
        self.end = lowest as usize + octave.width() + furthest + 16;
    }

    #[inline(always)]
    fn strip<'a, S: Simd>(&self, simd: S, octave: &'a Octave, part: usize) -> Strip<'a, S> {
        let (Columns { neighbours, weights, runs }, upper) =
            (&self.parts[part], &octave.pixels()[..self.end]);
        let lower = &upper[self.octave_width..];
        Strip {
            runs: [[&upper[runs[0]..], &upper[runs[1]..]], [&lower[runs[0]..], &lower[runs[1]..]]],
            neighbours: u8x32::from_slice(simd, neighbours),
            weights: u8x32::from_slice(simd, weights),
        }
    }

    /// Resamples rows of `width` into `out`, which needs 16 spare bytes after them.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, octave: &Octave, width: usize, out: &mut [u8]) {
        for (first, band) in (0..).step_by(ROWS_A_BAND).zip(self.rows.chunks(ROWS_A_BAND)) {
            // A row's last part runs over into the next row's first, which is written later.
            for part in (0..self.parts.len()).rev() {
                let (strip, mut at) = (self.strip(simd, octave, part), first * width + 16 * part);
                let (pairs, last) = band.as_chunks();
                for &[upper, lower] in pairs {
                    // SAFETY: the rows and the strip are of one grid.
                    let both = unsafe { strip.samples(upper).relaxed_narrow(strip.samples(lower)) };
                    let (out, (upper, lower)) = (&mut out[at..][..width + 16], both.split());
                    upper.store_slice(&mut out[..16]);
                    lower.store_slice(&mut out[width..]);
                    at += 2 * width;
                }
                if let &[row] = last {
                    // SAFETY: as above.
                    let (low, high) = unsafe { strip.samples(row) }.split();
                    low.relaxed_narrow(high).store_slice(&mut out[at..][..16]);
                }
            }
        }
    }
}

impl<S: Simd> Strip<'_, S> {
    /// # Safety
    ///
    /// The row must be of the strip's own grid.
    #[inline(always)]
    unsafe fn samples(&self, row: Row) -> u16x16<S> {
        let simd = self.weights.simd;
        let mut lines = [u16x16::splat(simd, 0); 2];
        for (line, runs) in lines.iter_mut().zip(self.runs) {
            // SAFETY: each run's slice ends at the grid's `end`, which is at least 16 bytes past
            // that run in any of the grid's rows.
            let [left, right] =
                runs.map(|run| unsafe { &*run.as_ptr().add(row.offset as usize).cast() });
            let both =
                u8x16::load_array_ref(simd, left).combine(u8x16::load_array_ref(simd, right));
            *line = weighted_pairs(both.swizzle_dyn_within_blocks(self.neighbours), self.weights);
        }
        let ([top, bottom], down): (_, u16x16<S>) = (lines, u32x8::splat(simd, row.down).bitcast());
        ((top << 4) + (bottom - top) * down + 128) >> 8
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
    axes: [Axis; 2],
    (columns, rows): (usize, usize),
    mut phases: [&mut [u8]; 4],
) {
    let mut grid = Grid::default();
    grid.lay(octave, axes, (2 * columns.next_multiple_of(16), 2 * rows));
    let evens_then_odds = u8x16::from_fn(simd, |lane| (lane % 8 * 2 + lane / 8) as u8);
    let evens_then_odds = evens_then_odds.combine(evens_then_odds);
    let bands = grid.rows.as_chunks::<2>().0.chunks(CELLS_A_BAND);
    for (first, band) in (0..).step_by(CELLS_A_BAND).zip(bands) {
        for pair in (0..grid.parts.len() / 2).rev() {
            let (left, right) =
                (grid.strip(simd, octave, 2 * pair), grid.strip(simd, octave, 2 * pair + 1));
            let mut at = first * columns + 16 * pair;
            for rows in band {
                for (&row, [even, odd]) in rows.iter().zip(phases.as_chunks_mut().0) {
                    // SAFETY: the row and the strips are of one grid.
                    let samples = unsafe { left.samples(row).relaxed_narrow(right.samples(row)) };
                    let sorted = samples.swizzle_dyn_within_blocks(evens_then_odds);
                    let (low, high) = sorted.bitcast::<fearless_simd::u64x4<S>>().split();
                    low.zip_low(high).to_bytes().store_slice(&mut even[at..][..16]);
                    low.zip_high(high).to_bytes().store_slice(&mut odd[at..][..16]);
                }
                at += columns;
            }
        }
    }
}

/// Resamples `size` (columns, rows) into `out`, which needs 16 spare bytes after them.
pub fn plane(octave: &Octave, axes: [Axis; 2], size: (usize, usize), out: &mut [u8]) {
    let mut grid = Grid::default();
    dispatch!(simd::level(), simd => {
        grid.lay(octave, axes, size);
        grid.sample(simd, octave, size.0, out);
    });
}
