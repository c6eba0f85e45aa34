//! What cameras and scenes do to an object: things in front of it, blur, tone, noise, and the
//! edge of the photo.

use fastrand::Rng;
use fearless_simd::{dispatch, prelude::*};

use super::patches::JOB;
use crate::{simd, threads};

const RADIUS: usize = 6;

/// One patch's distortion, in the patch's pixels and grey levels.
#[derive(Clone, Copy)]
pub struct Distortion {
    /// The patch of `covers` that shows inside the ellipse, if the ellipse has an area.
    pub cover: usize,
    /// The ellipse's centre and radii.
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
    /// Pixels at the left, top, right and bottom that repeat the nearest of the others.
    pub cut: [usize; 4],
}

/// Distorts each patch of `size` in place. `covers` holds patches of the same size.
pub fn apply(
    patches: &mut [u8],
    size: (usize, usize),
    distortions: &[Distortion],
    covers: &[u8],
    seed: u64,
    threads: usize,
) {
    let area = size.0 * size.1;
    let jobs = (0u64..).zip(patches.chunks_mut(JOB * area).zip(distortions.chunks(JOB))).collect();
    threads::map(threads, jobs, |(number, (patches, distortions))| {
        let mut random = Rng::with_seed(seed.wrapping_add(number));
        let grain = (0..area + 4096)
            .map(|_| 2.0 * (random.f32() + random.f32() + random.f32() - 1.5))
            .collect();
        let mut canvas = Canvas {
            size,
            levels: vec![0.0; area],
            padded: vec![0.0; (size.0 + 2 * RADIUS) * (size.1 + 2 * RADIUS + 1)],
            sums: vec![0.0; (size.0 + 2 * RADIUS) * size.1],
            grain,
        };
        for (patch, distortion) in patches.chunks_mut(area).zip(distortions) {
            let (cover, grain) =
                (covers.chunks(area).nth(distortion.cover), usize::from(random.u16(..4096)));
            dispatch!(simd::level(), simd => canvas.distort(simd, patch, distortion, cover, grain));
            cut(patch, size, distortion.cut);
        }
    });
}

struct Canvas {
    size: (usize, usize),
    levels: Vec<f32>,
    padded: Vec<f32>,
    sums: Vec<f32>,
    /// Noise of deviation 1, read from a random start.
    grain: Vec<f32>,
}

impl Canvas {
    #[inline(always)]
    fn distort<S: Simd>(
        &mut self,
        _: S,
        patch: &mut [u8],
        distortion: &Distortion,
        cover: Option<&[u8]>,
        grain: usize,
    ) {
        let (width, height) = self.size;
        for (level, &pixel) in self.levels.iter_mut().zip(&*patch) {
            *level = f32::from(pixel);
        }
        let [x, y, across, down] = distortion.ellipse;
        if let Some(cover) = cover.filter(|_| across * down > 0.0) {
            for (row, (levels, cover)) in
                self.levels.chunks_mut(width).zip(cover.chunks(width)).enumerate()
            {
                let dy = (row as f32 + 0.5 - y) / down;
                for (column, (level, &pixel)) in levels.iter_mut().zip(cover).enumerate() {
                    let dx = (column as i32 as f32 + 0.5 - x) / across;
                    let opacity =
                        ((1.0 - dx * dx - dy * dy) * across.min(down) / 2.0).clamp(0.0, 1.0);
                    *level += opacity * (f32::from(pixel) - *level);
                }
            }
        }
        if distortion.sketch > 0.0 {
            self.sketch(distortion.sketch);
        }
        for (axis, &deviation) in distortion.blur.iter().enumerate() {
            if deviation != 0.0 {
                self.blur(axis, deviation);
            }
        }
        let [light, across, down] = distortion.light;
        let rows = self.levels.chunks(width).zip(self.grain[grain..].chunks(width));
        for (row, (pixels, (levels, grain))) in patch.chunks_mut(width).zip(rows).enumerate() {
            let left = light - across / 2.0 + down * (row as f32 / height as f32 - 0.5);
            for (column, (pixel, (level, grain))) in
                pixels.iter_mut().zip(levels.iter().zip(grain)).enumerate()
            {
                let toned = level + distortion.bend * level * (1.0 - level * (1.0 / 255.0));
                let lit = toned * (left + across / width as f32 * column as i32 as f32);
                // Adding 2^23 rounds into the low bits.
                *pixel = ((lit + distortion.noise * grain).clamp(0.0, 255.0) + 8_388_608.0)
                    .to_bits() as u8;
            }
        }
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

fn cut(patch: &mut [u8], (width, height): (usize, usize), [left, top, right, bottom]: [usize; 4]) {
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
