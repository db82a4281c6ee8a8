//! The two-word object header, and the allocation that contains it.
//!
//! - *header-by-address*: the bytes before an object are accessed only if its address shows that
//!   the runtime allocated it. Any other instance has a [`detached`] header.

use super::detached;
use super::heap::{self, SLOT_ALIGN, registry};
use super::ref_count::RefCount;
use super::side_record::SideRecordSlot;
use crate::class::{Class, Id, info};
use crate::sync::{AtomicUsize, Relaxed};

/// The minimum size for `calloc`, which can skip zeroing newly mapped pages. For smaller sizes,
/// glibc's `calloc` only bypasses the per-thread cache that `malloc` uses.
const CALLOC_THRESHOLD: usize = 4096;
/// The maximum size that a loop zeroes faster than a call to `memset`.
const MAX_INLINE_ZEROING_SIZE: usize = 128;
/// A flag in the side record slot: alignment padding precedes the header, and the word before the
/// header stores the address of the allocation.
pub(super) const PADDED_BIT: usize = 1;

/// The header that precedes an object, or that a shard stores for a headerless object.
#[repr(C, align(16))]
pub struct Header {
    side_record_slot: AtomicUsize,
    pub count: RefCount,
}

impl Header {
    pub(super) fn new(slot_word: usize) -> Header {
        Header {
            side_record_slot: AtomicUsize::new(slot_word),
            count: RefCount::new(),
        }
    }

