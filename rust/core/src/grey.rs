//! Colour to grey, by the BT.601 weights in OpenCV's 15-bit form.

use fearless_simd::{dispatch, i16x8, prelude::*};

use crate::image::Image;
use crate::memory::prefetch;
use crate::simd;

const RED: i16 = 9798;
const GREEN: i16 = 19235;
const BLUE: i16 = 3735;
const HALF: i32 = 1 << 14;
/// The processor fetches ahead only within a page, and an image is seldom in a cache.
const BYTES_AHEAD: usize = 2048;

/// Fills `grey` with the image's pixels from the row-major index `first` on.
pub fn convert_into(image: &Image, first: usize, grey: &mut [u8]) {
    let channels = image.channels();
    let colour = &image.pixels()[first * channels..][..grey.len() * channels];
    let weights = if image.blue_first() { [BLUE, GREEN, RED] } else { [RED, GREEN, BLUE] };
    match channels {
        1 => grey.copy_from_slice(colour),
        3 => dispatch!(simd::level(), simd => weigh::<_, 3>(simd, colour, weights, grey)),
        _ => dispatch!(simd::level(), simd => weigh::<_, 4>(simd, colour, weights, grey)),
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
    weights: [i16; 3],
    grey: &mut [u8],
) {
    let (lanes, quarter) = (S::u8s::LEN, S::i32s::LEN);
    let four_bytes_each = S::u8s::from_fn(simd, |lane| (lane / 4 * CHANNELS + lane % 4) as u8);
    let pairs =
        |a: i16, b: i16| S::i16s::block_splat(i16x8::from_slice(simd, &[a, b, a, b, a, b, a, b]));
    let (outer, middle) = (pairs(weights[0], weights[2]), pairs(weights[1], 0));
    let mut done = 0;
    // Each load takes a whole vector, of which three channels use only three quarters.
    while (done + lanes) * CHANNELS + (4 - CHANNELS) * quarter <= colour.len() {
        for line in (0..lanes * CHANNELS).step_by(64) {
            prefetch(colour.as_ptr().wrapping_add(done * CHANNELS + line + BYTES_AHEAD));
        }
        let mut sums = [S::i32s::splat(simd, 0); 4];
        for (part, sum) in sums.iter_mut().enumerate() {
            let bytes =
                S::u8s::from_slice(simd, &colour[(done + part * quarter) * CHANNELS..][..lanes]);
            let words: S::u16s =
                if CHANNELS == 4 { bytes } else { bytes.swizzle_dyn(four_bytes_each) }.bitcast();
            let (even, odd): (S::i16s, S::i16s) = ((words & 255).bitcast(), (words >> 8).bitcast());
            *sum =
                (even.pairwise_dot_product(outer) + odd.pairwise_dot_product(middle) + HALF) >> 15;
        }
        let low: S::u16s = sums[0].relaxed_narrow(sums[1]).bitcast();
        let high: S::u16s = sums[2].relaxed_narrow(sums[3]).bitcast();
        low.relaxed_narrow(high).store_slice(&mut grey[done..done + lanes]);
        done += lanes;
    }
    for (pixel, out) in colour.chunks_exact(CHANNELS).zip(grey).skip(done) {
        let terms =
            weights.iter().zip(pixel).map(|(&weight, &level)| i32::from(weight) * i32::from(level));
        *out = ((terms.sum::<i32>() + HALF) >> 15) as u8;
    }
}
