//! Cursors into a patch stack, and their allocation.

use std::ptr;
use std::sync::Arc;

use crate::class::Imp;
use crate::class::thunk::ThunkList;
use crate::sync::{
    Acquire, AppendOnlyList, AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Relaxed, Release,
};

/// What a cursor selects.
#[derive(Clone, Copy)]
pub(crate) enum Position {
    /// The top entry whose order is below this limit.
    Below(u64),
    /// This IMP, whose entry has been removed.
    Fixed(Imp),
}

impl Position {
    /// The top entry.
    pub const TOP: Position = Position::Below(Position::FIXED_BIT - 1);
    const FIXED_BIT: u64 = 1 << 63;
}

/// Identifies the implementation that a wrapper or a saved IMP calls.
#[derive(Default)]
pub struct StackCursor {
    /// A [`Position`]. An update either does not change the selected implementation before the next
    /// commit, or is invalidated by that commit.
    position: AtomicU64,
    /// Whether reflection has returned the cursor's thunk (*exposure-fence*).
    pub(crate) is_exposed: AtomicBool,
    pub(crate) thunks: ThunkList,
    /// The next cursor in the free list.
    next_free: AtomicPtr<StackCursor>,
}

impl StackCursor {
    pub(crate) fn load_position(&self) -> Position {
        // ORDERING: Acquire pairs with the Release in `store_position` (*patch-entry-stable*).
        match self.position.load(Acquire) {
            order_limit @ ..Position::FIXED_BIT => Position::Below(order_limit),
            bits => {
                // SAFETY: `store_position` sets `FIXED_BIT` only in the address of an IMP.
                Position::Fixed(unsafe { Imp::from_address((bits ^ Position::FIXED_BIT) as usize) })
            }
        }
    }

    pub(super) fn store_position(&self, position: Position) {
        let bits = match position {
            Position::Below(order_limit) => order_limit,
            Position::Fixed(imp) => imp.address() as u64 | Position::FIXED_BIT,
        };
        // ORDERING: Release pairs with the Acquire in `load_position`.
        self.position.store(bits, Release);
    }
}

/// Owns the cursors of one patch stack.
#[derive(Default)]
pub(super) struct CursorPool {
    cursors: AppendOnlyList<StackCursor>,
    /// A Treiber stack. Any thread pushes, but only the writer pops, so there is no ABA problem.
    first_free: AtomicPtr<StackCursor>,
    lease_count: AtomicUsize,
}

impl CursorPool {
    /// Returns a cursor that is never released. The caller must hold the runtime lock.
    pub fn allocate_cursor(&'static self) -> &'static StackCursor {
        self.cursors.push(StackCursor::default())
    }

    /// Returns a cursor that is reused after the lease is dropped. The caller must hold the runtime
    /// lock.
    pub fn lease_cursor(&'static self) -> CursorLease {
        // SAFETY: the free list holds only cursors of `self`.
        let as_cursor = |cursor: *mut StackCursor| unsafe { cursor.as_ref() };
        let unlink = |first| Some(as_cursor(first)?.next_free.load(Relaxed));
        // ORDERING: Acquire pairs with the Release in `CursorLease::drop`.
        let free_cursor = self.first_free.try_update(Acquire, Acquire, unlink).ok();
        self.lease_count.fetch_add(1, Relaxed);
        CursorLease {
            pool: self,
            cursor: free_cursor
                .and_then(as_cursor)
                .unwrap_or_else(|| self.allocate_cursor()),
        }
    }

    /// Returns `true` if a lease exists. Dropping it writes to the pool, which must outlive it.
    pub fn has_leases(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `CursorLease::drop`.
        self.lease_count.load(Acquire) > 0
    }
}

/// A wrapper closure's ownership of its cursor.
pub(crate) struct CursorLease {
    pool: &'static CursorPool,
    pub cursor: &'static StackCursor,
}

impl Drop for CursorLease {
    fn drop(&mut self) {
        let link = |first| {
            self.cursor.next_free.store(first, Relaxed);
            Some(ptr::from_ref(self.cursor).cast_mut())
        };
        // ORDERING: the Releases pair with the Acquires in `lease_cursor` and `has_leases`.
        _ = self.pool.first_free.try_update(Release, Relaxed, link);
        self.pool.lease_count.fetch_sub(1, Release);
    }
}

/// Shared by the wrappers between two swizzles of a stack, until their last calls return.
#[derive(Clone, Default)]
pub(crate) struct SegmentToken(Arc<()>);

impl SegmentToken {
    /// Returns `true` if no wrapper has a clone.
    pub(super) fn is_unique(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some()
    }
}
