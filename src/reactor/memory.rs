//! Asking the kernel how much room is left.

use std::ptr;

/// Whether `size` more bytes could be mapped.
pub fn has_room_for(size: usize) -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and nothing touches it before it goes.
    unsafe {
        let probe = libc::mmap(ptr::null_mut(), size, access, kind, -1, 0);
        probe != libc::MAP_FAILED && libc::munmap(probe, size) == 0
    }
}

/// How many mappings a process may have.
pub fn most_mappings() -> usize {
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok();
    limit.and_then(|text| text.trim().parse().ok()).unwrap_or(65_530)
}
