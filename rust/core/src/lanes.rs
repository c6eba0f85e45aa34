//! The few vector operations that `fearless_simd` lacks. A block is 128 bits of a vector.

#[cfg(target_arch = "x86")]
use std::arch::x86::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
use fearless_simd::Level;
use fearless_simd::{prelude::*, u8x16, u8x32, u16x16};

/// The most 16-bit lanes in a vector.
pub const MOST_LANES: usize = 32;

/// The first `length` items of `buffer` from a cache line's start, grown as needed.
pub fn aligned<T: Copy + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length + 64 {
        *buffer = vec![T::default(); length + 64];
    }
    let start = buffer.as_ptr().addr().wrapping_neg() % 64 / size_of::<T>();
    &mut buffer[start..][..length]
}

/// Returns the intrinsic's result for two vectors if the level is AVX-512 or AVX2.
macro_rules! return_on_x86 {
    ($a:ident, $b:ident, $avx512:ident, $avx2:ident) => {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            use std::mem::transmute_copy as cast;
            // SAFETY: the token proves that the processor has the instruction, and each level's
            // native vectors are its registers' bits.
            unsafe {
                match $a.token().level() {
                    Level::Avx512(_) => return cast(&$avx512(cast(&$a), cast(&$b))),
                    Level::Avx2(_) => return cast(&$avx2(cast(&$a), cast(&$b))),
                    _ => {}
                }
            }
        }
    };
}

/// Each product divided by 65,536, rounded down.
#[inline(always)]
pub fn high_product<S: Simd>(a: S::i16s, b: S::i16s) -> S::i16s {
    return_on_x86!(a, b, _mm512_mulhi_epi16, _mm256_mulhi_epi16);
    let (low, high) = a.widening_mul(b);
    (low >> 16).relaxed_narrow(high >> 16)
}

/// `values` where `flags` is positive, and zero where it is zero. No flag is negative.
#[inline(always)]
pub fn where_set<S: Simd>(values: S::i16s, flags: S::i16s) -> S::i16s {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Level::Avx2(_) = values.token().level() {
        use std::mem::transmute_copy as cast;
        // SAFETY: as in `return_on_x86`.
        return unsafe { cast(&_mm256_sign_epi16(cast(&values), cast(&flags))) };
    }
    flags.simd_eq(0).select(flags, values)
}

/// Each pair's mean, rounded up.
#[inline(always)]
pub fn average<S: Simd>(a: S::u8s, b: S::u8s) -> S::u8s {
    return_on_x86!(a, b, _mm512_avg_epu8, _mm256_avg_epu8);
    (a | b) - ((a ^ b) >> 1)
}

/// The sum of each two bytes, times their weights. Each two weights add up to at most 127.
#[inline(always)]
pub fn weighted_pairs<S: Simd>(bytes: u8x32<S>, weights: u8x32<S>) -> u16x16<S> {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if bytes.simd.level().as_avx2().is_some() {
        // SAFETY: the token proves that the processor has the instruction.
        return unsafe { _mm256_maddubs_epi16(bytes.into(), weights.into()) }.simd_into(bytes.simd);
    }
    let (bytes, weights): (u16x16<S>, u16x16<S>) = (bytes.bitcast(), weights.bitcast());
    (bytes & 255) * (weights & 255) + (bytes >> 8) * (weights >> 8)
}

/// As [`weighted_pairs`], for a native vector.
#[inline(always)]
pub fn weigh_pairs<S: Simd>(bytes: S::u8s, weights: S::u8s) -> S::i16s {
    return_on_x86!(bytes, weights, _mm512_maddubs_epi16, _mm256_maddubs_epi16);
    let (bytes, weights): (S::u16s, S::u16s) = (bytes.bitcast(), weights.bitcast());
    ((bytes & 255) * (weights & 255) + (bytes >> 8) * (weights >> 8)).bitcast()
}

