//! A cascade as checked data: features, their look-up tables, and the layers' thresholds.

use fearless_simd::{dispatch, prelude::*};

use super::tap::Tap;
use super::window::{Layout, Window};
use crate::{Result, ensure, simd};

/// A table has at most 64 entries.
pub const MOST_TABLE_BITS: u32 = 6;

/// One box minus another, cut into equal bins:
/// `bin = min(((plus + bias) − minus) >> shift, bins − 1)`, where bytes saturate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Feature {
    pub plus: Tap,
    pub minus: Tap,
    pub bias: u8,
    pub shift: u8,
}

/// A feature's bias and shift as whole words, which vectors load without further work.
#[derive(Clone, Copy)]
pub struct Binning {
    pub bias: u32,
    pub shift: u32,
    /// The bits of each byte that a shift of whole words leaves right.
    pub kept: u32,
}

impl Binning {
    pub const fn new(bias: u8, shift: u8) -> Self {
        let (bias, kept) = (u32::from_ne_bytes([bias; 4]), u32::from_ne_bytes([255 >> shift; 4]));
        Self { bias, shift: shift as u32, kept }
    }
}

/// The binning that the lean kernel has built in: 16 bins over differences of ±64.
pub const LEAN_BIAS: u8 = 64;
pub const LEAN_SHIFT: u8 = 3;
/// The lean kernel adds this many tables as bytes, so their entries are within ±31.
pub const LEAN_GROUP: usize = 4;
pub const LEAN_ENTRY: i8 = 31;

/// A table is indexed by the bins of `features` features, of `bits` each, the first highest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    features: usize,
    bits: u32,
}

impl Shape {
    pub const LEAN: Self = Self { features: 1, bits: 4 };
    /// The judges' shape.
    pub const PAIR: Self = Self { features: 2, bits: 3 };

    pub fn new(features: usize, bits: u32) -> Result<Self> {
        ensure!(
            (1..=MOST_TABLE_BITS as usize).contains(&features.saturating_mul(bits as usize)),
            "a table is indexed by 1 to {MOST_TABLE_BITS} bits"
        );
        Ok(Self { features, bits })
    }

    pub fn features(&self) -> usize {
        self.features
    }

    pub fn bits(&self) -> u32 {
        self.bits
    }

    pub fn entries(&self) -> usize {
        1 << (self.features * self.bits as usize)
    }
}

/// A window goes on if its score is at least `threshold` after the tables before `end`.
#[derive(Clone, Copy)]
pub struct Layer {
    pub end: usize,
    pub threshold: i16,
}

/// What a cascade does with its features' bins, whatever kind of feature they are.
#[derive(Clone)]
pub struct Tables {
    shape: Shape,
    /// Each table as whole blocks of 16 entries, the size of a byte shuffle.
    blocks: Vec<[i8; 16]>,
    layers: Vec<Layer>,
    /// Whether the score starts at zero in each layer, as in the published cascades.
    restarts: bool,
}

/// One layer's share of the [`Tables`].
#[derive(Clone, Copy)]
pub struct LayerTables<'a> {
    pub shape: Shape,
    /// The number of its first table.
    pub first: usize,
    pub blocks: &'a [[i8; 16]],
    pub threshold: i16,
    pub restarts: bool,
}

impl Tables {
    pub fn new(shape: Shape, entries: &[i8], layers: Vec<Layer>, restarts: bool) -> Result<Self> {
        let count = layers.last().map_or(0, |layer| layer.end);
        ensure!(
            count.checked_mul(shape.entries()) == Some(entries.len()),
            "the layers do not end with the last table"
        );
        ensure!(layers.is_sorted_by(|a, b| a.end < b.end), "the layers are out of order");
        let blocks = entries
            .chunks(shape.entries().min(16))
            .map(|part| std::array::from_fn(|index| part.get(index).copied().unwrap_or(0)));
        Ok(Self { shape, blocks: blocks.collect(), layers, restarts })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub fn layer(&self, index: usize) -> LayerTables<'_> {
        let first = index.checked_sub(1).map_or(0, |last| self.layers[last].end);
        let Layer { end, threshold } = self.layers[index];
        let each = self.shape.entries().div_ceil(16);
        let blocks = &self.blocks[first * each..end * each];
        LayerTables { shape: self.shape, first, blocks, threshold, restarts: self.restarts }
    }

