//! Patches side by side, one in each lane, so that the scan's planes and kernel apply to them.

use std::cell::RefCell;

use fearless_simd::{dispatch, prelude::*};

use super::cascade::{Addresses, Cascade, Shape};
use super::lookup::{self, Lanes, OnPlanes};
use super::nibbles::{NibbleTables, Sums};
use super::planes::Planes;
use super::tap::PHASES;
use super::window::{Layout, Window};
use crate::lanes::{interleave_blocks, load_blocks};
use crate::{Result, simd};

pub const MOST_LANES: usize = 64;
/// A smaller batch would keep its planes in a nearer cache, but would read the tables more often.
const CACHED_BYTES: usize = 4 << 20;

thread_local! {
    /// Kept between calls: fresh pages would cost more than a small image's whole scan.
    pub static PLANES: RefCell<Planes> = RefCell::default();
}

/// A cascade that is ready to run on batches of one window.
#[derive(Clone)]
pub struct Prepared {
    cascade: Cascade,
    addresses: Addresses,
}

impl Prepared {
    pub fn new(cascade: Cascade, window: &Window) -> Result<Self> {
        cascade.check_inside(window)?;
        Ok(Self { addresses: Addresses::new(&cascade, &Layout::batch(window, 1)), cascade })
    }

    pub fn cascade(&self) -> &Cascade {
        &self.cascade
    }
}

/// How many patches of a window to lay out at a time, so that their planes stay in the cache.
pub fn lanes_for(window: &Window) -> usize {
    let (columns, rows) = window.patch_cells();
    let bytes = columns * rows * (2 * PHASES + window.planes_made());
    [MOST_LANES, 32].into_iter().find(|lanes| lanes * bytes <= CACHED_BYTES).unwrap_or(16)
}

/// The planes of up to [`MOST_LANES`] patches.
pub struct Batch<'a> {
    pub planes: &'a [u8],
    pub layout: Layout,
    pub count: usize,
}

/// Calls a kernel in the form that loads no more lanes than the batch has.
macro_rules! at_pitch {
    ($batch:ident.$kernel:ident($($argument:expr),*)) => {
        match $batch.layout.pitch {
            16 => dispatch!(simd::level(), simd => $batch.$kernel::<_, 16>(simd, $($argument),*)),
            32 => dispatch!(simd::level(), simd => $batch.$kernel::<_, 32>(simd, $($argument),*)),
            _ => dispatch!(simd::level(), simd => $batch.$kernel::<_, 64>(simd, $($argument),*)),
        }
    };
}

impl Batch<'_> {
    /// Lays out `patches`, each of a window with its halo, and lends them to `work`.
    pub fn with<R>(window: &Window, patches: &[u8], work: impl FnOnce(&Batch) -> R) -> R {
        let count = patches.len() / window.patch_shape().bytes();
        let layout = Layout::batch(window, count);
        PLANES.with_borrow_mut(|planes| {
            dispatch!(simd::level(), simd => spread(simd, patches, window, &layout, planes));
            work(&Batch { planes: planes.build(window, &layout), layout, count })
        })
    }

    /// Each patch's score, or `None` where a layer rejects it.
    pub fn scores(&self, prepared: &Prepared) -> [Option<i16>; MOST_LANES] {
        at_pitch!(self.scores_with(prepared))
    }

    /// For each output of `tables`, each patch's sum. `prepared` has their features.
    pub fn sums(&self, prepared: &Prepared, tables: &NibbleTables) -> Vec<Sums> {
        at_pitch!(self.sums_with(prepared, tables))
    }

    /// Writes each patch's index into each table, [`MOST_LANES`] bytes for a table.
    pub fn indices(&self, prepared: &Prepared, out: &mut [u8]) {
        at_pitch!(self.indices_with(prepared, out))
    }

    #[inline(always)]
    fn windows<'a, const LANES: usize>(
        &'a self,
        first: usize,
        prepared: &'a Prepared,
    ) -> OnPlanes<'a, LANES> {
        OnPlanes::new(
            &self.planes[first..],
            self.layout.pitch,
            &prepared.cascade,
            &prepared.addresses,
        )
    }

    #[inline(always)]
    fn scores_with<S: Simd, const LANES: usize>(
        &self,
        simd: S,
        prepared: &Prepared,
    ) -> [Option<i16>; MOST_LANES] {
        let tables = prepared.cascade.tables();
        let mut scores = [None; MOST_LANES];
        for first in (0..self.count).step_by(S::u8s::LEN) {
            let windows = self.windows::<LANES>(first, prepared);
            let mut lanes = Lanes::first(simd, self.count - first);
            for layer in 0..tables.layers().len() {
                if lanes.alive.any_true() {
                    lanes.run(simd, &windows, tables.layer(layer));
                }
            }
            lanes.for_each_alive(|lane, score| scores[first + lane] = Some(score));
        }
        scores
    }

    #[inline(always)]
    fn sums_with<S: Simd, const LANES: usize>(
        &self,
        simd: S,
        prepared: &Prepared,
        tables: &NibbleTables,
    ) -> Vec<Sums> {
        let windows = self.windows::<LANES>(0, prepared);
        match prepared.cascade.tables().shape() {
            Shape::PAIR => tables.sums(simd, windows, Shape::PAIR),
            shape => tables.sums(simd, windows, shape),
        }
    }

    #[inline(always)]
    fn indices_with<S: Simd, const LANES: usize>(
        &self,
        simd: S,
        prepared: &Prepared,
        out: &mut [u8],
    ) {
        let shape = prepared.cascade.tables().shape();
        for first in (0..self.count).step_by(S::u8s::LEN) {
            let windows = self.windows::<LANES>(first, prepared);
            for (table, out) in out.chunks_exact_mut(MOST_LANES).enumerate() {
                // The usual shape gets a copy of the code in which its loop is unrolled.
                let indices = match shape {
                    Shape::PAIR => lookup::indices(simd, &windows, Shape::PAIR, table),
                    _ => lookup::indices(simd, &windows, shape, table),
                };
                indices.store_slice(&mut out[first..first + S::u8s::LEN]);
            }
        }
    }
}

