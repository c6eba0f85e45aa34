//! A window: its size, the steps that make its planes, and where their cells lie in memory.
//!
//! The planes are the four phases of its pixels, then its channels, then one for each step.

use super::channel::{Channel, PatchShape};
use super::steps::{self, Step, Task};
use super::tap::{PHASES, Tap};
use crate::{Result, ensure};

/// Cells on each side of a window that local normalisation reads.
pub const HALO: usize = 4;
pub const MOST_CELLS: usize = 128;
const MOST_PLANES: usize = 128;
const MOST_CHANNELS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Normalisation {
    /// By the 9×9 cells around each cell, so that windows can share planes.
    Local,
    /// By the patch's cells inside a margin of this many.
    Patch(usize),
}

/// A window's size in cells, and how its planes are made.
#[derive(Clone)]
pub struct Window {
    cells: (usize, usize),
    normalisation: Normalisation,
    channels: Vec<Channel>,
    tasks: Vec<Task>,
    /// For each plane, how many cells to the right and below a byte of it depends on.
    reach: Vec<(usize, usize)>,
}

impl Window {
    pub fn new(
        cells: (usize, usize),
        normalisation: Normalisation,
        channels: Vec<Channel>,
        steps: Vec<Step>,
    ) -> Result<Self> {
        let (shorter, longer) = (cells.0.min(cells.1), cells.0.max(cells.1));
        ensure!(
            shorter >= 2 && longer <= MOST_CELLS,
            "a window has 2 to {MOST_CELLS} cells a side"
        );
        let inputs = PHASES + channels.len();
        ensure!(inputs + steps.len() <= MOST_PLANES, "a window has at most {MOST_PLANES} planes");
        ensure!(channels.len() <= MOST_CHANNELS, "a window has at most {MOST_CHANNELS} channels");
        let is_local = normalisation == Normalisation::Local;
        ensure!(
            channels.iter().all(|channel| match is_local {
                true => channel.is_colour() && channel.zoom == 1.0,
                false => (0.25..=8.0).contains(&channel.zoom),
            }),
            "a channel's zoom is from 0.25 to 8, and a local window has only colour at a zoom of 1"
        );
        ensure!(channels.is_empty() || shorter >= 4, "a window with channels has 4 cells a side");
        if let Normalisation::Patch(margin) = normalisation {
            ensure!(margin < shorter / 2, "the margin leaves nothing of the window");
        }
        let mut window =
            Self { cells, normalisation, channels, tasks: Vec::new(), reach: vec![(0, 0); inputs] };
        for step in steps {
            let mut reach = (0, 0);
            for tap in step.taps {
                ensure!(window.holds(tap), "a plane reads outside the window, or a later plane");
                let (x, y) = window.reach[usize::from(tap.plane)];
                reach = (reach.0.max(x + usize::from(tap.x)), reach.1.max(y + usize::from(tap.y)));
            }
            window.tasks.push(Task { step, plane: window.reach.len() as u8, reach });
            window.reach.push(reach);
        }
        Ok(window)
    }

    /// The window with only the work that these taps need. It must not have been pruned before.
    pub fn pruned(&self, taps: impl Iterator<Item = Tap>) -> Self {
        Self { tasks: steps::pruned(&self.tasks, taps), ..self.clone() }
    }

    /// Whether the tap depends on the window's own cells only.
    pub fn holds(&self, tap: Tap) -> bool {
        self.reach.get(usize::from(tap.plane)).is_some_and(|reach| {
            usize::from(tap.x) + reach.0 < self.cells.0
                && usize::from(tap.y) + reach.1 < self.cells.1
        })
    }

    pub fn cells(&self) -> (usize, usize) {
        self.cells
    }

    pub fn plane_count(&self) -> usize {
        self.reach.len()
    }

    /// The inputs, and the planes that the steps write after pruning.
    pub fn planes_made(&self) -> usize {
        let inputs = PHASES + self.channels.len();
        let written = self.tasks.iter().fold(0u128, |all, task| all | 1 << task.plane);
        inputs + (written >> inputs).count_ones() as usize
    }

    pub fn normalisation(&self) -> Normalisation {
        self.normalisation
    }

    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    pub fn reads_colour(&self) -> bool {
        self.channels.iter().any(Channel::is_colour)
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn is_local(&self) -> bool {
        self.normalisation == Normalisation::Local
    }

    /// The window's cells with their halo.
    pub fn patch_cells(&self) -> (usize, usize) {
        let halo = if self.is_local() { 2 * HALO } else { 0 };
        (self.cells.0 + halo, self.cells.1 + halo)
    }

    pub fn patch_shape(&self) -> PatchShape<'_> {
        let (columns, rows) = self.patch_cells();
        PatchShape { pixels: (2 * columns, 2 * rows), channels: &self.channels }
    }
}

/// Where the cells lie in memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub columns: usize,
    pub rows: usize,
    /// Bytes a cell: 1 in a tile, and the number of lanes in a batch.
    pub pitch: usize,
    /// Cells from one plane to the next, with room to overrun a plane by 128 bytes.
    plane_cells: usize,
}

impl Layout {
    pub fn tile(columns: usize, rows: usize) -> Self {
        // An odd number of cache lines keeps the planes in different cache sets.
        Self {
            columns,
            rows,
            pitch: 1,
            plane_cells: (columns * rows + 128).next_multiple_of(64) | 64,
        }
    }

    /// A batch has a multiple of 16 lanes. Their number does not change [`Self::cell`].
    pub fn batch(window: &Window, lanes: usize) -> Self {
        let (columns, rows) = window.patch_cells();
        let plane_cells = (columns * rows + 8).next_multiple_of(4) | 4;
        Self { columns, rows, pitch: lanes.next_multiple_of(16), plane_cells }
    }

    #[inline(always)]
    pub fn cell(&self, tap: Tap) -> u32 {
        u32::from(tap.plane) * self.plane_cells as u32
            + u32::from(tap.y) * self.columns as u32
            + u32::from(tap.x)
    }

    pub fn plane_bytes(&self) -> usize {
        self.plane_cells * self.pitch
    }

    pub fn shift(&self, x: usize, y: usize) -> usize {
        (y * self.columns + x) * self.pitch
    }

    /// The bytes to compute for `rows` rows that read `reach` cells further, in whole vectors.
    pub fn span(&self, rows: usize, reach: (usize, usize)) -> usize {
        (self.shift(0, rows) - self.shift(reach.0, reach.1)).next_multiple_of(64)
    }
}
