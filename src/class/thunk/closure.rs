//! Type-erased methods written in Rust. The `api` module generates their entry points.

use std::any::TypeId;
use std::ffi::CStr;
use std::ptr::{self, NonNull};

use super::DispatchThunk;
use crate::class::Imp;
use crate::class::patch::{CursorLease, SegmentToken, Target};
use crate::sync::hazard::{self, RetiredObject};
use crate::sync::{AppendOnlyList, Trie, global};

/// Type-erased descriptor of a Rust method signature.
pub struct SignatureDescriptor {
    pub id: TypeId,
    /// Returns the type encoding and a bit mask, with one bit for the result and then one per
    /// argument. A bit is set for a C string, which encodings do not distinguish from a pointer.
    pub describe: fn() -> (std::ffi::CString, u32),
    pub returns_in_memory: bool,
    /// Returns the C entry point of an unresolved thunk with this signature.
    pub get_miss_entry: fn() -> Imp,
    /// Calls a thunk of this signature with `Dynamic` values. Only `api` knows its function type.
    pub dynamic_entry: *const (),
}

// SAFETY: the only raw pointer, `dynamic_entry`, points to immutable code.
unsafe impl Sync for SignatureDescriptor {}

impl SignatureDescriptor {
    pub fn encode_types(&self) -> Box<CStr> {
        (self.describe)().0.into()
    }
}

/// The two entry points of a method. A thunk reads `rust` as the first word of its closure.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EntryPoints {
    /// Takes the receiver, a thunk and the arguments, and returns a `Result`.
    pub rust: Imp,
    /// Has the ABI of an IMP, but takes a thunk in the `_cmd` argument.
    pub c: Imp,
}

/// A Rust function with no captured state, which C can call as an ordinary IMP.
#[derive(Clone, Copy)]
pub struct RustFunction {
    pub signature: &'static SignatureDescriptor,
    /// See [`EntryPoints::rust`]. `None` for code that only forwards calls to such a function.
    pub rust_entry: Option<Imp>,
}

global! {
    /// Keyed by IMP address. The linker may merge functions with different signatures.
    static FUNCTIONS: Trie<AppendOnlyList<RustFunction>> = Trie::new();
}

impl RustFunction {
    /// Returns the Rust functions whose IMP is `imp`. The iterator is empty for other code.
    pub fn find_by_imp(imp: Imp) -> impl Iterator<Item = RustFunction> {
        FUNCTIONS
            .get(imp.address())
            .into_iter()
            .flat_map(AppendOnlyList::iter)
            .copied()
    }

    /// Registers `imp` as this function, so that Rust callers recognize it in any method.
    pub fn register(self, imp: Imp) {
        if !RustFunction::find_by_imp(imp)
            .any(|registered| registered.signature.id == self.signature.id)
        {
            FUNCTIONS
                .get_or_insert_with(imp.address(), AppendOnlyList::new)
                .push(self);
        }
    }
}

/// The header of a closure's allocation.
#[repr(C)]
pub struct Closure {
    /// Each entry point protects its thunk's closure with a hazard pointer, checks the closure's
    /// type, and calls it.
    pub entry_points: EntryPoints,
    /// Calls the closure. The caller must protect it with a hazard pointer.
    pub run: Imp,
    pub signature: &'static SignatureDescriptor,
    /// For a wrapper, the thunk that calls the next implementation.
    pub next_thunk: Option<&'static DispatchThunk>,
    pub free: unsafe fn(NonNull<Closure>),
}

/// Owns the allocation of a closure or of tracked code. Dropping it may run user code.
pub struct OwnedClosure {
    target: Target,
    /// The plain IMP that is equivalent, if the allocation exists only so that calls are tracked.
    untracked_imp: Option<Imp>,
    /// Whether the allocation's removal means that its code no longer runs.
    is_awaited: bool,
    cursor_lease: Option<CursorLease>,
    pub(crate) segment_token: Option<SegmentToken>,
}

// SAFETY: `new` requires the closure to be `Send` and `Sync`.
unsafe impl Send for OwnedClosure {}

