//! Where the screen's windows lie: the levels of an image, each cut into tiles.

use std::ops::Range;

use super::candidate::smallness;
use super::octave::Octave;
use super::pyramid::Pyramid;
use super::resample::Axis;
use super::screen::Search;
use super::sweep::Shortcuts;
use crate::{Result, ensure};

/// The most windows across and down a tile. A smaller one spends more on its margins.
const TILE: (usize, usize) = (160, 128);
/// The most rows where a level is one tile across, so that threads can share a small image.
const ROWS_OF_A_NARROW_LEVEL: usize = 96;

/// How the windows lie on an image.
#[derive(Clone, Copy)]
pub struct Spacing {
    /// The shorter side of an object's box, in a level's pixels.
    pub object_size: f32,
    /// The ratio of one level's scale to the next's.
    pub scale_step: f32,
    /// The same from the second level on. Those levels are small, so finer steps cost little.
    pub later_scale_step: f32,
    /// Logits added to every window's score for each doubling of the size, up to two. For the
    /// same reason, large objects can be given the benefit of more doubt.
    pub leniency: f32,
    /// Logits taken from every window's score, times its level's [`smallness`].
    pub small_thrift: f32,
    /// The share of an object's size that may lie past the image's edge.
    pub overhang: f32,
    /// A level's pixels from one window to the next.
    pub stride: usize,
    /// The windows in each square of this side give one candidate, which spares merging most of
    /// its work. With 0, each window gives its own.
    pub pool: usize,
}

/// Some of one level's windows.
pub struct Tile {
    /// Image pixels for one of the level's.
    pub step: f32,
    /// What every window's score starts from.
    pub head_start: i16,
    /// The searched views that have objects of this size.
    pub views: Vec<usize>,
    /// The image's centre, on which the level is centred.
    pub centre: [f32; 2],
    pub level_windows: [usize; 2],
    pub windows: [Range<usize>; 2],
}

impl Spacing {
    pub fn check(&self) -> Result<()> {
        ensure!((6.0..=128.0).contains(&self.object_size), "the object's size is from 6 to 128");
        let steps = [self.scale_step, self.later_scale_step];
        ensure!(
            steps.iter().all(|step| (1.02..=2.0).contains(step)),
            "a scale step is from 1.02 to 2"
        );
        ensure!(
            [self.leniency, self.small_thrift].iter().all(|each| (0.0..=16.0).contains(each)),
            "the screen's leniency and thrift are from 0 to 16"
        );
        ensure!((0.0..=0.5).contains(&self.overhang), "the overhang is from 0 to 0.5");
        ensure!(self.pool <= 8, "the pool is from 0 to 8 windows a side");
        Ok(())
    }

    /// The tiles of all levels. `min_sizes` are the views', and `unit` is the logits in one of a table.
    pub fn tiles(
        &self,
        pyramid: &Pyramid,
        search: &Search,
        min_sizes: &[f32],
        unit: f32,
    ) -> Vec<Tile> {
        let (least, greatest) = search.sizes;
        let Spacing { object_size, scale_step, overhang, stride, .. } = *self;
        let half_step = scale_step.sqrt();
        let centre = [pyramid.width(), pyramid.height()].map(|side| side as f32 / 2.0);
        // No tile starts on an odd row, or inside a pool.
        let (mut tiles, multiple) = (Vec::new(), 2 * self.pool.max(1));
        // A level finds the sizes within half a step of its own.
        let mut size = (least * half_step).min((least * greatest).sqrt());
        let first_size = size;
        while size <= greatest * half_step {
            let doublings = (size / first_size).log2().min(2.0);
            let handicap = self.small_thrift * smallness(size, search.usual_size);
            let head_start = (self.leniency * doublings - handicap) / unit;
            let step = size / object_size;
            let room = [pyramid.width(), pyramid.height()]
                .map(|side| side as f32 / step - object_size * (1.0 - 2.0 * overhang));
            if room[0] < 0.0
                || room[1] < 0.0
                || size > 2.0 * pyramid.width().min(pyramid.height()) as f32
            {
                break;
            }
            let level_windows = room.map(|room| (room / stride as f32) as usize + 1);
            let largest = search.own_sizes.map_or(f32::INFINITY, |scale| size * half_step / scale);
            let views = search.views.iter().copied().filter(|&view| min_sizes[view] <= largest);
            let is_narrow = level_windows[0] * stride <= TILE.0 * 2;
            let most_rows = if is_narrow { ROWS_OF_A_NARROW_LEVEL } else { TILE.1 };
            for rows in parts(level_windows[1], most_rows * 2 / stride, multiple) {
                for columns in parts(level_windows[0], TILE.0 * 2 / stride, multiple) {
                    tiles.push(Tile {
                        step,
                        head_start: head_start.round() as i16,
                        views: views.clone().collect(),
                        centre,
                        level_windows,
                        windows: [columns, rows.clone()],
                    });
                }
            }
            size *= if size == first_size { scale_step } else { self.later_scale_step };
        }
        tiles.retain(|tile| !tile.views.is_empty());
        tiles
    }
}

impl Tile {
    /// The windows to search along an axis. In a multi-resolution search, the tile's last window
    /// depends on the next tile's first.
    pub fn searched(&self, axis: usize, shortcuts: Shortcuts) -> usize {
        let has_next = self.windows[axis].end < self.level_windows[axis];
        self.windows[axis].len() + usize::from(shortcuts.coarse_to_fine && has_next)
    }

    /// Where the tile's samples lie in an octave of some scale. They are `apart` of the level's
    /// pixels from each other. Windows are `stride` samples apart, and `sides` samples large.
    pub fn axes(
        &self,
        (octave, scale): (&Octave, f32),
        apart: usize,
        stride: usize,
        sides: [usize; 2],
    ) -> [Axis; 2] {
        let step = f64::from(self.step * scale) * apart as f64;
        [(0, octave.width()), (1, octave.height())].map(|(axis, length)| {
            let samples = stride * (self.level_windows[axis] - 1) + sides[axis];
            Axis::centred(f64::from(self.centre[axis] * scale), step, samples, length)
                .skipping(stride * self.windows[axis].start)
        })
    }
}

/// Cuts `0..count` into nearly equal parts of about `most`, which start at multiples of a number.
fn parts(count: usize, most: usize, multiple: usize) -> impl Iterator<Item = Range<usize>> {
    let length = count.div_ceil(count.div_ceil(most)).next_multiple_of(multiple);
    (0..count).step_by(length).map(move |start| start..(start + length).min(count))
}
