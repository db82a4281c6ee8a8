//! `objc-arc.h`, `objc-sync.h` and `runtime-association.h`.

use std::ffi::{c_int, c_ulong};
use std::mem::MaybeUninit;

use crate::class::Id;
use crate::object::association::{self, AssociatedValue, Policy};
use crate::object::monitor::{self, Wait};
use crate::object::pool::{self, PoolToken};
use crate::object::{self, SetterSemantics, Weak};

/// Defines unsafe C entry points whose callers guarantee that every pointer argument is valid.
macro_rules! unsafe_entry_points {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the body's preconditions are those that the C header documents for `$name`.
            unsafe { $body }
        }
    )+};
}

/// Like [`unsafe_entry_points`], but passes the caller's return address as the last argument.
macro_rules! unsafe_entry_points_with_return_address {
    ($(
        #[site_after($count:tt)]
        fn $name:ident($($argument:ident: $type:ty),*; $site:ident) -> Id $body:block
    )+) => {
        /// The bodies have the names of their entry points, which profilers and debuggers show.
        mod with_return_address {
            use super::*;

            $(pub unsafe extern "C-unwind" fn $name($($argument: $type,)* $site: pool::ReturnAddress) -> Id {
                // SAFETY: the body's preconditions are those that the C header documents for
                // `$name`: each object argument is nil or live, and each ivar offset is valid.
                unsafe { $body }
            })+
        }

        $(
            #[unsafe(no_mangle)]
            #[unsafe(naked)]
            unsafe extern "C-unwind" fn $name($($argument: $type),*) -> Id {
                $crate::arch::pass_return_address!($count, with_return_address::$name)
            }
        )+
    };
}

pub(super) use {unsafe_entry_points, unsafe_entry_points_with_return_address};

unsafe_entry_points! {
    fn objc_retain(object: Id) -> Id { object::retain(object) }

    fn objc_release(object: Id) { object::release(object) }

    fn objc_storeStrong(variable: *mut Id, value: Id) -> Id {
        object::store_strong(variable, value)
    }

    fn objc_retain_fast_np(object: Id) -> Id { object::retain_directly(object) }

    fn objc_release_fast_np(object: Id) {
        if object::release_directly(object) {
            object::send_dealloc(object);
        }
    }

    fn objc_release_fast_no_destroy_np(object: Id) -> bool { object::release_directly(object) }

    fn object_getRetainCount_np(object: Id) -> usize { object::retain_count(object) }

    fn objc_autoreleasePoolPop(token: PoolToken) { pool::pop(token) }

    fn objc_autorelease(object: Id) -> Id { object::autorelease(object) }

    fn objc_retainAutorelease(object: Id) -> Id { object::autorelease(object::retain(object)) }

    fn objc_initWeak(variable: &mut MaybeUninit<Weak>, value: Id) -> Id {
        if variable.write(Weak::new(value)).is_cleared() { Id::NIL } else { value }
    }

    fn objc_storeWeak(variable: &Weak, value: Id) -> Id { variable.store(value) }

    fn objc_loadWeak(variable: &Weak) -> Id { object::autorelease(variable.load()) }

    fn objc_delete_weak_refs(object: Id) -> bool { object::weak::clear_if_deallocating(object) }

    fn objc_sync_enter(object: Id) -> c_int {
        monitor::enter_object(object, Wait::Yes);
        0
    }

    fn objc_sync_try_enter(object: Id) -> bool { monitor::enter_object(object, Wait::No) }

    fn objc_sync_exit(object: Id) -> c_int { if monitor::exit_object(object) { 0 } else { -1 } }

    fn objc_setAssociatedObject(object: Id, key: usize, value: Id, policy: usize) {
        association::set(object, key, value, policy_from_bits(policy))
    }

    fn objc_removeAssociatedObjects(object: Id) { association::remove_all(object) }
}

unsafe_entry_points_with_return_address! {
    #[site_after(1)]
    fn objc_autoreleaseReturnValue(object: Id; return_address) -> Id { pool::autorelease_return_value(object, return_address) }

    #[site_after(1)]
    fn objc_retainAutoreleaseReturnValue(object: Id; return_address) -> Id {
        pool::autorelease_return_value(object::retain(object), return_address)
    }

    #[site_after(1)]
    fn objc_retainAutoreleasedReturnValue(object: Id; return_address) -> Id { pool::retain_autoreleased_return_value(object, return_address) }

    #[site_after(1)]
    fn objc_unsafeClaimAutoreleasedReturnValue(object: Id; return_address) -> Id {
        pool::unsafe_claim_autoreleased_return_value(object, return_address)
    }

    #[site_after(2)]
    fn objc_getAssociatedObject(object: Id, key: usize; return_address) -> Id {
        match association::get(object, key) {
            AssociatedValue::Borrowed(value) => value,
            AssociatedValue::Retained(value) => pool::autorelease_return_value(value, return_address),
        }
    }
}

/// Decodes an `objc_AssociationPolicy`.
#[inline]
fn policy_from_bits(bits: usize) -> Policy {
    const RETAIN: usize = 1;
    const COPY: usize = 2;
    const ATOMIC: usize = 0o1400;
    let semantics = if bits & COPY == 0 {
        SetterSemantics::Retain
    } else {
        SetterSemantics::Copy
    };
    match (bits & (RETAIN | COPY), bits & ATOMIC) {
        (0, _) => Policy::Assign,
        (_, 0) => Policy::Nonatomic(semantics),
        _ => Policy::Atomic(semantics),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_autoreleasePoolPush() -> PoolToken {
    pool::push()
}

#[unsafe(no_mangle)]
extern "C" fn objc_arc_autorelease_count_np() -> c_ulong {
    pool::count_pending_releases(None) as c_ulong
}

#[unsafe(no_mangle)]
extern "C" fn objc_arc_autorelease_count_for_object_np(object: Id) -> c_ulong {
    pool::count_pending_releases(Some(object)) as c_ulong
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_loadWeakRetained(variable: &Weak) -> Id {
    variable.load()
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyWeak(to: &mut MaybeUninit<Weak>, from: &Weak) {
    to.write(from.clone());
}

#[unsafe(no_mangle)]
extern "C" fn objc_moveWeak(to: &mut MaybeUninit<Weak>, from: &Weak) {
    to.write(from.take());
}

/// Leaves `variable` nil, so it may be destroyed twice or reused.
#[unsafe(no_mangle)]
extern "C" fn objc_destroyWeak(variable: &mut Weak) {
    *variable = Weak::default();
}