impl OwnedClosure {
    /// # Safety
    ///
    /// The caller transfers ownership of `closure`. It must be `Send` and `Sync`, and its header
    /// must describe its actual type.
    pub unsafe fn new(closure: NonNull<Closure>) -> Self {
        // SAFETY: the caller owns `closure`, so the pointer is valid.
        let signature = unsafe { closure.as_ref() }.signature;
        Self::from_target(Target::Closure(closure.as_ptr(), signature))
    }

    /// Creates the allocation that tracks calls to the compiled code `imp`.
    pub fn from_compiled_code(imp: Imp) -> Self {
        Self::from_target(Target::TrackedCode(Box::into_raw(Box::new(imp)))).with_untracked_imp(imp)
    }

    fn from_target(target: Target) -> Self {
        Self {
            target,
            untracked_imp: None,
            is_awaited: true,
            cursor_lease: None,
            segment_token: None,
        }
    }

    /// Declares that `imp` is equivalent, and that dropping `self` runs no user code.
    pub fn with_untracked_imp(mut self, imp: Imp) -> Self {
        self.untracked_imp = Some(imp);
        self
    }

    /// Returns the equivalent plain IMP, if any. The caller installs that and retires `self`, for
    /// which no thread then waits.
    pub(crate) fn stop_tracking(&mut self) -> Option<Imp> {
        self.is_awaited = self.untracked_imp.is_none();
        self.untracked_imp
    }

    pub(crate) fn target(&self) -> Target {
        self.target
    }

    /// Configures this closure as a wrapper that calls `thunk`, whose cursor is that of `lease`.
    ///
    /// # Safety
    ///
    /// No other thread can reach the closure.
    pub(crate) unsafe fn set_next_thunk(
        &mut self,
        lease: CursorLease,
        thunk: &'static DispatchThunk,
    ) {
        if let Target::Closure(closure, _) = self.target {
            // SAFETY: `self` owns the closure, and this access is exclusive.
            unsafe { (*closure.cast_mut()).next_thunk = Some(thunk) };
        }
        self.cursor_lease = Some(lease);
    }

    /// Converts the closure for [`hazard::retire_objects`]. `drop_notifier` is dropped after the
    /// closure.
    pub fn into_retired_object(self, drop_notifier: impl Send + 'static) -> RetiredObject {
        let address = match self.target {
            Target::Code(imp) => imp.address(),
            Target::TrackedCode(imp) => imp.addr(),
            Target::Closure(closure, _) => closure.addr(),
        };
        let drop_notifier = self.is_awaited.then_some(drop_notifier);
        (address, Box::new((self, drop_notifier)))
    }
}

/// Drops each of the unlinked `closures` once no call is executing it, followed by a clone of
/// `drop_notifier`. The caller must hold no lock.
pub fn retire_closures(closures: Vec<OwnedClosure>, drop_notifier: impl Clone + Send + 'static) {
    let to_retired_object =
        |closure: OwnedClosure| closure.into_retired_object(drop_notifier.clone());
    hazard::retire_objects(closures.into_iter().map(to_retired_object).collect());
}

impl Drop for OwnedClosure {
    fn drop(&mut self) {
        // The closure's destructor may dispose of the class, which a lease prevents.
        self.cursor_lease = None;
        // SAFETY: `self` owns the allocation. A published one is dropped only through
        // `retire_closures`, so no call is executing it.
        unsafe {
            match self.target {
                Target::Code(_) => {}
                Target::TrackedCode(imp) => drop(Box::from_raw(imp.cast_mut())),
                Target::Closure(closure, _) => {
                    ((*closure).free)(NonNull::new_unchecked(closure.cast_mut()))
                }
            }
        }
    }
}

/// Returns the sentinel closure of an unresolved thunk. Its entry points are zero and match no
/// code, so it is never called.
pub(crate) fn get_sentinel_closure() -> *mut Closure {
    static SENTINEL: [usize; 2] = [0; 2];
    ptr::from_ref(&SENTINEL).cast::<Closure>().cast_mut()
}
