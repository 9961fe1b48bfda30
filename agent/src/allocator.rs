//! The agent's memory, which it takes from the process's `malloc` even where it must be aligned.
//!
//! In glibc 2.36, for one, `posix_memalign` searches for a free block larger than the one that it
//! keeps, so it cannot reuse the block that an equal request has freed. Each recording's tables could
//! then leave a hole in the application's heap, and a JVM would grow with every attach.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;

/// `System` passes alignments up to this to `malloc`.
const PLAIN: usize = align_of::<libc::max_align_t>();

#[global_allocator]
static ALLOCATOR: Padding = Padding;

/// Aligns within a larger plain block, whose address it keeps just before the aligned one.
struct Padding;

fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size().checked_add(layout.align())?, PLAIN).ok()
}

// SAFETY: an aligned block lies within a block of `System`, which is freed as it was allocated.
unsafe impl GlobalAlloc for Padding {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= PLAIN {
            // SAFETY: the caller's promise.
            return unsafe { System.alloc(layout) };
        }
        // SAFETY: the size is not 0.
        let block = padded(layout).map_or(ptr::null_mut(), |outer| unsafe { System.alloc(outer) });
        if block.is_null() {
            return block;
        }
        // SAFETY: the gap is at least `PLAIN`, which holds an address, and at most the padding.
        unsafe {
            let aligned = block.add(layout.align() - block.addr() % layout.align());
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.align() <= PLAIN {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block, layout) }
        } else if let Some(outer) = padded(layout) {
            // SAFETY: `alloc` has left the address there.
            unsafe { System.dealloc(block.cast::<*mut u8>().sub(1).read(), outer) }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise, and the block has the layout's size.
        unsafe {
            if layout.align() <= PLAIN {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise, and both blocks have the bytes that are copied.
        unsafe {
            if layout.align() <= PLAIN {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    #[derive(Clone, Copy, PartialEq, Debug)]
    #[repr(align(128))]
    struct Line(usize);

    #[test]
    fn aligned_blocks_keep_their_alignment_and_content_as_they_grow_and_shrink() {
        let mut lines = Vec::new();
        for count in 0..3000 {
            lines.push(Line(count));
            lines.shrink_to_fit();
            assert_eq!(lines.as_ptr().addr() % 128, 0);
        }
        lines.truncate(100);
        lines.shrink_to_fit();
        assert_eq!(lines, (0..100).map(Line).collect::<Vec<_>>());
    }
}
