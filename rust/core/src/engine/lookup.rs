//! The one kernel of detection and mining: a cascade on a vector of windows, one in each lane.

use fearless_simd::{i8x16, prelude::*, u8x16};

use super::cascade::{
    Addresses, Binning, Cascade, LEAN_BIAS, LEAN_GROUP, LEAN_SHIFT, LayerTables, Shape,
};
use crate::lanes::among_64;
use crate::memory::prefetch;

/// A vector of windows, which can tell each feature's bin.
pub trait Windows<S: Simd>: Copy {
    /// The vector that starts so many windows later.
    fn at(self, position: usize) -> Self;

    fn bins(&self, simd: S, feature: usize, bits: u32) -> S::u8s;

    /// Adds the entries of a layer's tables to the scores of several runs.
    #[inline(always)]
    fn add_to_all(&self, simd: S, layer: LayerTables, runs: &mut [Run<S>]) {
        for run in runs {
            self.at(run.position).add(simd, layer, &mut run.lanes);
        }
    }

    /// Adds the entries of a layer's tables to the lanes' scores.
    #[inline(always)]
    fn add(&self, simd: S, layer: LayerTables, lanes: &mut Lanes<S>) {
        // The judges' shape gets a copy of the loop in which the inner loops are unrolled.
        match layer.shape {
            Shape::PAIR => {
                add_tables(simd, self, LayerTables { shape: Shape::PAIR, ..layer }, lanes)
            }
            _ => add_tables(simd, self, layer, lanes),
        }
    }
}

#[inline(always)]
fn add_tables<S: Simd>(
    simd: S,
    windows: &impl Windows<S>,
    layer: LayerTables,
    lanes: &mut Lanes<S>,
) {
    let tables = layer.blocks.chunks_exact(layer.shape.entries().div_ceil(16));
    for (table, entries) in (layer.first..).zip(tables) {
        lanes.add(look_up(simd, entries, indices(simd, windows, layer.shape, table)));
    }
}

/// The formula of [`super::cascade::Feature`].
#[inline(always)]
pub fn bins<S: Simd>(simd: S, plus: S::u8s, minus: S::u8s, binning: Binning, bits: u32) -> S::u8s {
    let bias: S::u8s = S::u32s::splat(simd, binning.bias).bitcast();
    let difference: S::u32s = plus.saturating_add(bias).saturating_sub(minus).bitcast();
    let shifted = (difference >> S::u32s::splat(simd, binning.shift)) & binning.kept;
    shifted.bitcast::<S::u8s>().min(((1u32 << bits) - 1) as u8)
}

/// Windows on byte planes. Lanes past the first `LANES` are not loaded, which spares cache lines.
/// If that leaves one block, the others repeat it.
#[derive(Clone, Copy)]
pub struct OnPlanes<'a, const LANES: usize = 64> {
    /// From the first lane's window on. It is never shorter than `reach`.
    planes: &'a [u8],
    /// The bytes up to the end of a vector at the furthest of `cells`.
    reach: usize,
    pitch: usize,
    cells: &'a [[u32; 2]],
    binnings: &'a [Binning],
}

impl<'a, const LANES: usize> OnPlanes<'a, LANES> {
    /// `planes` has `pitch` bytes a cell.
    #[inline(always)]
    pub fn new(
        planes: &'a [u8],
        pitch: usize,
        cascade: &'a Cascade,
        addresses: &'a Addresses,
    ) -> Self {
        let reach = addresses.furthest() * pitch.max(1) + 64;
        Self { planes, reach, pitch, cells: addresses.cells(), binnings: cascade.binnings() }
            .skipping(0)
    }

    #[inline(always)]
    fn skipping(self, position: usize) -> Self {
        // This bounds check stands for every load.
        let planes = &self.planes[position..];
        assert!(planes.len() >= self.reach, "the planes hold every feature of a whole vector");
        Self { planes, ..self }
    }

    /// For each table in turn, these windows with only its features.
    #[inline(always)]
    pub fn tables(self, shape: Shape) -> impl Iterator<Item = Self> {
        let count = shape.features();
        let features = self.cells.chunks_exact(count).zip(self.binnings.chunks_exact(count));
        features.map(move |(cells, binnings)| Self { cells, binnings, ..self })
    }

    /// Starts to fetch the bytes of every feature.
    #[inline(always)]
    pub fn fetch(&self) {
        for &cell in self.cells.as_flattened() {
            prefetch(self.planes.as_ptr().wrapping_add(cell as usize * self.pitch));
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, cell: u32) -> S::u8s {
        let (start, count) = (cell as usize * self.pitch, LANES.min(S::u8s::LEN));
        // SAFETY: `cell` is one of `self.cells`, so a vector of 64 bytes there ends within
        // `reach`, which `skipping` checked; and no vector is longer.
        let bytes = unsafe { self.planes.get_unchecked(start..start + count) };
        if count == 16 {
            return S::u8s::block_splat(u8x16::from_slice(simd, bytes));
        }
        let mut lanes = [0; 64];
        lanes[..count].copy_from_slice(bytes);
        S::u8s::from_slice(simd, &lanes[..S::u8s::LEN])
    }
}

impl<S: Simd, const LANES: usize> Windows<S> for OnPlanes<'_, LANES> {
    #[inline(always)]
    fn at(self, position: usize) -> Self {
        self.skipping(position)
    }

    #[inline(always)]
    fn bins(&self, simd: S, feature: usize, bits: u32) -> S::u8s {
        let [plus, minus] = self.cells[feature];
        bins(simd, self.load(simd, plus), self.load(simd, minus), self.binnings[feature], bits)
    }
}

