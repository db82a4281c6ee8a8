//! Reference counts.
//!
//! - *count-minus-one*: the word stores the number of references minus one.
//! - *deallocating-is-final*: the last release makes the word permanently negative. Retaining or
//!   releasing a deallocating object has no effect, so `-dealloc` is sent once.
//! - *try-retain-only*: only [`RefCount::try_retain`] may be called without owning a reference.
//! - *sole-owner*: if the count is one and nothing can call `try_retain`, no other thread can
//!   change it, so the last release needs no read-modify-write.
//!
//! Orderings: each release (Release) -> the last release (Acquire fence or load).

use super::header::{Header, load_untagged_class};
use super::lifecycle::send_dealloc;
use super::root_method::{Operation, take_active_call};
use super::{send_message, send_returning_object};
use crate::class::{Class, ClassFlags, Id, info};
use crate::selector::WellKnownSelector;
use crate::sync::{Acquire, AtomicUsize, ElidedAtomic, Relaxed, Release, fence};

/// A count that reaches this value saturates permanently.
const SATURATED: usize = isize::MAX as usize - 1;
/// The midpoint of the negative range, so that transient increments and decrements stay negative.
const DEALLOCATING: usize = (isize::MIN / 2) as usize;
/// Marks an object whose memory was freed. It is negative, and far from `DEALLOCATING`.
const FREED: usize = (isize::MIN / 4) as usize;
const DEFAULT_RETAIN_RELEASE: u64 = ClassFlags::DEFAULT_RETAIN_RELEASE.to_info_bits();

/// See the module's documentation.
#[repr(transparent)]
pub struct RefCount(AtomicUsize);

impl RefCount {
    /// Creates a count of one reference.
    #[inline]
    pub fn new() -> RefCount {
        RefCount(AtomicUsize::new(0))
    }

    /// Sets the count of an object that no other thread can access yet.
    #[inline]
    pub fn set_unshared(&self, ref_count: usize) {
        self.0.store(ref_count - 1, Relaxed);
    }

    #[inline]
    pub fn retain(&self) {
        if !self.0.try_elided_increment(|count| count < SATURATED)
            && self.0.fetch_add(1, Relaxed) >= SATURATED
        {
            std::hint::cold_path();
            self.0.fetch_sub(1, Relaxed);
        }
    }

    /// Increments the count and returns `true`, unless the object is deallocating.
    #[inline]
    pub fn try_retain(&self) -> bool {
        let increment = |count: usize| (count as isize >= 0).then(|| SATURATED.min(count + 1));
        // ORDERING: Acquire pairs with the Release in `release`, so that the new owner sees the
        // writes of earlier owners.
        self.0.try_elided_increment(|count| count < SATURATED)
            || self.0.try_update(Acquire, Relaxed, increment).is_ok()
    }

    /// Decrements the count. Returns `true` if that released the last reference.
    #[inline]
    #[must_use]
    pub fn release(&self) -> bool {
        if let Some(was_last) = self.0.try_elided_decrement(|count| count < SATURATED) {
            if was_last {
                self.mark_deallocating();
            }
            return was_last;
        }
        // ORDERING: Release pairs with the fence below.
        match self.0.fetch_sub(1, Release) {
            1..SATURATED => false,
            0 => {
                fence(Acquire);
                self.mark_deallocating();
                true
            }
            _ => {
                std::hint::cold_path();
                self.0.fetch_add(1, Relaxed);
                false
            }
        }
    }

    /// Releases the last reference and returns `true`, if the caller is the *sole-owner*.
    /// `is_unreachable` returns `true` if no other thread can call [`RefCount::try_retain`].
    #[inline]
    #[must_use]
    pub fn release_unless_shared(&self, is_unreachable: impl FnOnce() -> bool) -> bool {
        // ORDERING: Acquire pairs with the Release in `release`, so `is_unreachable` also sees the
        // weak references that earlier owners created.
        let is_sole_owner = self.0.load(Acquire) == 0 && is_unreachable();
        if is_sole_owner {
            self.mark_deallocating();
        }
        is_sole_owner
    }

    #[inline]
    pub fn mark_freed(&self) {
        self.0.store(FREED, Relaxed);
    }

    /// Returns `true` if the object was freed, and its memory has not been reused.
    #[inline]
    pub fn is_freed(&self) -> bool {
        self.0.load(Relaxed) == FREED
    }

    /// Marks the object as deallocating, regardless of its count (*deallocating-is-final*).
    #[inline]
    pub fn mark_deallocating(&self) {
        self.0.store(DEALLOCATING, Relaxed);
    }

    /// Returns the number of references, or zero for a deallocating object.
    #[inline]
    pub fn get(&self) -> usize {
        let count = self.0.load(Relaxed);
        if count as isize >= 0 { count + 1 } else { 0 }
    }
}

/// How an object's reference count is maintained.
pub(super) enum RefCountMode<'a> {
    /// Not counted: the object is immortal or on the stack.
    Immortal,
    Runtime(&'a Header),
    /// Counted by the object's own `-retain` and `-release` methods.
    Custom,
}

