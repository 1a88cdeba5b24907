//! Asking the kernel how much room is left.

use std::{ptr, sync::LazyLock};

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

/// The size to keep a mapping within. `fork()` fails for one that is larger than RAM and swap, however little is used.
pub fn largest_mapping() -> usize {
    static LARGEST: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: the call fills a plain struct, and leaves it zeroed if it fails.
        let memory = unsafe {
            let mut memory: libc::sysinfo = std::mem::zeroed();
            libc::sysinfo(&raw mut memory);
            memory
        };
        (memory.totalram as usize * memory.mem_unit as usize / 4).clamp(32 << 20, 512 << 20)
    });
    *LARGEST
}
