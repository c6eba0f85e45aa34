//! The values of Haar features on patches.

use fearless_simd::{dispatch, prelude::*};

use crate::integral::{self, Plane};
use crate::{Error, Result, ensure, simd, threads};

/// `[x, y, width, height, weight]`. A weight of zero marks an unused rectangle.
pub type Rectangle = [i32; 5];
pub type Feature = [Rectangle; 4];

/// With these limits, four weighted sums of 8-bit pixels fit 31 bits.
pub const LONGEST_SIDE: usize = 128;
const HEAVIEST_WEIGHT: i32 = 128;

/// Patches whose integral images are interleaved, so that one vector reads a corner of all.
const BATCH: usize = 16;
const FEATURES_A_JOB: usize = 256;

/// Grey patches of one size, one after another.
#[derive(Clone, Copy)]
pub struct Patches<'a> {
    pub pixels: &'a [u8],
    pub width: usize,
    pub height: usize,
}

struct Batch {
    integrals: Vec<[i32; BATCH]>,
    deviations: [f32; BATCH],
}

/// Fills `values` feature by feature with each patch's weighted sum of rectangles, divided by the
/// patch's standard deviation. A flat patch's values are zero.
pub fn evaluate(
    patches: Patches,
    features: &[Feature],
    values: &mut [f32],
    threads: usize,
) -> Result<()> {
    let Patches { pixels, width, height } = patches;
    ensure!(
        [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side)),
        "a patch's sides must be from 1 to {LONGEST_SIDE} pixels, not {width}x{height}"
    );
    features.iter().enumerate().try_for_each(|(index, feature)| {
        check(feature, width, height).map_err(|error| Error(format!("feature {index}: {error}")))
    })?;
    let (area, count) = (width * height, pixels.len() / (width * height));
    ensure!(count.checked_mul(features.len()) == Some(values.len()), "the values do not fit");
    if values.is_empty() {
        return Ok(());
    }
    let batches = pixels[..count * area].chunks(area * BATCH).collect();
    let batches = threads::map(threads, batches, |pixels| integrate(Patches { pixels, ..patches }));
    let jobs = features.chunks(FEATURES_A_JOB).zip(values.chunks_mut(FEATURES_A_JOB * count));
    threads::map(threads, jobs.collect(), |(features, values)| {
        dispatch!(simd::level(), simd => fill(simd, &batches, width + 1, features, values));
    });
    Ok(())
}

pub fn check(feature: &Feature, width: usize, height: usize) -> Result<()> {
    let fits = |start: i32, length: i32, side: usize| {
        start >= 0 && length > 0 && start.saturating_add(length) <= side as i32
    };
    for &[x, y, w, h, weight] in feature.iter().filter(|rectangle| rectangle[4] != 0) {
        ensure!(
            fits(x, w, width) && fits(y, h, height),
            "a {w}x{h} rectangle at ({x}, {y}) is not inside a {width}x{height} patch"
        );
        ensure!(
            (-HEAVIEST_WEIGHT..=HEAVIEST_WEIGHT).contains(&weight),
            "a weight of {weight} is past the limit of ±{HEAVIEST_WEIGHT}"
        );
    }
    Ok(())
}

fn integrate(Patches { pixels, width, height }: Patches) -> Batch {
    let mut table = vec![0; (width + 1) * (height + 1)];
    let mut batch = Batch { integrals: vec![[0; BATCH]; table.len()], deviations: [1.0; BATCH] };
    for (lane, pixels) in pixels.chunks_exact(width * height).enumerate() {
        integral::sums(Plane { pixels, width, height, stride: width }, &mut table, width + 1);
        for (entries, &sum) in batch.integrals.iter_mut().zip(&table) {
            entries[lane] = sum as i32;
        }
        let squares = pixels.iter().map(|&pixel| u32::from(pixel).pow(2)).sum();
        batch.deviations[lane] = deviation(pixels.len(), table[table.len() - 1], squares);
    }
    batch
}

/// What features are divided by: the standard deviation, or infinity where that is zero.
#[inline]
pub fn deviation(area: usize, sum: u32, squares: u32) -> f32 {
    let (area, sum) = (area as f64, f64::from(sum));
    let deviation = ((area * f64::from(squares) - sum * sum).sqrt() / area) as f32;
    if deviation > 0.0 { deviation } else { f32::INFINITY }
}

#[inline(always)]
fn fill<S: Simd>(_: S, batches: &[Batch], stride: usize, features: &[Feature], values: &mut [f32]) {
    let count = values.len() / features.len();
    for (first, batch) in (0..count).step_by(BATCH).zip(batches) {
        for (feature, values) in features.iter().zip(values.chunks_exact_mut(count)) {
            let mut sums = [0; BATCH];
            for &[x, y, w, h, weight] in feature.iter().filter(|rectangle| rectangle[4] != 0) {
                let at = |x: i32, y: i32| batch.integrals[y as usize * stride + x as usize];
                let (a, b, c, d) = (at(x, y), at(x + w, y), at(x, y + h), at(x + w, y + h));
                for lane in 0..BATCH {
                    sums[lane] += weight * (a[lane] - b[lane] - c[lane] + d[lane]);
                }
            }
            let scaled: [f32; BATCH] =
                std::array::from_fn(|lane| sums[lane] as f32 / batch.deviations[lane]);
            match values[first..].first_chunk_mut() {
                Some(whole) => *whole = scaled,
                None => values[first..].copy_from_slice(&scaled[..count - first]),
            }
        }
    }
}
