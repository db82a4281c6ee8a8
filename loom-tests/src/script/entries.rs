//! Dispatch thunk entry points for methods that take no arguments and return a number.
//!
//! `api` generates these for each Rust signature. Its versions perform the same operations, plus
//! type checks and reference counting.

use std::any::TypeId;
use std::ptr::{self, NonNull};

use loom::cell::Cell;

use super::CallResult;
use crate::class::Imp;
use crate::class::patch::Target;
use crate::class::thunk::{
    CallStrategy, Closure, DispatchThunk, EntryPoints, OwnedClosure, SignatureDescriptor,
};

type Entry = fn(&'static DispatchThunk) -> CallResult;

fn entry_to_imp(entry: Entry) -> Imp {
    Imp::from_function(entry as *const ())
}

pub static SIGNATURE: SignatureDescriptor = SignatureDescriptor {
    id: TypeId::of::<Entry>(),
    describe: || (c"Q@:".into(), 0),
    returns_in_memory: false,
    get_miss_entry: || entry_to_imp(call_thunk),
    dynamic_entry: ptr::null(),
};

/// An alignment that is valid for code on every architecture.
const CODE_ALIGNMENT: usize = 4;

/// Returns the fake IMP that encodes `number`.
pub fn encode_imp(number: usize) -> Imp {
    Imp::from_function(ptr::without_provenance(number * CODE_ALIGNMENT))
}

pub fn decode_imp(imp: Imp) -> usize {
    imp.address() / CODE_ALIGNMENT
}

/// Calls the target of `thunk`, as a Rust caller does.
pub fn call_thunk(thunk: &'static DispatchThunk) -> CallResult {
    match thunk.rust_entry() {
        // SAFETY: every entry point in this module has the type `Entry`.
        Some(entry) => unsafe { entry.cast::<Entry>()(thunk) },
        None => thunk
            .direct_imp()
            .map_or_else(|| handle_miss(thunk), call_imp),
    }
}

/// Calls `imp`, which is either a thunk's stub or an encoded number.
pub fn call_imp(imp: Imp) -> CallResult {
    match DispatchThunk::from_imp(imp) {
        // SAFETY: a stub jumps to its thunk's C entry point, which here has the type `Entry`.
        Some(thunk) => unsafe { thunk.c_entry().cast::<Entry>()(thunk) },
        None => Some(decode_imp(imp)),
    }
}

#[inline(never)]
fn handle_miss(thunk: &'static DispatchThunk) -> CallResult {
    let resolved = thunk.resolve_target()?;
    if let Target::Code(imp) = resolved.target {
        resolved.cache_strategy(CallStrategy::Code(imp));
        return call_imp(imp);
    }
    resolved.cache_strategy(CallStrategy::Closure);
    run_closure(
        resolved
            .as_closure()
            .expect("a target that is not an IMP is a closure")
            .0,
    )
}

#[inline(never)]
fn enter_closure(thunk: &'static DispatchThunk) -> CallResult {
    match thunk.enter_closure(entry_to_imp(enter_closure)) {
        Some(call_guard) => run_closure(call_guard.closure()),
        None => handle_miss(thunk),
    }
}

/// A closure that returns `number`, plus the next implementation's result if it is a wrapper.
#[repr(C)]
pub struct TrackedClosure {
    header: Closure,
    number: usize,
    /// A non-atomic cell that calls read, so loom reports a drop that races with a call.
    drop_count: Cell<usize>,
}

fn run_closure(closure: *const Closure) -> CallResult {
    // SAFETY: `TrackedClosure::new` creates every closure and leaks its memory.
    let closure = unsafe { &*closure.cast::<TrackedClosure>() };
    assert_eq!(closure.drop_count(), 0, "a dropped closure is called");
    let next_result = closure.header.next_thunk.map_or(Some(0), call_thunk);
    assert_eq!(
        closure.drop_count(),
        0,
        "a closure was dropped during its call"
    );
    Some(closure.number + next_result?)
}

impl TrackedClosure {
    pub fn new(number: usize) -> (*const TrackedClosure, OwnedClosure) {
        let header = Closure {
            entry_points: EntryPoints {
                rust: entry_to_imp(enter_closure),
                c: entry_to_imp(enter_closure),
            },
            run: Imp::from_function(run_closure as *const ()),
            signature: &SIGNATURE,
            next_thunk: None,
            free: |closure| {
                // SAFETY: `closure` points to the first field of a `TrackedClosure`.
                let drop_count = &unsafe { closure.cast::<TrackedClosure>().as_ref() }.drop_count;
                drop_count.set(drop_count.get() + 1);
            },
        };
        let drop_count = Cell::new(0);
        let closure = NonNull::from(Box::leak(Box::new(TrackedClosure {
            header,
            number,
            drop_count,
        })));
        // SAFETY: `header` describes this closure correctly, and loom checks accesses to the cell.
        (closure.as_ptr(), unsafe {
            OwnedClosure::new(closure.cast())
        })
    }

    pub fn drop_count(&self) -> usize {
        self.drop_count.get()
    }
}
