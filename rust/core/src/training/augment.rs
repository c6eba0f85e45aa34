//! Data augmentation: what cameras and scenes do to an object. It covers things in front of it,
//! blur, tone, colour, noise, and the edge of the photo.

use fastrand::Rng;
use fearless_simd::{dispatch, prelude::*};

use super::patches::JOB;
use crate::engine::channel::{PatchShape, Source};
use crate::{simd, threads};

const RADIUS: usize = 6;

/// What is done to one patch. Lengths are in its pixels, from its centre.
#[derive(Clone, Copy)]
pub struct Augmentation {
    /// The patch of `covers` that shows inside the ellipse, if the ellipse has an area.
    pub cover: usize,
    /// The ellipse's centre and radii. If those are negative, the cover shows outside it instead.
    pub ellipse: [f32; 4],
    /// If above zero, the patch becomes dark lines on white, with this gain.
    pub sketch: f32,
    /// The Gaussian's deviation, across and down. A negative one sharpens.
    pub blur: [f32; 2],
    /// A level v from 0 to 1 becomes `v + bend·v·(1 − v)`, and is then scaled by the light.
    pub bend: f32,
    /// The light at the centre, and its change over the patch's width and height.
    pub light: [f32; 3],
    pub noise: f32,
    /// How far away the photo's left, top, right and bottom edges are. Pixels repeat past them.
    pub edges: [f32; 4],
    /// The new Cb and Cr, each as weights of the old two and an offset.
    pub colour: [[f32; 3]; 2],
}

impl Augmentation {
    /// The same for a channel whose cells are `side` pixels wide. They are too coarse to blur.
    fn for_cells(&self, side: f32) -> Self {
        Self {
            ellipse: self.ellipse.map(|length| length / side),
            edges: self.edges.map(|length| length / side),
            blur: [0.0; 2],
            noise: self.noise / side,
            ..*self
        }
    }
}

/// Changes each patch in place. `covers` holds patches of the same shape.
pub fn apply(
    patches: &mut [u8],
    shape: PatchShape,
    augmentations: &[Augmentation],
    covers: &[u8],
    seed: u64,
    threads: usize,
) {
    let (area, cells) = (shape.grey_bytes(), shape.channel_bytes());
    let jobs = patches.chunks_mut(JOB * shape.bytes()).zip(augmentations.chunks(JOB));
    threads::map(threads, (0u64..).zip(jobs).collect(), |(number, (patches, augmentations))| {
        let mut random = Rng::with_seed(seed.wrapping_add(number));
        let grain: Vec<_> = (0..area + 4096)
            .map(|_| 2.0 * (random.f32() + random.f32() + random.f32() - 1.5))
            .collect();
        let (mut fine, mut coarse) = (Canvas::new(shape.pixels), Canvas::new(shape.cells()));
        for (patch, change) in patches.chunks_mut(shape.bytes()).zip(augmentations) {
            let cover = covers.chunks_exact(shape.bytes()).nth(change.cover);
            let grain = &grain[usize::from(random.u16(..4096))..];
            let (grey, channels) = patch.split_at_mut(area);
            dispatch!(simd::level(), simd => {
                fine.change_grey(simd, grey, change, cover, grain);
                let planes = shape.channels.iter().zip(channels.chunks_mut(cells)).enumerate();
                for (index, (channel, plane)) in planes {
                    let change = change.for_cells(2.0 * channel.zoom);
                    let cover = cover.map(|cover| &cover[area + index * cells..]);
                    if channel.source == Source::Luma {
                        coarse.change_grey(simd, plane, &change, cover, grain);
                    } else if channel.is_colour() {
                        cover_over(plane, shape.cells(), change.ellipse, cover);
                        cut(plane, shape.cells(), change.edges);
                    }
                }
                recolour(channels, shape, change.colour);
            });
        }
    });
}

/// Applies to each Cb plane that a Cr plane follows.
#[inline(always)]
fn recolour(channels: &mut [u8], shape: PatchShape, matrix: [[f32; 3]; 2]) {
    let cells = shape.channel_bytes();
    for (index, pair) in shape.channels.windows(2).enumerate() {
        if (pair[0].source, pair[1].source) == (Source::Cb, Source::Cr) {
            let (cb, cr) = channels[index * cells..].split_at_mut(cells);
            for (cb, cr) in cb.iter_mut().zip(cr) {
                let (blue, red) = (f32::from(*cb) - 128.0, f32::from(*cr) - 128.0);
                [*cb, *cr] =
                    matrix.map(|[a, b, offset]| level(a * blue + b * red + offset + 128.0));
            }
        }
    }
}

