//! Scans one strip, keeping the vectors full as windows drop out.
//!
//! Neighbouring windows share a vector while enough of them are alive. The survivors then queue
//! for batches, in which their patches of the table are transposed to lie side by side again.

use std::cell::Cell;

use fearless_simd::{dispatch, prelude::*};

use super::cascade::Cascade;
use super::exact;
use super::lanes::{MOST_LANES, aligned, load_blocks, transpose_blocks};
use super::layers::Layer;
use super::sieve::{Bound, Offsets, Sieve, Windows};
use super::tables::{Layout, Tables};

/// What transposing an entry costs, in quads of a dense vector and of a batch. Found by timing.
const TRANSPOSING_COSTS: [f32; 2] = [0.38, 0.6];

/// How many vectors of neighbours go through the stages together.
const DENSE_VECTORS: usize = 48;

/// What every strip of a layer shares.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub cascade: &'a Cascade,
    pub sieve: &'a Sieve,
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

fn patch_layout(cascade: &Cascade, planes: usize) -> Layout {
    Layout { pitch: cascade.width + 1, planes }
}

/// Offsets into a batch whose vectors have `lanes` lanes.
pub fn patch_offsets(cascade: &Cascade, sieve: &Sieve, planes: usize, lanes: usize) -> Offsets {
    let layout = patch_layout(cascade, planes);
    Offsets::new(sieve, sieve.stages.len(), |corner| layout.offset(corner) * lanes)
}

fn lanes_of(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

impl Scan<'_> {
    /// The windows that OpenCV would report, in its order, with their last stage's scores.
    pub fn run(
        self,
        level: fearless_simd::Level,
        tables: &Tables,
        rows: usize,
        patches: &mut Vec<u16>,
    ) -> Vec<(Place, f64)> {
        dispatch!(level, simd => {
            let mut scanner = Scanner::new(simd, self, tables, patches);
            scanner.sieve_rows(rows);
            scanner.confirm()
        })
    }

    /// Drops the windows that OpenCV never tries: it skips one after each first-stage failure.
    fn drop_skipped(&self, tables: &Tables, places: &mut Vec<Place>) {
        let step = self.layer.step;
        let mut known: Option<(Place, bool)> = None;
        places.retain(|&place| {
            let known_here = known.filter(|(before, _)| before.y == place.y);
            // Tried and skipped windows alternate along a run of failures, from its start.
            let (mut x, mut tried) = (place.x as usize, true);
            while x > 0 {
                x -= step;
                let window = exact::Window::new(self.cascade, tables, x, place.y as usize);
                if window.is_none_or(|window| window.pass(0).is_some()) {
                    break;
                }
                tried = !tried;
                if let Some((_, was_tried)) =
                    known_here.filter(|(before, _)| before.x as usize == x)
                {
                    tried = tried == was_tried;
                    break;
                }
            }
            known = Some((place, tried));
            tried
        });
    }
}

/// A vector of neighbouring windows, the first of which is at `(x, y)`.
struct Neighbours<'a, S: Simd> {
    windows: Windows<'a, S>,
    x: u32,
    y: u32,
    alive: Cell<u64>,
}

struct Scanner<'a, S: Simd> {
    simd: S,
    scan: Scan<'a>,
    tables: &'a Tables<'a>,
    patches: &'a mut [u16],
    slots: Vec<S::u16s>,
    /// The windows that wait for each stage, and lastly those that may pass them all.
    queues: Vec<Vec<Place>>,
    /// For each stage, the fewest live windows for which a dense vector, or a batch, goes on.
    fewest: Vec<[u32; 2]>,
}

impl<'a, S: Simd> Scanner<'a, S> {
    const LANES: usize = S::u16s::LEN;

    #[inline(always)]
    fn new(simd: S, scan: Scan<'a>, tables: &'a Tables<'a>, patches: &'a mut Vec<u16>) -> Self {
        let entries =
            patch_layout(scan.cascade, tables.layout.planes).stride() * (scan.cascade.height + 1);
        // Going on wastes the dead lanes' share of a stage; stopping costs a transposition each.
        let mut quads_before = 0;
        let fewest = scan.sieve.stages.iter().map(|stage| {
            let quads =
                (stage.quads_end - std::mem::replace(&mut quads_before, stage.quads_end)) as f32;
            TRANSPOSING_COSTS.map(|cost| {
                (quads * Self::LANES as f32 / (cost * entries as f32 + quads)).ceil() as u32
            })
        });
        Self {
            simd,
            scan,
            tables,
            patches: aligned(patches, (entries + 8) * Self::LANES),
            slots: scan.sieve.slots(simd),
            queues: vec![vec![]; scan.sieve.stages.len() + 1],
            fewest: fewest.collect(),
        }
    }

