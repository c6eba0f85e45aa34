//! Cutting a patch out of an image, at any size and roll. It samples as [`resample`] does.

use fearless_simd::dispatch;

use super::channel::{NEUTRAL, PatchShape, Source};
use super::octave::Octave;
use super::pyramid::Pyramid;
use super::resample::{Axis, Grid, fixed};
use super::turned::{Maps, Turned};
use crate::simd;

/// Where a patch lies in an image.
#[derive(Clone, Copy, PartialEq)]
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
        let turn = if placement.roll == 0.0 {
            (0.0, 1.0)
        } else {
            f64::from(placement.roll).to_radians().sin_cos()
        };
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
    /// The last plane's placement, and the scale and size of its octave. Cr lies where Cb does,
    /// so its samples need not be laid again.
    laid: Option<(Placement, f32, [usize; 2])>,
    /// How many of the octave's pixels those samples reach from their centre, across and down.
    reach: [f32; 2],
    is_upright: bool,
    upright: Grid,
    turned: Turned,
    samples: Vec<u8>,
    /// The pixels of a larger octave are fetched before they are sampled.
    most_cached: usize,
}

impl Cutter {
    fn new(size: (usize, usize)) -> Self {
        let (samples, most_cached) = (vec![0; size.0 * size.1 + 32], MOST_CACHED_PIXELS);
        let (laid, reach, is_upright, upright, turned) = Default::default();
        Self { size, laid, reach, is_upright, upright, turned, samples, most_cached }
    }

    /// The plane's rows. `turn` holds the sine and cosine of the placement's roll.
    fn cut(&mut self, source: (&Octave, f32), placement: Placement, turn: (f64, f64)) -> &[u8] {
        let (octave, scale) = source;
        let place = Some((placement, scale, [octave.width(), octave.height()]));
        dispatch!(simd::level(), simd => {
            if std::mem::replace(&mut self.laid, place) != place {
                self.lay(source, placement, turn);
            }
            if octave.pixels().len() > self.most_cached {
                octave.fetch_around(placement.centre.map(|at| at * scale), self.reach);
            }
            if self.is_upright {
                self.upright.sample(simd, octave, self.size.0, &mut self.samples);
            } else {
                self.turned.cut(simd, octave, &mut self.samples);
            }
        });
        &self.samples[..self.size.0 * self.size.1]
    }

    #[inline(always)]
    fn lay(&mut self, (octave, scale): (&Octave, f32), placement: Placement, turn: (f64, f64)) {
        let (Placement { centre, steps, shear, .. }, (sin, cos)) = (placement, turn);
        let [across, down] = steps.map(|step| f64::from(step * scale) / 2.0);
        let slant = down * f64::from(shear);
        let motion =
            [[across * cos, slant * cos - down * sin], [across * sin, slant * sin + down * cos]];
        let (width, height, mut maps) = (self.size.0 as f64, self.size.1 as f64, Maps::default());
        for (axis, [across, down]) in motion.into_iter().enumerate() {
            // The limit keeps a wild placement from costing more than its samples.
            let reach = across.abs() * width + down.abs() * height;
            self.reach[axis] = reach.min(2.0 * width.max(height)) as f32;
            // Such a placement wraps here; its samples are then clamped to the image like any other.
            let origin = fixed(f64::from(centre[axis] * scale) - 0.5).wrapping_add(2048);
            maps[axis] =
                [origin >> 12, origin & 4095, fixed(across), fixed(down)].map(|part| part as i32);
        }
        let axes = self.axes(octave, maps);
        self.is_upright = axes.is_some();
        match axes {
            Some(axes) => self.upright.lay(octave, axes, self.size),
            None => self.turned.lay(self.size, octave, maps),
        }
    }

    /// The axes of a patch that lies along the image's, whose rows need no gathering.
    #[inline(always)]
    fn axes(&self, octave: &Octave, [x, y]: Maps) -> Option<[Axis; 2]> {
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
}