/// Each lane's byte of its own block, or zero for an index past that.
#[inline(always)]
fn or_zero<S: Simd>(blocks: S::u8s, indices: S::u8s) -> S::u8s {
    // Adding this sets the top bit of an index past the block, for which x86 gives zero.
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let marked = indices.saturating_add(0x70);
    return_on_x86!(blocks, marked, _mm512_shuffle_epi8, _mm256_shuffle_epi8);
    blocks.swizzle_dyn_precise(indices)
}

/// As [`among_64`], where every block has the same indices. The blocks share the work: each byte
/// comes out in one of them, and the others have zero there.
#[inline(always)]
pub fn among_64_in_any_block<S: Simd>(simd: S, table: &[u8; 64], indices: S::u8s) -> S::u8s {
    const BLOCK_STARTS: [[u8; 16]; 4] = [[0; 16], [16; 16], [32; 16], [48; 16]];
    let (mut bytes, lanes) = (S::u8s::splat(simd, 0), S::u8s::LEN);
    for first in (0..table.len()).step_by(lanes) {
        let starts = S::u8s::from_slice(simd, &BLOCK_STARTS.as_flattened()[first..][..lanes]);
        bytes |= or_zero::<S>(S::u8s::from_slice(simd, &table[first..][..lanes]), indices - starts);
    }
    bytes
}

/// Each lane's byte of a table of 64.
#[inline(always)]
pub fn among_64<S: Simd>(simd: S, table: &[u8; 64], indices: S::u8s) -> S::u8s {
    if S::u8s::LEN == table.len() {
        return S::u8s::from_slice(simd, table).swizzle_dyn(indices);
    }
    let mut bytes = S::u8s::splat(simd, 0);
    for (number, block) in table.as_chunks::<16>().0.iter().enumerate() {
        let block = S::u8s::block_splat(u8x16::load_array_ref(simd, block));
        bytes |= or_zero::<S>(block, indices - 16 * number as u8);
    }
    bytes
}

/// Narrows four vectors of values below 256 to bytes. Block `n` comes from each one's block `n`.
#[inline(always)]
pub fn pack_blocks<S: Simd>([a, b, c, d]: [S::u32s; 4]) -> S::u8s {
    #[inline(always)]
    fn words<S: Simd>(a: S::u32s, b: S::u32s) -> S::u16s {
        return_on_x86!(a, b, _mm512_packus_epi32, _mm256_packus_epi32);
        a.relaxed_narrow(b)
    }
    let (low, high) = (words::<S>(a, b), words::<S>(c, d));
    return_on_x86!(low, high, _mm512_packus_epi16, _mm256_packus_epi16);
    low.relaxed_narrow(high)
}

/// The sums of neighbouring lanes. Each block has those of `a`'s block, and then those of `b`'s.
#[inline(always)]
pub fn add_pairs<S: Simd>(a: S::i32s, b: S::i32s) -> S::i32s {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        use std::mem::transmute_copy as cast;
        // SAFETY: as in `return_on_x86`.
        unsafe {
            match a.token().level() {
                Level::Avx512(_) => {
                    let even: S::i32s =
                        cast(&_mm512_shuffle_ps::<0b10_00_10_00>(cast(&a), cast(&b)));
                    let odd: S::i32s =
                        cast(&_mm512_shuffle_ps::<0b11_01_11_01>(cast(&a), cast(&b)));
                    return even + odd;
                }
                Level::Avx2(_) => return cast(&_mm256_hadd_epi32(cast(&a), cast(&b))),
                _ => {}
            }
        }
    }
    let (even, odd) = a.deinterleave(b);
    even + odd
}

/// Interleaves the first halves of each block. Other levels' vectors are a single block.
#[inline(always)]
fn zip_low<S: Simd>(a: S::u16s, b: S::u16s) -> S::u16s {
    return_on_x86!(a, b, _mm512_unpacklo_epi16, _mm256_unpacklo_epi16);
    a.zip_low(b)
}

