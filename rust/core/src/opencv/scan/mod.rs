//! Scans one strip, keeping the vectors full as windows drop out.
//!
//! Neighbouring windows share a vector while enough of them are alive (`dense`). The survivors
//! then queue for `batches`, in which their patches of the table lie side by side again.

mod batches;
mod dense;
mod skipping;

use fearless_simd::{Level, dispatch, prelude::*};

use super::cascade::Cascade;
use super::layers::Layer;
use super::prefilter::{Offsets, Prefilter};
use super::tables::Tables;
use crate::lanes::aligned;
use batches::patch_layout;
pub use batches::patch_offsets;

/// What transposing an entry costs, in quads of a dense vector and of a batch. Found by timing.
const TRANSPOSING_COSTS: [f32; 2] = [0.38, 0.6];
/// About how many vectors of neighbours go through the stages together.
const DENSE_VECTORS: usize = 128;

/// What every strip of a layer shares.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub cascade: &'a Cascade,
    pub prefilter: &'a Prefilter,
    pub layer: &'a Layer,
    /// For `Tables::dense`, through the first `dense_stages` stages.
    pub dense_offsets: &'a Offsets,
    pub dense_stages: usize,
    /// From [`patch_offsets`].
    pub patch_offsets: &'a Offsets,
}

/// A window by its first pixel in the strip.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub y: u32,
    pub x: u32,
    contrast: i16,
}

/// A scanner's memory, reused from strip to strip. Its lists are empty between strips.
#[derive(Default)]
pub struct Scratch {
    patches: Vec<u16>,
    vectors: Vec<Vec<dense::Neighbours>>,
    indices: [Vec<usize>; 2],
    queues: Vec<Vec<Place>>,
}

impl Scan<'_> {
    /// The windows that OpenCV would report, in its order, with their last stage's scores.
    pub fn run(
        self,
        level: Level,
        tables: &Tables,
        rows: usize,
        scratch: &mut Scratch,
    ) -> Vec<(Place, f64)> {
        dispatch!(level, simd => Scanner::new(simd, self, tables, scratch).run(rows))
    }
}

struct Scanner<'a, S: Simd> {
    simd: S,
    scan: Scan<'a>,
    tables: &'a Tables<'a>,
    patches: &'a mut [u16],
    /// The vectors that wait for each dense stage, and which of them go on and which stop.
    vectors: &'a mut [Vec<dense::Neighbours>],
    indices: &'a mut [Vec<usize>; 2],
    /// The contrasts of those vectors, for a Haar cascade.
    contrasts: Vec<S::i16s>,
    slots: Vec<S::u16s>,
    /// The windows that wait for each stage, and lastly those that may pass them all.
    queues: &'a mut [Vec<Place>],
    /// For each stage, the fewest live windows with which a dense vector, or a batch, goes on.
    fewest: Vec<[u32; 2]>,
}

impl<'a, S: Simd> Scanner<'a, S> {
    const LANES: usize = S::u16s::LEN;

    #[inline(always)]
    fn new(simd: S, scan: Scan<'a>, tables: &'a Tables<'a>, scratch: &'a mut Scratch) -> Self {
        let Scratch { patches, vectors, indices, queues } = scratch;
        let Scan { cascade, prefilter, .. } = scan;
        let entries = patch_layout(cascade, tables.layout.planes).stride() * (cascade.height + 1);
        // Going on wastes the dead lanes' share of a stage; stopping costs a transposition each.
        let mut before = 0;
        let fewest = prefilter.stages.iter().map(|stage| {
            let quads = (stage.quads_end - std::mem::replace(&mut before, stage.quads_end)) as f32;
            let shares = TRANSPOSING_COSTS.map(|cost| quads / (cost * entries as f32 + quads));
            shares.map(|share| (share * Self::LANES as f32) as u32 + 1)
        });
        Self {
            simd,
            scan,
            tables,
            vectors: lists(vectors, scan.dense_stages + 1),
            indices,
            contrasts: vec![],
            patches: aligned(patches, (entries + 8) * Self::LANES),
            slots: prefilter.slots(simd),
            queues: lists(queues, prefilter.stages.len() + 1),
            fewest: fewest.collect(),
        }
    }

    #[inline(always)]
    fn run(mut self, rows: usize) -> Vec<(Place, f64)> {
        let columns = self.filter_columns(rows);
        let rows_together = DENSE_VECTORS.div_ceil(columns.len());

        for first in (0..rows).step_by(rows_together) {
            let end = rows.min(first + rows_together);
            self.filter_rows(first..end, &columns);
            // Batches run while their rows are still in the cache. Only the last may be partial.
            let least = if end == rows { 1 } else { Self::LANES };
            for stage in 0..self.fewest.len() {
                while self.queues[stage].len() >= least {
                    self.filter_batch(stage);
                }
            }
        }
        let mut places = std::mem::take(&mut self.queues[self.fewest.len()]);
        places.sort_unstable();
        if !self.scan.prefilter.first_stage_is_exact {
            skipping::drop_skipped(self.scan, self.tables, &mut places);
        }
        let mut found = vec![];
        for batch in places.chunks(Self::LANES) {
            self.confirm(batch, &mut found);
        }
        found
    }
}

/// The first `count` lists, with empty ones added as needed.
fn lists<T>(all: &mut Vec<Vec<T>>, count: usize) -> &mut [Vec<T>] {
    all.resize_with(count.max(all.len()), Vec::new);
    &mut all[..count]
}

fn lanes_of(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}
