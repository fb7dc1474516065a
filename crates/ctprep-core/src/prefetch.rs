//! Shuffled posts and instances lie all over memory, but which come next is known.

/// How many items ahead to ask for.
pub(crate) const AHEAD: usize = 8;

/// Starts loading that many cache lines from the start of `values`, and does not wait for them.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<T>(values: &[T], lines: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..lines {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has this instruction, and no address makes it fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_byte_add(64 * line).cast()) };
    }
}