    #[inline(always)]
    fn sieve_rows(&mut self, rows: usize) {
        let (&Layer { step, columns, .. }, stages) = (self.scan.layer, self.fewest.len());
        let rows_together = DENSE_VECTORS.div_ceil(columns.div_ceil(Self::LANES));
        let mut vectors = vec![];
        for first in (0..rows).step_by(rows_together) {
            let end = rows.min(first + rows_together);
            vectors.clear();
            for y in (first..end).map(|row| row * step) {
                for column in (0..columns).step_by(Self::LANES) {
                    vectors.push(self.neighbours(column, y));
                }
            }
            self.simd.vectorize(
                #[inline(always)]
                || self.sieve_neighbours(&vectors),
            );
            // Batches run while their rows are still in the cache. Only the last may be partial.
            let least = if end == rows { 1 } else { Self::LANES };
            for stage in 0..stages {
                while self.queues[stage].len() >= least {
                    self.simd.vectorize(
                        #[inline(always)]
                        || self.sieve_batch(stage),
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn neighbours(&self, column: usize, y: usize) -> Neighbours<'a, S> {
        let Scan { cascade, sieve, layer, dense_offsets, .. } = self.scan;
        let table = &self.tables.dense[y * self.tables.layout.stride() + column..];
        let mut windows = Windows::new(self.simd, sieve, table, dense_offsets);
        let (x, mut alive) =
            (column * layer.step, (1 << (layer.columns - column).min(Self::LANES)) - 1);
        if !cascade.is_lbp {
            alive &= windows.measure_contrast(self.square_sums(x, y));
        }
        Neighbours { windows, x: x as u32, y: y as u32, alive: Cell::new(alive) }
    }

    /// Takes all the vectors through a stage before the next, so that no jump waits on a result.
    #[inline(always)]
    fn sieve_neighbours(&mut self, vectors: &[Neighbours<S>]) {
        let step = self.scan.layer.step as u32;
        let mut going: Vec<_> = vectors.iter().collect();
        let mut stopped = going.clone();
        for stage in 0..=self.scan.dense_stages {
            if stage == 1 && self.scan.sieve.first_stage_is_exact {
                self.skip_after_failures(vectors);
            }
            let fewest = match stage {
                0 => 1,
                _ if stage == self.scan.dense_stages => u32::MAX,
                _ => self.fewest[stage][0].max(1),
            };
            let (mut going_count, mut stopped_count) = (0, 0);
            for index in 0..going.len() {
                let vector = going[index];
                let alive = vector.alive.get().count_ones();
                (going[going_count], stopped[stopped_count]) = (vector, vector);
                going_count += usize::from(alive >= fewest);
                stopped_count += usize::from((1..fewest).contains(&alive));
            }
            for &&Neighbours { ref windows, x, y, ref alive } in &stopped[..stopped_count] {
                let place =
                    |lane| Place { y, x: x + lane as u32 * step, contrast: windows.contrast[lane] };
                self.queues[stage].extend(lanes_of(alive.get()).map(place));
            }
            going.truncate(going_count);
            if going.is_empty() {
                break;
            }
            let stage = &self.scan.sieve.stages[stage];
            for Neighbours { windows, alive, .. } in &going {
                alive.set(alive.get() & windows.passing(stage, Bound::Hopeful, &mut self.slots));
            }
        }
    }

    /// Drops the window that OpenCV skips after each one that it tries and the first stage fails.
    #[inline(always)]
    fn skip_after_failures(&self, vectors: &[Neighbours<S>]) {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let mut first_skipped = 0;
        for Neighbours { x, alive, .. } in vectors {
            first_skipped &= u64::from(*x != 0);
            let failed = !alive.get() & !first_skipped & ((1 << Self::LANES) - 1);
            // Tried and skipped windows alternate along a run of failures. Adding a run's first
            // bit clears the whole run, which picks out the runs that start on an even lane.
            let even_runs = failed & !(failed + (failed & !(failed << 1) & EVEN));
            let tried_and_failed = (even_runs & EVEN) | (failed & !even_runs & !EVEN);
            alive.set(alive.get() & !(tried_and_failed << 1 | first_skipped));
            first_skipped = tried_and_failed >> (Self::LANES - 1);
        }
    }

    /// The sums of squares within a vector of neighbouring windows, in two halves.
    #[inline(always)]
    fn square_sums(&self, x: usize, y: usize) -> [S::u32s; 2] {
        let (pitch, step, half) = (self.tables.layout.pitch, self.scan.layer.step, Self::LANES / 2);
        let (width, height) = (self.scan.cascade.width - 2, self.scan.cascade.height - 2);
        let top = &self.tables.squares[(y + 1) * pitch + x + 1..];
        let [a, b, c, d] =
            [0, height * pitch + width, width, height * pitch].map(|at| &top[at..][..4 * half]);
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

    /// Runs a batch from `first` on. Windows from later queues fill it: a repeat does no harm.
    #[inline(always)]
    fn sieve_batch(&mut self, first: usize) {
        let stages = self.fewest.len();
        let (mut batch, mut count) = ([Place::default(); MOST_LANES], 0);
        for queue in &mut self.queues[first..stages] {
            let taken = queue.len().min(Self::LANES - count);
            batch[count..][..taken].copy_from_slice(&queue[queue.len() - taken..]);
            queue.truncate(queue.len() - taken);
            count += taken;
            if count == Self::LANES {
                break;
            }
        }
        let contrast = self.transpose(&batch);
        let mut windows =
            Windows::new(self.simd, self.scan.sieve, self.patches, self.scan.patch_offsets);
        windows.contrast = contrast;
        let (mut alive, mut stage) = ((1u64 << count) - 1, first);
        while alive != 0 && stage < stages {
            alive &=
                windows.passing(&self.scan.sieve.stages[stage], Bound::Hopeful, &mut self.slots);
            stage += 1;
            if count == Self::LANES && stage < stages && alive.count_ones() < self.fewest[stage][1]
            {
                break;
            }
        }
        self.queues[stage].extend(lanes_of(alive).map(|lane| batch[lane]));
    }

    /// Fills `self.patches` with the batch's entries, and gives its contrasts.
    #[inline(always)]
    fn transpose(&mut self, batch: &[Place; MOST_LANES]) -> S::i16s {
        let (simd, layout, sums) = (self.simd, self.tables.layout, self.tables.sums);
        let (columns, rows) =
            (self.scan.cascade.width + 1, (self.scan.cascade.height + 1) * layout.planes);
        let extent = (rows - 1) * layout.pitch + columns.next_multiple_of(8);
        let (mut origins, mut contrast) = ([sums.as_ptr(); MOST_LANES], S::i16s::splat(simd, 0));
        for (lane, place) in batch[..Self::LANES].iter().enumerate() {
            origins[lane] =
                sums[place.y as usize * layout.stride() + place.x as usize..][..extent].as_ptr();
            contrast[lane] = place.contrast;
        }
        for row in 0..rows {
            // A row's last eight may overhang into the next row, which then overwrites them.
            for column in (0..columns).step_by(8) {
                let offset = row * layout.pitch + column;
                let mut vectors = [S::u16s::splat(simd, 0); 8];
                for (at, vector) in vectors.iter_mut().enumerate() {
                    let source = |block: usize| origins[8 * block + at].wrapping_add(offset).cast();
                    // SAFETY: each origin starts a slice of `extent` entries, which covers these.
                    *vector = unsafe { load_blocks(simd, source) }.bitcast();
                }
                let target =
                    &mut self.patches[(row * columns + column) * Self::LANES..][..8 * Self::LANES];
                for (at, vector) in transpose_blocks::<S>(vectors).iter().enumerate() {
                    vector.store_slice(&mut target[at * Self::LANES..][..Self::LANES]);
                }
            }
        }
        contrast
    }

    /// Settles the windows that may pass, in exact arithmetic wherever the sieve leaves doubt.
    #[inline(always)]
    fn confirm(&mut self) -> Vec<(Place, f64)> {
        let (Scan { cascade, sieve, patch_offsets, .. }, tables) = (self.scan, self.tables);
        let mut places = self.queues.pop().unwrap_or_default();
        places.sort_unstable();
        if !sieve.first_stage_is_exact {
            self.scan.drop_skipped(tables, &mut places);
        }
        let (last, mut found) = (sieve.stages.len() - 1, vec![]);
        for places in places.chunks(Self::LANES) {
            let mut batch = [Place::default(); MOST_LANES];
            batch[..places.len()].copy_from_slice(places);
            let contrast = self.transpose(&batch);
            let mut windows = Windows::new(self.simd, sieve, self.patches, patch_offsets);
            windows.contrast = contrast;
            let exact = |lane: usize, stage| {
                let Place { x, y, .. } = places[lane];
                exact::Window::new(cascade, tables, x as usize, y as usize)?.pass(stage)
            };
            let mut alive = (1u64 << places.len()) - 1;
            for stage in 0..last {
                let doubtful = alive
                    & !windows.passing(&sieve.stages[stage], Bound::Doubtful, &mut self.slots);
                for lane in lanes_of(doubtful).filter(|&lane| exact(lane, stage).is_none()) {
                    alive &= !(1 << lane);
                }
            }
            found.extend(
                lanes_of(alive).filter_map(|lane| Some((places[lane], exact(lane, last)?))),
            );
        }
        found
    }
}
