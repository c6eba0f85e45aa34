//! Scattered windows, copied side by side so that one vector reads a corner of them all.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::cascade::{LayeredCascade, Size};
use super::integrals::Integrals;
use super::kernel::{Offsets, Vectors, set_bits};
use crate::integral::Plane;
use crate::lanes::{MOST_LANES, aligned, load_blocks, transpose_blocks};
use crate::{Result, ensure, simd, threads};

/// So many packed entries stay in the second-level cache.
const ENTRIES_AT_ONCE: usize = 1 << 17;
const PATCHES_A_JOB: usize = 128;

/// A window that one view has not rejected yet.
#[derive(Clone, Copy, Default)]
pub(super) struct Survivor {
    /// Its top left corner in the [`Integrals`].
    pub at: u32,
    /// The latest layer's score.
    pub score: i16,
    /// The sum of the layers' margins over their thresholds.
    pub total: i16,
    /// The product of the layers' confidences.
    pub confidence: f32,
}

pub(super) struct Packer {
    size: Size,
    offsets: Offsets,
    buffer: Vec<u16>,
}

impl Packer {
    pub fn new(size: Size, lanes: usize) -> Self {
        let offsets = Offsets::new((0..size.corners()).map(|at| (at * lanes) as u32).collect());
        Self { size, offsets, buffer: Vec::new() }
    }

    /// Runs some of the layers, and gives the windows that pass them, in their order.
    #[inline(always)]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        integrals: &Integrals,
        (cascade, layers): (&LayeredCascade, Range<usize>),
        windows: &[Survivor],
    ) -> Vec<Survivor> {
        let (lanes, end) = (S::u16s::LEN, layers.end.min(cascade.layers.len()));
        let (entries, mut passed) = (self.size.corners() * lanes, Vec::new());
        for some in windows.chunks(ENTRIES_AT_ONCE.div_ceil(entries) * lanes) {
            let (mut slots, mut layer) = (some.to_vec(), layers.start);
            while layer < end && !slots.is_empty() {
                let table = aligned(&mut self.buffer, slots.len().div_ceil(lanes) * entries);
                let mut batches = Vec::new();
                for (windows, out) in slots.chunks(lanes).zip(table.chunks_exact_mut(entries)) {
                    let gains = pack(simd, integrals, self.size, windows, out);
                    batches.push((u64::MAX >> (64 - windows.len()), gains));
                }
                while layer < end {
                    let threshold = cascade.layers[layer].threshold;
                    let (mut left, mut in_use) = (0, 0);
                    for (number, (alive, gains)) in batches.iter_mut().enumerate() {
                        if *alive == 0 {
                            continue;
                        }
                        let (starts, gains) = ([number * entries], [*gains]);
                        let vectors = Vectors { table, offsets: &self.offsets, starts, gains };
                        let [scores] = vectors.scores(simd, cascade, layer);
                        *alive &= scores.simd_ge(threshold).to_bitmask();
                        for lane in set_bits(*alive) {
                            let slot = &mut slots[number * lanes + lane];
                            slot.score = scores.as_slice()[lane];
                            let margin = slot.score.wrapping_sub(threshold);
                            slot.total = slot.total.saturating_add(margin);
                            slot.confidence *= f32::from(margin) + 1.0;
                        }
                        left += alive.count_ones() as usize;
                        in_use += usize::from(*alive != 0);
                    }
                    layer += 1;
                    // Packing again pays once a third of the vectors would do.
                    if 3 * left.div_ceil(lanes) <= in_use {
                        break;
                    }
                }
                let kept = slots.chunks(lanes).zip(&batches);
                slots = kept.flat_map(|(all, batch)| set_bits(batch.0).map(|at| all[at])).collect();
            }
            passed.append(&mut slots);
        }
        passed
    }
}

/// Fills `out` with a vector for each corner, and gives the windows' gains.
#[inline(always)]
fn pack<S: Simd>(
    simd: S,
    integrals: &Integrals,
    size: Size,
    windows: &[Survivor],
    out: &mut [u16],
) -> S::i16s {
    let (lanes, table) = (S::u16s::LEN, &integrals.table);
    let (mut starts, mut gains) = ([0; MOST_LANES], [0; MOST_LANES]);
    for ((start, gain), window) in starts.iter_mut().zip(&mut gains).zip(windows) {
        (*start, *gain) = (window.at as usize, integrals.gains[window.at as usize]);
    }
    let reach = size.height * integrals.stride + size.pitch();
    assert!(starts.iter().all(|start| start + reach <= table.len()));
    for (y, row) in out.chunks_exact_mut(size.pitch() * lanes).take(size.height + 1).enumerate() {
        for (block, out) in row.chunks_exact_mut(8 * lanes).enumerate() {
            let offset = y * integrals.stride + 8 * block;
            let mut rows = [S::u16s::splat(simd, 0); 8];
            for (lane, row) in rows.iter_mut().enumerate() {
                let source = |part: usize| {
                    table.as_ptr().wrapping_add(starts[8 * part + lane] + offset).cast()
                };
                // SAFETY: the 8 entries at `offset` end within `reach`, which was asserted above.
                *row = unsafe { load_blocks(simd, source) }.bitcast();
            }
            for (corner, out) in transpose_blocks::<S>(rows).iter().zip(out.chunks_exact_mut(lanes))
            {
                corner.store_slice(out);
            }
        }
    }
    S::i16s::from_slice(simd, &gains[..lanes])
}

/// For each patch of the window's size, the last layer's score, or nothing if a layer rejects it.
pub fn score_patches(
    cascade: &LayeredCascade,
    pixels: &[u8],
    threads: usize,
) -> Result<Vec<Option<i16>>> {
    let area = cascade.size.width * cascade.size.height;
    ensure!(pixels.len().is_multiple_of(area), "the patches are not of the window's size");
    let jobs = pixels.chunks(area * PATCHES_A_JOB).collect();
    let scores = threads::map(
        threads,
        jobs,
        |pixels| dispatch!(simd::level(), simd => score_stack(simd, cascade, pixels)),
    );
    Ok(scores.concat())
}

/// The patches lie one below another, so they are windows of one tall image.
#[inline(always)]
fn score_stack<S: Simd>(simd: S, cascade: &LayeredCascade, pixels: &[u8]) -> Vec<Option<i16>> {
    let (size @ Size { width, height }, mut integrals) = (cascade.size, Integrals::default());
    integrals.fill(
        Plane { pixels, width, height: pixels.len() / width, stride: width },
        size,
        height,
    );
    let (count, apart) = (pixels.len() / (width * height), height * integrals.stride);
    let window = |patch: usize| Survivor { at: (patch * apart) as u32, ..Survivor::default() };
    let windows: Vec<_> = (0..count).map(window).collect();
    let mut scores = vec![None; count];
    for window in
        Packer::new(size, S::u16s::LEN).run(simd, &integrals, (cascade, 0..usize::MAX), &windows)
    {
        scores[window.at as usize / apart] = Some(window.score);
    }
    scores
}