#[inline(always)]
fn zip_high<S: Simd>(a: S::u16s, b: S::u16s) -> S::u16s {
    return_on_x86!(a, b, _mm512_unpackhi_epi16, _mm256_unpackhi_epi16);
    a.zip_high(b)
}

/// Interleaves the bytes of each block's first halves, and those of its second halves.
#[inline(always)]
pub fn interleave_blocks<S: Simd>(a: S::u8s, b: S::u8s) -> (S::u8s, S::u8s) {
    #[inline(always)]
    fn low<S: Simd>(a: S::u8s, b: S::u8s) -> S::u8s {
        return_on_x86!(a, b, _mm512_unpacklo_epi8, _mm256_unpacklo_epi8);
        a.zip_low(b)
    }
    #[inline(always)]
    fn high<S: Simd>(a: S::u8s, b: S::u8s) -> S::u8s {
        return_on_x86!(a, b, _mm512_unpackhi_epi8, _mm256_unpackhi_epi8);
        a.zip_high(b)
    }
    (low::<S>(a, b), high::<S>(a, b))
}

/// Transposes the 8x8 matrix that the vectors hold in each block.
#[inline(always)]
pub fn transpose_blocks<S: Simd>(mut rows: [S::u16s; 8]) -> [S::u16s; 8] {
    for _ in 0..3 {
        let before = rows;
        for row in 0..4 {
            rows[2 * row] = zip_low::<S>(before[row], before[row + 4]);
            rows[2 * row + 1] = zip_high::<S>(before[row], before[row + 4]);
        }
    }
    rows
}

/// A vector whose block `n` is the 16 bytes at `source(n)`.
///
/// # Safety
///
/// Those bytes must be readable for each block of a native vector.
#[inline(always)]
pub unsafe fn load_blocks<S: Simd>(simd: S, source: impl Fn(usize) -> *const u8) -> S::u8s {
    // SAFETY: the caller vouches for the reads. As above for the instructions and the casts.
    unsafe {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        match simd.level() {
            Level::Avx512(_) => {
                let mut all = _mm512_castsi128_si512(_mm_loadu_si128(source(0).cast()));
                all = _mm512_inserti32x4::<1>(all, _mm_loadu_si128(source(1).cast()));
                all = _mm512_inserti32x4::<2>(all, _mm_loadu_si128(source(2).cast()));
                all = _mm512_inserti32x4::<3>(all, _mm_loadu_si128(source(3).cast()));
                return std::mem::transmute_copy(&all);
            }
            Level::Avx2(_) => {
                let both = _mm256_loadu2_m128i(source(1).cast(), source(0).cast());
                return std::mem::transmute_copy(&both);
            }
            _ => {}
        }
        S::u8s::from_slice(simd, std::slice::from_raw_parts(source(0), 16))
    }
}

/// As [`load_blocks`], for the 16 bytes at each source and for the 16 after them, in fewer loads.
///
/// # Safety
///
/// Those 32 bytes must be readable for each block of a native vector.
#[inline(always)]
pub unsafe fn load_block_pairs<S: Simd>(
    simd: S,
    source: impl Fn(usize) -> *const u8,
) -> (S::u8s, S::u8s) {
    // SAFETY: as in `load_blocks`.
    unsafe {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Level::Avx512(_) = simd.level() {
            let mut halves = [_mm512_setzero_si512(); 2];
            for (at, half) in halves.iter_mut().enumerate() {
                let low = _mm512_castsi256_si512(_mm256_loadu_si256(source(2 * at).cast()));
                *half = _mm512_inserti64x4::<1>(low, _mm256_loadu_si256(source(2 * at + 1).cast()));
            }
            let first = _mm512_shuffle_i64x2::<0b10_00_10_00>(halves[0], halves[1]);
            let second = _mm512_shuffle_i64x2::<0b11_01_11_01>(halves[0], halves[1]);
            return (std::mem::transmute_copy(&first), std::mem::transmute_copy(&second));
        }
        (load_blocks(simd, &source), load_blocks(simd, |block| source(block).add(16)))
    }
}
