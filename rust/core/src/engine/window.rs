//! A window: its size, the recipe for its planes, and where their cells lie in memory.

use super::recipe::{self, Step, Task};
use crate::{Result, ensure};

/// The planes that hold a cell's four pixels, before those of the recipe.
pub const PHASES: usize = 4;
/// Cells on each side of a window that local normalisation reads.
pub const HALO: usize = 4;
pub const MOST_CELLS: usize = 128;
const MOST_PLANES: usize = 96;

/// One byte of a window: a plane, at a cell's column and row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Tap {
    pub plane: u8,
    pub x: u8,
    pub y: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Normalisation {
    /// By the 9×9 cells around each cell, so that windows can share planes.
    Local,
    /// By the patch's cells inside a margin of this many.
    Patch(usize),
}

/// A window's size in cells, and the recipe for its planes.
#[derive(Clone)]
pub struct Window {
    cells: (usize, usize),
    normalisation: Normalisation,
    tasks: Vec<Task>,
    /// For each plane, how many cells to the right and below a byte of it depends on.
    reach: Vec<(usize, usize)>,
}

impl Window {
    pub fn new(
        cells: (usize, usize),
        normalisation: Normalisation,
        steps: Vec<Step>,
    ) -> Result<Self> {
        let (shorter, longer) = (cells.0.min(cells.1), cells.0.max(cells.1));
        ensure!(
            shorter >= 2 && longer <= MOST_CELLS,
            "a window has 2 to {MOST_CELLS} cells a side"
        );
        ensure!(PHASES + steps.len() <= MOST_PLANES, "a window has at most {MOST_PLANES} planes");
        if let Normalisation::Patch(margin) = normalisation {
            ensure!(margin < shorter / 2, "the margin leaves nothing of the window");
        }
        let mut window =
            Self { cells, normalisation, tasks: Vec::new(), reach: vec![(0, 0); PHASES] };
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
        Self { tasks: recipe::pruned(&self.tasks, taps), ..self.clone() }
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

    pub fn normalisation(&self) -> Normalisation {
        self.normalisation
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

    pub fn patch_pixels(&self) -> (usize, usize) {
        let (columns, rows) = self.patch_cells();
        (2 * columns, 2 * rows)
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
