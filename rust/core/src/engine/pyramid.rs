//! An image's planes with their halvings, from which every scale is resampled.

use std::hint::black_box;

use super::channel::{NEUTRAL, Source};
use super::exposure::Stretch;
use super::octave::{Octave, halve};
use crate::image::Image;
use crate::{Result, chroma, ensure, grey, threads};

/// With these limits, offsets and sixteenths of a pixel fit in 32 bits.
const MOST_PIXELS: usize = 1 << 30;
const LONGEST_SIDE: usize = 1 << 20;

/// Resampling takes the first octave in which a step is shorter than this many pixels.
pub const LONGEST_STEP: f32 = 1.75;

/// An image is monochrome if its chroma spans no more levels, in an octave of so few pixels.
const MONOCHROME_SPAN: u8 = 10;
const PIXELS_OF_A_GLANCE: usize = 1 << 14;

/// Where a pyramid's chroma comes from.
#[derive(Clone, Copy)]
pub enum Colour<'a> {
    /// The model reads none.
    Unused,
    /// The image's own pixels, if they have colour.
    OfImage,
    /// Cb and then Cr, each of half the image's width and height, rounded up.
    Planes(&'a [u8]),
}

pub struct Pyramid {
    luma: Vec<Octave>,
    /// Cb and Cr start at half the image's size. A grey image has no octaves of them.
    chroma: [Vec<Octave>; 2],
}

fn is_halved(octave: &Octave) -> bool {
    octave.width().min(octave.height()) > 4
}

fn with_halvings(mut octaves: Vec<Octave>, threads: usize) -> Vec<Octave> {
    while let Some(last) = octaves.last().filter(|last| is_halved(last)) {
        octaves.push(last.halved(threads));
    }
    octaves
}

impl Pyramid {
    /// With `evens_exposure`, a dark or flat image is stretched to the whole range of levels.
    pub fn new(
        image: &Image,
        colour: Colour,
        evens_exposure: bool,
        threads: usize,
    ) -> Result<Self> {
        let (width, height) = (image.width(), image.height());
        ensure!(width > 0 && height > 0, "the image has no pixels");
        ensure!(
            width.max(height) <= LONGEST_SIDE && width * height <= MOST_PIXELS,
            "a {width}x{height} image is past the limits of {MOST_PIXELS} pixels and \
             {LONGEST_SIDE} on a side"
        );
        // A failed allocation would abort the process, so the room for a large one is tried first.
        let needed = width * height * if matches!(colour, Colour::Unused) { 3 } else { 5 } / 2;
        ensure!(
            needed < 1 << 22 || black_box(&mut Vec::<u8>::new()).try_reserve_exact(needed).is_ok(),
            "there is not enough memory to scan a {width}x{height} image"
        );
        let (first, chroma) = first_octaves(image, colour, threads)?;
        let mut luma = with_halvings(first, threads);
        let stretch = evens_exposure.then(|| Stretch::needed_by(&luma)).flatten();
        if let Some(stretch) = stretch {
            let first = luma.swap_remove(0).mapped(|level| stretch.luma(level));
            luma = with_halvings(vec![first], threads);
        }
        let chroma = chroma.map(|planes| {
            planes.map(|first| match stretch {
                Some(stretch) => first.mapped(|level| stretch.chroma(level, NEUTRAL)),
                None => first,
            })
        });
        let chroma = chroma.map(|planes| planes.map(|first| with_halvings(vec![first], threads)));
        Ok(Self { luma, chroma: chroma.unwrap_or_default() })
    }

    pub fn width(&self) -> usize {
        self.luma[0].width()
    }

    pub fn height(&self) -> usize {
        self.luma[0].height()
    }

    /// Whether the image is grey, or has one even tint.
    pub fn is_monochrome(&self) -> bool {
        self.chroma.iter().filter_map(|all| Octave::glance(all, PIXELS_OF_A_GLANCE)).all(|octave| {
            let levels = octave.levels().iter();
            let (low, high) =
                levels.fold((255, 0), |(low, high), &level| (level.min(low), level.max(high)));
            high - low <= MONOCHROME_SPAN
        })
    }

    /// The grey octave to resample at `step` image pixels a sample, and its scale (1, ½, ¼, …).
    pub fn octave_for(&self, step: f32) -> (&Octave, f32) {
        chosen(&self.luma, 1.0, step)
    }

    /// The same for any source, if the image has it.
    pub fn octave_of(&self, source: Source, step: f32) -> Option<(&Octave, f32)> {
        let (octaves, scale) = match source {
            Source::Luma => (&self.luma, 1.0),
            Source::Cb => (&self.chroma[0], 0.5),
            Source::Cr => (&self.chroma[1], 0.5),
            Source::Aspect => return None,
        };
        (!octaves.is_empty()).then(|| chosen(octaves, scale, step))
    }
}

fn chosen(octaves: &[Octave], mut scale: f32, step: f32) -> (&Octave, f32) {
    let mut index = 0;
    while step * scale >= LONGEST_STEP && index + 1 < octaves.len() {
        index += 1;
        scale *= 0.5;
    }
    (&octaves[index], scale)
}

/// Grey, its first halving and chroma are made band by band, so that the image comes from memory only once.
fn first_octaves(
    image: &Image,
    colour: Colour,
    threads: usize,
) -> Result<(Vec<Octave>, Option<[Octave; 2]>)> {
    let half = (image.width().div_ceil(2), image.height().div_ceil(2));
    let has_colour = match colour {
        Colour::Unused => false,
        Colour::OfImage => image.channels() > 1,
        Colour::Planes(planes) => {
            ensure!(planes.len() == 2 * half.0 * half.1, "the chroma planes have the wrong size");
            true
        }
    };
    let mut luma = Octave::unfilled((image.width(), image.height()));
    let mut chroma = has_colour.then(|| [Octave::unfilled(half), Octave::unfilled(half)]);
    let rows = luma.band_rows();
    let mut pairs =
        chroma.iter_mut().flat_map(|[cb, cr]| cb.bands(rows / 2).zip(cr.bands(rows / 2)));
    let mut halved = is_halved(&luma).then(|| luma.unfilled_half());
    let mut halves = halved.iter_mut().flat_map(|octave| octave.bands(rows / 2));
    let bands = (0..).step_by(rows).zip(luma.bands(rows));
    let jobs = bands.map(|band| (band, halves.next(), pairs.next())).collect();
    threads::map(threads, jobs, |((first_row, band), halved, pair)| {
        // Chroma comes first, since it has more to compute while it waits for the pixels.
        match (pair.map(<[_; 2]>::from), colour) {
            (None, _) => {}
            (Some(bands), Colour::Planes(planes)) => {
                for (band, plane) in bands.into_iter().zip(planes.chunks(half.0 * half.1)) {
                    band.copy_from_slice(&plane[first_row / 2 * half.0..][..band.len()]);
                }
            }
            (Some(bands), _) => chroma::convert_into(image, first_row / 2, bands),
        }
        grey::convert_into(image, first_row * image.width(), band);
        if let Some(out) = halved {
            halve(band, image.width(), out);
        }
    });
    Ok(([luma].into_iter().chain(halved).collect(), chroma))
}
