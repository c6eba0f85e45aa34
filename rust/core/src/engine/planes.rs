//! Planes: rectangle means and edge strengths, cached as one byte for each cell of 2×2 pixels.
//!
//! The same code serves a tile of an image, where a vector holds neighbouring windows, and a
//! batch of patches, where it holds one cell of many patches. Only the [`Layout`] differs.
//! Every operation gives the same result on a mirrored or turned image.

use std::slice::ChunksMut;

use fearless_simd::{dispatch, prelude::*};

use super::channel::{NEUTRAL, Source};
use super::steps::{Operation, Task};
use super::tap::PHASES;
use super::window::{HALO, Layout, Normalisation, Window};
use crate::simd;

/// Contrast is scaled by `GAIN / (edge strength + GAIN_FLOOR) / 32`. The floor spares noise.
const GAIN: f32 = 1400.0;
const GAIN_FLOOR: f32 = 6.0;

/// Memory for the pixels of a tile or a batch, and for the planes made from them.
#[derive(Default)]
pub struct Planes {
    pixels: Vec<u8>,
    channels: Vec<u8>,
    planes: Vec<u8>,
}

/// `length` bytes of the buffer that start on a cache line.
fn aligned(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length + 64 {
        *buffer = vec![0; length + 64];
    }
    let skip = buffer.as_ptr().addr().wrapping_neg() % 64;
    &mut buffer[skip..skip + length]
}

fn split<const COUNT: usize>(buffer: &mut [u8], length: usize) -> [&mut [u8]; COUNT] {
    let mut parts = buffer.chunks_mut(length);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

impl Planes {
    /// The four planes of pixels, for the caller to fill before [`Self::build`].
    pub fn phases(&mut self, layout: &Layout) -> [&mut [u8]; PHASES] {
        split(self.all_phases(layout), layout.plane_bytes())
    }

    /// The same planes, one after another.
    pub fn all_phases(&mut self, layout: &Layout) -> &mut [u8] {
        aligned(&mut self.pixels, 8 * layout.plane_bytes())
    }

    /// The planes of the window's channels, for the caller to fill before [`Self::build`].
    pub fn channels(&mut self, window: &Window, layout: &Layout) -> ChunksMut<'_, u8> {
        let length = window.channels().len() * layout.plane_bytes();
        aligned(&mut self.channels, length).chunks_mut(layout.plane_bytes())
    }

    /// All planes, in order. The first cell of each is the first window's top left.
    pub fn build(&mut self, window: &Window, layout: &Layout) -> &[u8] {
        let pixels = aligned(&mut self.pixels, 8 * layout.plane_bytes());
        let planes = aligned(&mut self.planes, window.plane_count() * layout.plane_bytes());
        let channels = aligned(&mut self.channels, window.channels().len() * layout.plane_bytes());
        dispatch!(simd::level(), simd => build(simd, window, layout, (pixels, channels), planes));
        planes
    }
}

/// `each!(out, a = first, b = second => formula)` applies a formula to every byte, 64 at a time.
/// The compiler vectorises it for the instruction set of the function that it is in.
macro_rules! each {
    ($out:expr, $($name:ident = $source:expr),+ => $formula:expr) => {{
        let out = $out.as_chunks_mut::<64>().0;
        $(let $name = &$source.as_chunks::<64>().0[..out.len()];)+
        for (block, out) in out.iter_mut().enumerate() {
            $(let $name: [u8; 64] = $name[block];)+
            let mut results = [0; 64];
            for (lane, result) in results.iter_mut().enumerate() {
                $(let $name = $name[lane];)+
                *result = $formula;
            }
            *out = results;
        }
    }};
}

#[inline(always)]
fn pair(a: u8, b: u8) -> u8 {
    // (a + b + 1) / 2 without widening, which would halve the vectors that the compiler picks.
    (a | b) - ((a ^ b) >> 1)
}

#[inline(always)]
fn edge(a: u8, b: u8) -> u8 {
    a.abs_diff(b).saturating_add(a.abs_diff(b))
}

/// Pairing the diagonals of a square makes the rounding the same in every orientation.
#[inline(always)]
fn quad(out: &mut [u8], [a, b, c, d]: [&[u8]; 4]) {
    each!(out, a = a, b = b, c = c, d = d => pair(pair(a, b), pair(c, d)));
}

/// The corners of a square of `side` cells, by diagonals.
#[inline(always)]
fn corners<'a>(plane: &'a [u8], layout: &Layout, side: usize) -> [&'a [u8]; 4] {
    let (right, below) = (layout.shift(side, 0), layout.shift(0, side));
    [plane, &plane[right + below..], &plane[right..], &plane[below..]]
}

