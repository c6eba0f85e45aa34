//! The tables of several outputs, packed so that one look-up serves two of them.
//!
//! Such tables are too large for a near cache, and nearly all their entries fit in four bits.

use fearless_simd::prelude::*;

use super::batch::MOST_LANES;
use super::cascade::{MOST_TABLE_BITS, Shape};
use super::lookup::{self, OnPlanes, Windows};
use crate::lanes::{among_64, among_64_in_any_block};
use crate::memory::prefetch;

const NIBBLE: u8 = 15;
const MOST_VECTORS: usize = MOST_LANES / 16;
/// While one table is added, the bytes of the one so much later are fetched.
const TABLES_AHEAD: usize = 7;

/// For each index, how far two outputs' entries are above their least in this table, a nibble
/// each. In a wide table, the byte belongs to one output.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([u8; 1 << MOST_TABLE_BITS]);

/// Tables of one kind whose nibbles never add up to more than a byte.
struct Run {
    length: usize,
    is_wide: bool,
}

/// Each patch's sum for one output. It wraps in 16 bits.
pub type Sums = [u16; MOST_LANES];

pub struct NibbleTables {
    rows: Vec<Row>,
    runs: Vec<Run>,
    /// For each output, the sum of its least entries.
    least: Vec<u16>,
}

impl NibbleTables {
    /// `entries` holds all the tables of each output in turn, and each table has `length`.
    /// Also gives the order in which the tables now come: the narrow ones first.
    pub fn new(entries: &[i8], outputs: usize, length: usize) -> (Self, Vec<usize>) {
        let count = entries.len() / outputs / length;
        let (mut lows, mut spans) = (Vec::with_capacity(outputs * count), vec![0; count]);
        let mut least = vec![0u16; outputs];
        for (number, own) in entries.chunks_exact(length).enumerate() {
            let (low, high) =
                own.iter().fold((i8::MAX, i8::MIN), |(low, high), &at| (low.min(at), high.max(at)));
            lows.push(low);
            spans[number % count] = high.abs_diff(low).max(spans[number % count]);
            least[number / count] = least[number / count].wrapping_add_signed(low.into());
        }
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|&table| spans[table] > NIBBLE);

        let (mut rows, mut runs, mut total) = (Vec::new(), Vec::<Run>::new(), 0u8);
        for &table in &order {
            let (is_wide, largest) = (spans[table] > NIBBLE, spans[table].min(NIBBLE));
            let first = rows.len();
            rows.resize(first + rows_each(outputs, is_wide), Row([0; _]));
            for output in 0..outputs {
                let (row, shift) = if is_wide { (output, 0) } else { (output / 2, output % 2 * 4) };
                let number = output * count + table;
                let own = &entries[number * length..][..length];
                for (byte, entry) in rows[first + row].0.iter_mut().zip(own) {
                    *byte |= (entry.wrapping_sub(lows[number]) as u8) << shift;
                }
            }
            match (runs.last_mut(), total.checked_add(largest)) {
                (Some(run), Some(sum)) if run.is_wide == is_wide => {
                    (run.length, total) = (run.length + 1, sum)
                }
                _ => {
                    runs.push(Run { length: 1, is_wide });
                    total = largest;
                }
            }
        }
        (Self { rows, runs, least }, order)
    }

    /// Each output's sums, for the first `LANES` of a batch's windows.
    #[inline(always)]
    pub fn sums<S: Simd, const LANES: usize>(
        &self,
        simd: S,
        windows: OnPlanes<LANES>,
        shape: Shape,
    ) -> Vec<Sums> {
        let (outputs, lanes, zero) = (self.least.len(), S::u8s::LEN, S::u8s::splat(simd, 0));
        let vectors = LANES.div_ceil(lanes);
        let mut sums = vec![[0; MOST_LANES]; outputs];
        // For each row and vector, the sum of the whole bytes and that of their high nibbles.
        let mut totals = vec![[[zero; 2]; MOST_VECTORS]; outputs];
        let (mut tables, mut ahead) = (windows.tables(shape), windows.tables(shape));
        ahead.nth(TABLES_AHEAD - 1);
        let mut rest = &self.rows[..];
        for run in &self.runs {
            let totals = &mut totals[..rows_each(outputs, run.is_wide)];
            for (_, table) in (0..run.length).zip(&mut tables) {
                if let Some(later) = ahead.next() {
                    later.fetch();
                }
                let mut indices = [zero; MOST_VECTORS];
                for (vector, indices) in indices[..vectors].iter_mut().enumerate() {
                    let windows = Windows::<S>::at(table, vector * lanes);
                    *indices = lookup::indices(simd, &windows, shape, 0);
                }
                let rows;
                (rows, rest) = rest.split_at(totals.len());
                for (row, totals) in rows.iter().zip(&mut *totals) {
                    prefetch(std::ptr::from_ref(row).wrapping_add(8 * TABLES_AHEAD));
                    for ([bytes, highs], &indices) in totals.iter_mut().zip(&indices[..vectors]) {
                        let entries = match LANES {
                            16 => among_64_in_any_block(simd, &row.0, indices),
                            _ => among_64(simd, &row.0, indices),
                        };
                        *bytes += entries;
                        *highs += entries >> 4;
                    }
                }
            }
            for (row, totals) in totals.iter_mut().enumerate() {
                let (low, high, shift) =
                    if run.is_wide { (row, row, 4) } else { (2 * row, 2 * row + 1, 0) };
                for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                    let [bytes, highs] = std::mem::replace(total, [zero; 2]);
                    add(simd, &mut sums[low][vector * lanes..], bytes - (highs << 4), 0);
                    if let Some(sums) = sums.get_mut(high) {
                        add(simd, &mut sums[vector * lanes..], highs, shift);
                    }
                }
            }
        }
        for (sums, &least) in sums.iter_mut().zip(&self.least) {
            let (own, rest) = sums.split_at_mut(LANES);
            own.iter_mut().for_each(|sum| *sum = sum.wrapping_add(least));
            // The other blocks hold parts of the same sums.
            for parts in rest.chunks(16).take(if LANES == 16 { lanes / 16 - 1 } else { 0 }) {
                own.iter_mut().zip(parts).for_each(|(sum, &part)| *sum = sum.wrapping_add(part));
            }
        }
        sums
    }
}

fn rows_each(outputs: usize, is_wide: bool) -> usize {
    if is_wide { outputs } else { outputs.div_ceil(2) }
}

#[inline(always)]
fn add<S: Simd>(simd: S, sums: &mut [u16], bytes: S::u8s, shift: u32) {
    let (low, high) = bytes.widen();
    for (sums, words) in sums.chunks_exact_mut(S::u16s::LEN).zip([low, high]) {
        (S::u16s::from_slice(simd, sums) + (words << shift)).store_slice(sums);
    }
}
