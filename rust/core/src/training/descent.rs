//! Gradient descent on all the pair tables of some outputs at once, in floating point.
//!
//! Boosting fits one table at a time, to all the samples that it holds. Here every sample moves
//! every table a little, so the samples can stream by, and no batch of them is learnt by heart.

use fearless_simd::{dispatch, f32x8, prelude::*};

use crate::{simd, threads};

pub const OUTPUTS: usize = 8;
const BINS: usize = 8;
pub const ENTRIES: usize = BINS * BINS;
/// Tables in one job. It is fixed, so that the sums round alike on any number of threads.
const JOB: usize = 128;

pub type Values = [f32; OUTPUTS];
pub type Table = [Values; ENTRIES];

/// Each sample's sum of entries. `indices` has a row for each table, and all are `count` long.
pub fn sums(tables: &[Table], indices: &[&[u8]], count: usize, threads: usize) -> Vec<Values> {
    let jobs = tables.chunks(JOB).zip(indices.chunks(JOB)).collect();
    let parts = threads::map(threads, jobs, |(tables, indices)| {
        let mut sums = vec![[0.0; OUTPUTS]; count];
        dispatch!(simd::level(), simd => add_entries(simd, tables, indices, &mut sums));
        sums
    });
    let mut sums = vec![[0.0; OUTPUTS]; count];
    for part in parts {
        for (sum, value) in sums.as_flattened_mut().iter_mut().zip(part.as_flattened()) {
            *sum += value;
        }
    }
    sums
}

#[inline(always)]
fn entry<S: Simd>(simd: S, table: &Table, index: u8) -> f32x8<S> {
    f32x8::from_slice(simd, &table[usize::from(index) % ENTRIES])
}

#[inline(always)]
fn add_entries<S: Simd>(simd: S, tables: &[Table], indices: &[&[u8]], sums: &mut [Values]) {
    // Two tables at a time halve the stores.
    let blank = [[0.0; OUTPUTS]; ENTRIES];
    for (tables, rows) in tables.chunks(2).zip(indices.chunks(2)) {
        let (first, second) = (&tables[0], tables.get(1).unwrap_or(&blank));
        for ((sum, &a), &b) in sums.iter_mut().zip(rows[0]).zip(rows[rows.len() - 1]) {
            let both = entry(simd, first, a) + entry(simd, second, b);
            (f32x8::from_slice(simd, sum) + both).store_slice(sum);
        }
    }
}

/// Adds each sample's `slopes` to the entries at its indices, and `smoothing` times as much to
/// their neighbours. A move counts by the `gains` both of its own bin and of the bin it reaches.
pub fn descend(
    tables: &mut [Table],
    indices: &[&[u8]],
    slopes: &[Values],
    gains: &[[f32; ENTRIES]],
    smoothing: f32,
    threads: usize,
) {
    let jobs = tables.chunks_mut(JOB).zip(indices.chunks(JOB)).zip(gains.chunks(JOB)).collect();
    threads::map(threads, jobs, |((tables, indices), gains)| {
        dispatch!(simd::level(), simd => {
            for ((table, indices), gains) in tables.iter_mut().zip(indices).zip(gains) {
                step(simd, table, indices, slopes, gains, smoothing);
            }
        });
    });
}

#[inline(always)]
fn step<S: Simd>(
    simd: S,
    table: &mut Table,
    indices: &[u8],
    slopes: &[Values],
    gains: &[f32; ENTRIES],
    smoothing: f32,
) {
    let mut moves = [f32x8::splat(simd, 0.0); ENTRIES];
    for (slope, &index) in slopes.iter().zip(indices) {
        moves[usize::from(index) % ENTRIES] += f32x8::from_slice(simd, slope);
    }
    for (total, &gain) in moves.iter_mut().zip(gains) {
        *total *= gain;
    }
    let moves = smoothed::<S, BINS>(&smoothed::<S, 1>(&moves, smoothing), smoothing);
    for ((entry, total), &gain) in table.iter_mut().zip(moves).zip(gains) {
        (f32x8::from_slice(simd, entry) + total * gain).store_slice(entry);
    }
}

/// Along the feature whose bins are `STRIDE` apart. An end bin is its own missing neighbour.
#[inline(always)]
fn smoothed<S: Simd, const STRIDE: usize>(
    bins: &[f32x8<S>; ENTRIES],
    share: f32,
) -> [f32x8<S>; ENTRIES] {
    let mut out = *bins;
    for (index, out) in out.iter_mut().enumerate() {
        let place = index / STRIDE % BINS;
        let before = index - STRIDE * usize::from(place > 0);
        let after = index + STRIDE * usize::from(place + 1 < BINS);
        *out += (bins[before] + bins[after]) * share;
    }
    out
}
