//! RCU-style ownership of an array that is read without a guard.
//!
//! An array is built, then swapped into a [`SwapSlot`]. An arc-swap guard costs more than a whole
//! message send, so lookups read the slot's raw copy of the pointer instead. That is sound because
//! of one invariant:
//!
//! - *predecessors-retained*: each version owns the one it superseded, so no array is freed
//!   before its `RcuArray` is. Callers publish only larger arrays, which keeps the retained
//!   memory below the size of the current array.
//!
//! A send may publish an array, so publishing is lock-free and async-signal-safe.

use std::alloc::{Allocator, Layout, handle_alloc_error};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU32;

use super::primitive::RefCnt;
use super::swap_slot::SwapSlot;
use super::{AcqRel, AtomicUsize, Relaxed, SignalSafeAllocator, const_fn};

/// The prefix of an array's allocation, which its words directly follow.
struct Header {
    ref_count: AtomicU32,
    len: u32,
    _superseded: Option<ArrayVersion>,
}

/// A counted reference to one array, by the address of its first word. An `Arc` would call the
/// global allocator.
struct ArrayVersion(NonNull<AtomicUsize>);

// SAFETY: the words and the count are atomic, and the rest of the header is immutable.
unsafe impl Send for ArrayVersion {}
// SAFETY: the words and the count are atomic, and the rest of the header is immutable.
unsafe impl Sync for ArrayVersion {}

impl ArrayVersion {
    fn compute_layout(len: u32) -> Layout {
        let size = size_of::<Header>() + len as usize * size_of::<AtomicUsize>();
        Layout::from_size_align(size, align_of::<Header>()).expect("`len` is below 2^32")
    }

    fn new(words: &[usize], superseded: Option<ArrayVersion>) -> Self {
        let len = u32::try_from(words.len()).expect("a table has fewer than 2^32 slots");
        let layout = Self::compute_layout(len);
        let header = (SignalSafeAllocator.allocate(layout))
            .unwrap_or_else(|_| handle_alloc_error(layout))
            .cast::<Header>();
        // SAFETY: the allocation has capacity for a header and `len` words, which have its
        // alignment.
        unsafe {
            header.write(Header {
                ref_count: AtomicU32::new(1),
                len,
                _superseded: superseded,
            });
            let start = header.add(1).cast::<AtomicUsize>();
            for (index, &word) in words.iter().enumerate() {
                start.add(index).write(AtomicUsize::new(word));
            }
            Self(start)
        }
    }

    fn get_header_ptr(&self) -> NonNull<Header> {
        // SAFETY: the header directly precedes the words.
        unsafe { self.0.cast::<Header>().sub(1) }
    }

    fn header(&self) -> &Header {
        // SAFETY: this reference keeps the allocation alive.
        unsafe { self.get_header_ptr().as_ref() }
    }
}

impl Clone for ArrayVersion {
    fn clone(&self) -> Self {
        self.header().ref_count.fetch_add(1, Relaxed);
        Self(self.0)
    }
}

impl Drop for ArrayVersion {
    fn drop(&mut self) {
        // ORDERING: AcqRel pairs with itself, so every use happens before the deallocation.
        if self.header().ref_count.fetch_sub(1, AcqRel) == 1 {
            let (header, len) = (self.get_header_ptr(), self.header().len);
            // SAFETY: this was the last reference to what `new` allocated and initialized.
            unsafe {
                ptr::slice_from_raw_parts_mut(self.0.as_ptr(), len as usize).drop_in_place();
                header.drop_in_place();
                SignalSafeAllocator.deallocate(header.cast(), Self::compute_layout(len));
            }
        }
    }
}

// SAFETY: the pointer identifies the array, does not move, and is aligned to a word.
unsafe impl RefCnt for ArrayVersion {
    type Base = AtomicUsize;

    fn into_ptr(version: Self) -> *mut AtomicUsize {
        ManuallyDrop::new(version).0.as_ptr()
    }

    fn as_ptr(version: &Self) -> *mut AtomicUsize {
        version.0.as_ptr()
    }

    unsafe fn from_ptr(start: *const AtomicUsize) -> Self {
        // SAFETY: `start` came from `into_ptr`, so it is not null.
        Self(unsafe { NonNull::new_unchecked(start.cast_mut()) })
    }
}

/// A grow-only array that retains every version it has published.
#[repr(transparent)]
pub struct RcuArray(SwapSlot<ArrayVersion>);

impl RcuArray {
    const_fn! {
        pub fn new() -> Self {
            Self(SwapSlot::new())
        }
    }

    /// Returns null, or a pointer to the first word of the newest version. It is valid for the
    /// lifetime of `self` (*predecessors-retained*).
    #[inline]
    pub fn load_ptr(&self) -> *mut AtomicUsize {
        self.0.load_raw()
    }

    /// Publishes a copy of `words` as the newest version.
    ///
    /// # Safety
    ///
    /// No other thread calls `publish` concurrently.
    pub unsafe fn publish(&self, words: &[usize]) {
        // SAFETY: other threads only call `load_raw`.
        unsafe {
            let version = ArrayVersion::new(words, self.0.clone_current());
            self.0.swap_unshared(Some(version));
        }
    }
}
