//! Bilinear resampling at sixteenths of a pixel: tiles of a level, and turned patches.
//!
//! Past the image's edge, the edge's pixels repeat. Positions are integers, so a pixel's value
//! depends neither on the instruction set nor on the tile that it falls in.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32, u8x64, u16x32};

use super::pyramid::{Octave, Pyramid};
use crate::simd;

/// Positions and steps have 16 fractional bits.
const ONE: f64 = 65536.0;

fn fixed(value: f64) -> i64 {
    (value * ONE + 0.5).floor() as i64
}

/// Blends four neighbours. A lane of `top` or `bottom` holds the left one in its low byte.
#[inline(always)]
fn blend<S: Simd, V: SimdInt<S, Element = u16>>(top: V, bottom: V, right: V, down: V) -> V {
    let (top_left, bottom_left) = (top & 255, bottom & 255);
    let top = (top_left << 4) + ((top >> 8) - top_left) * right;
    let bottom = (bottom_left << 4) + ((bottom >> 8) - bottom_left) * right;
    ((top << 4) + (bottom - top) * down + 128) >> 8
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

/// Where 32 samples of a row come from: four runs of 16 pixels, with eight samples in each.
struct Columns {
    runs: [usize; 4],
    neighbours: [u8; 64],
    right: [u16; 32],
}

impl Columns {
    #[inline(always)]
    fn new(across: Axis) -> Self {
        let runs = [0, 8, 16, 24].map(|sample| across.locate(sample).0);
        let mut columns = Self { runs, neighbours: [0; 64], right: [0; 32] };
        for sample in 0..32 {
            let (pixel, right) = across.locate(sample);
            // Eight steps stay within a run, since a step is under two pixels.
            let left = (pixel - runs[sample / 8]).min(14) as u8;
            columns.neighbours[2 * sample..][..2].copy_from_slice(&[left, left + 1]);
            columns.right[sample] = right;
        }
        columns
    }

    #[inline(always)]
    fn pairs<S: Simd>(&self, simd: S, row: &[u8]) -> u16x32<S> {
        let mut runs = [u8x16::splat(simd, 0); 4];
        for (run, &start) in runs.iter_mut().zip(&self.runs) {
            *run = u8x16::from_slice(simd, &row[start..start + 16]);
        }
        let pixels = runs[0].combine(runs[1]).combine(runs[2].combine(runs[3]));
        pixels.swizzle_dyn_within_blocks(u8x64::from_slice(simd, &self.neighbours)).bitcast()
    }

    #[inline(always)]
    fn sample<S: Simd>(&self, simd: S, rows: [&[u8]; 2], down: u16) -> u8x32<S> {
        let (top, bottom) = (self.pairs(simd, rows[0]), self.pairs(simd, rows[1]));
        let right = u16x32::from_slice(simd, &self.right);
        let (low, high) = blend(top, bottom, right, u16x32::splat(simd, down)).split();
        low.relaxed_narrow(high)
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
    let mut plan = Vec::with_capacity(columns.div_ceil(16));
    for column in (0..columns).step_by(16) {
        plan.push(Columns::new(across.skipping(2 * column)));
    }
    let evens_then_odds = u8x16::from_fn(simd, |lane| (lane % 8 * 2 + lane / 8) as u8);
    let evens_then_odds = evens_then_odds.combine(evens_then_odds);
    for row in 0..2 * rows {
        let (source, weight) = down.locate(row);
        let source = [octave.row(source), octave.row(source + 1)];
        let (even, odd) = phases[row % 2 * 2..].split_at_mut(1);
        let even = even[0][row / 2 * columns..].chunks_exact_mut(16);
        let odd = odd[0][row / 2 * columns..].chunks_exact_mut(16);
        for ((part, even), odd) in plan.iter().zip(even).zip(odd) {
            let sorted =
                part.sample(simd, source, weight).swizzle_dyn_within_blocks(evens_then_odds);
            let (low, high) = sorted.bitcast::<fearless_simd::u64x4<S>>().split();
            low.zip_low(high).to_bytes().store_slice(even);
            low.zip_high(high).to_bytes().store_slice(odd);
        }
    }
}

/// Where a patch lies in an image.
#[derive(Clone, Copy)]
pub struct Placement {
    pub centre: [f32; 2],
    /// Image pixels between samples, across and down the patch. Negative across mirrors it.
    pub steps: [f32; 2],
    /// Degrees clockwise.
    pub roll: f32,
}

/// Cuts patches of one size, and holds the memory for it.
pub struct Cutter {
    size: (usize, usize),
    /// Each sample's column and row, in half samples from the patch's centre.
    grid: [Vec<i32>; 2],
    /// For each sample, its offset in the octave, and then the four pixels there.
    squares: Vec<u32>,
    /// For each sample, its sixteenths right and, in the high half, down.
    fractions: Vec<u32>,
    samples: Vec<u8>,
}

impl Cutter {
    pub fn new((width, height): (usize, usize)) -> Self {
        let length = (width * height).next_multiple_of(64);
        let mut grid = [vec![0; length], vec![0; length]];
        for row in 0..height {
            for (column, x) in grid[0][row * width..][..width].iter_mut().enumerate() {
                *x = 2 * column as i32 + 1 - width as i32;
            }
            grid[1][row * width..][..width].fill(2 * row as i32 + 1 - height as i32);
        }
        let (squares, fractions) = (vec![0; length], vec![0; length]);
        Self { size: (width, height), grid, squares, fractions, samples: vec![0; length] }
    }

    /// The patch's rows.
    pub fn cut(&mut self, pyramid: &Pyramid, placement: Placement) -> &[u8] {
        let Placement { centre, steps, roll } = placement;
        let (octave, scale) = pyramid.octave_for((steps[0] * steps[1]).abs().sqrt());
        let (sin, cos) = f64::from(roll).to_radians().sin_cos();
        let [across, down] = steps.map(|step| f64::from(step * scale) / 2.0);
        let motion = [[across * cos, -down * sin], [across * sin, down * cos]];
        // A wild placement wraps here; its samples are then clamped to the image like any other.
        let maps = [0, 1].map(|axis| {
            let origin = fixed(f64::from(centre[axis] * scale) - 0.5).wrapping_add(2048);
            [origin >> 12, origin & 4095, fixed(motion[axis][0]), fixed(motion[axis][1])]
                .map(|part| part as i32)
        });
        dispatch!(simd::level(), simd => self.cut_with(simd, octave, maps));
        &self.samples[..self.size.0 * self.size.1]
    }

    #[inline(always)]
    fn cut_with<S: Simd>(&mut self, simd: S, octave: &Octave, maps: [[i32; 4]; 2]) {
        let (width, pixels) = (octave.width(), octave.pixels());
        let last = [width, octave.height()].map(|side| (side as i32 - 1) << 4);
        let grid = self.grid[0].iter().zip(&self.grid[1]);
        for ((&column, &row), (offset, fractions)) in
            grid.zip(self.squares.iter_mut().zip(&mut self.fractions))
        {
            let x = sixteenths(maps[0], column, row).max(0).min(last[0]) as u32;
            let y = sixteenths(maps[1], column, row).max(0).min(last[1]) as u32;
            (*offset, *fractions) = ((y >> 4) * width as u32 + (x >> 4), (x & 15) | (y & 15) << 16);
        }
        let below = &pixels[width..];
        for squares in self.squares.as_chunks_mut::<8>().0 {
            for square in squares {
                let pair = |rows: &[u8]| {
                    // SAFETY: the offset was clamped to the octave's pixels, and a spare row and
                    // 16 spare bytes follow them, so the pair there and the pair below it exist.
                    // The read is volatile only to keep it from becoming a slow vector gather.
                    let pair = unsafe {
                        rows.as_ptr().add(*square as usize).cast::<Unaligned>().read_volatile()
                    };
                    u32::from(u16::from_le(pair.0))
                };
                *square = pair(pixels) | pair(below) << 16;
            }
        }
        let lanes = S::u8s::LEN;
        let inputs = self.squares.chunks_exact(lanes).zip(self.fractions.chunks_exact(lanes));
        for ((squares, fractions), out) in inputs.zip(self.samples.chunks_exact_mut(lanes)) {
            let low = blend_squares(simd, squares, fractions);
            low.relaxed_narrow(blend_squares(simd, &squares[lanes / 2..], &fractions[lanes / 2..]))
                .store_slice(out);
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned(u16);

#[inline(always)]
fn sixteenths([whole, fraction, across, down]: [i32; 4], column: i32, row: i32) -> i32 {
    let moved = column.wrapping_mul(across).wrapping_add(row.wrapping_mul(down));
    whole.wrapping_add(moved.wrapping_add(fraction) >> 12)
}

/// The low and the high halves of a vector's worth of words.
#[inline(always)]
fn halves<S: Simd>(simd: S, words: &[u32]) -> (S::u16s, S::u16s) {
    let lanes = S::u32s::LEN;
    let first: S::u16s = S::u32s::from_slice(simd, &words[..lanes]).bitcast();
    first.deinterleave(S::u32s::from_slice(simd, &words[lanes..2 * lanes]).bitcast::<S::u16s>())
}

#[inline(always)]
fn blend_squares<S: Simd>(simd: S, squares: &[u32], fractions: &[u32]) -> S::u16s {
    let ((top, bottom), (right, down)) = (halves(simd, squares), halves(simd, fractions));
    blend(top, bottom, right, down)
}
