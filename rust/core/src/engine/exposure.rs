//! Stretching the levels of a dark or flat image. Windows even out their own contrast, but only
//! down to a floor that spares them noise.

use super::octave::Octave;

/// An image whose levels span at least this much is left as it is.
const AMPLE_RANGE: u8 = 128;
/// A smaller range is taken to be this one, which limits the gain to 16.
const LEAST_RANGE: u8 = 16;
/// So many pixels at each end of the range may be hot or dead. They are counted at half size.
const OUTLIERS: usize = 8;
/// Most photos show an ample range in an octave of so few pixels already.
const PIXELS_OF_A_GLANCE: usize = 4096;

#[derive(Clone, Copy)]
pub struct Stretch {
    darkest: u8,
    /// In sixteenths.
    gain: i16,
}

impl Stretch {
    /// `octaves` are the grey image and its halvings.
    pub fn needed_by(octaves: &[Octave]) -> Option<Self> {
        let half = octaves.get(1)?;
        let glance = Octave::glance(&octaves[1..], PIXELS_OF_A_GLANCE)?;
        let is_flat = |octave| Some(range(octave)).filter(|(_, span)| *span < AMPLE_RANGE);
        let (darkest, span) = is_flat(glance).and_then(|_| is_flat(half))?;
        Some(Self { darkest, gain: 16 * 255 / i16::from(span.max(LEAST_RANGE)) })
    }

    #[inline(always)]
    pub fn luma(&self, level: u8) -> u8 {
        ((u16::from(level.saturating_sub(self.darkest)) * self.gain as u16 + 8) >> 4).min(255) as u8
    }

    #[inline(always)]
    pub fn chroma(&self, level: u8, neutral: u8) -> u8 {
        let (level, neutral) = (i16::from(level), i16::from(neutral));
        ((((level - neutral) * self.gain + 8) >> 4) + neutral).clamp(0, 255) as u8
    }
}

/// The darkest level and the span of the levels, without the outliers.
fn range(octave: &Octave) -> (u8, u8) {
    let mut counts = [0; 256];
    for &level in octave.levels() {
        counts[usize::from(level)] += 1;
    }
    let is_past_outliers = || {
        let mut seen = 0;
        move |level: &u8| {
            seen += counts[usize::from(*level)];
            seen > OUTLIERS
        }
    };
    let darkest = (0..=255).find(is_past_outliers()).unwrap_or(0);
    let brightest = (0..=255).rev().find(is_past_outliers()).unwrap_or(255);
    (darkest, brightest.saturating_sub(darkest))
}
