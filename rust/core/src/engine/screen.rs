//! The screen: every view's cascade on every window of every scale, a tile at a time.

use std::num::NonZero;

use fearless_simd::dispatch;

use super::batch::PLANES;
use super::budget::{Budget, HIT};
use super::candidate::Candidate;
use super::cascade::{Addresses, Cascade};
use super::channel::NEUTRAL;
use super::classic::{HaarCascade, Integrals, OnIntegrals};
use super::group;
use super::layered::{LayeredCascade, TileSearch};
use super::lookup::{Lean, OnPlanes};
use super::octave::Octave;
use super::planes::Planes;
use super::pyramid::Pyramid;
use super::resample;
use super::sweep::{Hit, Shortcuts, Sweep};
use super::tiles::{Spacing, Tile};
use super::window::{Layout, Window};
use crate::{Result, ensure, simd, threads};

/// Fewer windows are scanned before another thread has woken.
const WINDOWS_FOR_A_THREAD: usize = 2048;

/// A cascade for each view, all with one kind of feature.
pub enum Cascades {
    OnPlanes(Vec<Cascade>),
    /// Haar features in floating point, as models of format 1 have them.
    Classic(Vec<HaarCascade>),
    /// Haar features in integers.
    Layered(Vec<LayeredCascade>),
}

pub struct Screen {
    window: Window,
    cascades: Cascades,
    /// What a window that passes each view stands for. Its box is in the level's pixels, centred
    /// in the window, and its score is added to the cascade's.
    objects: Vec<Candidate>,
    /// For each view, the least shorter side of its objects, unless the caller gives a size.
    min_sizes: Vec<f32>,
    spacing: Spacing,
    /// Logits for one unit of a table.
    unit: f32,
    /// The layers that every view runs before the [`Shortcuts`] apply.
    first_layers: usize,
}

/// What one call looks for.
pub struct Search<'a> {
    /// The least and greatest shorter side of a box, in image pixels.
    pub sizes: (f32, f32),
    /// If the views' and the labels' own sizes apply, the pyramid's pixels for each of theirs.
    pub own_sizes: Option<f32>,
    /// The size under which an object needs more evidence.
    pub usual_size: f32,
    pub views: &'a [usize],
    pub max_yaw: f32,
    pub shortcuts: Shortcuts,
    pub budget: Budget,
    pub threads: usize,
}

impl Screen {
    pub fn new(
        window: Window,
        cascades: Cascades,
        (mut objects, min_sizes): (Vec<Candidate>, Vec<f32>),
        spacing: Spacing,
        unit: f32,
        first_layers: usize,
    ) -> Result<Self> {
        ensure!(window.is_local(), "a screen's window must be normalised locally");
        spacing.check()?;
        ensure!((1e-6..=1.0).contains(&unit), "a table's unit is from 1e-6 to 1");
        ensure!(
            spacing.stride == 2 || spacing.stride == 1 && matches!(cascades, Cascades::Layered(_)),
            "the stride is 2, or with integer Haar features 1"
        );
        let count = match &cascades {
            Cascades::Layered(all) => Ok(all.len()),
            Cascades::OnPlanes(all) => {
                all.iter().try_for_each(|each| each.check_inside(&window)).map(|()| all.len())
            }
            Cascades::Classic(all) => {
                all.iter().try_for_each(|each| each.check_inside(&window)).map(|()| all.len())
            }
        };
        ensure!(count? == objects.len(), "the views' features are of different kinds");
        ensure!(
            min_sizes.len() == objects.len()
                && min_sizes.iter().all(|size| (0.0..=1e6).contains(size)),
            "a view's min_size is out of range"
        );
        for (view, object) in (0..).zip(&mut objects) {
            object.view = view;
            let sides_fit =
                [object.width, object.height].iter().all(|side| (6.0..=256.0).contains(side));
            let rest = [object.roll, object.yaw, object.score];
            ensure!(
                sides_fit && rest.iter().all(|value| value.abs() <= 1e4),
                "a view's box, pose or offset is out of range"
            );
        }
        let window = match &cascades {
            Cascades::OnPlanes(all) => window.pruned(all.iter().flat_map(Cascade::taps)),
            Cascades::Classic(_) | Cascades::Layered(_) => window,
        };
        Ok(Self { window, cascades, objects, min_sizes, spacing, unit, first_layers })
    }

