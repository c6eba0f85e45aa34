//! The first stages, on vectors of neighbouring windows, read straight from the tables.

use std::cell::Cell;

use fearless_simd::prelude::*;

use super::{Place, Scan, Scanner, lanes_of, skipping};
use crate::opencv::sieve::{Bound, Windows};

/// A vector of neighbouring windows, the first of which is at `(x, y)`.
pub(super) struct Neighbours<'a, S: Simd> {
    windows: Windows<'a, S>,
    x: u32,
    y: u32,
    alive: Cell<u64>,
}

impl<'a, S: Simd> Scanner<'a, S> {
    #[inline(always)]
    pub(super) fn neighbours(&self, column: usize, y: usize) -> Neighbours<'a, S> {
        let Scan { cascade, sieve, layer, dense_offsets, .. } = self.scan;
        let table = &self.tables.dense[y * self.tables.layout.stride() + column..];
        let mut windows = Windows::new(self.simd, sieve, table, dense_offsets);
        let x = column * layer.step;
        let mut alive = (1 << (layer.columns - column).min(Self::LANES)) - 1;
        if !cascade.is_lbp {
            alive &= windows.measure_contrast(self.square_sums(x, y));
        }
        Neighbours { windows, x: x as u32, y: y as u32, alive: Cell::new(alive) }
    }

    /// Runs whole rows' vectors until they thin out, and queues their survivors.
    ///
    /// All go through a stage before any starts the next, so that no jump waits on a result.
    #[inline(always)]
    pub(super) fn sieve_neighbours(&mut self, vectors: &[Neighbours<S>]) {
        let Scan { sieve, layer, dense_stages, .. } = self.scan;
        let mut going: Vec<_> = vectors.iter().collect();
        let mut stopped = going.clone();
        for stage in 0..=dense_stages {
            if stage == 1 && sieve.first_stage_is_exact {
                Self::drop_skipped(vectors);
            }
            let fewest = match stage {
                0 => 1,
                _ if stage == dense_stages => u32::MAX,
                _ => self.fewest[stage][0],
            };
            let (mut going_count, mut stopped_count) = (0, 0);
            for index in 0..going.len() {
                let vector = going[index];
                let alive = vector.alive.get().count_ones();
                (going[going_count], stopped[stopped_count]) = (vector, vector);
                going_count += usize::from(alive >= fewest);
                stopped_count += usize::from((1..fewest).contains(&alive));
            }
            let queue = &mut self.queues[stage];
            for Neighbours { windows, x, y, alive } in &stopped[..stopped_count] {
                for lane in lanes_of(alive.get()) {
                    let x = x + (lane * layer.step) as u32;
                    queue.push(Place { y: *y, x, contrast: windows.contrast[lane] });
                }
            }
            going.truncate(going_count);
            if going.is_empty() {
                break;
            }
            let stage = &sieve.stages[stage];
            for Neighbours { windows, alive, .. } in &going {
                alive.set(alive.get() & windows.passing(stage, Bound::Hopeful, &mut self.slots));
            }
        }
    }

    #[inline(always)]
    fn drop_skipped(vectors: &[Neighbours<S>]) {
        let mut skipped = 0;
        for Neighbours { x, alive, .. } in vectors {
            let failed = !alive.get() & ((1 << Self::LANES) - 1);
            skipped = skipping::skipped(failed, (*x > 0) & (skipped >> Self::LANES == 1));
            alive.set(alive.get() & !skipped);
        }
    }

    /// The sums of squares within a vector of neighbouring windows, in two halves.
    #[inline(always)]
    fn square_sums(&self, x: usize, y: usize) -> [S::u32s; 2] {
        let (pitch, step, half) = (self.tables.layout.pitch, self.scan.layer.step, Self::LANES / 2);
        let (across, down) = (self.scan.cascade.width - 2, (self.scan.cascade.height - 2) * pitch);
        let from = |at: usize| &self.tables.squares[(y + 1) * pitch + x + 1 + at..][..4 * half];
        let [a, b, c, d] = [from(0), from(across + down), from(across), from(down)];
        let mut parts = [S::u32s::splat(self.simd, 0); 4];
        for (at, part) in parts.iter_mut().enumerate() {
            if at < 2 || step == 2 {
                let lanes = at * half..(at + 1) * half;
                *part = S::u32s::from_slice(self.simd, &a[lanes.clone()])
                    + S::u32s::from_slice(self.simd, &b[lanes.clone()])
                    - S::u32s::from_slice(self.simd, &c[lanes.clone()])
                    - S::u32s::from_slice(self.simd, &d[lanes]);
            }
        }
        let [a, b, c, d] = parts;
        if step == 2 { [a.unzip_low(b), c.unzip_low(d)] } else { [a, b] }
    }
}
