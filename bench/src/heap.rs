//! Measures and caps a thread's use of the heap.
//!
//! Outside [`measure`] an allocation costs one test of a thread-local flag, so timings do not
//! count against the allocators that use the heap most.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// What some work took from the heap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// The most bytes that it held at once.
    pub peak: isize,
    /// How often it allocated or resized a block.
    pub calls: u64,
    held: isize,
    cap: isize,
}

thread_local! {
    static USAGE: Cell<Option<Usage>> = const { Cell::new(None) };
}

/// Runs `work`, and aborts the process if that comes to hold more than `cap` bytes.
pub fn measure<T>(cap: isize, work: impl FnOnce() -> T) -> (T, Usage) {
    USAGE.set(Some(Usage { cap, ..Usage::default() }));
    let result = work();
    (result, USAGE.take().expect("measurements do not nest"))
}

/// Records that a block goes from `old` to `new` bytes, and says whether it may.
#[inline]
fn admit(old: usize, new: usize) -> bool {
    let Some(mut usage) = USAGE.get() else { return true };
    usage.held += new as isize - old as isize;
    usage.peak = usage.peak.max(usage.held);
    usage.calls += u64::from(new > 0);
    // Reporting a refusal may itself allocate.
    let admitted = usage.held <= usage.cap;
    USAGE.set(admitted.then_some(usage));
    admitted
}

struct Metered;

#[global_allocator]
static HEAP: Metered = Metered;

// SAFETY: each method passes its arguments on to `System`, or reports failure by a null pointer.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if admit(0, layout.size()) { unsafe { System.alloc(layout) } } else { ptr::null_mut() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let admitted = admit(0, layout.size());
        if admitted { unsafe { System.alloc_zeroed(layout) } } else { ptr::null_mut() }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let admitted = admit(layout.size(), size);
        if admitted { unsafe { System.realloc(block, layout, size) } } else { ptr::null_mut() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        admit(layout.size(), 0);
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::measure;

    #[test]
    fn the_peak_counts_only_what_is_held_at_once() {
        let ((), usage) = measure(isize::MAX, || {
            drop(black_box(vec![1u8; 700]));
            let mut kept = black_box(vec![0u8; 100]);
            kept.reserve_exact(400);
            drop(black_box((kept, vec![1u8; 300])));
        });
        assert_eq!((usage.peak, usage.calls), (800, 4));
    }

    #[test]
    fn a_request_past_the_cap_is_refused() {
        let attempt = std::panic::catch_unwind(|| {
            measure(1000, || assert!(black_box(&mut Vec::<u8>::new()).try_reserve(2000).is_ok()))
        });
        assert!(attempt.is_err());
    }
}
