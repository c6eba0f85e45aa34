//! The grey image and its halvings, from which every scale is resampled.

use std::hint::black_box;

use fearless_simd::{dispatch, prelude::*};

use crate::image::Image;
use crate::{Result, ensure, grey, simd, threads};

/// With these limits, offsets and sixteenths of a pixel fit in 32 bits.
const MOST_PIXELS: usize = 1 << 30;
const LONGEST_SIDE: usize = 1 << 20;

/// Resampling takes the first octave in which a step is shorter than this many pixels.
pub const LONGEST_STEP: f32 = 1.75;

/// Pixels that one job converts or halves.
const BAND_PIXELS: usize = 1 << 18;

/// An octave of so many pixels is still in a cache when its patches are cut.
const MOST_CACHED_PIXELS: usize = 1 << 22;

pub struct Octave {
    /// The rows, then a spare row and 16 spare bytes, which resampling reads with no weight.
    pixels: Vec<u8>,
    width: usize,
    height: usize,
}

impl Octave {
    /// An octave whose rows are written in bands by `fill(first_row, rows)`.
    fn build(
        (width, height): (usize, usize),
        threads: usize,
        fill: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Self {
        let mut pixels = vec![0; width * (height + 1) + 16];
        ask_for_huge_pages(&mut pixels);
        let rows = BAND_PIXELS.div_ceil(width);
        let bands = pixels[..width * height].chunks_mut(rows * width).enumerate().collect();
        threads::map(threads, bands, |(index, band)| fill(index * rows, band));
        Self { pixels, width, height }
    }

    fn halved(&self, threads: usize) -> Self {
        let size = (self.width.div_ceil(2), self.height.div_ceil(2));
        Self::build(size, threads, |first_row, band| {
            dispatch!(simd::level(), simd => self.halve_rows(simd, first_row, band));
        })
    }

    /// Means of 2×2 blocks. An odd last row or column pairs with itself.
    #[inline(always)]
    fn halve_rows<S: Simd>(&self, simd: S, first_row: usize, band: &mut [u8]) {
        let lanes = S::u8s::LEN;
        for (row, out) in (first_row..).zip(band.chunks_mut(self.width.div_ceil(2))) {
            let top = self.row(2 * row);
            let bottom = self.row((2 * row + 1).min(self.height - 1));
            let pairs = self.width / 2;
            let mut done = 0;
            while done < pairs && pairs >= lanes {
                // The last vector overlaps the one before it.
                let at = done.min(pairs - lanes);
                let low = block_means(simd, &top[2 * at..], &bottom[2 * at..]);
                let high = block_means(simd, &top[2 * at + lanes..], &bottom[2 * at + lanes..]);
                low.relaxed_narrow(high).store_slice(&mut out[at..at + lanes]);
                done = at + lanes;
            }
            for (column, mean) in out.iter_mut().enumerate().skip(done) {
                let (left, right) = (2 * column, (2 * column + 1).min(self.width - 1));
                let block = [top[left], top[right], bottom[left], bottom[right]];
                *mean = ((block.map(u16::from).iter().sum::<u16>() + 2) >> 2) as u8;
            }
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    /// All pixels, with the spare row and bytes.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// Loads the pixels within `reach` of a point. Whoever samples them row by row would wait for
    /// one cache miss after another, and here the misses overlap.
    pub fn fetch_around(&self, centre: [f32; 2], reach: [f32; 2]) {
        if self.pixels.len() <= MOST_CACHED_PIXELS {
            return;
        }
        let [columns, rows] = [(0, self.width), (1, self.height)].map(|(axis, length)| {
            let pixel = |at: f32| (at as usize).min(length - 1);
            pixel(centre[axis] - reach[axis])..pixel(centre[axis] + reach[axis]) + 1
        });
        let mut any = 0;
        for row in rows {
            let pixels = self.row(row).get(columns.clone()).unwrap_or_default();
            any |= pixels.iter().step_by(64).fold(*pixels.last().unwrap_or(&0), |a, b| a | b);
        }
        black_box(any);
    }

    /// The pixels from the start of a row on.
    pub fn row(&self, row: usize) -> &[u8] {
        &self.pixels[row * self.width..]
    }
}

/// A very large image has too many small pages to fault in and to find again cheaply.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(pixels: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    if pixels.len() >= 8 * HUGE_PAGE {
        let skip = pixels.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let pages = pixels[skip..].as_chunks_mut::<HUGE_PAGE>().0;
        // SAFETY: the range lies within `pixels`, and this advice never changes its contents.
        unsafe {
            libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [u8]) {}

#[inline(always)]
fn block_means<S: Simd>(simd: S, top: &[u8], bottom: &[u8]) -> S::u16s {
    let top = S::u8s::from_slice(simd, &top[..S::u8s::LEN]).pairwise_widening_add();
    let bottom = S::u8s::from_slice(simd, &bottom[..S::u8s::LEN]).pairwise_widening_add();
    (top + bottom + 2) >> 2
}

pub struct Pyramid {
    octaves: Vec<Octave>,
}

impl Pyramid {
    pub fn new(image: &Image, threads: usize) -> Result<Self> {
        let (width, height) = (image.width(), image.height());
        ensure!(width > 0 && height > 0, "the image has no pixels");
        ensure!(
            width.max(height) <= LONGEST_SIDE && width * height <= MOST_PIXELS,
            "a {width}x{height} image is past the limits of {MOST_PIXELS} pixels and \
             {LONGEST_SIDE} on a side"
        );
        // A failed allocation would abort the process, so the room for a large one is tried first.
        let needed = width * height * 3 / 2;
        ensure!(
            needed < 1 << 22 || black_box(&mut Vec::<u8>::new()).try_reserve_exact(needed).is_ok(),
            "there is not enough memory to scan a {width}x{height} image"
        );
        let mut octaves = vec![Octave::build((width, height), threads, |first_row, band| {
            grey::convert_into(image, first_row * width, band);
        })];
        while let Some(last) = octaves.last().filter(|last| last.width.min(last.height) > 4) {
            octaves.push(last.halved(threads));
        }
        Ok(Self { octaves })
    }

    pub fn width(&self) -> usize {
        self.octaves[0].width
    }

    pub fn height(&self) -> usize {
        self.octaves[0].height
    }

    /// The octave to resample at `step` image pixels a sample, and its scale (1, ½, ¼, …).
    pub fn octave_for(&self, step: f32) -> (&Octave, f32) {
        let (mut index, mut scale) = (0, 1.0);
        while step * scale >= LONGEST_STEP && index + 1 < self.octaves.len() {
            index += 1;
            scale *= 0.5;
        }
        (&self.octaves[index], scale)
    }
}
