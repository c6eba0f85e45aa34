//! Borrowed 8-bit images.

use crate::{Result, ensure};

/// Rows of packed pixels, with one channel (grey), or three or four (colour and ignored alpha).
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pixels: &'a [u8],
    width: usize,
    height: usize,
    channels: usize,
    blue_first: bool,
}

impl<'a> Image<'a> {
    pub fn new(
        pixels: &'a [u8],
        (height, width, channels): (usize, usize, usize),
        blue_first: bool,
    ) -> Result<Self> {
        ensure!(matches!(channels, 1 | 3 | 4), "an image has 1, 3 or 4 channels, not {channels}");
        let length = width.checked_mul(height).and_then(|area| area.checked_mul(channels));
        ensure!(length == Some(pixels.len()), "the pixels do not fill a {width}x{height} image");
        Ok(Self { pixels, width, height, channels, blue_first })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn blue_first(&self) -> bool {
        self.blue_first
    }

    pub fn pixels(&self) -> &'a [u8] {
        self.pixels
    }
}
