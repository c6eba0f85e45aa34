//! OpenCV's `INTER_LINEAR_EXACT`: bilinear, with weights in 256ths and a single rounding.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::layers::Layer;
use crate::integral::Plane;
use crate::lanes::{load_blocks, pack_blocks};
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
    ///
    /// A vector has `blocks` blocks. They are put in the order that `pack_blocks` undoes.
    fn new(columns: &[Tap], source_width: usize, blocks: usize) -> Option<Self> {
        let last_start = source_width.checked_sub(16)?;
        let mut starts = Vec::with_capacity(columns.len() / 4);
        let (mut picks, mut weights) = (vec![0; 2 * columns.len()], vec![0; 2 * columns.len()]);
        let outputs = picks.chunks_exact_mut(8).zip(weights.chunks_exact_mut(8));
        let fours = columns.chunks_exact(16 * blocks).flat_map(|run| {
            (0..4).flat_map(move |quarter| run.chunks_exact(4).skip(quarter).step_by(4))
        });
        for (four, (picks, weights)) in fours.zip(outputs) {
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
    let level = simd::level();
    let blocks = dispatch!(level, simd => block_count(simd));
    let lines = lines.zip(taps(source.height, layer.height, rows));
    if let Some(shuffles) = Shuffles::new(&columns, source.width, blocks) {
        return dispatch!(level, simd => for (line, row) in lines {
            let pair = [source.row(row.first), source.row(row.second)];
            // SAFETY: the shuffles were made for this source's width.
            unsafe { blend(simd, pair, row.weight, &shuffles, line) };
        });
    }
    // Each tap's two pixels are first gathered into a short row, which always suits the blocks.
    let starts: Vec<usize> = columns.iter().map(|tap| tap.first.min(source.width - 2)).collect();
    let gathered = columns.iter().zip(&starts).enumerate().map(|(at, (tap, start))| Tap {
        first: 2 * at + tap.first - start,
        second: 2 * at + tap.second - start,
        weight: tap.weight,
    });
    let shuffles = Shuffles::new(&gathered.collect::<Vec<_>>(), 2 * stride, blocks)
        .expect("four gathered taps span eight bytes");
    let mut pairs = [vec![[0; 2]; stride], vec![[0; 2]; stride]];
    dispatch!(level, simd => for (line, row) in lines {
        for (pairs, y) in pairs.iter_mut().zip([row.first, row.second]) {
            let pixels = source.row(y);
            for (pair, &start) in pairs.iter_mut().zip(&starts[..layer.width]) {
                pair.copy_from_slice(&pixels[start..start + 2]);
            }
        }
        let rows = [pairs[0].as_flattened(), pairs[1].as_flattened()];
        // SAFETY: the shuffles were made for rows of `2 * stride` bytes.
        unsafe { blend(simd, rows, row.weight, &shuffles, line) };
    });
}

fn block_count<S: Simd>(_: S) -> usize {
    S::u8s::LEN / 16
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
    let (bytes, words, blocks) = (S::u8s::LEN, S::u16s::LEN, block_count(simd));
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
        pack_blocks::<S>(quarters).store_slice(pixels);
    }
}
