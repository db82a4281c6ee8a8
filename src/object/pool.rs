//! Autorelease pools, and the ARC return-value optimization that bypasses them.
//!
//! A thread's pools share one stack of references, and a pool is a depth in that stack. Pushing a
//! pool therefore stores nothing, and a token may be popped more than once.
//!
//! A returned object is pushed like any other, and the call's return address is recorded. The
//! caller claims it only if the claim is the next call after that address. A later claim could
//! remove a reference that non-ARC code still relies on.

use std::cell::Cell;
use std::mem::{DropGuard, ManuallyDrop};
use std::sync::atomic::AtomicU8;
use std::{ptr, slice};

use super::header::load_untagged_class;
use super::ref_count::{release, retain};
use super::root_method::{Operation, take_active_call};
use super::{send_message, send_returning_object, thread_exit};
use crate::arch::call_sequence::{is_optimized_call, is_single_call};
use crate::class::{Class, ClassFlags, Id, info};
use crate::dispatch;
use crate::selector::WellKnownSelector;
use crate::sync::{Relaxed, zeroed_thread_local};

/// The initial capacity of a pool stack.
const INITIAL_CAPACITY: usize = 512;
/// A pool stack does not shrink below this capacity.
const SHRINK_THRESHOLD: usize = 1 << 15;
/// The maximum distance, in bytes of code, between a call and the claim of its result.
const MAX_CLAIM_DISTANCE: usize = 48;

// SAFETY: all-zero bytes represent an empty pool stack.
zeroed_thread_local!(unsafe fn with_pool_stack(PoolStack) = "hotsend_pool_stack");

/// The return address of a call, or zero if it is unknown.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ReturnAddress(usize);

impl ReturnAddress {
    /// Disables the return-value optimization.
    pub const UNKNOWN: ReturnAddress = ReturnAddress(0);
}

/// Identifies a pushed pool: `2 * depth + 1`, or a Foundation's pool object.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PoolToken(Id);

/// The raw parts of a `Vec<Id>`, so that all-zero bytes are an empty stack, and so that no borrow
/// is active when a release re-enters the pool.
struct PoolStack {
    base: Cell<*mut Id>,
    len: Cell<usize>,
    capacity: Cell<usize>,
    /// The return address of the call that pushed the top reference, if it can be claimed.
    top_return_address: Cell<ReturnAddress>,
    /// The object whose `-autorelease` override this thread is running.
    autoreleasing_object: Cell<Id>,
}

impl PoolStack {
    #[inline]
    fn push(&self, object: Id, return_address: ReturnAddress) {
        let len = self.len.get();
        if len == self.capacity.get() {
            self.resize(INITIAL_CAPACITY.max(2 * len));
        }
        // SAFETY: `len` is less than the capacity.
        unsafe { self.base.get().add(len).write(object) };
        self.len.set(len + 1);
        self.top_return_address.set(return_address);
    }

    #[inline]
    fn pop_above(&self, depth: usize) -> Option<Id> {
        self.top_return_address.set(ReturnAddress::UNKNOWN);
        let top = self.len.get().checked_sub(1).filter(|&top| top >= depth)?;
        self.len.set(top);
        // SAFETY: `top` was less than the length, so the element is initialized.
        Some(unsafe { self.base.get().add(top).read() })
    }

    #[inline]
    fn drain_to(&self, depth: usize) {
        while let Some(object) = self.pop_above(depth) {
            // SAFETY: the stack owned the reference.
            unsafe { release(object) };
        }
    }

    /// Returns the code from the call that pushed `object` to `return_address`, if it is short.
    #[inline(always)]
    fn find_code_since_push(&self, object: Id, return_address: ReturnAddress) -> Option<&[u8]> {
        let start = self.top_return_address.get().0;
        let distance = return_address.0.wrapping_sub(start);
        // SAFETY: both addresses are in code, so the few bytes between them are readable. Every pop
        // clears `top_return_address`, so a match implies a nonempty stack.
        unsafe {
            ((1..=MAX_CLAIM_DISTANCE).contains(&distance)
                && self.base.get().add(self.len.get() - 1).read() == object)
                .then(|| slice::from_raw_parts(ptr::with_exposed_provenance(start), distance))
        }
    }

    /// Pops `object` and returns `true` if the call just before `return_address` pushed it.
    #[inline]
    fn try_claim(&self, object: Id, return_address: ReturnAddress) -> bool {
        self.find_code_since_push(object, return_address)
            .is_some_and(is_single_call)
            && self.pop_above(0).is_some()
    }

