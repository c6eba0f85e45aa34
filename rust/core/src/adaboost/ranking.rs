//! One feature's samples in order of value, cut into bins of about equal counts.

use super::binned::MOST_BINS;

/// Marks a sample whose successor has a greater value, so that a threshold fits between them.
const GAP_ABOVE: u32 = 1 << 31;
pub(super) const MOST_SAMPLES: usize = GAP_ABOVE as usize;

pub(super) struct Ranking {
    order: Vec<u32>,
    /// The rank at which each bin starts.
    starts: [u32; MOST_BINS + 1],
    /// Which bins hold more than one value.
    pub mixed: [bool; MOST_BINS],
}

impl Ranking {
    /// Also fills `bins`. Equal values share a bin, and a common value has one to itself.
    pub fn new(values: &[f64], bins: &mut [u8]) -> Self {
        let mut order = sorted_samples(values);
        let (mut counts, mut mixed) = ([0; MOST_BINS], [false; MOST_BINS]);
        let (mut rank, bins_a_rank) = (0, MOST_BINS as f64 / values.len() as f64);
        for equals in order.chunk_by_mut(|&a, &b| values[a as usize] == values[b as usize]) {
            let bin = usize::from((f64::from(rank + equals.len() as u32 / 2) * bins_a_rank) as u8);
            equals.iter().for_each(|&sample| bins[sample as usize] = bin as u8);
            mixed[bin] = counts[bin] > 0;
            counts[bin] += equals.len() as u32;
            rank += equals.len() as u32;
            if (rank as usize) < values.len() {
                equals[equals.len() - 1] |= GAP_ABOVE;
            }
        }
        let mut starts = [0; MOST_BINS + 1];
        for (bin, count) in counts.into_iter().enumerate() {
            starts[bin + 1] = starts[bin] + count;
        }
        Self { order, starts, mixed }
    }

    pub fn ranks_in(&self, bin: usize) -> std::ops::Range<usize> {
        self.starts[bin] as usize..self.starts[bin + 1] as usize
    }

    pub fn sample(&self, rank: usize) -> usize {
        (self.order[rank] & !GAP_ABOVE) as usize
    }

    pub fn has_gap_above(&self, rank: usize) -> bool {
        self.order[rank] & GAP_ABOVE != 0
    }
}

fn sorted_samples(values: &[f64]) -> Vec<u32> {
    // A key holds a value's leading 32 bits, made to rise with it, above its index.
    let key = |(sample, &value): (usize, &f64)| {
        let bits = (value + 0.0).to_bits();
        let rising = if value < 0.0 { !bits } else { bits | 1 << 63 };
        rising >> 32 << 32 | sample as u64
    };
    let mut keys = sorted_by_upper_half(values.iter().enumerate().map(key).collect());
    for close in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|close| close.len() > 1) {
        let value = |key: u64| values[key as u32 as usize];
        close.sort_unstable_by(|&a, &b| value(a).total_cmp(&value(b)));
    }
    keys.iter().map(|&key| key as u32).collect()
}

/// A radix sort, which keeps binning linear in the samples.
fn sorted_by_upper_half(mut keys: Vec<u64>) -> Vec<u64> {
    const BITS: usize = 11;
    let mut moved = vec![0; keys.len()];
    for shift in (32..64).step_by(BITS) {
        let digit = |key: u64| (key >> shift) as usize % (1 << BITS);
        let mut places = [0_u32; 1 << BITS];
        keys.iter().for_each(|&key| places[digit(key)] += 1);
        places.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        for &key in &keys {
            moved[places[digit(key)] as usize] = key;
            places[digit(key)] += 1;
        }
        std::mem::swap(&mut keys, &mut moved);
    }
    keys
}
