//! Methods and their implementations.
//!
//! - *stable-method*: a class has one `Method` per selector, at a fixed address, from when it is
//!   first added until the class is freed (P3). Removing it only marks it absent.
//! - *imp-seqcount*: `imp_seqcount` is the sequence counter of the IMP. Its idle value is the
//!   IMP itself, so one load reads a method that is not being modified.
//! - *presence-versioned*: `is_present` is protected by the sequence counters of the selector
//!   and of the class's member lists.
//! - *shadowed-method*: a method that a category overrides is preserved in a second `Method`,
//!   which only [`Class::methods_and_overridden`] returns.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::{fmt, mem};

use super::Class;
use super::method_state::MethodState;
use super::thunk::DispatchThunk;
use crate::selector::Sel;
use crate::sync::{
    Acquire, AtomicBool, AtomicPtr, AtomicUsize, Buffer, Entry, Relaxed, Release, SeqCount, SeqCst,
    VersionedFlag, fence,
};

/// The address of a method's code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Imp(NonNull<c_void>);

// SAFETY: an `Imp` is the address of immutable code, which any thread may use.
unsafe impl Send for Imp {}
// SAFETY: an `Imp` has no interior mutability, and the code that it points to is immutable.
unsafe impl Sync for Imp {}

impl Imp {
    /// Returns the IMP at `code`, or `None` if `code` is null.
    #[inline]
    pub fn new(code: *const c_void) -> Option<Imp> {
        NonNull::new(code.cast_mut()).map(Imp)
    }

    /// Returns the IMP of `function`, passed as `function as *const ()`.
    #[inline]
    pub(crate) fn from_function(function: *const ()) -> Imp {
        Imp::new(function.cast()).expect("`function` is not null")
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// # Safety
    ///
    /// `address` must come from [`Imp::address`].
    #[inline]
    pub(crate) unsafe fn from_address(address: usize) -> Imp {
        // SAFETY: `address` came from an `Imp`, so it is nonzero.
        Imp(unsafe { NonNull::new_unchecked(ptr::with_exposed_provenance_mut(address)) })
    }

    /// Converts the IMP to a function pointer.
    ///
    /// # Safety
    ///
    /// `F` must be a function pointer type with the code's actual signature.
    #[inline]
    pub unsafe fn cast<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<Imp>()) };
        // SAFETY: the caller guarantees that `F` is a matching function pointer type, and the
        // assertion above checks its size.
        unsafe { mem::transmute_copy(&self) }
    }
}

/// The method that a class itself defines for a selector.
#[repr(C)]
pub struct Method {
    /// The primary buffer of the IMP. It is at offset 0 and always callable, so a `Method` is
    /// a valid `objc_slot2`.
    primary_imp: AtomicUsize,
    pub(crate) imp_seqcount: SeqCount,
    /// The address of the selector, with the method's signature if it has one.
    pub(crate) sel: AtomicUsize,
    staged_imp: AtomicUsize,
    owner: Class,
    /// The number of methods that the class allocated before this one. It orders the method list.
    pub(super) list_index: u32,
    pub(crate) is_present: VersionedFlag,
    pub(crate) state: MethodState,
    /// Whether this is the copy of a method that a category overrode (*shadowed-method*).
    /// ORDERING: it is set before the method becomes present, which publishes it.
    pub(super) is_overridden: AtomicBool,
}

impl Method {
    /// Creates an unused method for the writer to initialize. It is absent, so readers skip it.
    pub(super) fn new_unused(owner: Class, list_index: u32) -> Self {
        Self {
            primary_imp: AtomicUsize::new(0),
            imp_seqcount: SeqCount::new(0),
            sel: AtomicUsize::new(0),
            staged_imp: AtomicUsize::new(0),
            owner,
            list_index,
            is_present: VersionedFlag::new(false),
            state: MethodState::new(),
            is_overridden: AtomicBool::new(false),
        }
    }

    /// Returns the class that defines the method, or the metaclass for a class method.
    #[inline]
    pub fn owner(&self) -> Class {
        self.owner
    }

    /// Returns the selector, typed with the method's signature.
    #[inline]
    pub fn sel(&self) -> Sel {
        // SAFETY: `set_signature` stores only values from `Sel::address` in `sel`.
        // ORDERING: Acquire pairs with the Release in `set_signature`.
        unsafe { Sel::from_address(self.sel.load(Acquire)) }
    }