    pub fn count(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.end)
    }

    pub fn check_feature_count(&self, count: usize) -> Result<()> {
        ensure!(
            count == self.count() * self.shape.features,
            "the features do not match the tables"
        );
        Ok(())
    }
}

#[derive(Clone)]
pub struct Cascade {
    /// Each feature's taps, packed as words so that their addresses vectorise.
    taps: Vec<[u32; 2]>,
    binnings: Vec<Binning>,
    tables: Tables,
    lean: bool,
}

impl Cascade {
    pub fn new(features: Vec<Feature>, tables: Tables) -> Result<Self> {
        tables.check_feature_count(features.len())?;
        ensure!(features.iter().all(|feature| feature.shift < 8), "a feature's shift is over 7");
        let lean = tables.shape == Shape::LEAN
            && tables.layers.iter().all(|layer| layer.end % LEAN_GROUP == 0)
            && tables
                .blocks
                .as_flattened()
                .iter()
                .all(|entry| entry.unsigned_abs() <= LEAN_ENTRY as u8)
            && features
                .iter()
                .all(|feature| (feature.bias, feature.shift) == (LEAN_BIAS, LEAN_SHIFT));
        let binnings =
            features.iter().map(|feature| Binning::new(feature.bias, feature.shift)).collect();
        let packed = |tap: Tap| u32::from_le_bytes([tap.plane, tap.x, tap.y, 0]);
        let taps =
            features.iter().map(|feature| [feature.plus, feature.minus].map(packed)).collect();
        Ok(Self { taps, binnings, tables, lean })
    }

    pub fn check_inside(&self, window: &Window) -> Result<()> {
        ensure!(self.taps().all(|tap| window.holds(tap)), "a feature lies outside its window");
        Ok(())
    }

    pub fn taps(&self) -> impl Iterator<Item = Tap> {
        self.taps.as_flattened().iter().map(|&tap| unpacked(tap))
    }

    pub fn binnings(&self) -> &[Binning] {
        &self.binnings
    }

    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// Whether the faster kernel gives this cascade's result.
    pub fn is_lean(&self) -> bool {
        self.lean
    }
}

#[inline(always)]
fn unpacked(word: u32) -> Tap {
    Tap { plane: word as u8, x: (word >> 8) as u8, y: (word >> 16) as u8 }
}

/// Where a cascade's features read in one layout, in cells from the window's first.
#[derive(Clone, Default)]
pub struct Addresses {
    cells: Vec<[u32; 2]>,
    furthest: u32,
}

impl Addresses {
    pub fn new(cascade: &Cascade, layout: &Layout) -> Self {
        dispatch!(simd::level(), simd => Self::new_with(simd, cascade, *layout))
    }

    #[inline(always)]
    fn new_with<S: Simd>(_: S, cascade: &Cascade, layout: Layout) -> Self {
        let mut cells = vec![[0; 2]; cascade.taps.len()];
        let mut furthest = 0;
        for (cell, tap) in cells.as_flattened_mut().iter_mut().zip(cascade.taps.as_flattened()) {
            *cell = layout.cell(unpacked(*tap));
            furthest = furthest.max(*cell);
        }
        Self { cells, furthest }
    }

    pub fn cells(&self) -> &[[u32; 2]] {
        &self.cells
    }

    /// No cell in [`Self::cells`] is past this one.
    pub fn furthest(&self) -> usize {
        self.furthest as usize
    }
}
