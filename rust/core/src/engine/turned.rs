//! Bilinear sampling of a turned patch, whose pixels must be gathered one by one.

use fearless_simd::{i16x16, i32x8, prelude::*, u16x16, u32x8};

use super::octave::Octave;
use crate::lanes::weighted_pairs;

/// For x and for y: the centre in sixteenths, its further fraction, and the moves for half a
/// sample across and down.
pub type Maps = [[i32; 4]; 2];

/// Where each sample lies. It serves any octave of one size.
#[derive(Default)]
pub struct Turned {
    /// Each sample's column and row, in half samples from the patch's centre.
    grid: [Vec<i32>; 2],
    /// The size of the octave that holds every one of `offsets`.
    octave: [usize; 2],
    offsets: Vec<u32>,
    /// The weights of the left and the right pixels, twice, in bytes.
    across: Vec<u32>,
    /// The weights of the upper and the lower pixels, in 16 bits each.
    down: Vec<u32>,
    /// The four pixels at each offset.
    squares: Vec<u32>,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned(u16);

impl Turned {
    /// The patch's size is the same in every call.
    #[inline(always)]
    pub fn lay(&mut self, size: (usize, usize), octave: &Octave, maps: Maps) {
        if self.offsets.is_empty() {
            self.allocate(size);
        }
        self.octave = [octave.width(), octave.height()];
        let (width, last) = (octave.width() as u32, self.octave.map(|side| (side as i32 - 1) << 4));
        let grid = self.grid[0].iter().zip(&self.grid[1]);
        let outs = self.offsets.iter_mut().zip(self.across.iter_mut().zip(&mut self.down));
        for ((&column, &row), (offset, (across, down))) in grid.zip(outs) {
            let x = sixteenths(maps[0], column, row).max(0).min(last[0]) as u32;
            let y = sixteenths(maps[1], column, row).max(0).min(last[1]) as u32;
            let pair = (16 - (x & 15)) | (x & 15) << 8;
            (*across, *down) = (pair | pair << 16, (16 - (y & 15)) | (y & 15) << 16);
            *offset = (y >> 4) * width + (x >> 4);
        }
    }

    fn allocate(&mut self, (width, height): (usize, usize)) {
        let length = (width * height).next_multiple_of(32);
        self.grid = [vec![0; length], vec![0; length]];
        for row in 0..height {
            for (column, x) in self.grid[0][row * width..][..width].iter_mut().enumerate() {
                *x = 2 * column as i32 + 1 - width as i32;
            }
            self.grid[1][row * width..][..width].fill(2 * row as i32 + 1 - height as i32);
        }
        [self.offsets, self.across, self.down, self.squares] = [(); 4].map(|()| vec![0; length]);
    }

    /// Writes the samples in whole blocks of 32.
    #[inline(always)]
    pub fn cut<S: Simd>(&mut self, simd: S, octave: &Octave, out: &mut [u8]) {
        assert!(self.octave == [octave.width(), octave.height()], "the samples lie in the octave");
        let (pixels, below) = (octave.pixels(), &octave.pixels()[octave.width()..]);
        let offsets = self.offsets.as_chunks::<8>().0;
        for (squares, offsets) in self.squares.as_chunks_mut::<8>().0.iter_mut().zip(offsets) {
            for (square, &offset) in squares.iter_mut().zip(offsets) {
                let pair = |rows: &[u8]| {
                    // SAFETY: the offset was clamped to the pixels of an octave of this size, and a
                    // spare row and 16 spare bytes follow them, so the pair there and the pair below
                    // it exist. The read is volatile only to keep it from becoming a slow gather.
                    let pair = unsafe {
                        rows.as_ptr().add(offset as usize).cast::<Unaligned>().read_volatile()
                    };
                    u32::from(u16::from_le(pair.0))
                };
                *square = pair(pixels) | pair(below) << 16;
            }
        }
        let weights = self.across.as_chunks::<32>().0.iter().zip(self.down.as_chunks::<32>().0);
        let blocks = self.squares.as_chunks::<32>().0.iter().zip(out.as_chunks_mut::<32>().0);
        for ((squares, out), (across, down)) in blocks.zip(weights) {
            let mut quarters = [i32x8::splat(simd, 0); 4];
            for (quarter, at) in quarters.iter_mut().zip([0..8, 8..16, 16..24, 24..32]) {
                let squares = u32x8::from_slice(simd, &squares[at.clone()]).to_bytes();
                let across = u32x8::from_slice(simd, &across[at.clone()]).to_bytes();
                let rows: i16x16<S> = weighted_pairs(squares, across).bitcast();
                let down: i16x16<S> = u32x8::from_slice(simd, &down[at]).bitcast();
                *quarter = (rows.pairwise_dot_product(down) + 128) >> 8;
            }
            let low: u16x16<S> = quarters[0].relaxed_narrow(quarters[1]).bitcast();
            low.relaxed_narrow(quarters[2].relaxed_narrow(quarters[3]).bitcast()).store_slice(out);
        }
    }
}

#[inline(always)]
fn sixteenths([whole, fraction, across, down]: [i32; 4], column: i32, row: i32) -> i32 {
    let moved = column.wrapping_mul(across).wrapping_add(row.wrapping_mul(down));
    whole.wrapping_add(moved.wrapping_add(fraction) >> 12)
}
