//! One pass of the searched views over a tile, with Wu's two shortcuts.

use std::iter::repeat;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::cascade::Tables;
use super::lookup::{Lanes, Run, Windows};

/// So many runs take a layer together, and stay in the first-level cache meanwhile.
const RUNS_TOGETHER: usize = 32;
/// So many go through all the layers together, and stay in the second-level cache meanwhile.
const RUNS_A_BAND: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Shortcuts {
    /// Pose estimation: only a window's most confident view runs its remaining layers.
    pub best_view_only: bool,
    /// Multi-resolution search: odd rows run only beside windows that pass the first layers.
    pub coarse_to_fine: bool,
}

pub struct Hit {
    pub position: usize,
    pub view: usize,
    pub score: i16,
}

pub struct Sweep {
    /// Cells from one row to the next.
    pub stride: usize,
    /// Windows across and down.
    pub windows: (usize, usize),
    /// What every window's score starts from.
    pub head_start: i16,
    /// For each view, what makes its scores comparable with the others'.
    pub offsets: Vec<i16>,
    pub shortcuts: Shortcuts,
    /// The layers that every view runs before the shortcuts apply.
    pub first_layers: usize,
    /// With more hits than this the caller will give up, so the sweep may stop.
    pub most_hits: usize,
}

impl Sweep {
    /// The windows that pass, by position and then by view. Each view has its windows from the
    /// tile's first on; a window's position is its top left cell's index in a plane.
    ///
    /// With `BY_PRODUCT`, pose estimation ranks views as published, and otherwise by their scores.
    #[inline(always)]
    pub fn run<S: Simd, const BY_PRODUCT: bool>(
        &self,
        simd: S,
        views: &[(impl Windows<S>, &Tables)],
    ) -> Vec<Hit> {
        let Shortcuts { best_view_only, coarse_to_fine } = self.shortcuts;
        let rows = self.windows.1;
        let whole =
            if coarse_to_fine { self.rows(simd, (0..rows).step_by(2)) } else { self.all(simd) };
        // Without pose estimation a view needs no other, and finishes while its planes are cached.
        let together = if best_view_only { views.len().max(1) } else { 1 };
        let mut lists = vec![Vec::new(); together];
        let mut hits = Vec::new();
        // The shortcuts keep a value for each of the tile's windows, so they take it whole.
        let band = if best_view_only || coarse_to_fine { whole.len().max(1) } else { RUNS_A_BAND };
        let firsts = (0..views.len()).step_by(together);
        for (band, first) in whole.chunks(band).flat_map(|band| repeat(band).zip(firsts.clone())) {
            for (view, runs) in (first..).zip(&mut lists) {
                runs.clear();
                runs.extend_from_slice(band);
                advance(simd, views[view], 0..self.first_layers, runs);
                if coarse_to_fine {
                    let mut fine = self.beside(simd, runs);
                    advance(simd, views[view], 0..self.first_layers, &mut fine);
                    runs.append(&mut fine);
                }
            }
            if best_view_only && BY_PRODUCT {
                self.keep_most_confident(simd, views, &mut lists);
            } else if best_view_only {
                self.keep_best_views(simd, &mut lists);
            }
            for (view, runs) in (first..).zip(&mut lists) {
                advance(simd, views[view], self.first_layers..usize::MAX, runs);
                for Run { position, lanes } in runs {
                    lanes.for_each_alive(|lane, score| {
                        hits.push(Hit { position: *position + lane, view, score })
                    });
                }
                if hits.len() > self.most_hits {
                    return hits;
                }
            }
        }
        hits.sort_by_key(|hit| hit.position);
        hits
    }

    /// Room for a value at every position, with a row above, a row below and a vector to spare.
    fn length(&self) -> usize {
        (self.windows.1 + 2) * self.stride + 64
    }

    /// Every window. A vector may run on into the next row, so the lanes between rows start rejected.
    #[inline(always)]
    fn all<S: Simd>(&self, simd: S) -> Vec<Run<S>> {
        let (columns, rows) = self.windows;
        let mut real = vec![0u8; self.length()];
        for row in 0..rows {
            real[row * self.stride..][..columns].fill(1);
        }
        let mut runs = Vec::with_capacity(real.len() / S::u8s::LEN);
        let mut position = 0;
        while position < rows * self.stride {
            let lanes = Lanes::new(simd, flags(simd, &real[position..]));
            runs.push(Run { position, lanes: lanes.scoring(simd, self.head_start) });
            position += S::u8s::LEN;
            if real[position] == 0 {
                position = position.next_multiple_of(self.stride);
            }
        }
        runs
    }

    #[inline(always)]
    fn rows<S: Simd>(&self, simd: S, rows: impl Iterator<Item = usize>) -> Vec<Run<S>> {
        let mut runs = Vec::new();
        for row in rows {
            for column in (0..self.windows.0).step_by(S::u8s::LEN) {
                let lanes =
                    Lanes::first(simd, self.windows.0 - column).scoring(simd, self.head_start);
                runs.push(Run { position: row * self.stride + column, lanes });
            }
        }
        runs
    }

