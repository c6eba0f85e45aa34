//! One pass of the searched views over a tile, with Wu's two shortcuts.

use fearless_simd::prelude::*;

use super::cascade::{Addresses, Cascade, Tables};
use super::classic::{HaarCascade, Integrals, OnIntegrals};
use super::lookup::{Lanes, Lean, OnPlanes, Windows};
use super::planes::Layout;

/// A tile that is ready for the searched views' features.
pub trait Surface<S: Simd> {
    fn tables(&self, view: usize) -> &Tables;

    /// A vector of windows. A window's position is its top left cell's index in a plane.
    fn windows(&self, view: usize, position: usize) -> impl Windows<S>;
}

pub struct BytePlanes<'a> {
    planes: &'a [u8],
    views: Vec<(&'a Cascade, Addresses)>,
}

impl<'a> BytePlanes<'a> {
    #[inline(always)]
    pub fn new(planes: &'a [u8], layout: &Layout, cascades: &[&'a Cascade]) -> Self {
        let mut views = Vec::with_capacity(cascades.len());
        for &cascade in cascades {
            views.push((cascade, Addresses::new(cascade, layout)));
        }
        Self { planes, views }
    }

    #[inline(always)]
    fn at(&self, view: usize, position: usize) -> OnPlanes<'_> {
        let (cascade, addresses) = &self.views[view];
        OnPlanes::new(&self.planes[position..], 1, cascade, addresses)
    }
}

impl<S: Simd> Surface<S> for BytePlanes<'_> {
    #[inline(always)]
    fn tables(&self, view: usize) -> &Tables {
        self.views[view].0.tables()
    }

    #[inline(always)]
    fn windows(&self, view: usize, position: usize) -> impl Windows<S> {
        self.at(view, position)
    }
}

/// Byte planes on which every cascade is lean.
pub struct LeanPlanes<'a>(pub BytePlanes<'a>);

impl<S: Simd> Surface<S> for LeanPlanes<'_> {
    #[inline(always)]
    fn tables(&self, view: usize) -> &Tables {
        Surface::<S>::tables(&self.0, view)
    }

    #[inline(always)]
    fn windows(&self, view: usize, position: usize) -> impl Windows<S> {
        Lean(self.0.at(view, position))
    }
}

pub struct IntegralImage<'a> {
    pub integrals: Integrals,
    pub cascades: Vec<&'a HaarCascade>,
}

impl<S: Simd> Surface<S> for IntegralImage<'_> {
    #[inline(always)]
    fn tables(&self, view: usize) -> &Tables {
        &self.cascades[view].tables
    }

    #[inline(always)]
    fn windows(&self, view: usize, position: usize) -> impl Windows<S> {
        OnIntegrals {
            integrals: &self.integrals,
            features: &self.cascades[view].features,
            position,
        }
    }
}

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
    /// For each view, what makes its scores comparable with the others'.
    pub offsets: Vec<i16>,
    pub shortcuts: Shortcuts,
    /// The layers that every view runs before the shortcuts apply.
    pub first_layers: usize,
    /// With more hits than this the caller will give up, so the sweep may stop.
    pub most_hits: usize,
}

impl Sweep {
    /// The windows that pass, by position and then by view.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, surface: &impl Surface<S>) -> Vec<Hit> {
        let (stride, (columns, rows), views) = (self.stride, self.windows, self.offsets.len());
        let Shortcuts { best_view_only, coarse_to_fine } = self.shortcuts;
        // Vectors run on from row to row, so the lanes between rows are masked.
        let length = (rows + 2) * stride + 64;
        let mut real = vec![0u8; length];
        for row in 0..rows {
            real[row * stride..][..columns].fill(1);
        }
        let mut runs = vec![(0..(rows - 1) * stride + columns, false)];
        // For each view, one row down: the windows of even rows that passed the first layers.
        let mut promising = Vec::new();
        if coarse_to_fine {
            let order = (0..rows).step_by(2).chain((1..rows).step_by(2));
            runs = order.map(|row| (row * stride..row * stride + columns, row % 2 == 1)).collect();
            promising = vec![0u8; length * views];
        }
        let first_layers =
            if best_view_only || coarse_to_fine { self.first_layers } else { usize::MAX };
        let mut hits = Vec::new();
        let mut passed: Vec<(usize, Lanes<S>)> = Vec::with_capacity(views);
        for (run, is_fine) in runs {
            for position in run.clone().step_by(S::u8s::LEN) {
                let real =
                    flags(simd, &real[position..]) & Lanes::first(simd, run.end - position).alive;
                passed.clear();
                for view in 0..views {
                    let mut lanes = Lanes::new(simd, real);
                    if is_fine {
                        let above = &promising[view * length + position..];
                        lanes.alive &= flags(simd, above) | flags(simd, &above[2 * stride..]);
                        if !lanes.alive.any_true() {
                            continue;
                        }
                    }
                    let tables = surface.tables(view);
                    let layers = 0..first_layers.min(tables.layers().len());
                    if let Some(lanes) =
                        lanes.run(simd, &surface.windows(view, position), tables, layers)
                    {
                        passed.push((view, lanes));
                    }
                }
                if coarse_to_fine && !is_fine {
                    for (view, lanes) in &passed {
                        let below = &mut promising[view * length + position + stride..];
                        lanes.for_each_alive(|lane, _| below[lane] = 1);
                    }
                }
                if best_view_only {
                    keep_best_views(simd, &mut passed, &self.offsets);
                }
                for &(view, lanes) in passed.iter().filter(|(_, lanes)| lanes.alive.any_true()) {
                    let tables = surface.tables(view);
                    let layers = first_layers.min(tables.layers().len())..tables.layers().len();
                    if let Some(lanes) =
                        lanes.run(simd, &surface.windows(view, position), tables, layers)
                    {
                        lanes.for_each_alive(|lane, score| {
                            hits.push(Hit { position: position + lane, view, score })
                        });
                        if hits.len() > self.most_hits {
                            return hits;
                        }
                    }
                }
            }
        }
        hits.sort_unstable_by_key(|hit| (hit.position, hit.view));
        hits
    }
}

#[inline(always)]
fn flags<S: Simd>(simd: S, bytes: &[u8]) -> S::mask8s {
    S::u8s::from_slice(simd, &bytes[..S::u8s::LEN]).simd_gt(0)
}

/// Leaves each lane alive only in the views where its score, with the view's offset, is highest.
#[inline(always)]
fn keep_best_views<S: Simd>(simd: S, passed: &mut [(usize, Lanes<S>)], offsets: &[i16]) {
    let mut best = [S::i16s::splat(simd, i16::MIN); 2];
    for (view, lanes) in passed.iter() {
        let (low, high) = lanes.alive.widen();
        best[0] = low.select(best[0].max(lanes.scores[0] + offsets[*view]), best[0]);
        best[1] = high.select(best[1].max(lanes.scores[1] + offsets[*view]), best[1]);
    }
    for (view, lanes) in passed {
        lanes.require([best[0] - offsets[*view], best[1] - offsets[*view]]);
    }
}
