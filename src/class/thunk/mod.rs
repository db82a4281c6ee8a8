//! Dispatch thunks: method entry points, one per class, selector, stack cursor and signature.
//!
//! C code calls a thunk's stub as an IMP, and Rust call sites cache the thunk itself. A thunk
//! stores the addresses of two entry points, which load any other data that they need from it. Each
//! field is valid independently: if it is set, its value was current at the time of the load
//! (*invalidate-before-commit*). An entry point that loads a cleared field takes the slow path.

mod call_guard;
mod closure;
mod inline_cache;
mod resolve;
mod set;
mod untyped;

use std::any::TypeId;
use std::ptr;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use closure::{
    Closure, EntryPoints, OwnedClosure, RustFunction, SignatureDescriptor, retire_closures,
};
pub use inline_cache::InlineCache;
pub use resolve::{CallStrategy, ResolvedTarget};

pub(crate) use set::{ThunkList, ThunkSet};
pub use untyped::{TrackedCall, UntypedCall};

use super::patch::StackCursor;
use crate::abi::ClassHeader;
use crate::arch::stubs::{self, RecordRegister, Stubs};
use crate::class::{Class, Imp, Method};
use crate::selector::Sel;
use crate::sync::{Acquire, AtomicBool, AtomicPtr, AtomicUsize, Mutex, Relaxed, Release, global};

/// The properties that a call site relies on, other than the class: the selector, the signature,
/// `allows_foreign`, and whether the thunk has a cursor.
type ThunkKey = (Sel, Option<TypeId>, bool, bool);

pub type ThunkFreeList = FxHashMap<ThunkKey, Vec<&'static DispatchThunk>>;

global! {
    static THUNKS: Stubs<DispatchThunk> = Stubs::new();
    /// The thunks of disposed classes. Call sites still point to them, so each is reused only for
    /// the same `ThunkKey`. Readers use only `try_lock` (P1).
    pub static THUNK_FREE_LIST: Mutex<ThunkFreeList> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// The address that the stub of an unresolved untyped thunk jumps to.
///
/// ORDERING: it is stored before the first class is created, and every thunk belongs to a class.
static UNTYPED_MISS_ENTRY: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

/// Registers `address` as the miss handler of untyped thunks. Call it before creating any class.
pub fn register_untyped_miss_entry(address: usize) {
    UNTYPED_MISS_ENTRY.store(address, Relaxed);
}

/// A trampoline with a cached target. See the module docs.
#[repr(C, align(64))]
pub struct DispatchThunk {
    /// The address that the stub jumps to.
    c_entry: AtomicUsize,
    rust_entry: AtomicUsize,
    /// Null while the thunk is on the free list.
    class: AtomicPtr<ClassHeader>,
    /// The sentinel, the closure of a typed thunk, or the tracked code of an untyped one.
    pub(crate) closure: AtomicPtr<Closure>,
    direct_imp: AtomicUsize,
    delegate: AtomicPtr<DispatchThunk>,
    sel: Sel,
    /// Null for an entry thunk, which calls the top of the patch stack.
    cursor: AtomicPtr<StackCursor>,
    /// `None` for an *untyped* thunk, which passes any arguments through unchanged.
    signature: Option<&'static SignatureDescriptor>,
    imp: Imp,
    /// The address of the last typed selector that was checked against `signature`.
    pub checked_sel: AtomicUsize,
    /// Whether the thunk may call code that is not written in Rust.
    allows_foreign: bool,
    is_resolved: AtomicBool,
    /// The next thunk in its [`ThunkSet`]'s list of resolved thunks.
    next_resolved: AtomicPtr<DispatchThunk>,
}

/// A class's owning handle to a thunk. Dropping it moves the thunk to the free list.
pub(crate) struct OwnedThunk(pub &'static DispatchThunk);

impl Drop for OwnedThunk {
    fn drop(&mut self) {
        let thunk = self.0;
        thunk.class.store(ptr::null_mut(), Relaxed);
        thunk.invalidate();
        THUNK_FREE_LIST
            .lock()
            .entry(thunk.key())
            .or_default()
            .push(thunk);
    }
}

impl Class {
    /// Returns the thunk for Rust sends of `sel` with `signature` to instances of this class.
    #[inline]
    pub(crate) fn get_typed_thunk(
        self,
        sel: Sel,
        signature: &'static SignatureDescriptor,
        allows_foreign: bool,
    ) -> &'static DispatchThunk {
        self.get_or_create_thunk(sel, None, Some(signature), allows_foreign)
    }

    /// Returns the thunk for sends of `sel` whose signature is not known yet.
    pub(crate) fn get_untyped_thunk(
        self,
        sel: Sel,
        allows_foreign: bool,
    ) -> &'static DispatchThunk {
        self.get_or_create_thunk(sel, None, None, allows_foreign)
    }

    /// Returns the matching thunk, creating it if needed. Racing threads may create duplicates,
    /// which is harmless.
    #[inline]
    pub(crate) fn get_or_create_thunk(
        self,
        sel: Sel,
        cursor: Option<&'static StackCursor>,
        signature: Option<&'static SignatureDescriptor>,
        allows_foreign: bool,
    ) -> &'static DispatchThunk {
        let key = (
            sel,
            signature.map(|signature| signature.id),
            allows_foreign,
            cursor.is_some(),
        );
        let thunks = cursor.map_or_else(
            || &self.get_or_create_thunk_set(sel.interned()).entry_thunks,
            |cursor| &cursor.thunks,
        );
        let existing = thunks.iter().find(|OwnedThunk(thunk)| thunk.key() == key);
        let owned_thunk = existing.unwrap_or_else(|| {
            let reused = THUNK_FREE_LIST
                .try_lock()
                .and_then(|mut free_list| free_list.get_mut(&key)?.pop());
            let thunk = reused
                .unwrap_or_else(|| DispatchThunk::new(sel.untyped(), signature, allows_foreign));
            thunk.cursor.store(
                cursor.map_or(ptr::null(), ptr::from_ref).cast_mut(),
                Relaxed,
            );
            // ORDERING: Release pairs with the Acquire load in `DispatchThunk::class`, so a reader
            // that sees the new class also sees the thunk as unresolved.
            thunk.class.store(Class::as_ptr(self), Release);
            thunks.push(OwnedThunk(thunk))
        });
        owned_thunk.0
    }

    /// Returns the IMP that reflection reports for `sel`, given the `imp` that a send jumps to.
    ///
    /// A caller may swizzle the method and then call the saved IMP. The entry thunk would recurse
    /// into the caller's replacement; the method's own IMP does not.
    #[inline]
    pub(crate) fn get_saveable_imp(self, sel: Sel, imp: Imp) -> Imp {
        let is_entry_thunk =
            DispatchThunk::from_imp(imp).is_some_and(DispatchThunk::is_entry_thunk);
        is_entry_thunk
            .then(|| self.method(sel))
            .flatten()
            .map_or(imp, Method::expose_imp)
    }
}

