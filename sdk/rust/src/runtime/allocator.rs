//! Keeps small freed blocks for the next row. A node that builds a string allocates for every row, and
//! the general allocator takes longer over that than most nodes do.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

const STEP: usize = 16;
const CLASSES: usize = 8;

/// For each size, a list of blocks, each of which starts with the address of the next.
struct Recycling([Cell<*mut u8>; CLASSES]);

// SAFETY: a module has one thread. This file is left out of a build with atomics.
unsafe impl Sync for Recycling {}

#[global_allocator]
static ALLOCATOR: Recycling = Recycling([const { Cell::new(null_mut()) }; CLASSES]);

/// A column starts on a cache line, so that no vector or copy straddles two.
#[inline(always)]
fn aligned(layout: Layout) -> Layout {
    if layout.size() < 4096 { layout } else { layout.align_to(64).unwrap_or(layout) }
}

impl Recycling {
    /// The list for a small block, and the layout of all the blocks on it.
    #[inline(always)]
    fn class(&self, layout: Layout) -> Option<(&Cell<*mut u8>, Layout)> {
        let class = (layout.size() - 1) / STEP;
        Some((
            self.0.get(class).filter(|_| layout.align() <= 8)?,
            Layout::from_size_align((class + 1) * STEP, 8).ok()?,
        ))
    }
}

// SAFETY: a small block always comes from `System` with its class's layout, which fits every request in
// that class and a pointer, and it never goes back. All others go to `System`, always as `aligned` says.
unsafe impl GlobalAlloc for Recycling {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above. A block on a list is free, and holds the next one's address.
        unsafe {
            match self.class(layout) {
                Some((list, _)) if !list.get().is_null() => list.replace(list.get().cast::<*mut u8>().read()),
                class => System.alloc(class.map_or(aligned(layout), |(_, rounded)| rounded)),
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above. The caller has given the block up.
        unsafe {
            match self.class(layout) {
                Some((list, _)) => block.cast::<*mut u8>().write(list.replace(block)),
                None => System.dealloc(block, aligned(layout)),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises a valid new layout, and a block that has the old one.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            if self.class(layout).is_none()
                && self.class(wanted).is_none()
                && aligned(layout).align() == aligned(wanted).align()
            {
                return System.realloc(block, aligned(layout), size);
            }
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