    pub fn window(&self) -> &Window {
        &self.window
    }

    pub fn objects(&self) -> &[Candidate] {
        &self.objects
    }

    /// The windows that pass, in an order that depends on nothing but the arguments.
    pub fn scan(&self, pyramid: &Pyramid, search: &Search) -> Result<Vec<Candidate>> {
        ensure!(
            search.views.iter().all(|&view| view < self.objects.len()),
            "there is no such view"
        );
        let smallest = self.spacing.object_size / 4.0;
        ensure!(search.sizes.0 >= smallest, "min_size must be at least {smallest} for this model");
        ensure!(search.sizes.1 >= search.sizes.0, "max_size must be at least min_size");
        let tiles = self.spacing.tiles(pyramid, search, &self.min_sizes, self.unit);
        let windows: usize = tiles
            .iter()
            .map(|Tile { windows: [across, down], .. }| across.len() * down.len())
            .sum();
        let threads = if windows < WINDOWS_FOR_A_THREAD { 1 } else { search.threads };
        let found = threads::map(threads, tiles, |tile| self.scan_tile(pyramid, &tile, search));
        Ok(found.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn scan_tile(&self, pyramid: &Pyramid, tile: &Tile, search: &Search) -> Result<Vec<Candidate>> {
        search.budget.spend(0)?;
        let (hits, pitch) = match &self.cascades {
            Cascades::OnPlanes(all) => {
                self.sweep_tile(pyramid, tile, search, |sweep, planes, layout| {
                    self.sweep_planes(all, tile, sweep, planes, layout)
                })
            }
            Cascades::Classic(all) => {
                self.sweep_tile(pyramid, tile, search, |sweep, planes, layout| {
                    self.sweep_integrals(all, tile, sweep, planes, layout)
                })
            }
            Cascades::Layered(all) => self.search_layered(all, pyramid, tile, search)?,
        };
        search.budget.spend(hits.len() * HIT)?;
        let half_stride = self.spacing.stride as f32 / 2.0;
        let place = |axis: usize, window: usize| {
            let window = tile.windows[axis].start + window;
            let strides = 2.0 * window as f32 + 1.0 - tile.level_windows[axis] as f32;
            tile.centre[axis] + strides * half_stride * tile.step
        };
        let [columns, rows] = tile.windows.clone().map(|windows| windows.len());
        let places = hits.iter().map(|hit| (hit, hit.position % pitch, hit.position / pitch));
        let owned = places.filter(|&(_, column, row)| column < columns && row < rows);
        let candidate = |(hit, column, row): (&Hit, usize, usize)| {
            let object = self.objects[tile.views[hit.view]];
            Candidate {
                x: place(0, column),
                y: place(1, row),
                width: object.width * tile.step,
                height: object.height * tile.step,
                score: object.score + f32::from(hit.score) * self.unit,
                ..object
            }
        };
        let Some(side) = NonZero::new(self.spacing.pool) else {
            return Ok(owned.map(candidate).collect());
        };
        let across = columns.div_ceil(side.get());
        let squares = across * rows.div_ceil(side.get());
        let kinds = self.kinds(&tile.views);
        let keyed = owned.map(|place @ (hit, column, row)| {
            (kinds[hit.view] * squares + row / side * across + column / side, candidate(place))
        });
        Ok(group::pooled(keyed, squares * kinds.iter().max().map_or(0, |last| last + 1)))
    }

    /// For each of some views, the place of the first that differs from it in yaw at most.
    fn kinds(&self, views: &[usize]) -> Vec<usize> {
        let kind = |view: usize| {
            let Candidate { label, width, height, roll, .. } = self.objects[view];
            (label, width, height, roll)
        };
        let first =
            |&own: &usize| views.iter().take_while(|&&view| kind(view) != kind(own)).count();
        views.iter().map(first).collect()
    }

    /// Resamples a tile into planes for `run`. Gives its hits, and the positions in each row.
    fn sweep_tile(
        &self,
        pyramid: &Pyramid,
        tile: &Tile,
        search: &Search,
        run: impl Fn(&Sweep, &mut Planes, &Layout) -> Vec<Hit>,
    ) -> (Vec<Hit>, usize) {
        let windows = (tile.windows[0].len(), tile.searched(1, search.shortcuts));
        let patch = self.window.patch_cells();
        let layout = Layout::tile(windows.0 + patch.0 - 1, windows.1 + patch.1 - 1);
        let (octave, scale) = pyramid.octave_for(tile.step);
        // An octave's axes, with `each` samples to the side of a cell.
        let axes = |source: (&Octave, f32), each: usize| {
            tile.axes(source, 2 / each, each, [patch.0 * each, patch.1 * each])
        };
        let offset = |&view: &usize| (self.objects[view].score / self.unit) as i16;
        let sweep = Sweep {
            stride: layout.columns,
            windows,
            head_start: tile.head_start,
            offsets: tile.views.iter().map(offset).collect(),
            shortcuts: search.shortcuts,
            first_layers: self.first_layers,
            most_hits: search.budget.left() / HIT,
        };
        let cells = (layout.columns, layout.rows);
        let hits = PLANES.with_borrow_mut(|planes| {
            resample::tile(octave, axes((octave, scale), 2), cells, planes.phases(&layout));
            let channels = self.window.channels().iter();
            for (channel, plane) in channels.zip(planes.channels(&self.window, &layout)) {
                let Some(source) = pyramid.octave_of(channel.source, 2.0 * tile.step) else {
                    plane.fill(NEUTRAL);
                    continue;
                };
                resample::plane(source.0, axes(source, 1), cells, plane);
            }
            run(&sweep, planes, &layout)
        });
        (hits, layout.columns)
    }

    fn sweep_planes(
        &self,
        all: &[Cascade],
        tile: &Tile,
        sweep: &Sweep,
        planes: &mut Planes,
        layout: &Layout,
    ) -> Vec<Hit> {
        let planes = planes.build(&self.window, layout);
        let cascades = tile.views.iter().map(|&view| &all[view]);
        let addressed: Vec<_> = cascades.map(|each| (each, Addresses::new(each, layout))).collect();
        let views = addressed.iter().map(|(each, addresses)| {
            (OnPlanes::<64>::new(planes, 1, each, addresses), each.tables())
        });
        if addressed.iter().all(|(each, _)| each.is_lean()) {
            let views: Vec<_> = views.map(|(windows, tables)| (Lean(windows), tables)).collect();
            dispatch!(simd::level(), simd => sweep.run::<_, false>(simd, &views))
        } else {
            let views: Vec<_> = views.collect();
            dispatch!(simd::level(), simd => sweep.run::<_, false>(simd, &views))
        }
    }

    fn sweep_integrals(
        &self,
        all: &[HaarCascade],
        tile: &Tile,
        sweep: &Sweep,
        planes: &mut Planes,
        layout: &Layout,
    ) -> Vec<Hit> {
        let integrals = &Integrals::new(&self.window, layout, planes.phases(layout));
        let views = tile.views.iter().map(|&view| &all[view]).map(|cascade| {
            (OnIntegrals { integrals, features: &cascade.features, position: 0 }, &cascade.tables)
        });
        let views: Vec<_> = views.collect();
        dispatch!(simd::level(), simd => sweep.run::<_, true>(simd, &views))
    }

    /// A tile's hits, and the positions in each row.
    fn search_layered(
        &self,
        all: &[LayeredCascade],
        pyramid: &Pyramid,
        tile: &Tile,
        search: &Search,
    ) -> Result<(Vec<Hit>, usize)> {
        let windows = (tile.searched(0, search.shortcuts), tile.searched(1, search.shortcuts));
        let (source, cells) = (pyramid.octave_for(tile.step), self.window.cells());
        let axes = tile.axes(source, 1, self.spacing.stride, [2 * cells.0, 2 * cells.1]);
        let search = TileSearch {
            views: tile.views.iter().map(|&view| &all[view]).collect(),
            windows,
            step: self.spacing.stride,
            first_layers: self.first_layers,
            shortcuts: search.shortcuts,
            budget: &search.budget,
        };
        Ok((search.run(source.0, axes)?, windows.0))
    }
}