impl DispatchThunk {
    #[cold]
    fn new(
        sel: Sel,
        signature: Option<&'static SignatureDescriptor>,
        allows_foreign: bool,
    ) -> &'static DispatchThunk {
        let passing = match signature {
            None => RecordRegister::Scratch,
            Some(signature) if signature.returns_in_memory => RecordRegister::SelectorStret,
            Some(_) => RecordRegister::Selector,
        };
        THUNKS.allocate_stub(passing, |stub| DispatchThunk {
            c_entry: AtomicUsize::new(DispatchThunk::get_unresolved_c_entry(signature)),
            rust_entry: AtomicUsize::new(0),
            class: AtomicPtr::new(ptr::null_mut()),
            closure: AtomicPtr::new(closure::get_sentinel_closure()),
            direct_imp: AtomicUsize::new(0),
            delegate: AtomicPtr::new(ptr::null_mut()),
            sel,
            cursor: AtomicPtr::new(ptr::null_mut()),
            signature,
            // SAFETY: `stub` is the nonzero address of a stub.
            imp: unsafe { Imp::from_address(stub) },
            checked_sel: AtomicUsize::new(0),
            allows_foreign,
            is_resolved: AtomicBool::new(false),
            next_resolved: AtomicPtr::new(ptr::null_mut()),
        })
    }

    fn get_unresolved_c_entry(signature: Option<&'static SignatureDescriptor>) -> usize {
        signature.map_or_else(
            || UNTYPED_MISS_ENTRY.load(Relaxed),
            |signature| (signature.get_miss_entry)().address(),
        )
    }

    /// Returns the thunk whose stub is `imp`, if any.
    #[inline]
    pub fn from_imp(imp: Imp) -> Option<&'static DispatchThunk> {
        // SAFETY: `imp` is the address of a function or of a stub.
        unsafe { THUNKS.find_record(imp.address()) }
    }

    #[inline]
    fn key(&self) -> ThunkKey {
        (
            self.sel,
            self.signature.map(|signature| signature.id),
            self.allows_foreign,
            self.cursor().is_some(),
        )
    }

    /// Returns the thunk's class, or `None` if the class has been disposed.
    #[inline]
    pub fn class(&self) -> Option<Class> {
        // SAFETY: `self.class` is cleared before the class is freed.
        // ORDERING: Acquire pairs with the Release store in `get_or_create_thunk`.
        unsafe { Class::from_ptr(self.class.load(Acquire)) }
    }

    #[inline]
    pub(super) fn cursor(&self) -> Option<&'static StackCursor> {
        // SAFETY: the cursor stays allocated as long as the thunk's class.
        unsafe { self.cursor.load(Relaxed).as_ref() }
    }

    /// Returns `true` if this thunk is the entry point for sends, that is, it has no cursor.
    pub fn is_entry_thunk(&self) -> bool {
        self.cursor().is_none()
    }

    #[inline]
    pub fn sel(&self) -> Sel {
        self.sel
    }

    #[inline]
    pub fn signature(&self) -> Option<&'static SignatureDescriptor> {
        self.signature
    }

    pub fn allows_foreign(&self) -> bool {
        self.allows_foreign
    }

    /// Returns the address of the thunk's stub.
    pub fn imp(&self) -> Imp {
        self.imp
    }

    /// Returns the thunk with the same class, selector and stack cursor as `self`, for `signature`.
    pub fn with_signature(
        &self,
        signature: &'static SignatureDescriptor,
        allows_foreign: bool,
    ) -> &'static DispatchThunk {
        self.expect_class().get_or_create_thunk(
            self.sel,
            self.cursor(),
            Some(signature),
            allows_foreign,
        )
    }

    /// Returns the entry thunk of `class` with the same selector, signature and `allows_foreign`.
    pub fn with_class(&self, class: Class) -> &'static DispatchThunk {
        class.get_or_create_thunk(self.sel, None, self.signature, self.allows_foreign)
    }

    fn expect_class(&self) -> Class {
        self.class()
            .expect("a method of a disposed class was called")
    }

    /// Returns the address that the stub of a typed thunk jumps to.
    ///
    /// ORDERING: the Acquire loads here and in `rust_entry`, `direct_imp` and `delegate` pair with
    /// the Release stores in `ResolvedTarget::cache_strategy`.
    #[inline]
    pub fn c_entry(&self) -> Imp {
        debug_assert!(self.signature.is_some());
        // SAFETY: `c_entry` is never zero in a typed thunk.
        unsafe { Imp::from_address(self.c_entry.load(Acquire)) }
    }

    /// Returns the [Rust entry point](EntryPoints::rust), or `None` if the thunk is
    /// unresolved or has a `direct_imp`.
    #[inline]
    pub fn rust_entry(&self) -> Option<Imp> {
        Imp::new(ptr::with_exposed_provenance(self.rust_entry.load(Acquire)))
    }

    #[inline]
    pub fn direct_imp(&self) -> Option<Imp> {
        Imp::new(ptr::with_exposed_provenance(self.direct_imp.load(Acquire)))
    }

    #[inline]
    pub fn delegate(&self) -> Option<&'static DispatchThunk> {
        // SAFETY: `delegate` is null or points to a thunk, and thunks are never freed.
        unsafe { self.delegate.load(Acquire).as_ref() }
    }

    /// Clears the cached target.
    ///
    /// ORDERING: Relaxed is sufficient, because the following commit publishes these stores.
    fn invalidate(&self) {
        self.rust_entry.store(0, Relaxed);
        self.c_entry.store(
            DispatchThunk::get_unresolved_c_entry(self.signature),
            Relaxed,
        );
        self.closure.store(closure::get_sentinel_closure(), Relaxed);
        self.direct_imp.store(0, Relaxed);
        self.delegate.store(ptr::null_mut(), Relaxed);
        self.is_resolved.store(false, Relaxed);
    }
}

impl Imp {
    /// Returns the function to call and the `_cmd` value to pass, to invoke this IMP for `sel`.
    /// Emulates the stub on systems where stubs are not executable.
    #[inline]
    pub(crate) fn resolve_entry_point(self, sel: Sel) -> (Imp, usize) {
        match (!stubs::EXECUTABLE)
            .then(|| DispatchThunk::from_imp(self))
            .flatten()
        {
            None => (self, sel.address()),
            Some(thunk) if thunk.signature.is_some() => {
                (thunk.c_entry(), ptr::from_ref(thunk).expose_provenance())
            }
            Some(untyped_thunk) => untyped_thunk
                .resolve_imp()
                .expect("the preceding lookup found the method")
                .resolve_entry_point(sel),
        }
    }
}
