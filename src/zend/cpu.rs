//! Hints to the processor, which make a switch faster and change nothing else.

#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch may name any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Calls a function that switches stacks.
///
/// PHP's switch is entered by a call and left by a jump, so the processor would mispredict every return after it.
/// Entering with a jump evens that out.
///
/// # Safety
/// As for calling `function`.
#[inline(always)]
pub unsafe fn call_switch<T>(function: unsafe extern "C" fn(*mut T), argument: *mut T) {
    // SAFETY: this is what `call` does. Shadow stacks would object, and are on only if every library asks for them.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "lea rax, [rip + 2f]",
            "push rax",
            "jmp rsi",
            "2:",
            in("rdi") argument,
            in("rsi") function,
            clobber_abi("C"),
        );
    }
    // SAFETY: the caller's promise.
    #[cfg(not(target_arch = "x86_64"))]
    unsafe {
        function(argument);
    }
}