    /// The windows of odd rows that are just above or below one that is alive in `coarse`.
    #[inline(always)]
    fn beside<S: Simd>(&self, simd: S, coarse: &[Run<S>]) -> Vec<Run<S>> {
        let mut row_above = vec![0u8; self.length()];
        for Run { position, lanes } in coarse {
            lanes.for_each_alive(|lane, _| row_above[position + self.stride + lane] = 1);
        }
        let mut fine = self.rows(simd, (1..self.windows.1).step_by(2));
        for Run { position, lanes } in &mut fine {
            let above = &row_above[*position..];
            lanes.alive &= flags(simd, above) | flags(simd, &above[2 * self.stride..]);
        }
        drop_rejected(&mut fine);
        fine
    }

    /// Leaves each window alive only in the views where the product of the first layers'
    /// confidences is highest. Few windows are left by now, so those layers are run again.
    #[inline(always)]
    fn keep_most_confident<S: Simd>(
        &self,
        simd: S,
        views: &[(impl Windows<S>, &Tables)],
        lists: &mut [Vec<Run<S>>],
    ) {
        let (mut best, mut all) = (vec![f32::MIN; self.length()], Vec::new());
        for (&(windows, tables), runs) in views.iter().zip(lists.iter()) {
            for run in runs {
                let (mut lanes, mut products) =
                    (Lanes::new(simd, run.lanes.alive).scoring(simd, self.head_start), [1f32; 64]);
                for layer in 0..self.first_layers.min(tables.layers().len()) {
                    let layer = tables.layer(layer);
                    lanes.run(simd, &windows.at(run.position), layer);
                    let least = f32::from(layer.threshold) - 1.0;
                    lanes.for_each_alive(|lane, score| products[lane] *= f32::from(score) - least);
                }
                let best = &mut best[run.position..];
                lanes.for_each_alive(|lane, _| best[lane] = best[lane].max(products[lane]));
                all.push(products);
            }
        }
        for (run, products) in lists.iter_mut().flatten().zip(&all) {
            let is_best: [u8; 64] =
                std::array::from_fn(|lane| u8::from(products[lane] == best[run.position + lane]));
            run.lanes.alive &= flags(simd, &is_best);
        }
        lists.iter_mut().for_each(drop_rejected);
    }

    /// Leaves each window alive only in the views where its score, with the offset, is highest.
    #[inline(always)]
    fn keep_best_views<S: Simd>(&self, simd: S, lists: &mut [Vec<Run<S>>]) {
        let (mut best, half) = (vec![i16::MIN; self.length()], S::i16s::LEN);
        for (runs, &offset) in lists.iter().zip(&self.offsets) {
            for Run { position, lanes } in runs {
                let (low, high) = lanes.alive.widen();
                let halves = best[*position..].chunks_exact_mut(half).zip([low, high]);
                for ((best, alive), scores) in halves.zip(lanes.scores) {
                    let before = S::i16s::from_slice(simd, best);
                    alive.select(before.max(scores + offset), before).store_slice(best);
                }
            }
        }
        for (runs, &offset) in lists.iter_mut().zip(&self.offsets) {
            for Run { position, lanes } in runs.iter_mut() {
                let (low, high) = best[*position..][..2 * half].split_at(half);
                lanes.require([
                    S::i16s::from_slice(simd, low) - offset,
                    S::i16s::from_slice(simd, high) - offset,
                ]);
            }
            drop_rejected(runs);
        }
    }
}

/// Runs some of a view's layers, each on every run that is left. No run waits for another and
/// no branch depends on one, which is much faster than taking each run through all its layers.
#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    (windows, tables): (impl Windows<S>, &Tables),
    layers: Range<usize>,
    runs: &mut Vec<Run<S>>,
) {
    for layer in layers.start..layers.end.min(tables.layers().len()) {
        let (layer, slots) = (tables.layer(layer), runs.as_mut_slice());
        if layer.restarts {
            slots.iter_mut().for_each(|run| run.lanes = run.lanes.scoring(simd, 0));
        }
        let (mut kept, least) = (0, S::i16s::splat(simd, layer.threshold));
        for first in (0..slots.len()).step_by(RUNS_TOGETHER) {
            let some = first..slots.len().min(first + RUNS_TOGETHER);
            windows.add_to_all(simd, layer, &mut slots[some.clone()]);
            for index in some {
                // Field by field: a copy of the whole would wait on its padding.
                let Run { position, lanes: Lanes { scores, alive } } = slots[index];
                let mut lanes = Lanes::<S> { scores, alive };
                lanes.require([least; 2]);
                let slot = &mut slots[kept];
                (slot.position, slot.lanes.scores, slot.lanes.alive) =
                    (position, lanes.scores, lanes.alive);
                kept += usize::from(lanes.alive.any_true());
            }
        }
        runs.truncate(kept);
    }
}

#[inline(always)]
fn drop_rejected<S: Simd>(runs: &mut Vec<Run<S>>) {
    runs.retain(|run| run.lanes.alive.any_true());
}

#[inline(always)]
fn flags<S: Simd>(simd: S, bytes: &[u8]) -> S::mask8s {
    S::u8s::from_slice(simd, &bytes[..S::u8s::LEN]).simd_gt(0)
}
