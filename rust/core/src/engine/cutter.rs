//! Cutting a patch out of an image, at any size and roll. It samples as [`resample`] does.

use fearless_simd::{dispatch, prelude::*};

use super::channel::{NEUTRAL, PatchShape, Source};
use super::octave::Octave;
use super::pyramid::Pyramid;
use super::resample::{self, Axis, blend, fixed};
use crate::simd;

/// Where a patch lies in an image.
#[derive(Clone, Copy)]
pub struct Placement {
    pub centre: [f32; 2],
    /// Image pixels between samples, across and down the patch. Negative across mirrors it.
    pub steps: [f32; 2],
    /// Degrees clockwise.
    pub roll: f32,
    /// How far each row is moved along the one above it, in steps down. Only training uses it.
    pub shear: f32,
}

/// The aspect channel's levels for each factor of e by which a patch is stretched.
const LEVELS_OF_ASPECT: f32 = 32.0;

/// An octave of so many pixels is still in a cache when its patches are cut.
const MOST_CACHED_PIXELS: usize = 1 << 22;

/// Cuts whole patches: their grey pixels, and then their channels.
pub struct PatchCutter<'a> {
    shape: PatchShape<'a>,
    pixels: Cutter,
    cells: Cutter,
}

impl<'a> PatchCutter<'a> {
    pub fn new(shape: PatchShape<'a>) -> Self {
        let cells = if shape.channels.is_empty() { (0, 0) } else { shape.cells() };
        Self { shape, pixels: Cutter::new(shape.pixels), cells: Cutter::new(cells) }
    }

    /// For patches that each come from another image, so that none is in a cache.
    pub fn for_many_images(mut self) -> Self {
        (self.pixels.most_cached, self.cells.most_cached) = (0, 0);
        self
    }

    pub fn cut(&mut self, pyramid: &Pyramid, placement: Placement, patch: &mut [u8]) {
        let (grey, rest) = patch.split_at_mut(self.shape.grey_bytes());
        let [across, down] = placement.steps;
        let step = (across * down).abs().sqrt();
        let turn = f64::from(placement.roll).to_radians().sin_cos();
        grey.copy_from_slice(self.pixels.cut(pyramid.octave_for(step), placement, turn));
        let planes = rest.chunks_mut(self.shape.channel_bytes());
        for (channel, plane) in self.shape.channels.iter().zip(planes) {
            let factor = 2.0 * channel.zoom;
            if let Some(octave) = pyramid.octave_of(channel.source, step * factor) {
                let placement = Placement { steps: [across * factor, down * factor], ..placement };
                plane.copy_from_slice(self.cells.cut(octave, placement, turn));
            } else if channel.source == Source::Aspect {
                plane.fill((128.5 + LEVELS_OF_ASPECT * (across / down).abs().ln()) as u8);
            } else {
                plane.fill(NEUTRAL);
            }
        }
    }
}

/// Cuts planes of one size, and holds the memory for it.
struct Cutter {
    size: (usize, usize),
    /// Each sample's column and row, in half samples from the patch's centre.
    grid: [Vec<i32>; 2],
    /// For each sample, its offset in the octave, and then the four pixels there.
    squares: Vec<u32>,
    /// For each sample, its sixteenths right and, in the high half, down.
    fractions: Vec<u32>,
    samples: Vec<u8>,
    /// The pixels of a larger octave are fetched before they are sampled.
    most_cached: usize,
}

impl Cutter {
    fn new((width, height): (usize, usize)) -> Self {
        let length = (width * height).next_multiple_of(64);
        let mut grid = [vec![0; length], vec![0; length]];
        for row in 0..height {
            for (column, x) in grid[0][row * width..][..width].iter_mut().enumerate() {
                *x = 2 * column as i32 + 1 - width as i32;
            }
            grid[1][row * width..][..width].fill(2 * row as i32 + 1 - height as i32);
        }
        let (squares, fractions) = (vec![0; length], vec![0; length]);
        let (samples, most_cached) = (vec![0; length + 32], MOST_CACHED_PIXELS);
        Self { size: (width, height), grid, squares, fractions, samples, most_cached }
    }

    /// The plane's rows. `(sin, cos)` are those of the placement's roll.
    fn cut(
        &mut self,
        (octave, scale): (&Octave, f32),
        Placement { centre, steps, shear, .. }: Placement,
        (sin, cos): (f64, f64),
    ) -> &[u8] {
        let [across, down] = steps.map(|step| f64::from(step * scale) / 2.0);
        let slant = down * f64::from(shear);
        let motion =
            [[across * cos, slant * cos - down * sin], [across * sin, slant * sin + down * cos]];
        if octave.pixels().len() > self.most_cached {
            let (width, height) = (self.size.0 as f64, self.size.1 as f64);
            let reach = motion.map(|[a, b]| (a.abs() * width + b.abs() * height) as f32);
            // The limit keeps a wild placement from costing more than its samples.
            let most = 2.0 * self.size.0.max(self.size.1) as f32;
            octave.fetch_around(centre.map(|at| at * scale), reach.map(|reach| reach.min(most)));
        }
        // A wild placement wraps here; its samples are then clamped to the image like any other.
        let maps = [0, 1].map(|axis| {
            let origin = fixed(f64::from(centre[axis] * scale) - 0.5).wrapping_add(2048);
            [origin >> 12, origin & 4095, fixed(motion[axis][0]), fixed(motion[axis][1])]
                .map(|part| part as i32)
        });
        if let Some(axes) = self.axes(octave, maps) {
            let out = &mut self.samples;
            dispatch!(simd::level(), simd => resample::rows(simd, octave, axes, self.size, out));
        } else {
            dispatch!(simd::level(), simd => self.cut_with(simd, octave, maps));
        }
        &self.samples[..self.size.0 * self.size.1]
    }

    /// The axes of a patch that lies along the image's, whose rows need no gathering.
    fn axes(&self, octave: &Octave, [x, y]: [[i32; 4]; 2]) -> Option<[Axis; 2]> {
        let axis = |map: [i32; 4], half_step: i32, count: usize, length: usize| {
            let centre = (i64::from(map[0]) << 12) + i64::from(map[1]) - 2048;
            let half_step = i64::from(half_step);
            Axis::fine(centre - half_step * (count as i64 - 1), 2 * half_step, length)
        };
        (x[3] == 0 && y[2] == 0).then_some([
            axis(x, x[2], self.size.0, octave.width())?,
            axis(y, y[3], self.size.1, octave.height())?,
        ])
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
