//! OpenCV's `INTER_LINEAR_EXACT`: bilinear, with weights in 256ths and a single rounding.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::lanes::load_blocks;
use super::layers::Layer;
use crate::integral::Plane;
use crate::simd;

/// Rows are written in whole runs of this many pixels.
pub const RUN: usize = 64;

/// Two neighbouring source pixels, and the second one's weight.
#[derive(Clone, Copy)]
struct Tap {
    first: usize,
    second: usize,
    weight: u16,
}

fn taps(source: usize, target: usize, wanted: Range<usize>) -> impl Iterator<Item = Tap> {
    // Two divisions, as OpenCV has: `source / target` can round differently.
    let ratio = 1.0 / (target as f64 / source as f64);
    wanted.map(move |index| {
        let place = (ratio * (f64::from(index as i32) + 0.5) - 0.5).clamp(0.0, (source - 1) as f64);
        let whole = place as i32;
        // Adding 2^52 rounds to even without the library call that the baseline processor needs.
        let weight = ((place - f64::from(whole)) * 256.0 + (1u64 << 52) as f64).to_bits() as u16;
        let first = whole as usize;
        Tap { first, second: (first + 1).min(source - 1), weight }
    })
}

/// A row's taps for vectors, in which each block makes four pixels from 16 source bytes.
struct Shuffles {
    /// Where each block's bytes start: at most 16 before the row's end.
    starts: Vec<usize>,
    /// For each pixel, its two bytes within the block, and their weights.
    picks: Vec<u16>,
    weights: Vec<i16>,
}

impl Shuffles {
    /// Gives `None` if the source is too narrow, or shrinks too much, for such blocks.
    fn new(columns: &[Tap], source_width: usize) -> Option<Self> {
        let last_start = source_width.checked_sub(16)?;
        let mut starts = Vec::with_capacity(columns.len() / 4);
        let (mut picks, mut weights) = (vec![0; 2 * columns.len()], vec![0; 2 * columns.len()]);
        let outputs = picks.chunks_exact_mut(8).zip(weights.chunks_exact_mut(8));
        for (four, (picks, weights)) in columns.chunks_exact(4).zip(outputs) {
            let start = four[0].first.min(last_start);
            if four[3].second >= start + 16 {
                return None;
            }
            starts.push(start);
            for (at, tap) in four.iter().enumerate() {
                picks[2 * at] = (tap.first - start) as u16;
                picks[2 * at + 1] = (tap.second - start) as u16;
                weights[2 * at] = 256 - tap.weight as i16;
                weights[2 * at + 1] = tap.weight as i16;
            }
        }
        Some(Self { starts, picks, weights })
    }
}

/// Fills `target` with some of the layer's rows, each padded to a whole number of runs.
pub fn resize(source: Plane, layer: &Layer, rows: Range<usize>, target: &mut [u8]) {
    let stride = layer.width.next_multiple_of(RUN);
    let lines = target.chunks_exact_mut(stride);
    if (layer.width, layer.height) == (source.width, source.height) {
        return lines
            .zip(rows)
            .for_each(|(line, y)| line[..layer.width].copy_from_slice(source.row(y)));
    }
    let columns: Vec<Tap> = taps(source.width, layer.width, 0..stride).collect();
    let shuffles = Shuffles::new(&columns, source.width);
    for (line, row) in lines.zip(taps(source.height, layer.height, rows)) {
        let pair = [source.row(row.first), source.row(row.second)];
        match &shuffles {
            Some(shuffles) => {
                // SAFETY: the shuffles were made for this source's width.
                dispatch!(simd::level(), simd => unsafe { blend(simd, pair, row.weight, shuffles, line) });
            }
            None => {
                let mix =
                    |a: u32, b: u32, weight| a * u32::from(256 - weight) + b * u32::from(weight);
                for (pixel, tap) in line.iter_mut().zip(&columns[..layer.width]) {
                    let across =
                        |row: &[u8]| mix(row[tap.first].into(), row[tap.second].into(), tap.weight);
                    let (top, bottom) = (across(pair[0]), across(pair[1]));
                    *pixel = ((mix(top, bottom, row.weight) + 0x8000) >> 16) as u8;
                }
            }
        }
    }
}

/// # Safety
///
/// Both rows must be as wide as the source that `shuffles` was made for.
#[inline(always)]
unsafe fn blend<S: Simd>(
    simd: S,
    rows: [&[u8]; 2],
    weight: u16,
    shuffles: &Shuffles,
    line: &mut [u8],
) {
    let (bytes, words, blocks) = (S::u8s::LEN, S::u16s::LEN, S::u8s::LEN / 16);
    let taps = shuffles.picks.chunks_exact(2 * bytes).zip(shuffles.weights.chunks_exact(2 * bytes));
    let inputs = shuffles.starts.chunks_exact(4 * blocks).zip(taps);
    for (pixels, (starts, (picks, weights))) in line.chunks_exact_mut(bytes).zip(inputs) {
        let mut quarters = [S::u32s::splat(simd, 0); 4];
        for (at, quarter) in quarters.iter_mut().enumerate() {
            let picks = S::u16s::from_slice(simd, &picks[at * words..][..words]).to_bytes();
            // Less 32,768, since the dot product is of signed numbers.
            let mut column = S::u16s::splat(simd, 0x8000);
            for (row, weight) in [(rows[0], 256 - weight), (rows[1], weight)] {
                let source = |block| row.as_ptr().wrapping_add(starts[at * blocks + block]);
                // SAFETY: every start is at least 16 bytes before the row's end.
                let near = unsafe { load_blocks(simd, source) };
                column +=
                    (near.swizzle_dyn_within_blocks(picks).bitcast::<S::u16s>() & 0xff) * weight;
            }
            let weights = S::i16s::from_slice(simd, &weights[at * words..][..words]);
            let total = column.bitcast::<S::i16s>().pairwise_dot_product(weights);
            *quarter = (total + (0x8000 * 256 + 0x8000)).bitcast::<S::u32s>() >> 16;
        }
        let [a, b, c, d] = quarters;
        a.relaxed_narrow(b).relaxed_narrow(c.relaxed_narrow(d)).store_slice(pixels);
    }
}