#[inline(always)]
fn level(value: f32) -> u8 {
    // Adding 2^23 rounds into the low bits.
    (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}

#[inline(always)]
fn cover_over(
    plane: &mut [u8],
    (width, height): (usize, usize),
    ellipse: [f32; 4],
    cover: Option<&[u8]>,
) {
    let [x, y, across, down] = ellipse;
    let Some(cover) = cover.filter(|_| across * down > 0.0) else { return };
    let (x, y) = (x + width as f32 / 2.0, y + height as f32 / 2.0);
    for (row, (pixels, cover)) in plane.chunks_mut(width).zip(cover.chunks(width)).enumerate() {
        let dy = (row as f32 + 0.5 - y) / down;
        for (column, (pixel, &over)) in pixels.iter_mut().zip(cover).enumerate() {
            let dx = (column as i32 as f32 + 0.5 - x) / across;
            let opacity = ((1.0 - dx * dx - dy * dy) * across.min(down) / 2.0).clamp(0.0, 1.0);
            *pixel = level(f32::from(*pixel) + opacity * (f32::from(over) - f32::from(*pixel)));
        }
    }
}

struct Canvas {
    size: (usize, usize),
    levels: Vec<f32>,
    padded: Vec<f32>,
    sums: Vec<f32>,
}

impl Canvas {
    fn new(size: (usize, usize)) -> Self {
        Self {
            size,
            levels: vec![0.0; size.0 * size.1],
            padded: vec![0.0; (size.0 + 2 * RADIUS) * (size.1 + 2 * RADIUS + 1)],
            sums: vec![0.0; (size.0 + 2 * RADIUS) * size.1],
        }
    }

    /// `grain` is noise of deviation 1.
    #[inline(always)]
    fn change_grey<S: Simd>(
        &mut self,
        _: S,
        patch: &mut [u8],
        change: &Augmentation,
        cover: Option<&[u8]>,
        grain: &[f32],
    ) {
        let (width, height) = self.size;
        cover_over(patch, self.size, change.ellipse, cover);
        for (level, &pixel) in self.levels.iter_mut().zip(&*patch) {
            *level = f32::from(pixel);
        }
        if change.sketch > 0.0 {
            self.sketch(change.sketch);
        }
        for (axis, &deviation) in change.blur.iter().enumerate() {
            if deviation != 0.0 {
                self.blur(axis, deviation);
            }
        }
        let [light, across, down] = change.light;
        let rows = self.levels.chunks(width).zip(grain.chunks(width));
        for (row, (pixels, (levels, grain))) in patch.chunks_mut(width).zip(rows).enumerate() {
            let left = light - across / 2.0 + down * (row as f32 / height as f32 - 0.5);
            for (column, (pixel, (before, grain))) in
                pixels.iter_mut().zip(levels.iter().zip(grain)).enumerate()
            {
                let toned = before + change.bend * before * (1.0 - before * (1.0 / 255.0));
                let lit = toned * (left + across / width as f32 * column as i32 as f32);
                *pixel = level(lit + change.noise * grain);
            }
        }
        cut(patch, self.size, change.edges);
    }

    /// Keeps only what is clearly darker than its surroundings.
    #[inline(always)]
    fn sketch(&mut self, gain: f32) {
        let mut darkness = self.levels.clone();
        for axis in 0..2 {
            self.blur(axis, 1.3);
        }
        for (darkness, surroundings) in darkness.iter_mut().zip(&self.levels) {
            *darkness = (surroundings - *darkness).max(0.0);
        }
        let usual = darkness.iter().sum::<f32>() / darkness.len() as f32 + 0.5;
        for (level, darkness) in self.levels.iter_mut().zip(darkness) {
            *level = (235.0 - gain * (darkness / usual - 1.2).max(0.0)).max(20.0);
        }
    }

    #[inline(always)]
    fn blur(&mut self, axis: usize, deviation: f32) {
        let (width, height) = self.size;
        let stride = width + 2 * RADIUS;
        let mut kernel: [f32; 2 * RADIUS + 1] = std::array::from_fn(|tap| {
            (-0.5 * ((tap as f32 - RADIUS as f32) / deviation).powi(2)).exp()
        });
        let total: f32 = kernel.iter().sum();
        kernel = kernel.map(|weight| weight / total.copysign(deviation));
        if deviation < 0.0 {
            kernel[RADIUS] += 2.0;
        }
        for (row, padded) in self.padded.chunks_mut(stride).enumerate() {
            let levels =
                &self.levels[row.saturating_sub(RADIUS).min(height - 1) * width..][..width];
            padded[..RADIUS].fill(levels[0]);
            padded[RADIUS..RADIUS + width].copy_from_slice(levels);
            padded[RADIUS + width..].fill(levels[width - 1]);
        }
        self.sums.fill(0.0);
        for (tap, weight) in
            kernel.into_iter().enumerate().filter(|(_, weight)| weight.abs() > 1e-3)
        {
            let start = if axis == 0 { RADIUS * stride + tap } else { tap * stride + RADIUS };
            for (sum, level) in self.sums.iter_mut().zip(&self.padded[start..]) {
                *sum += weight * level;
            }
        }
        for (levels, sums) in self.levels.chunks_mut(width).zip(self.sums.chunks(stride)) {
            levels.copy_from_slice(&sums[..width]);
        }
    }
}

fn cut(patch: &mut [u8], (width, height): (usize, usize), edges: [f32; 4]) {
    let outside = |side: usize| ([width, height][side % 2] as f32 / 2.0 - edges[side]) as usize;
    let [left, top, right, bottom] = [0, 1, 2, 3].map(outside);
    if [left, top, right, bottom] == [0; 4] {
        return;
    }
    let (left, right) = (left.min(width / 2 - 1), width - 1 - right.min(width / 2 - 1));
    let (top, bottom) = (top.min(height / 2 - 1), height - 1 - bottom.min(height / 2 - 1));
    for row in patch.chunks_mut(width) {
        let (first, last) = (row[left], row[right]);
        row[..left].fill(first);
        row[right..].fill(last);
    }
    for row in (0..top).chain(bottom + 1..height) {
        let source = row.clamp(top, bottom) * width;
        patch.copy_within(source..source + width, row * width);
    }
}
