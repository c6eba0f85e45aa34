//! Colour to Cb and Cr at half size, as JPEG stores them.

use fearless_simd::{dispatch, i16x8, prelude::*, u8x16};

use crate::image::Image;
use crate::lanes::{add_pairs, average, load_blocks, pack_blocks};
use crate::memory::prefetch;
use crate::simd;

/// The weights of red, green and blue, in 256ths.
const WEIGHTS: [[i16; 3]; 2] = [[-43, -85, 128], [128, -107, -21]];
/// Rounds the sum over two pixels, and moves zero to 128.
const OFFSET: i32 = (128 << 9) + 255;
/// The bytes that the last load of a vector may read past its pixels.
const SPARE: usize = 4;

/// Fills some rows of Cb and of Cr. Each value is of 2×2 pixels, whose rows are averaged first.
/// An odd last row or column pairs with itself.
pub fn convert_into(image: &Image, first_row: usize, bands: [&mut [u8]; 2]) {
    match image.channels() {
        3 => dispatch!(simd::level(), simd => convert::<_, 3>(simd, image, first_row, bands)),
        _ => dispatch!(simd::level(), simd => convert::<_, 4>(simd, image, first_row, bands)),
    }
}

#[inline(always)]
fn convert<S: Simd, const CHANNELS: usize>(
    simd: S,
    image: &Image,
    first_row: usize,
    [cb, cr]: [&mut [u8]; 2],
) {
    let (stride, width) = (image.width() * CHANNELS, image.width().div_ceil(2));
    let weights =
        WEIGHTS.map(
            |[red, green, blue]| {
                if image.blue_first() { [blue, green, red] } else { [red, green, blue] }
            },
        );
    let lanes = S::u8s::LEN;
    // The end of a row, padded to what a vector of values reads.
    let mut ends = [0; 2].map(|_| vec![0; 2 * CHANNELS * lanes + SPARE + CHANNELS]);
    for (row, (cb, cr)) in (first_row..).zip(cb.chunks_mut(width).zip(cr.chunks_mut(width))) {
        let rows = [2 * row, (2 * row + 1).min(image.height() - 1)];
        let rows = rows.map(|row| &image.pixels()[row * stride..][..stride]);
        for (at, (cb, cr)) in cb.chunks_mut(lanes).zip(cr.chunks_mut(lanes)).enumerate() {
            let mut pixels = rows.map(|row| &row[2 * CHANNELS * lanes * at..]);
            for line in (0..2 * CHANNELS * lanes).step_by(64) {
                prefetch(pixels[0].as_ptr().wrapping_add(2 * stride + line));
                prefetch(pixels[1].as_ptr().wrapping_add(2 * stride + line));
            }
            let left = pixels[0].len();
            if left < 2 * CHANNELS * lanes + SPARE {
                for (end, pixels) in ends.iter_mut().zip(&mut pixels) {
                    end[..left].copy_from_slice(pixels);
                    end.copy_within(left - CHANNELS..left, left);
                    *pixels = end;
                }
            }
            let [blue, red] = values::<S, CHANNELS>(simd, pixels, weights);
            if cb.len() == lanes {
                blue.store_slice(cb);
                red.store_slice(cr);
            } else {
                cb.copy_from_slice(&blue.as_slice()[..cb.len()]);
                cr.copy_from_slice(&red.as_slice()[..cr.len()]);
            }
        }
    }
}

/// A vector of Cb and one of Cr, from the start of two rows.
#[inline(always)]
fn values<S: Simd, const CHANNELS: usize>(
    simd: S,
    rows: [&[u8]; 2],
    weights: [[i16; 3]; 2],
) -> [S::u8s; 2] {
    let rows = rows.map(|row| &row[..2 * CHANNELS * S::u8s::LEN + SPARE]);
    // Each pixel's byte beside its neighbour's, for two values. The fourth pair has no meaning.
    let like_with_like = S::u8s::block_splat(u8x16::from_fn(simd, |lane| {
        (lane / 8 * 2 * CHANNELS + lane % 8 / 2 + lane % 2 * CHANNELS) as u8
    }));
    let mut quarters = [[S::u32s::splat(simd, 0); 4]; 2];
    for quarter in 0..4 {
        let mut sums = [S::i16s::splat(simd, 0); 2];
        for (half, sums) in sums.iter_mut().enumerate() {
            let start = |block: usize| 2 * CHANNELS * (16 * block + 4 * quarter + 2 * half);
            // SAFETY: the last start is two values before the vector's end, and the rows have
            // room for 16 bytes there.
            let (top, bottom) = unsafe {
                (
                    load_blocks(simd, |block| rows[0].as_ptr().add(start(block))),
                    load_blocks(simd, |block| rows[1].as_ptr().add(start(block))),
                )
            };
            let pairs = average::<S>(top, bottom).swizzle_dyn_within_blocks(like_with_like);
            *sums = pairs.pairwise_widening_add().bitcast();
        }
        for (quarters, [a, b, c]) in quarters.iter_mut().zip(weights) {
            let weights = S::i16s::block_splat(i16x8::from_slice(simd, &[a, b, c, 0, a, b, c, 0]));
            let [low, high] =
                [sums[0].pairwise_dot_product(weights), sums[1].pairwise_dot_product(weights)];
            quarters[quarter] = ((add_pairs::<S>(low, high) + OFFSET) >> 9).bitcast();
        }
    }
    [pack_blocks::<S>(quarters[0]), pack_blocks::<S>(quarters[1])]
}