/// Transposes patches into lanes, 16 bytes of each at a time, so that whole cells are written.
#[inline(always)]
fn spread<S: Simd>(simd: S, patches: &[u8], window: &Window, layout: &Layout, planes: &mut Planes) {
    let shape = window.patch_shape();
    let (width, area, cells) = (shape.pixels.0, shape.grey_bytes(), shape.channel_bytes());
    // Missing lanes repeat the last patch.
    let last = patches.len() - shape.bytes();
    let starts: [usize; MOST_LANES] = std::array::from_fn(|lane| (lane * shape.bytes()).min(last));
    let starts = &starts[..layout.pitch];
    let (phases, plane_bytes) = (planes.all_phases(layout), layout.plane_bytes());
    for block in (0..area).step_by(16) {
        // The last block overlaps the one before it.
        let first = block.min(area - 16);
        let (mut x, mut y, mut places) = (first % width, first / width, [0; 16]);
        for pair in places.as_chunks_mut().0 {
            let at = y % 2 * 2 * plane_bytes + layout.shift(x / 2, y / 2);
            *pair = [at, at + plane_bytes];
            (x, y) = if x + 2 == width { (0, y + 1) } else { (x + 2, y) };
        }
        transpose(simd, &patches[first..], starts, &places, phases);
    }
    for (channel, plane) in planes.channels(window, layout).enumerate() {
        for block in (0..cells).step_by(16) {
            let first = block.min(cells - 16);
            let places = std::array::from_fn(|cell| (first + cell) * layout.pitch);
            transpose(simd, &patches[area + channel * cells + first..], starts, &places, plane);
        }
    }
}

/// Takes 16 bytes from each of `starts`, and writes the lanes of each byte at its place in `out`.
#[inline(always)]
fn transpose<S: Simd>(
    simd: S,
    bytes: &[u8],
    starts: &[usize],
    places: &[usize; 16],
    out: &mut [u8],
) {
    let lanes = S::u8s::LEN;
    for (first, starts) in (0..).step_by(lanes).zip(starts.chunks(lanes)) {
        // The starts ascend, so this bounds check stands for every load.
        let bytes = &bytes[..starts[starts.len() - 1] + 16];
        let mut rows = [S::u8s::splat(simd, 0); 16];
        for (lane, row) in rows.iter_mut().enumerate() {
            let start = |block: usize| starts[(16 * block).min(starts.len() - 16) + lane];
            // SAFETY: 16 bytes at the last start were checked, and no other start is later.
            *row = unsafe { load_blocks(simd, |block| bytes.as_ptr().add(start(block))) };
        }
        let rows = riffle::<S>(riffle::<S>(riffle::<S>(riffle::<S>(rows))));
        for (row, &place) in rows.iter().zip(places) {
            let out = &mut out[first + place..];
            if starts.len() == lanes {
                row.store_slice(&mut out[..lanes]);
            } else {
                for (block, out) in out[..starts.len()].chunks_exact_mut(16).enumerate() {
                    out.copy_from_slice(&row.as_slice()[16 * block..][..16]);
                }
            }
        }
    }
}

/// Four of these transpose the 16×16 bytes in each block.
#[inline(always)]
fn riffle<S: Simd>(rows: [S::u8s; 16]) -> [S::u8s; 16] {
    let mut out = rows;
    for row in 0..8 {
        (out[2 * row], out[2 * row + 1]) = interleave_blocks::<S>(rows[row], rows[row + 8]);
    }
    out
}
