//! Class lookup by name for code compiled by GCC.
//!
//! GCC looks a class up by name at each use, always with the same string. The string's
//! address therefore indexes a table of hints, and one `strcmp` validates the hint.

use std::ptr;
use std::sync::atomic::AtomicPtr;

use crate::abi::ClassHeader;
use crate::capi::CStrArg;
use crate::capi::class::objc_getRequiredClass;
use crate::class::{Class, info};
use crate::sync::{Acquire, Relaxed, Release, hash_address};

const HINT_BITS: u32 = 11;

/// Each entry is null or a class that is never freed. Entries are written once, so readers do not
/// contend.
static HINTS: [AtomicPtr<ClassHeader>; 1 << HINT_BITS] =
    [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// Returns the class called `name`, or aborts if there is none.
#[inline]
pub fn lookup_required_class(name: CStrArg<'_>) -> Class {
    let hint = &HINTS[(hash_address(name.0.addr()) >> (u64::BITS - HINT_BITS)) as usize];
    // SAFETY: `hint` is null or a class that is never freed, and both names are NUL-terminated.
    // ORDERING: Acquire pairs with the Release in `lookup_and_store_hint`.
    let cached_class = unsafe {
        Class::from_ptr(hint.load(Acquire)).filter(|class| {
            !name.0.is_null() && libc::strcmp(name.0, class.header().name.load(Relaxed)) == 0
        })
    };
    cached_class.unwrap_or_else(|| lookup_and_store_hint(name, hint))
}

#[inline(never)]
fn lookup_and_store_hint(name: CStrArg<'_>, hint: &AtomicPtr<ClassHeader>) -> Class {
    let class = objc_getRequiredClass(name);
    if hint.load(Relaxed).is_null()
        && !class.has_flags(info::DISPOSABLE)
        && Class::lookup_by_name(class.name()) == Some(class)
    {
        // ORDERING: Release pairs with the Acquire in `lookup_required_class`.
        hint.store(Class::as_ptr(class), Release);
    }
    class
}