    #[cold]
    fn resize(&self, capacity: usize) {
        let mut items = ManuallyDrop::new(if self.capacity.get() == 0 {
            thread_exit::register_destructor();
            Vec::new()
        } else {
            // SAFETY: the previous call to `resize` stored these raw parts.
            unsafe { Vec::from_raw_parts(self.base.get(), self.len.get(), self.capacity.get()) }
        });
        items.shrink_to(capacity);
        items.reserve_exact(capacity - self.len.get());
        self.base.set(items.as_mut_ptr());
        self.capacity.set(items.capacity());
    }
}

/// Releases the contents of all the calling thread's pools, and frees its pool stack.
pub(super) fn drain_thread_pools() {
    with_pool_stack(|stack| {
        if stack.capacity.get() != 0 {
            stack.drain_to(0);
            stack.resize(0);
        }
    });
}

/// The mode of `NSAutoreleasePool`: zero (unknown), `USES_RUNTIME_POOLS` or
/// `USES_FOUNDATION_POOLS`.
static FOUNDATION_POOL_MODE: AtomicU8 = AtomicU8::new(0);
const USES_RUNTIME_POOLS: u8 = 1;
const USES_FOUNDATION_POOLS: u8 = 2;

/// Returns `NSAutoreleasePool` if it implements its own pools, which the runtime must then use.
#[inline]
fn find_foundation_pool_class() -> Option<Class> {
    #[cold]
    fn detect_pool_mode() -> Option<Class> {
        let class = Class::lookup_by_name(c"NSAutoreleasePool")?;
        let is_compatible = WellKnownSelector::CompatiblePool
            .find()
            .is_some_and(|sel| class.responds_to(sel));
        FOUNDATION_POOL_MODE.store(
            if is_compatible {
                USES_RUNTIME_POOLS
            } else {
                USES_FOUNDATION_POOLS
            },
            Relaxed,
        );
        (!is_compatible).then_some(class)
    }
    // The class cannot exist before `addObject:` is registered.
    (FOUNDATION_POOL_MODE.load(Relaxed) != USES_RUNTIME_POOLS
        && WellKnownSelector::AddObject.find().is_some())
    .then(detect_pool_mode)?
}

/// Pushes a pool on the calling thread.
#[inline]
pub fn push() -> PoolToken {
    if let Some(class) = find_foundation_pool_class() {
        // SAFETY: `+new` takes no arguments and returns an object.
        return PoolToken(unsafe { send_returning_object(class.into(), WellKnownSelector::New) });
    }
    with_pool_stack(|stack| {
        stack.top_return_address.set(ReturnAddress::UNKNOWN);
        PoolToken(Id::from_word(2 * stack.len.get() + 1))
    })
}

/// Releases the objects that this thread has autoreleased since `token` was pushed.
///
/// # Safety
///
/// `token` was pushed on this thread, and no code still relies on those references.
#[inline]
pub unsafe fn pop(token: PoolToken) {
    if !token.0.is_tagged() {
        // SAFETY: `token` is nil or a pool object, and `-release` takes and returns nothing.
        unsafe { send_message::<()>(token.0, WellKnownSelector::Release) };
        return;
    }
    with_pool_stack(|stack| {
        stack.drain_to(token.0.to_word() / 2);
        if stack.capacity.get() > SHRINK_THRESHOLD.max(4 * stack.len.get()) {
            stack.resize(SHRINK_THRESHOLD.max(2 * stack.len.get()));
        }
    });
}

/// Transfers a reference that the caller owns to the innermost pool.
#[inline]
pub unsafe fn autorelease(object: Id) -> Id {
    // SAFETY: `object` is nil, tagged, or a reference that the caller owns.
    unsafe { autorelease_return_value(object, ReturnAddress::UNKNOWN) }
}

/// Autoreleases `object`, which is being returned to `return_address`.
#[inline]
pub unsafe fn autorelease_return_value(object: Id, return_address: ReturnAddress) -> Id {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    let Some(class) = (unsafe { load_untagged_class(object) }) else {
        return object;
    };
    with_pool_stack(|stack| {
        if class.matches_flags(
            ClassFlags::DEFAULT_AUTORELEASE.to_info_bits(),
            info::IMMORTAL_INSTANCES,
        ) && stack.len.get() != stack.capacity.get()
            && FOUNDATION_POOL_MODE.load(Relaxed) != USES_FOUNDATION_POOLS
        {
            stack.push(object, return_address);
            return object;
        }
        // SAFETY: the caller owns a reference to `object`, whose class is `class`.
        unsafe { autorelease_slow(object, return_address, class, stack) }
    })
}

