//! Every view on one tile, with Wu's pose estimation and multi-resolution search.

use std::cell::RefCell;

use fearless_simd::{dispatch, prelude::*};

use super::cascade::LayeredCascade;
use super::grids::{GRIDS, Grids};
use super::integrals::Integrals;
use super::packed::{Packer, Survivor};
use crate::engine::budget::{Budget, HIT};
use crate::engine::octave::Octave;
use crate::engine::resample::{self, Axis};
use crate::engine::sweep::{Hit, Shortcuts};
use crate::integral::Plane;
use crate::{Result, simd};

thread_local!(static INTEGRALS: RefCell<Integrals> = RefCell::default());

pub struct TileSearch<'a> {
    /// The views' cascades, all for one window.
    pub views: Vec<&'a LayeredCascade>,
    /// Windows across and down. A hit's position counts them in reading order.
    pub windows: (usize, usize),
    /// Pixels from one window to the next: 1 or 2.
    pub step: usize,
    /// The layers that give a window's confidence.
    pub first_layers: usize,
    pub shortcuts: Shortcuts,
    pub budget: &'a Budget,
}

impl TileSearch<'_> {
    /// The windows that pass, by position and then by view. A score is the sum of the layers'
    /// margins over their thresholds.
    pub fn run(&self, octave: &Octave, axes: [Axis; 2]) -> Result<Vec<Hit>> {
        INTEGRALS.with_borrow_mut(|integrals| {
            dispatch!(simd::level(), simd => self.run_with(simd, octave, axes, integrals))
        })
    }

    #[inline(always)]
    fn run_with<S: Simd>(
        &self,
        simd: S,
        octave: &Octave,
        axes: [Axis; 2],
        integrals: &mut Integrals,
    ) -> Result<Vec<Hit>> {
        let Some(size) = self.views.first().map(|view| view.size) else { return Ok(Vec::new()) };
        let width = self.step * (self.windows.0 - 1) + size.width;
        let height = self.step * (self.windows.1 - 1) + size.height;
        let mut pixels = vec![0; width * height + 32];
        resample::plane(octave, axes, (width, height), &mut pixels);
        integrals.fill(Plane { pixels: &pixels, width, height, stride: width }, size, self.step);

        let mut grids = Grids::new(integrals, size, self.windows, self.step);
        let mut packer = Packer::new(size, S::u16s::LEN);
        let mut survivors = vec![Vec::new(); self.views.len()];
        for is_coarse in [true, false] {
            for (&view, passed) in self.views.iter().zip(&mut survivors) {
                let before = passed.len();
                if !is_coarse && self.shortcuts.coarse_to_fine {
                    // These windows are too scattered to fill the vectors of a grid.
                    let near = self.neighbours(passed, integrals.stride);
                    passed.extend(packer.run(simd, integrals, (view, 0..self.first_layers), &near));
                } else {
                    for grid in if is_coarse { 0..1 } else { 1..GRIDS } {
                        grids.run(simd, (view, self.first_layers), grid, passed);
                    }
                }
                // Packing a window costs about a nanosecond for every eight corners.
                self.budget.spend((passed.len() - before) * size.corners().div_ceil(8).max(64))?;
            }
        }
        // A coarse window is badly aligned, so the views are ranked only after the fine search.
        if self.shortcuts.best_view_only {
            keep_best_views(&mut survivors, integrals.gains.len());
        }

        let mut hits = Vec::new();
        for (view, (&cascade, windows)) in self.views.iter().zip(&survivors).enumerate() {
            for window in
                packer.run(simd, integrals, (cascade, self.first_layers..usize::MAX), windows)
            {
                let at = window.at as usize / self.step;
                let position = at / integrals.stride * self.windows.0 + at % integrals.stride;
                hits.push(Hit { position, view, score: window.total });
            }
            // The caller charges for the hits, and will give up.
            if hits.len() > self.budget.left() / HIT {
                break;
            }
        }
        hits.sort_by_key(|hit| hit.position);
        Ok(hits)
    }

    /// The windows that touch one of `coarse`, in an integral image with rows of `stride` entries.
    fn neighbours(&self, coarse: &[Survivor], stride: usize) -> Vec<Survivor> {
        let mut places = Vec::with_capacity(8 * coarse.len());
        for window in coarse {
            let at = window.at as usize / self.step;
            let (column, row) = (at % stride, at / stride);
            for y in row.saturating_sub(1)..(row + 2).min(self.windows.1) {
                let columns = column.saturating_sub(1)..(column + 2).min(self.windows.0);
                let others = columns.filter(|&x| (x, y) != (column, row));
                places.extend(others.map(|x| (self.step * (y * stride + x)) as u32));
            }
        }
        places.sort_unstable();
        places.dedup();
        places
            .into_iter()
            .map(|at| Survivor { at, confidence: 1.0, ..Survivor::default() })
            .collect()
    }
}

/// Pose estimation: leaves each window only to the views that are most confident of it.
fn keep_best_views(survivors: &mut [Vec<Survivor>], places: usize) {
    let mut best = vec![f32::MIN; places];
    for window in survivors.iter().flatten() {
        best[window.at as usize] = best[window.at as usize].max(window.confidence);
    }
    for windows in survivors {
        windows.retain(|window| window.confidence == best[window.at as usize]);
    }
}
