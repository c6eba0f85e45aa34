//! Many patches at once: cutting them out, and running a cascade on them.

use crate::engine::batch::{Batch, MOST_LANES, Prepared, lanes_for};
use crate::engine::channel::PatchShape;
use crate::engine::cutter::{PatchCutter, Placement};
use crate::engine::pyramid::Pyramid;
use crate::engine::window::Window;
use crate::{Result, ensure, threads};

/// Patches in one job.
pub const JOB: usize = 16 * MOST_LANES;

/// Fills `patches` from their images.
pub fn cut(
    sources: &[(&Pyramid, Placement)],
    shape: PatchShape,
    patches: &mut [u8],
    threads: usize,
) {
    let area = shape.bytes();
    let jobs = sources.chunks(JOB).zip(patches.chunks_mut(JOB * area)).collect();
    threads::map(threads, jobs, |(sources, patches)| {
        let mut cutter = PatchCutter::new(shape).for_many_images();
        for (&(pyramid, placement), patch) in sources.iter().zip(patches.chunks_mut(area)) {
            cutter.cut(pyramid, placement, patch);
        }
    });
}

/// Patches that have a window's size.
#[derive(Clone, Copy)]
pub struct Patches<'a> {
    pub window: &'a Window,
    pixels: &'a [u8],
    area: usize,
}

impl<'a> Patches<'a> {
    pub fn new(window: &'a Window, pixels: &'a [u8], area: usize) -> Result<Self> {
        ensure!(area == window.patch_shape().bytes(), "the patches are not of the window's size");
        Ok(Self { window, pixels, area })
    }

    pub fn count(&self) -> usize {
        self.pixels.len() / self.area
    }

    /// Fills `out`, a matrix with a column for each patch. `rows_of(batch, block)` writes a
    /// batch's columns into `block`, which has [`MOST_LANES`] to a row.
    pub fn tabulate<T: Copy + Default + Send>(
        &self,
        out: &mut [T],
        threads: usize,
        rows_of: impl Fn(&Batch, &mut [T]) + Sync,
    ) {
        let mut jobs: Vec<_> =
            self.pixels.chunks(JOB * self.area).map(|job| (job, Vec::new())).collect();
        for row in out.chunks_mut(self.count().max(1)) {
            for ((_, rows), part) in jobs.iter_mut().zip(row.chunks_mut(JOB)) {
                rows.push(part);
            }
        }
        let lanes = lanes_for(self.window);
        threads::map(threads, jobs, |(pixels, mut rows)| {
            let mut block = vec![T::default(); rows.len() * MOST_LANES];
            for (index, patches) in pixels.chunks(lanes * self.area).enumerate() {
                Batch::with(self.window, patches, |batch| rows_of(batch, &mut block));
                let count = patches.len() / self.area;
                for (row, values) in rows.iter_mut().zip(block.chunks(MOST_LANES)) {
                    row[index * lanes..][..count].copy_from_slice(&values[..count]);
                }
            }
        });
    }

    /// Each patch's score, or `i32::MIN` where a layer rejects it.
    pub fn scores(&self, prepared: &Prepared, threads: usize) -> Vec<i32> {
        let mut scores = vec![0; self.count()];
        self.tabulate(&mut scores, threads, |batch, block| {
            block.copy_from_slice(
                &batch.scores(prepared).map(|score| score.map_or(i32::MIN, i32::from)),
            );
        });
        scores
    }

    /// For each table, each patch's index into it.
    pub fn indices(&self, prepared: &Prepared, threads: usize) -> Vec<u8> {
        let mut indices = vec![0; prepared.cascade().tables().count() * self.count()];
        self.tabulate(&mut indices, threads, |batch, block| batch.indices(prepared, block));
        indices
    }
}