#[inline(always)]
fn build<S: Simd>(_: S, window: &Window, layout: &Layout, inputs: Inputs, planes: &mut [u8]) {
    let plane_bytes = layout.plane_bytes();
    normalise(window, layout, inputs, planes);
    let rows = layout.rows - (window.patch_cells().1 - window.cells().1);
    for &Task { step, plane, reach } in window.tasks() {
        let (earlier, rest) = planes.split_at_mut(usize::from(plane) * plane_bytes);
        let (own, later) = rest.split_at_mut(plane_bytes);
        let out = &mut own[..layout.span(rows, reach)];
        let mut sources: [&[u8]; 4] = Default::default();
        for (source, tap) in sources.iter_mut().zip(step.taps) {
            let start = layout.cell(tap) as usize * layout.pitch;
            *source = if tap.plane < plane {
                &earlier[start..]
            } else {
                &later[start - earlier.len() - plane_bytes..]
            };
        }
        let [a, b, c, d] = sources;
        match step.operation {
            Operation::Pair => each!(out, a = a, b = b => pair(a, b)),
            Operation::Quad => quad(out, [a, b, c, d]),
            Operation::Edge => each!(out, a = a, b = b => edge(a, b)),
            Operation::EdgeOfPairs => {
                each!(out, a = a, b = b, c = c, d = d => edge(pair(a, b), pair(c, d)))
            }
            Operation::Neutral => out.fill(NEUTRAL),
        }
    }
}

/// The memory of the pixels' phases, and that of the channels.
type Inputs<'a> = (&'a mut [u8], &'a [u8]);

/// Writes the input planes. Grey ones get a mean of 128, and their contrast is evened out.
#[inline(always)]
fn normalise(window: &Window, layout: &Layout, (pixels, channels): Inputs, planes: &mut [u8]) {
    let [p0, p1, p2, p3, first, second, mean, strength] = split(pixels, layout.plane_bytes());
    let span = |reach: usize| layout.span(layout.rows, (reach, reach));
    quad(&mut first[..span(0)], [p0, p3, p1, p2]);
    let [a, b, c, d] = corners(first, layout, 1);
    quad(&mut mean[..span(1)], [a, b, c, d]);
    each!(strength[..span(1)], a = a, b = b, c = c, d = d => {
        a.abs_diff(b).saturating_add(c.abs_diff(d))
    });
    let gain = second;
    // The means and gains repeat after `period` bytes.
    let (span, centre, period) = match window.normalisation() {
        Normalisation::Local => {
            for plane in [&mut *mean, &mut *strength] {
                quad(&mut first[..span(2)], corners(plane, layout, 1));
                quad(&mut gain[..span(4)], corners(first, layout, 2));
                quad(&mut plane[..span(8)], corners(gain, layout, 4));
            }
            each!(gain[..span(2 * HALO)], strength = strength => gain_for(strength));
            (span(2 * HALO), layout.shift(HALO, HALO), span(2 * HALO))
        }
        Normalisation::Patch(margin) => {
            let means = averages(mean, layout, margin);
            let period = span(0).min(32 * layout.pitch);
            repeat(&means[..layout.pitch], &mut mean[..period]);
            repeat(
                &averages(strength, layout, margin).map(gain_for)[..layout.pitch],
                &mut gain[..period],
            );
            (span(0), 0, period)
        }
    };
    let mut outs = planes.chunks_mut(layout.plane_bytes());
    for (phase, out) in [p0, p1, p2, p3].into_iter().zip(&mut outs) {
        for (out, pixels) in out[..span].chunks_mut(period).zip(phase[centre..].chunks(period)) {
            each!(out, pixel = pixels, mean = mean, gain = gain => evened(pixel, mean, gain));
        }
    }
    let inputs = window.channels().iter().zip(channels.chunks(layout.plane_bytes()));
    for ((channel, input), out) in inputs.zip(outs) {
        if channel.source == Source::Luma {
            // The surroundings vary more than the object does, so they get half its gain.
            for (out, pixels) in out[..span].chunks_mut(period).zip(input.chunks(period)) {
                each!(out, pixel = pixels, mean = mean, gain = gain => {
                    evened(pixel, mean, gain >> 1)
                });
            }
        } else {
            out[..span].copy_from_slice(&input[centre..][..span]);
        }
    }
}

#[inline(always)]
fn evened(pixel: u8, mean: u8, gain: u8) -> u8 {
    let contrast = (i16::from(pixel) - i16::from(mean)).clamp(-127, 127);
    (((contrast * i16::from(gain) + 16) >> 5) + 128).clamp(0, 255) as u8
}

#[inline(always)]
fn gain_for(strength: u8) -> u8 {
    // Adding 2^23 rounds the quotient into the low bits, and vectorises where a cast does not.
    (GAIN / (f32::from(strength) + GAIN_FLOOR) + 8_388_608.0).to_bits() as u8
}

/// Each lane's average inside the margin, of a plane of values that cover 2×2 cells.
#[inline(always)]
fn averages(plane: &[u8], layout: &Layout, margin: usize) -> [u8; 64] {
    let (columns, rows) = (margin..layout.columns - 1 - margin, margin..layout.rows - 1 - margin);
    let count = (columns.len() * rows.len()) as u32;
    let mut totals = [0u32; 64];
    for row in rows {
        let mut sums = [0u16; 64];
        for column in columns.clone() {
            for (sum, &value) in sums.iter_mut().zip(&plane[layout.shift(column, row)..][..64]) {
                *sum += u16::from(value);
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total += u32::from(sum);
        }
    }
    totals.map(|total| ((total + count / 2) / count) as u8)
}

fn repeat(pattern: &[u8], plane: &mut [u8]) {
    plane[..pattern.len()].copy_from_slice(pattern);
    let mut done = pattern.len();
    while done < plane.len() {
        plane.copy_within(..done.min(plane.len() - done), done);
        done *= 2;
    }
}