    #[inline]
    pub(super) fn side_record_slot(&self) -> SideRecordSlot<'_> {
        SideRecordSlot(&self.side_record_slot)
    }

    /// Releases one reference to an instance of `class`. Returns `true` if it was the last.
    #[inline]
    #[must_use]
    pub(super) fn release(&self, class: Class) -> bool {
        // `try_retain` is called only by weak loads and by `_Block_tryRetain`.
        self.count.release_unless_shared(|| {
            self.side_record_slot.load(Relaxed) <= PADDED_BIT
                && !class.has_flags(info::BLOCK_INSTANCES)
        }) || self.count.release()
    }

    /// Allocates `size` bytes after a header with one reference. Returns nil if allocation fails.
    #[inline]
    pub fn allocate(size: usize, align: usize) -> Id {
        Header::allocate_from_cache(size, align)
            .unwrap_or_else(|| Header::allocate_slow(size, align, false))
    }

    /// Like [`Header::allocate`], but stores `class` in the first word and zeroes the rest.
    #[inline]
    pub(super) fn allocate_instance(class: Class, extra_bytes: usize) -> Id {
        let size = class.instance_size().saturating_add(extra_bytes);
        let align = class.instance_align();
        // SAFETY: the allocation has `size` bytes, which is at least one word. In a slot, `size`
        // is rounded up to `SLOT_ALIGN`.
        unsafe {
            let object = if size <= MAX_INLINE_ZEROING_SIZE
                && let Some(object) = Header::allocate_from_cache(size, align)
            {
                let mut offset = 0;
                while offset < size {
                    // Volatile, so that the loop does not become a call to `memset`.
                    object.0.byte_add(offset).cast::<u128>().write_volatile(0);
                    offset += size_of::<u128>();
                }
                object
            } else {
                Header::allocate_slow(size, align, true)
            };
            if !object.is_nil() {
                object.0.cast::<Class>().write(class);
            }
            object
        }
    }

    /// Returns the number of bytes to allocate for an object of `size` bytes.
    #[inline]
    fn compute_total_size(size: usize, align: usize) -> usize {
        size.saturating_add(size_of::<Header>() + align.saturating_sub(SLOT_ALIGN))
    }

    #[inline]
    fn allocate_from_cache(size: usize, align: usize) -> Option<Id> {
        let slot = heap::allocate_from_cache(Header::compute_total_size(size, align))?;
        // SAFETY: `slot` is unused, and has the total size for `align`.
        Some(unsafe { Header::initialize(slot, align) })
    }

    #[inline(never)]
    fn allocate_slow(size: usize, align: usize, should_zero: bool) -> Id {
        let total_size = Header::compute_total_size(size, align);
        let uses_calloc = should_zero && size >= CALLOC_THRESHOLD;
        // SAFETY: a non-null `memory` is unused, and has `total_size` bytes.
        unsafe {
            let memory = heap::allocate_slot(total_size).unwrap_or_else(|| match uses_calloc {
                true => libc::calloc(1, total_size).cast(),
                false => libc::malloc(total_size).cast(),
            });
            if memory.is_null() {
                return Id::NIL;
            }
            let object = Header::initialize(memory, align);
            if !heap::contains(object) && !registry::insert(object) {
                libc::free(memory.cast());
                return Id::NIL;
            }
            if should_zero && !uses_calloc {
                object.0.write_bytes(0, size);
            }
            object
        }
    }

    /// Writes a header in `memory`, and returns the object after it.
    ///
    /// # Safety
    ///
    /// `memory` is unused, aligned to [`SLOT_ALIGN`], and has the total size for `align`.
    #[inline]
    unsafe fn initialize(memory: *mut u8, align: usize) -> Id {
        // SAFETY: `padding` is a multiple of `SLOT_ALIGN` less than `align`, so the header and the
        // object fit in the allocation, and nonzero padding is at least one word.
        unsafe {
            let mut header = memory.cast::<Header>();
            let mut slot_word = 0;
            if align > SLOT_ALIGN {
                let padding = header.add(1).addr().wrapping_neg() & (align - 1);
                if padding != 0 {
                    (header, slot_word) = (header.byte_add(padding), PADDED_BIT);
                    header.cast::<*mut u8>().sub(1).write(memory);
                }
            }
            header.write(Header::new(slot_word));
            Id(header.add(1).cast())
        }
    }

    /// # Safety
    ///
    /// `object` came from [`Header::allocate`], has no side record, and is not used again.
    #[inline]
    pub unsafe fn free(object: Id) {
        #[inline(never)]
        unsafe extern "C" fn free_registered_object(object: Id, memory: *mut u8) {
            registry::remove(object);
            // SAFETY: an object outside the heap is in `memory` from `malloc`.
            unsafe { libc::free(memory.cast()) };
        }

        // SAFETY: `initialize` wrote the header and, if `PADDED_BIT` is set, the word before it.
        unsafe {
            let header = object.0.cast::<Header>().sub(1);
            let memory = match (*header).side_record_slot.load(Relaxed) & PADDED_BIT {
                0 => header.cast(),
                _ => header.cast::<*mut u8>().sub(1).read(),
            };
            (*header).count.mark_freed();
            if heap::contains(object) {
                heap::free_slot(memory);
            } else {
                free_registered_object(object, memory);
            }
        }
    }

    /// # Safety
    ///
    /// `object` came from [`Header::allocate`], and outlives `'a`.
    #[inline]
    pub unsafe fn from_object_unchecked<'a>(object: Id) -> &'a Header {
        // SAFETY: `object` came from `Header::allocate`, so a header precedes it for `'a`.
        unsafe { &*object.0.cast::<Header>().sub(1) }
    }

    /// Returns the header and class of `object` if it is in a slot, its class has `required_flags`,
    /// and no instance of that class is immortal or constructed in place.
    ///
    /// # Safety
    ///
    /// `object` is nil, tagged, or outlives `'a`.
    #[inline(always)]
    pub(super) unsafe fn find_fast<'a>(
        object: Id,
        required_flags: u64,
    ) -> Option<(&'a Header, Class)> {
        const SLOW_PATH_FLAGS: u64 = info::IMMORTAL_INSTANCES | info::IN_PLACE_INSTANCES;
        // SAFETY: an object in the heap is neither nil nor tagged, and has a header unless it was
        // constructed in place, inside another object.
        unsafe {
            let class = heap::contains(object).then(|| object.isa_unchecked())?;
            (class.matches_flags(required_flags, SLOW_PATH_FLAGS))
                .then(|| (Header::from_object_unchecked(object), class))
        }
    }

    /// Returns the header that precedes `object`, if it has one and is not immortal.
    ///
    /// # Safety
    ///
    /// `object` is nil, tagged, or outlives `'a`.
    #[inline]
    pub(super) unsafe fn find_inline<'a>(object: Id) -> Option<&'a Header> {
        #[inline(never)]
        unsafe fn find_slow<'a>(object: Id) -> Option<&'a Header> {
            // SAFETY: `object` outlives `'a`, and has a header if the runtime allocated it.
            unsafe {
                let class = load_mortal_class(object)?;
                (is_runtime_allocated(object)
                    && !(class.has_flags(info::IN_PLACE_INSTANCES)
                        && detached::find(object).is_some()))
                .then(|| Header::from_object_unchecked(object))
            }
        }

        // SAFETY: `object` is nil, tagged, or outlives `'a`.
        unsafe {
            Header::find_fast(object, 0).map_or_else(|| find_slow(object), |found| Some(found.0))
        }
    }

    /// Returns the header of `object`, inline or detached, unless it is nil, tagged or immortal.
    ///
    /// # Safety
    ///
    /// `object` is nil, tagged, or outlives `'a`.
    #[inline]
    pub(super) unsafe fn get_or_create<'a>(object: Id) -> Option<&'a Header> {
        // SAFETY: `object` is nil, tagged, or outlives `'a`.
        unsafe {
            Header::find_inline(object)
                .or_else(|| load_mortal_class(object).map(|_| detached::get_or_create(object)))
        }
    }
}

/// Returns `true` if `object`, which is neither nil nor tagged, is in memory from
/// [`Header::allocate`] (*header-by-address*).
#[inline]
pub(super) fn is_runtime_allocated(object: Id) -> bool {
    heap::contains(object) || registry::contains(object)
}

/// Returns the `isa` of `object`, or `None` for nil or a tagged pointer.
#[inline]
pub(super) unsafe fn load_untagged_class(object: Id) -> Option<Class> {
    // SAFETY: `object` is neither nil nor tagged here, and stays allocated during this call.
    object.is_in_memory().then(|| unsafe { object.isa() })?
}

/// Returns the `isa` of `object`, or `None` if the runtime keeps no reference count for it.
#[inline]
unsafe fn load_mortal_class(object: Id) -> Option<Class> {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe { load_untagged_class(object) }
        .filter(|class| !class.has_flags(info::IMMORTAL_INSTANCES))
}

/// Returns `object` as a class, if it is one.
#[inline]
pub(super) unsafe fn as_class(object: Id) -> Option<Class> {
    // SAFETY: the instances of a metaclass are classes.
    unsafe {
        load_untagged_class(object).filter(|class| class.is_meta())?;
        Class::from_ptr(object.0.cast())
    }
}