    /// Returns the method's type encoding, which is empty if it has none.
    #[inline]
    pub fn types(&self) -> &'static CStr {
        self.sel().types().unwrap_or_default()
    }

    /// Returns the method's current implementation. The caller may save it, replace the method,
    /// and call the saved IMP from the replacement, even if the method is patched.
    #[inline]
    pub fn imp(&self) -> Imp {
        self.expose_imp()
    }

    /// Returns the current IMP to a caller that may save it. For a patched method this records
    /// the exposure, so that the next swizzle preserves the entries that the IMP calls.
    #[inline]
    pub(crate) fn expose_imp(&self) -> Imp {
        let imp = self.load_imp();
        if self.is_patched() {
            self.expose_patched_imp(imp)
        } else {
            imp
        }
    }

    #[cold]
    fn expose_patched_imp(&self, mut imp: Imp) -> Imp {
        while let Some(cursor) = DispatchThunk::from_imp(imp).and_then(DispatchThunk::cursor) {
            if !cursor.is_exposed.load(Relaxed) {
                cursor.is_exposed.store(true, Relaxed);
            }
            // ORDERING: pairs with the fence in `StackEditor::swizzle_method` (*exposure-fence*).
            fence(SeqCst);
            if mem::replace(&mut imp, self.load_imp()) == imp {
                break;
            }
        }
        imp
    }

    /// Returns the current IMP, with no side effect. The caller may call or compare it, but
    /// must use [`Method::expose_imp`] for an IMP that is saved.
    #[inline]
    pub(crate) fn load_imp(&self) -> Imp {
        loop {
            let stamp = self.imp_seqcount.begin_read();
            // ORDERING: Acquire pairs with the Release in `write_imp` (*release-acquire-buffers*).
            let load_buffer = || {
                stamp
                    .buffer
                    .select(&self.primary_imp, &self.staged_imp)
                    .load(Acquire)
            };
            let address = stamp
                .idle_value()
                .map_or_else(load_buffer, |imp| imp as usize);
            if stamp.idle_value().is_some() || stamp.is_valid() {
                // SAFETY: both buffers and the idle value hold IMP addresses (*imp-seqcount*).
                return unsafe { Imp::from_address(address) };
            }
        }
    }

    /// Returns `true` if the primary IMP, which a slot exposes, reflects every committed
    /// transaction.
    #[cfg(feature = "c-exports")]
    pub(crate) fn is_primary_imp_current(&self) -> bool {
        self.imp_seqcount.begin_read().idle_value().is_some()
    }

    /// Returns `true` if the IMP has ever been replaced or patched.
    pub(crate) fn was_replaced(&self) -> bool {
        self.state.was_replaced()
    }

    /// Returns `true` if the method has a [patch stack](super::patch).
    #[inline]
    pub(super) fn is_patched(&self) -> bool {
        self.state.is_patched()
    }

    #[inline]
    pub(crate) fn write_imp(&self, buffer: Buffer, imp: Imp) {
        // ORDERING: Release pairs with the Acquire in `load_imp` (*release-acquire-buffers*).
        buffer
            .select(&self.primary_imp, &self.staged_imp)
            .store(imp.address(), Release);
    }

    /// Returns the IMP address in the staged buffer.
    #[inline]
    pub(crate) fn staged_imp(&self) -> usize {
        self.staged_imp.load(Relaxed)
    }

    /// Sets the method's signature to that of `sel`, which must have the same name.
    pub(crate) fn set_signature(&self, sel: Sel) {
        // ORDERING: Release pairs with the Acquire in `sel`.
        self.sel.store(sel.address(), Release);
    }
}

/// Stands for a patched method in the method cache of one class. Its IMP is the entry point for
/// that class, which the method's own IMP is not.
#[repr(C)]
pub(crate) struct ProxyMethod {
    proxy: Method,
    target: AtomicPtr<Method>,
}

impl ProxyMethod {
    /// The `list_index` that identifies a proxy.
    const LIST_INDEX: u32 = u32::MAX;

    pub fn new(class: Class) -> Self {
        Self {
            proxy: Method::new_unused(class, Self::LIST_INDEX),
            target: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// Binds the proxy, which must be in no cache, to `method` with the entry point `imp`.
    pub fn set_target(&self, method: &'static Method, imp: Imp) -> &Method {
        // ORDERING: Release pairs with the Acquire in `skip_proxy`.
        self.target.store(ptr::from_ref(method).cast_mut(), Release);
        self.proxy.set_signature(method.sel());
        self.proxy
            .imp_seqcount
            .end_write_with_value(imp.address() as u64);
        ptr::from_ref(self).expose_provenance();
        &self.proxy
    }

    /// Returns the method that `method` stands for, or `method` if it is not a proxy.
    #[inline]
    pub fn skip_proxy(method: &'static Method) -> &'static Method {
        if method.list_index != Self::LIST_INDEX {
            return method;
        }
        std::hint::cold_path();
        let proxy = ptr::with_exposed_provenance::<Self>(ptr::from_ref(method).addr());
        // SAFETY: `method` is the first field of a proxy that `set_target` exposed and initialized.
        // ORDERING: Acquire pairs with the Release in `set_target`.
        unsafe { &*(*proxy).target.load(Acquire) }
    }
}

impl Entry for &'static Method {
    fn pack(self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    #[inline]
    unsafe fn unpack(bits: usize) -> Self {
        // SAFETY: `bits` is the address of a method, which lives as long as its class
        // (*stable-method*).
        unsafe { &*ptr::with_exposed_provenance(bits) }
    }

    fn hash(self) -> u64 {
        self.sel().interned().key_hash()
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", MethodDisplayName(self.owner, self.sel()))
    }
}

/// Formats a class and a selector as `-[Class selector]` or `+[Class selector]`.
pub struct MethodDisplayName(pub Class, pub Sel);

impl fmt::Display for MethodDisplayName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}[{} {}]",
            if self.0.is_meta() { '+' } else { '-' },
            self.0,
            self.1
        )
    }
}