impl RefCountMode<'_> {
    /// Runs no user code.
    #[inline(always)]
    pub unsafe fn from_object(object: Id) -> Self {
        // SAFETY: `object` is nil, tagged, or stays allocated during this call.
        unsafe {
            match Header::find_fast(object, DEFAULT_RETAIN_RELEASE) {
                Some((header, _)) => RefCountMode::Runtime(header),
                None if is_immortal(object) => RefCountMode::Immortal,
                None => RefCountMode::from_mortal_object(object),
            }
        }
    }

    #[inline(never)]
    unsafe fn from_mortal_object(object: Id) -> Self {
        // SAFETY: `object` is neither nil nor tagged, and stays allocated during this call.
        unsafe {
            (object.isa_unchecked().flags())
                .contains(ClassFlags::DEFAULT_RETAIN_RELEASE)
                .then(|| Header::get_or_create(object))
                .flatten()
                .map_or(RefCountMode::Custom, RefCountMode::Runtime)
        }
    }
}

/// Returns `true` if retaining and releasing `object` does nothing.
#[inline(always)]
unsafe fn is_immortal(object: Id) -> bool {
    let has_immortal_instances =
        |class: Class| class.matches_flags(info::IMMORTAL_INSTANCES, info::HEADERLESS_INSTANCES);
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe { load_untagged_class(object) }.is_none_or(has_immortal_instances)
}

/// Retains `object` and returns it.
#[inline]
pub unsafe fn retain(object: Id) -> Id {
    #[inline(never)]
    unsafe fn retain_slow(object: Id) -> Id {
        // SAFETY: `object` is mortal, and stays allocated during this call.
        unsafe {
            match RefCountMode::from_mortal_object(object) {
                RefCountMode::Runtime(header) => header.count.retain(),
                _ if take_active_call(object, Operation::Retain) => _ = retain_directly(object),
                _ => return send_retain(object),
            }
        }
        object
    }

    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe {
        match Header::find_fast(object, DEFAULT_RETAIN_RELEASE) {
            Some((header, _)) => header.count.retain(),
            None if is_immortal(object) => {}
            None => return retain_slow(object),
        }
    }
    object
}

#[inline(never)]
pub(super) unsafe fn send_retain(object: Id) -> Id {
    // SAFETY: `-retain` takes no arguments and returns an object.
    unsafe { send_returning_object(object, WellKnownSelector::Retain) }
}

/// Releases a reference that the caller owns. Releasing the last one sends `-dealloc`.
#[inline]
pub unsafe fn release(object: Id) {
    #[inline(never)]
    unsafe fn release_slow(object: Id) {
        // SAFETY: `object` is mortal, and the caller's reference keeps it allocated until it is
        // released here. `-release` takes no arguments and returns nothing.
        unsafe {
            match RefCountMode::from_mortal_object(object) {
                RefCountMode::Runtime(header) => {
                    if header.release(object.isa_unchecked()) {
                        send_dealloc(object);
                    }
                }
                _ if take_active_call(object, Operation::Release) => {
                    if release_directly(object) {
                        send_dealloc(object);
                    }
                }
                _ => _ = send_message::<()>(object, WellKnownSelector::Release),
            }
        }
    }

    // SAFETY: the caller's reference keeps `object` allocated until it is released here.
    unsafe {
        match Header::find_fast(object, DEFAULT_RETAIN_RELEASE) {
            Some((header, class)) if header.release(class) => send_dealloc(object),
            None if !is_immortal(object) => release_slow(object),
            _ => {}
        }
    }
}

/// Increments the runtime's count, bypassing any `-retain` override.
#[inline]
pub unsafe fn retain_directly(object: Id) -> Id {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    if let Some(header) = unsafe { Header::get_or_create(object) } {
        header.count.retain();
    }
    object
}

/// Decrements the runtime's count, bypassing any `-release` override. Returns `true` for the last
/// reference, in which case the caller must call [`send_dealloc`].
#[inline]
#[must_use]
pub unsafe fn release_directly(object: Id) -> bool {
    // SAFETY: `object` is nil, tagged, or stays allocated until it is released here. Only an object
    // in memory has a header.
    unsafe {
        Header::get_or_create(object).is_some_and(|header| header.release(object.isa_unchecked()))
    }
}

/// Returns the runtime's count: zero for nil or a deallocating object, `usize::MAX` if immortal.
pub unsafe fn retain_count(object: Id) -> usize {
    let default_count = if object.is_nil() { 0 } else { usize::MAX };
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe { Header::get_or_create(object) }.map_or(default_count, |header| header.count.get())
}

/// Assigns `value` to the strong `variable`, and returns the stored value.
///
/// # Safety
///
/// `variable` owns its contents, and no other thread is using it.
#[inline(always)]
pub unsafe fn store_strong(variable: *mut Id, value: Id) -> Id {
    // SAFETY: `variable` is valid, unshared and owns its contents. `value` is nil, tagged or live.
    unsafe {
        if variable.read() == value {
            return value;
        }
        let value = retain(value);
        release(variable.replace(value));
        value
    }
}