/// The windows of a tile, for a lean cascade, whose binning is constant and whose entries are small.
#[derive(Clone, Copy)]
pub struct Lean<'a>(pub OnPlanes<'a>);

impl<S: Simd> Windows<S> for Lean<'_> {
    #[inline(always)]
    fn at(self, position: usize) -> Self {
        // Saying the pitch again makes it a constant. A smaller one only shortens the reach.
        Self(OnPlanes { pitch: 1, ..self.0.skipping(position) })
    }

    #[inline(always)]
    fn bins(&self, simd: S, feature: usize, bits: u32) -> S::u8s {
        self.0.bins(simd, feature, bits)
    }

    /// A few tables at a time go over all the runs, so that they stay in registers and their
    /// planes are read in order.
    #[inline(always)]
    fn add_to_all(&self, simd: S, layer: LayerTables, runs: &mut [Run<S>]) {
        let binning = Binning::new(LEAN_BIAS, LEAN_SHIFT);
        let cells = self.0.cells[layer.first..].as_chunks::<LEAN_GROUP>().0;
        for (&cells, &blocks) in cells.iter().zip(layer.blocks.as_chunks::<LEAN_GROUP>().0) {
            for run in runs.iter_mut() {
                let windows = Windows::<S>::at(*self, run.position).0;
                let mut sum = S::i8s::splat(simd, 0);
                for ([plus, minus], block) in cells.into_iter().zip(&blocks) {
                    let (plus, minus) = (windows.load(simd, plus), windows.load(simd, minus));
                    sum +=
                        shuffle(simd, block, bins(simd, plus, minus, binning, Shape::LEAN.bits()));
                }
                run.lanes.add(sum);
            }
        }
    }
}

/// Each lane's index into a table.
#[inline(always)]
pub fn indices<S: Simd>(simd: S, windows: &impl Windows<S>, shape: Shape, table: usize) -> S::u8s {
    let first = table * shape.features();
    let mut indices = windows.bins(simd, first, shape.bits());
    for feature in first + 1..first + shape.features() {
        // An index has at most six bits, so the wider shift moves nothing between lanes.
        let shifted: S::u8s = (indices.bitcast::<S::u16s>() << shape.bits()).bitcast();
        indices = shifted | windows.bins(simd, feature, shape.bits());
    }
    indices
}

#[inline(always)]
fn shuffle<S: Simd>(simd: S, block: &[i8; 16], indices: S::u8s) -> S::i8s {
    S::i8s::block_splat(i8x16::from_slice(simd, block)).swizzle_dyn_within_blocks(indices)
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[[i8; 16]], indices: S::u8s) -> S::i8s {
    if let Ok(longest) = <[i8; 64]>::try_from(table.as_flattened()) {
        return among_64(simd, &longest.map(i8::cast_unsigned), indices).bitcast();
    }
    let within = indices & 15;
    let mut entries = shuffle(simd, &table[0], within);
    for (number, block) in table.iter().enumerate().skip(1) {
        // A signed comparison is one instruction on AVX2, and an unsigned one two.
        let reaches = indices.bitcast::<S::i8s>().simd_gt(16 * number as i8 - 1);
        entries = reaches.select(shuffle(simd, block, within), entries);
    }
    entries
}

/// A vector of a tile's windows, from the one at `position` on.
#[derive(Clone, Copy)]
pub struct Run<S: Simd> {
    pub position: usize,
    pub lanes: Lanes<S>,
}

/// The windows of one vector: their scores, and which of them no layer has rejected.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd> {
    /// The first half of the lanes and the second. Scores wrap in 16 bits.
    pub scores: [S::i16s; 2],
    pub alive: S::mask8s,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn new(simd: S, alive: S::mask8s) -> Self {
        Self { scores: [S::i16s::splat(simd, 0); 2], alive }
    }

    /// Lanes of which at most the first `count` are alive. There is at least one.
    #[inline(always)]
    pub fn first(simd: S, count: usize) -> Self {
        Self::new(simd, S::mask8s::from_bitmask(simd, u64::MAX >> (64 - count.min(S::u8s::LEN))))
    }

    #[inline(always)]
    pub fn scoring(self, simd: S, score: i16) -> Self {
        Self { scores: [S::i16s::splat(simd, score); 2], ..self }
    }

    #[inline(always)]
    fn add(&mut self, entries: S::i8s) {
        let (low, high) = entries.widen();
        self.scores = [self.scores[0] + low, self.scores[1] + high];
    }

    /// Rejects the lanes that score under their threshold.
    #[inline(always)]
    pub fn require(&mut self, [low, high]: [S::i16s; 2]) {
        self.alive &= self.scores[0].simd_ge(low).narrow(self.scores[1].simd_ge(high));
    }

    #[inline(always)]
    pub fn run(&mut self, simd: S, windows: &impl Windows<S>, layer: LayerTables) {
        if layer.restarts {
            *self = self.scoring(simd, 0);
        }
        windows.add(simd, layer, self);
        self.require([S::i16s::splat(simd, layer.threshold); 2]);
    }

    /// Calls `visit(lane, score)` for each lane that is alive.
    #[inline(always)]
    pub fn for_each_alive(&self, mut visit: impl FnMut(usize, i16)) {
        let mut scores = [0; 64];
        self.scores[0].store_slice(&mut scores[..S::i16s::LEN]);
        self.scores[1].store_slice(&mut scores[S::i16s::LEN..S::u8s::LEN]);
        let mut alive = self.alive.to_bitmask();
        while alive != 0 {
            let lane = alive.trailing_zeros() as usize;
            visit(lane, scores[lane]);
            alive &= alive - 1;
        }
    }
}