#[cold]
unsafe fn autorelease_slow(
    object: Id,
    return_address: ReturnAddress,
    class: Class,
    stack: &PoolStack,
) -> Id {
    if class.has_flags(info::HEADERLESS_INSTANCES) {
        // SAFETY: `-autorelease` takes no arguments and returns an object.
        return unsafe { send_returning_object(object, WellKnownSelector::Autorelease) };
    } else if class.has_flags(info::IMMORTAL_INSTANCES) {
        return object;
    }
    // An override that calls `super` re-enters this function, and must not be called again.
    if !class.flags().contains(ClassFlags::DEFAULT_AUTORELEASE)
        && !take_active_call(object, Operation::Autorelease)
        && stack.autoreleasing_object.get() != object
    {
        let outer = stack.autoreleasing_object.replace(object);
        let _restore = DropGuard::new((), |()| stack.autoreleasing_object.set(outer));
        // SAFETY: `-autorelease` takes no arguments and returns an object.
        return unsafe { send_returning_object(object, WellKnownSelector::Autorelease) };
    }
    // SAFETY: the caller owns a reference to `object`.
    unsafe { add_to_pool(object, return_address, stack) }
}

/// Transfers a reference that the caller owns to the innermost pool, bypassing any `-autorelease`
/// override.
#[inline]
pub unsafe fn autorelease_directly(object: Id) -> Id {
    // SAFETY: `object` is nil, tagged, or a reference that the caller owns.
    unsafe {
        match load_untagged_class(object) {
            Some(class) if !class.has_flags(info::IMMORTAL_INSTANCES) => {
                with_pool_stack(|stack| add_to_pool(object, ReturnAddress::UNKNOWN, stack))
            }
            _ => object,
        }
    }
}

#[inline]
unsafe fn add_to_pool(object: Id, return_address: ReturnAddress, stack: &PoolStack) -> Id {
    match find_foundation_pool_class() {
        Some(pool_class) => {
            // SAFETY: `+addObject:` takes one object and returns nothing.
            unsafe {
                dispatch::send_if_responds::<Id, ()>(
                    pool_class.into(),
                    WellKnownSelector::AddObject,
                    object,
                )
            };
        }
        None => stack.push(object, return_address),
    }
    object
}

/// Retains `object`, which the call just before `return_address` returned.
#[inline]
pub unsafe fn retain_autoreleased_return_value(object: Id, return_address: ReturnAddress) -> Id {
    /// Separate, so that the other paths need no stack frame.
    #[inline(never)]
    unsafe fn claim_or_retain(object: Id, return_address: ReturnAddress) -> Id {
        if with_pool_stack(|stack| stack.try_claim(object, return_address)) {
            return object;
        }
        // SAFETY: `object` is nil, tagged, or stays allocated during this call.
        unsafe { retain(object) }
    }

    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    with_pool_stack(|stack| unsafe {
        match stack.find_code_since_push(object, return_address) {
            None => retain(object),
            Some(code) if is_optimized_call(code) => stack.pop_above(0).unwrap_or(object),
            Some(_) => claim_or_retain(object, return_address),
        }
    })
}

/// Releases `object` immediately if the call just before `return_address` autoreleased it.
#[inline]
pub unsafe fn unsafe_claim_autoreleased_return_value(
    object: Id,
    return_address: ReturnAddress,
) -> Id {
    if with_pool_stack(|stack| stack.try_claim(object, return_address)) {
        // SAFETY: `try_claim` transferred the pool's reference to this function.
        unsafe { release(object) };
    }
    object
}

/// Counts the references in this thread's pools: those to `object`, or all if it is `None`.
pub fn count_pending_releases(object: Option<Id>) -> usize {
    with_pool_stack(|stack| match (object, stack.len.get()) {
        (None, len) | (_, len @ 0) => len,
        (Some(object), len) => {
            // SAFETY: the first `len` elements are initialized, and nothing modifies them here.
            let items = unsafe { slice::from_raw_parts(stack.base.get(), len) };
            items.iter().filter(|&&item| item == object).count()
        }
    })
}
