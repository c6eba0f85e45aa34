//! Reusing memory, and advice to the system and the processor. None of it changes any result.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// The buffers that are worth keeping. Smaller ones are quickly cleared, and larger ones come from
/// the system as fresh pages.
const KEPT_BYTES: RangeInclusive<usize> = 1 << 16..=1 << 23;

thread_local! {
    /// The latest first. Together they are no larger than one may be.
    static KEPT: RefCell<VecDeque<Vec<u8>>> = RefCell::default();
}

/// Bytes of any value, for a caller who will write them anyway.
pub fn uncleared(length: usize) -> Vec<u8> {
    let fits = |buffer: &Vec<u8>| (length..2 * length).contains(&buffer.capacity());
    let Some(mut buffer) = KEPT.with_borrow_mut(|kept| kept.remove(kept.iter().position(fits)?))
    else {
        return vec![0; length];
    };
    buffer.resize(length, 0);
    buffer
}

/// Offers a buffer to this thread's later calls of [`uncleared`].
pub fn keep(buffer: Vec<u8>) {
    if KEPT_BYTES.contains(&buffer.capacity()) {
        // A thread that is ending has no later calls.
        let _ = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            kept.push_front(buffer);
            while kept.iter().map(Vec::capacity).sum::<usize>() > *KEPT_BYTES.end() {
                kept.pop_back();
            }
        });
    }
}

/// A very large image has too many small pages to fault in and to find again cheaply.
#[cfg(target_os = "linux")]
pub fn ask_for_huge_pages(pixels: &mut [u8]) {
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
pub fn ask_for_huge_pages(_: &mut [u8]) {}

/// Gives freed memory back to the system. glibc would keep it for the threads that it came from.
pub fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that has been freed, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Starts to fetch a cache line, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}
