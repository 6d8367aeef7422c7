//! Spares a large document most of its page faults, which would take a third of the time of an edit.

/// A document takes about five times its size in memory. Below this, that costs less than one huge page.
const LARGE: u64 = 256 << 10;

/// Call it before a file of this size is read. It changes nothing but speed.
pub fn prepare_for(size: u64) {
    if size >= LARGE {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(use_huge_pages);
    }
}

/// Asks for transparent huge pages in the next part of the heap. Most distributions give them only on request.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "std has neither `mallopt` nor `madvise`")]
fn use_huge_pages() {
    const HUGE_PAGE: usize = 2 << 20;
    /// The most that glibc can be told to take from the heap, and not from a mapping of its own.
    const LARGEST_BLOCK: usize = 32 << 20;
    const RESERVED: usize = LARGEST_BLOCK - HUGE_PAGE;
    // SAFETY: these calls take only numbers. The second keeps the heap from shrinking again at once.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK as libc::c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGEST_BLOCK as libc::c_int);
    }
    let mut block = Vec::<u8>::new();
    if block.try_reserve_exact(RESERVED).is_err() {
        return;
    }
    let gap = HUGE_PAGE - block.as_ptr().addr() % HUGE_PAGE;
    let start = block.as_mut_ptr().wrapping_add(gap);
    // SAFETY: the range is inside the block, and this advice changes no content.
    unsafe { libc::madvise(start.cast(), RESERVED - gap, libc::MADV_HUGEPAGE) };
    // The part before the first huge page stays taken and untouched, so what comes next lands after it.
    block.shrink_to(gap);
    std::mem::forget(block);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn use_huge_pages() {}
