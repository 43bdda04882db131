//! Keeps small freed blocks for the next row. A node that builds a string allocates for every row, and
//! the general allocator takes longer over that than most nodes do.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;

const STEP: usize = 16;
const CLASSES: usize = 8;
const RESERVE: usize = 32 << 10;
/// A block of this size is taken for a column.
const LARGE: usize = 4096;

struct Recycling {
    /// For each size, a list of blocks, each of which starts with the address of the next.
    lists: [Cell<*mut u8>; CLASSES],
    /// Handed out once, from the front. A run on a few rows needs no more, and so never grows the memory,
    /// which costs the host two system calls.
    reserve: UnsafeCell<[u8; RESERVE]>,
    used: Cell<usize>,
}

// SAFETY: a module has one thread. This file is left out of a build with atomics.
unsafe impl Sync for Recycling {}

#[global_allocator]
static ALLOCATOR: Recycling = Recycling {
    lists: [const { Cell::new(null_mut()) }; CLASSES],
    reserve: UnsafeCell::new([0; RESERVE]),
    used: Cell::new(0),
};

/// A column starts on a cache line, so that no vector or copy straddles two.
#[inline(always)]
fn aligned(layout: Layout) -> Layout {
    if layout.size() < LARGE { layout } else { layout.align_to(64).unwrap_or(layout) }
}

impl Recycling {
    /// The list for a small block, and the layout of all the blocks on it.
    #[inline(always)]
    fn class(&self, layout: Layout) -> Option<(&Cell<*mut u8>, Layout)> {
        let class = (layout.size() - 1) / STEP;
        Some((
            self.lists.get(class).filter(|_| layout.align() <= 8)?,
            Layout::from_size_align((class + 1) * STEP, 8).ok()?,
        ))
    }

    fn take_reserved(&self, layout: Layout) -> Option<*mut u8> {
        let base = self.reserve.get().cast::<u8>();
        let start = (base.addr() + self.used.get()).checked_next_multiple_of(layout.align())? - base.addr();
        (layout.size() < LARGE && start <= RESERVE - layout.size()).then(|| {
            self.used.set(start + layout.size());
            base.wrapping_add(start)
        })
    }

    #[inline(always)]
    fn is_reserved(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.reserve.get().addr()) < RESERVE
    }

    #[inline(never)]
    fn fresh(&self, layout: Layout) -> *mut u8 {
        // SAFETY: an allocator is never asked for zero bytes.
        self.take_reserved(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }
}

// SAFETY: a small block is always made with its class's layout, which fits every request in that class and
// a pointer, and it never goes back. Nor does one from the reserve. All others are `System`'s, always as
// `aligned` says.
unsafe impl GlobalAlloc for Recycling {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above. A block on a list is free, and holds the next one's address.
        unsafe {
            match self.class(layout) {
                Some((list, _)) if !list.get().is_null() => list.replace(list.get().cast::<*mut u8>().read()),
                class => self.fresh(class.map_or(aligned(layout), |(_, rounded)| rounded)),
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above. The caller has given the block up.
        unsafe {
            match self.class(layout) {
                Some((list, _)) => block.cast::<*mut u8>().write(list.replace(block)),
                None if self.is_reserved(block) => {}
                None => System.dealloc(block, aligned(layout)),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises a valid new layout, and a block that has the old one.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            if self.class(layout).is_none()
                && !self.is_reserved(block)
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
