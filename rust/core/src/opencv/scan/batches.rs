//! The later stages, on batches of scattered windows whose patches are transposed into lanes.

use fearless_simd::prelude::*;

use super::{Place, Scan, Scanner, lanes_of};
use crate::lanes::{MOST_LANES, load_block_pairs, load_blocks, transpose_blocks};
use crate::opencv::cascade::Cascade;
use crate::opencv::exact;
use crate::opencv::prefilter::{Bound, Offsets, Prefilter, Windows};
use crate::opencv::tables::Layout;

pub(super) fn patch_layout(cascade: &Cascade, planes: usize) -> Layout {
    Layout { pitch: cascade.width + 1, planes }
}

/// Offsets into a batch whose vectors have `lanes` lanes.
pub fn patch_offsets(
    cascade: &Cascade,
    prefilter: &Prefilter,
    planes: usize,
    lanes: usize,
) -> Offsets {
    let layout = patch_layout(cascade, planes);
    Offsets::new(prefilter, prefilter.stages.len(), |corner| layout.offset(corner) * lanes)
}

impl<S: Simd> Scanner<'_, S> {
    /// Runs a batch from stage `first` on. Later queues fill it up: a repeat does no harm.
    #[inline(always)]
    pub(super) fn filter_batch(&mut self, first: usize) {
        let Scan { prefilter, patch_offsets, .. } = self.scan;
        let (mut batch, mut count) = ([Place::default(); MOST_LANES], 0);
        for queue in &mut self.queues[first..prefilter.stages.len()] {
            let taken = queue.len().min(Self::LANES - count);
            batch[count..][..taken].copy_from_slice(&queue[queue.len() - taken..]);
            queue.truncate(queue.len() - taken);
            count += taken;
            if count == Self::LANES {
                break;
            }
        }
        let contrast = self.transpose(&batch[..count]);
        let mut windows = Windows::new(self.simd, prefilter, self.patches, patch_offsets);
        windows.contrast = contrast;
        let (mut alive, mut next) = ((1u64 << count) - 1, first);
        for (stage, &[_, fewest]) in prefilter.stages.iter().zip(&self.fewest).skip(first) {
            // A partial batch is the strip's last, so its survivors have nobody to wait for.
            let thinned = count == Self::LANES && next > first && alive.count_ones() < fewest;
            if alive == 0 || thinned {
                break;
            }
            alive &= windows.passing(stage, Bound::Hopeful, &mut self.slots);
            next += 1;
        }
        self.queues[next].extend(lanes_of(alive).map(|lane| batch[lane]));
    }

    /// Settles windows that may pass, in exact arithmetic wherever the prefilter leaves doubt.
    #[inline(always)]
    pub(super) fn confirm(&mut self, batch: &[Place], found: &mut Vec<(Place, f64)>) {
        let (Scan { cascade, prefilter, patch_offsets, .. }, tables) = (self.scan, self.tables);
        let contrast = self.transpose(batch);
        let mut windows = Windows::new(self.simd, prefilter, self.patches, patch_offsets);
        windows.contrast = contrast;
        let exact = |lane: usize, stage| {
            let Place { x, y, .. } = batch[lane];
            exact::Window::new(cascade, tables, x as usize, y as usize)?.pass(stage)
        };
        let (mut alive, last) = ((1u64 << batch.len()) - 1, prefilter.stages.len() - 1);
        for (index, stage) in prefilter.stages[..last].iter().enumerate() {
            let doubtful = alive & !windows.passing(stage, Bound::Doubtful, &mut self.slots);
            for lane in lanes_of(doubtful).filter(|&lane| exact(lane, index).is_none()) {
                alive &= !(1 << lane);
            }
        }
        // The last stage's score is reported, so it is always exact. This also tests for flatness.
        found.extend(lanes_of(alive).filter_map(|lane| Some((batch[lane], exact(lane, last)?))));
    }

    /// Fills `self.patches` with the batch's entries, and gives its contrasts.
    #[inline(always)]
    fn transpose(&mut self, batch: &[Place]) -> S::i16s {
        let (simd, layout, cascade) = (self.simd, self.tables.layout, self.scan.cascade);
        let (columns, rows) = (cascade.width + 1, (cascade.height + 1) * layout.planes);
        let padded = columns.next_multiple_of(8);
        let origin = |at| self.tables.sums[at..][..(rows - 1) * layout.pitch + padded].as_ptr();
        let (mut origins, mut contrast) = ([origin(0); MOST_LANES], S::i16s::splat(simd, 0));
        for (lane, place) in batch.iter().enumerate() {
            origins[lane] = origin(place.y as usize * layout.stride() + place.x as usize);
            contrast[lane] = place.contrast;
        }
        for row in 0..rows {
            // A row's padding falls on the next row, which then overwrites it.
            let patch = &mut self.patches[row * columns * Self::LANES..][..padded * Self::LANES];
            for (at, target) in patch.chunks_mut(16 * Self::LANES).enumerate() {
                let offset = row * layout.pitch + 16 * at;
                let source = |lane: usize| origins[lane].wrapping_add(offset).cast();
                let (mut left, mut right) =
                    ([S::u16s::splat(simd, 0); 8], [S::u16s::splat(simd, 0); 8]);
                if target.len() == 16 * Self::LANES {
                    for (lane, (left, right)) in left.iter_mut().zip(&mut right).enumerate() {
                        // SAFETY: each origin starts a slice that covers its padded rows.
                        let pair =
                            unsafe { load_block_pairs(simd, |block| source(8 * block + lane)) };
                        (*left, *right) = (pair.0.bitcast(), pair.1.bitcast());
                    }
                    Self::store_transposed(left, target);
                    Self::store_transposed(right, &mut target[8 * Self::LANES..]);
                } else {
                    for (lane, left) in left.iter_mut().enumerate() {
                        // SAFETY: as above.
                        *left = unsafe { load_blocks(simd, |block| source(8 * block + lane)) }
                            .bitcast();
                    }
                    Self::store_transposed(left, target);
                }
            }
        }
        contrast
    }

    #[inline(always)]
    fn store_transposed(vectors: [S::u16s; 8], target: &mut [u16]) {
        let target = &mut target[..8 * Self::LANES];
        for (at, vector) in transpose_blocks::<S>(vectors).iter().enumerate() {
            vector.store_slice(&mut target[at * Self::LANES..][..Self::LANES]);
        }
    }
}
