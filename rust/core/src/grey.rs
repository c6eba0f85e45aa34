//! Colour to grey, by the BT.601 weights in OpenCV's 15-bit form.

use fearless_simd::{dispatch, prelude::*};

use crate::image::Image;
use crate::lanes::{load_blocks, pack_blocks, weigh_pairs};
use crate::memory::prefetch;
use crate::simd;

/// The weights in two steps, of which the first fits in bytes: red with green, and blue with green.
const FIRST_FACTORS: [i32; 4] = [69, 32, 15, 59];
const SECOND_FACTORS: [i32; 2] = [142, 249];
/// They come to 9,798, 19,235 and 3,735.
const RED: i32 = FIRST_FACTORS[0] * SECOND_FACTORS[0];
const GREEN: i32 = FIRST_FACTORS[1] * SECOND_FACTORS[0] + FIRST_FACTORS[3] * SECOND_FACTORS[1];
const BLUE: i32 = FIRST_FACTORS[2] * SECOND_FACTORS[1];
const HALF: i32 = 1 << 14;
/// The processor fetches ahead only within a page, and an image is seldom in a cache.
const BYTES_AHEAD: usize = 2048;

/// Fills `grey` with the image's pixels from the row-major index `first` on.
pub fn convert_into(image: &Image, first: usize, grey: &mut [u8]) {
    let channels = image.channels();
    let colour = &image.pixels()[first * channels..][..grey.len() * channels];
    let blue_first = image.blue_first();
    match channels {
        1 => grey.copy_from_slice(colour),
        3 => dispatch!(simd::level(), simd => weigh::<_, 3>(simd, colour, blue_first, grey)),
        _ => dispatch!(simd::level(), simd => weigh::<_, 4>(simd, colour, blue_first, grey)),
    }
}

pub fn convert(image: &Image) -> Vec<u8> {
    let mut grey = vec![0; image.width() * image.height()];
    convert_into(image, 0, &mut grey);
    grey
}

#[inline(always)]
fn weigh<S: Simd, const CHANNELS: usize>(
    simd: S,
    colour: &[u8],
    blue_first: bool,
    grey: &mut [u8],
) {
    let lanes = S::u8s::LEN;
    let (red, blue) = if blue_first { (2, 0) } else { (0, 2) };
    let order = [red, 1, blue, 1];
    let pairs = S::u8s::from_fn(simd, |lane| (lane % 16 / 4 * CHANNELS + order[lane % 4]) as u8);
    let first = S::u8s::from_fn(simd, |lane| FIRST_FACTORS[lane % 4] as u8);
    let second = S::i16s::from_fn(simd, |lane| SECOND_FACTORS[lane % 2] as i16);
    let mut done = 0;
    // Each load takes 16 bytes, of which four pixels of three channels use only 12.
    while let Some(bytes) = colour.get(done * CHANNELS..(done + lanes - 4) * CHANNELS + 16) {
        for line in (0..lanes * CHANNELS).step_by(64) {
            prefetch(bytes.as_ptr().wrapping_add(line + BYTES_AHEAD));
        }
        let mut levels = [S::u32s::splat(simd, 0); 4];
        for (quarter, levels) in levels.iter_mut().enumerate() {
            let start = |block: usize| (16 * block + 4 * quarter) * CHANNELS;
            // SAFETY: `bytes` ends 16 past the last start.
            let pixels = unsafe { load_blocks(simd, |block| bytes.as_ptr().add(start(block))) };
            let halves = weigh_pairs::<S>(pixels.swizzle_dyn_within_blocks(pairs), first);
            *levels = ((halves.pairwise_dot_product(second) + HALF) >> 15).bitcast();
        }
        pack_blocks::<S>(levels).store_slice(&mut grey[done..done + lanes]);
        done += lanes;
    }
    for (pixel, out) in colour.chunks_exact(CHANNELS).zip(grey).skip(done) {
        let [red, green, blue] = [red, 1, blue].map(|channel| i32::from(pixel[channel]));
        *out = ((RED * red + GREEN * green + BLUE * blue + HALF) >> 15) as u8;
    }
}
