//! Tables whose entries for eight outputs share a word, so that one addition serves them all.

use std::ops::Range;

use super::batch::MOST_LANES;
use super::cascade::MOST_TABLE_BITS;
use crate::memory::prefetch;

pub const TOGETHER: usize = 8;
const LONGEST_RUN: usize = 32;
const MOST_ENTRIES: usize = 1 << MOST_TABLE_BITS;

/// For each index, a byte for each output: how far its entry is above its least in this table.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Table([u64; MOST_ENTRIES]);

/// Each patch's sum for each of [`TOGETHER`] outputs. They wrap in 16 bits.
pub type Sums = [[i16; TOGETHER]; MOST_LANES];

struct Outputs {
    tables: Vec<Table>,
    /// The sum of each output's least entries.
    least: [i16; TOGETHER],
}

pub struct WordTables {
    outputs: Vec<Outputs>,
    /// The bytes of a run of tables never add up to a carry.
    runs: Vec<Range<usize>>,
}

impl WordTables {
    /// `entries` holds `count` tables of `length` entries for each output in turn.
    pub fn new(entries: &[i8], outputs: usize, count: usize, length: usize) -> Self {
        let mut spans = vec![0; count];
        let together = |first: usize| {
            let mut least = [0i16; TOGETHER];
            let tables = spans.iter_mut().enumerate().map(|(table, span)| {
                let mut rows = [[0; MOST_ENTRIES]; TOGETHER];
                for ((row, least), output) in rows.iter_mut().zip(&mut least).zip(first..outputs) {
                    let own = &entries[(output * count + table) * length..][..length];
                    let low = own.iter().fold(i8::MAX, |low, &entry| low.min(entry));
                    row.iter_mut().zip(own).for_each(|(byte, entry)| *byte = entry.abs_diff(low));
                    *least = least.wrapping_add(low.into());
                }
                *span = rows.as_flattened().iter().fold(*span, |span, &byte| byte.max(span));
                Table(std::array::from_fn(|index| {
                    (0..TOGETHER).fold(0, |word, at| word | u64::from(rows[at][index]) << (8 * at))
                }))
            });
            Outputs { tables: tables.collect(), least }
        };
        let outputs = (0..outputs).step_by(TOGETHER).map(together).collect();
        let (mut runs, mut total): (Vec<Range<usize>>, u8) = (Vec::new(), 0);
        for (table, &span) in spans.iter().enumerate() {
            match (runs.last_mut(), total.checked_add(span)) {
                (Some(run), Some(sum)) if run.len() < LONGEST_RUN => {
                    (run.end, total) = (table + 1, sum)
                }
                _ => {
                    runs.push(table..table + 1);
                    total = span;
                }
            }
        }
        Self { outputs, runs }
    }

    /// The sums of `count` patches. `find(first, rows)` writes their indices into some tables.
    pub fn sums(&self, count: usize, find: impl Fn(usize, &mut [[u8; MOST_LANES]])) -> Vec<Sums> {
        let mut all: Vec<Sums> = self.outputs.iter().map(|each| [each.least; MOST_LANES]).collect();
        let mut indices = [[0; MOST_LANES]; LONGEST_RUN];
        for run in &self.runs {
            let indices = &mut indices[..run.len()];
            find(run.start, indices);
            for (outputs, sums) in self.outputs.iter().zip(&mut all) {
                add_run(
                    &outputs.tables[run.start..],
                    indices,
                    &mut sums[..count.next_multiple_of(8)],
                );
            }
        }
        all
    }
}

/// Eight patches go through the tables together, each with its word in a register.
fn add_run(tables: &[Table], indices: &[[u8; MOST_LANES]], sums: &mut [[i16; TOGETHER]]) {
    // The tables are too large for the second-level cache, so later ones are fetched meanwhile.
    let lines_each = 8usize.div_ceil(sums.len().max(8) / 8);
    let mut ahead = tables.as_ptr().wrapping_add(LONGEST_RUN).cast::<[u8; 64]>();
    for (group, sums) in sums.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let mut words = [0u64; 8];
        for (table, indices) in tables.iter().zip(indices) {
            for _ in 0..lines_each {
                prefetch(ahead.cast());
                ahead = ahead.wrapping_add(1);
            }
            for (word, &index) in words.iter_mut().zip(&indices.as_chunks::<8>().0[group % 8]) {
                *word = word.wrapping_add(table.0[usize::from(index) % MOST_ENTRIES]);
            }
        }
        add_bytes(&words, sums);
    }
}

/// Kept apart, or the compiler would hold the words in vectors and fill those lane by lane.
#[inline(never)]
fn add_bytes(words: &[u64; 8], sums: &mut [[i16; TOGETHER]; 8]) {
    let bytes = words.map(u64::to_le_bytes);
    for (sum, &byte) in sums.as_flattened_mut().iter_mut().zip(bytes.as_flattened()) {
        *sum = sum.wrapping_add(byte.into());
    }
}
