//! Lets a root class implement `-retain`, `-release` and `-autorelease` with `objc_retain`,
//! `objc_release` and `objc_autorelease`.
//!
//! For an object with an override, those functions send the message, so the override's call to
//! `super` would run it again. The loader therefore wraps the root's methods. A wrapper records its
//! receiver, and the next matching call for that object updates the count or the pool directly.

use std::cell::Cell;
use std::mem::{DropGuard, MaybeUninit};
use std::sync::atomic::AtomicUsize;

use super::header::load_untagged_class;
use crate::class::{Class, ClassFlags, Id, Imp, info};
use crate::selector::{Sel, WellKnownSelector};
use crate::sync::{Hook, Relaxed, zeroed_thread_local};

/// `-release` returns nothing, so the result may be uninitialized.
type RootMethod = unsafe extern "C-unwind" fn(Id, Sel) -> MaybeUninit<Id>;

/// A reference-counting message.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Operation {
    Retain = 0,
    Release,
    Autorelease,
}

const OPERATIONS: [(Operation, WellKnownSelector); 3] = [
    (Operation::Retain, WellKnownSelector::Retain),
    (Operation::Release, WellKnownSelector::Release),
    (Operation::Autorelease, WellKnownSelector::Autorelease),
];

macro_rules! list_wrappers {
    ($($index:literal)+) => { [$([call_original::<$index, 0>, call_original::<$index, 1>, call_original::<$index, 2>]),+] };
}

/// The number of root classes whose methods can be wrapped.
const MAX_CLASS_COUNT: usize = 16;
const WRAPPERS: [[RootMethod; OPERATIONS.len()]; MAX_CLASS_COUNT] =
    list_wrappers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
static ORIGINALS: [[Hook<RootMethod>; OPERATIONS.len()]; MAX_CLASS_COUNT] =
    [const { [const { Hook::new_null() }; _] }; _];
static WRAPPED_CLASS_COUNT: AtomicUsize = AtomicUsize::new(0);

// SAFETY: all-zero bytes are nil and `Operation::Retain`.
zeroed_thread_local!(unsafe fn with_active_call(Cell<(Id, Operation)>) = "hotsend_root_method_call");

/// Returns `true` once if a root class's method for `operation` is running on `object`.
#[inline]
pub(super) fn take_active_call(object: Id, operation: Operation) -> bool {
    with_active_call(|call| {
        call.get().0 == object && call.replace((Id::NIL, operation)).1 == operation
    })
}

unsafe extern "C-unwind" fn call_original<const CLASS: usize, const OPERATION: usize>(
    receiver: Id,
    sel: Sel,
) -> MaybeUninit<Id> {
    const NO_OVERRIDE: ClassFlags =
        ClassFlags::DEFAULT_RETAIN_RELEASE.union(ClassFlags::DEFAULT_AUTORELEASE);
    // SAFETY: `wrap_methods` sets the original before it publishes this wrapper, and the sender
    // keeps `receiver` allocated.
    unsafe {
        let original = ORIGINALS[CLASS][OPERATION].get().unwrap_unchecked();
        match load_untagged_class(receiver) {
            Some(class) if !class.matches_flags(NO_OVERRIDE.to_info_bits(), 0) => {
                record_and_call_original(receiver, sel, original, OPERATIONS[OPERATION].0)
            }
            _ => original(receiver, sel),
        }
    }
}

#[inline(never)]
unsafe fn record_and_call_original(
    receiver: Id,
    sel: Sel,
    original: RootMethod,
    operation: Operation,
) -> MaybeUninit<Id> {
    with_active_call(|call| {
        let outer = call.replace((receiver, operation));
        let outer = if outer.0 == receiver {
            (Id::NIL, operation)
        } else {
            outer
        };
        let _restore = DropGuard::new((), |()| call.set(outer));
        // SAFETY: `original` is the method of `receiver` for `sel`.
        unsafe { original(receiver, sel) }
    })
}

/// Wraps the reference-counting methods among the compiled `methods` of `class`, if they use the
/// runtime's count: `class` has the marker method, or is a root class with no ivar for a count.
pub fn wrap_methods(class: Class, methods: &mut [(Sel, Imp)]) {
    let find_index = |methods: &[(Sel, Imp)], selector: WellKnownSelector| {
        let expected = selector.find()?;
        methods.iter().position(|&(sel, _)| sel == expected)
    };
    let uses_runtime_count = find_index(methods, WellKnownSelector::CompliantCounting).is_some()
        || class.superclass().is_none() && class.instance_size() <= size_of::<Class>();
    if !uses_runtime_count || class.has_flags(info::HEADERLESS_INSTANCES) {
        return;
    }
    let mut class_index = None;
    for (operation_index, (_, selector)) in OPERATIONS.into_iter().enumerate() {
        if let Some(method_index) = find_index(methods, selector)
            && let class_index @ ..MAX_CLASS_COUNT =
                *class_index.get_or_insert_with(|| WRAPPED_CLASS_COUNT.fetch_add(1, Relaxed))
        {
            let imp = &mut methods[method_index].1;
            // SAFETY: these methods take no arguments, and return an object or nothing.
            ORIGINALS[class_index][operation_index].replace(Some(unsafe { imp.cast() }));
            *imp = Imp::from_function(WRAPPERS[class_index][operation_index] as _);
        }
    }
}
