//! Advice to the system and the processor about memory. None of it changes any result.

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
