//! Colour to grey, by the BT.601 weights in OpenCV's 15-bit form.

use fearless_simd::{dispatch, prelude::*};

use crate::image::Image;
use crate::simd;

const RED: u32 = 9798;
const GREEN: u32 = 19235;
const BLUE: u32 = 3735;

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
fn weigh<S: Simd, const CHANNELS: usize>(_: S, colour: &[u8], weights: [u32; 3], grey: &mut [u8]) {
    for (pixel, out) in colour.chunks_exact(CHANNELS).zip(grey) {
        let sum = (0..3).map(|channel| weights[channel] * u32::from(pixel[channel])).sum::<u32>();
        *out = ((sum + (1 << 14)) >> 15) as u8;
    }
}
