//! A tile's windows as four interleaved grids, and the first layers on them.
//!
//! The windows of even columns and even rows form the coarse grid. The other three grids lie one
//! step to its right, below it, or both. Within a grid, neighbours are adjacent in memory.

use fearless_simd::prelude::*;

use super::cascade::{LayeredCascade, Size};
use super::integrals::Integrals;
use super::kernel::{Offsets, Vectors, set_bits};
use super::packed::Survivor;
use crate::lanes::MOST_LANES;

pub(super) const GRIDS: usize = 4;
/// The vectors that go through a layer together.
const TOGETHER: usize = 4;

/// Some of a grid's windows: a word for each vector, with a bit for each of its lanes.
type Selection = Vec<u64>;

pub(super) struct Grids<S: Simd> {
    /// Pixels from one window to the next.
    step: usize,
    /// Entries from one of a grid's rows to the next, here and in the [`Integrals`].
    stride: usize,
    table_stride: usize,
    /// Every `2 · step`-th entry of the integral table, for each way to start.
    planes: Vec<u16>,
    gains: [Vec<i16>; GRIDS],
    offsets: [Offsets; GRIDS],
    /// Every window of each grid.
    all: [Selection; GRIDS],
    runs: Vec<Run<S>>,
}

/// One vector of windows.
#[derive(Clone, Copy)]
struct Run<S: Simd> {
    start: usize,
    alive: u64,
    totals: S::i16s,
    confidences: [S::f32s; 2],
}

#[expect(clippy::needless_range_loop, reason = "the indices are also positions in the grid")]
impl<S: Simd> Grids<S> {
    #[inline(always)]
    pub fn new(integrals: &Integrals, size: Size, windows: (usize, usize), step: usize) -> Self {
        let (period, lanes) = (2 * step, S::u16s::LEN);
        let stride = integrals.stride.div_ceil(period);
        let table_rows = step * (windows.1 - 1) + size.height + 1;
        let length = stride * (table_rows.div_ceil(period) + 1) + 2 * MOST_LANES;
        let mut planes = vec![0; period * period * length];
        for (y, row) in integrals.table.chunks(integrals.stride).take(table_rows).enumerate() {
            for x in 0..period {
                let start = (y % period * period + x) * length + y / period * stride;
                copy_every(period, &row[x..], &mut planes[start..]);
            }
        }
        let mut gains: [_; GRIDS] = std::array::from_fn(|_| vec![0; length]);
        let mut all: [_; GRIDS] =
            std::array::from_fn(|_| vec![0; (windows.1.div_ceil(2) * stride).div_ceil(lanes)]);
        for row in 0..windows.1 {
            let source = &integrals.gains[row * step * integrals.stride..][..integrals.stride];
            for column in 0..2 {
                let (grid, start) = (row % 2 * 2 + column, row / 2 * stride);
                copy_every(period, &source[column * step..], &mut gains[grid][start..]);
                let end = start + (windows.0 + 1 - column) / 2;
                for word in start / lanes..end.div_ceil(lanes) {
                    let below =
                        |at: usize| (1u64 << at.saturating_sub(word * lanes).min(lanes)) - 1;
                    all[grid][word] |= below(end) & !below(start);
                }
            }
        }
        let offsets = std::array::from_fn(|grid| {
            let part = |at: usize, plane: usize, entry: usize| {
                (at % period * plane * length + at / period * entry) as u32
            };
            // Corners that only pad a row are never read, so they stay inside the window.
            let across: Vec<_> = (0..size.pitch())
                .map(|x| part(x.min(size.width) + grid % 2 * step, 1, 1))
                .collect();
            let down = (0..=size.height).map(|y| part(y + grid / 2 * step, period, stride));
            Offsets::new(down.flat_map(|y| across.iter().map(move |x| x + y)).collect())
        });
        let table_stride = integrals.stride;
        Self { step, stride, table_stride, planes, gains, offsets, all, runs: Vec::new() }
    }

    /// Runs `layers` layers on the windows of a grid, and adds those that pass to `passed`.
    #[inline(always)]
    pub fn run(
        &mut self,
        simd: S,
        (cascade, layers): (&LayeredCascade, usize),
        grid: usize,
        passed: &mut Vec<Survivor>,
    ) {
        let (lanes, runs) = (S::u16s::LEN, &mut self.runs);
        let (totals, confidences) = (S::i16s::splat(simd, 0), [S::f32s::splat(simd, 1.0); 2]);
        runs.clear();
        for (word, &alive) in self.all[grid].iter().enumerate().filter(|(_, alive)| **alive != 0) {
            runs.push(Run { start: word * lanes, alive, totals, confidences });
        }
        for layer in 0..layers.min(cascade.layers.len()) {
            let (threshold, mut kept) = (cascade.layers[layer].threshold, 0);
            for first in (0..runs.len()).step_by(TOGETHER) {
                let (mut starts, mut gains) = ([0; TOGETHER], [totals; TOGETHER]);
                for at in 0..TOGETHER {
                    starts[at] = runs[(first + at).min(runs.len() - 1)].start;
                    gains[at] = S::i16s::from_slice(simd, &self.gains[grid][starts[at]..][..lanes]);
                }
                let vectors =
                    Vectors { table: &self.planes, offsets: &self.offsets[grid], starts, gains };
                let all_scores = vectors.scores(simd, cascade, layer);
                for index in first..runs.len().min(first + TOGETHER) {
                    let scores = all_scores[index - first];
                    let (run, margins) = (&runs[index], scores - threshold);
                    let (low, high) = margins.widen();
                    // A window that only just passes still has some confidence.
                    let confidences = [
                        run.confidences[0] * (low + 1).to_float::<S::f32s>(),
                        run.confidences[1] * (high + 1).to_float::<S::f32s>(),
                    ];
                    let alive = run.alive & scores.simd_ge(threshold).to_bitmask();
                    let totals = run.totals.saturating_add(margins);
                    runs[kept] = Run { start: run.start, alive, totals, confidences };
                    kept += usize::from(alive != 0);
                }
            }
            runs.truncate(kept);
        }
        for run in runs.iter() {
            for lane in set_bits(run.alive) {
                let (at, stride) = ((run.start + lane) as u32, self.stride as u32);
                let (x, y) =
                    (2 * (at % stride) as usize + grid % 2, 2 * (at / stride) as usize + grid / 2);
                passed.push(Survivor {
                    at: (self.step * (y * self.table_stride + x)) as u32,
                    score: 0,
                    total: run.totals.as_slice()[lane],
                    confidence: run.confidences[lane / (lanes / 2)].as_slice()[lane % (lanes / 2)],
                });
            }
        }
    }
}

/// Copies every second or every fourth item. A constant period lets the loop vectorise.
#[inline(always)]
fn copy_every<T: Copy>(period: usize, source: &[T], out: &mut [T]) {
    #[inline(always)]
    fn copy<T: Copy, const PERIOD: usize>(source: &[T], out: &mut [T]) {
        let (groups, rest) = source.as_chunks::<PERIOD>();
        for (out, group) in out.iter_mut().zip(groups) {
            *out = group[0];
        }
        if let Some(&last) = rest.first() {
            out[groups.len()] = last;
        }
    }
    if period == 2 { copy::<T, 2>(source, out) } else { copy::<T, 4>(source, out) }
}
