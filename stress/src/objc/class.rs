//! Classes, selectors and methods: handles that stay valid until their class is disposed of.

use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr, slice};

use super::functions::*;
use super::{Object, get_constant_imp};
use crate::event::abort_suite;

/// The encoding of a method that takes no argument and returns a word.
pub(super) const WORD_METHOD_TYPES: &CStr = c"Q16@0:8";

/// A class or a metaclass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Class(&'static Object);

/// A selector. One name may have several addresses.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Sel(&'static Object);

/// A `Method` handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Method(&'static Object);

/// A patch from `hotsend_patch_create`. It is never freed.
#[repr(transparent)]
pub struct Patch(&'static Object);

/// An exclusive borrow of a patch for one call.
#[repr(transparent)]
pub struct PatchHandle<'a>(&'a Object);

impl Patch {
    /// Borrows the patch exclusively for one call.
    pub fn as_handle(&mut self) -> PatchHandle<'_> {
        PatchHandle(self.0)
    }
}

/// A method implementation.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Imp(pub extern "C-unwind" fn(&Object, Sel) -> usize);

impl Imp {
    /// # Safety
    ///
    /// `code` must point to a function with the signature of the selector that it implements.
    pub unsafe fn from_ptr(code: *const ()) -> Self {
        // SAFETY: `Imp` is a transparent function pointer, and the caller guarantees that `code`
        // points to a function with a compatible signature.
        unsafe { mem::transmute::<*const (), Self>(code) }
    }

    /// Returns the function's address.
    pub fn address(self) -> usize {
        self.0 as usize
    }
}

/// Returns `prefix` followed by a number that is unique in this process.
pub fn generate_unique_name(prefix: &str) -> CString {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    to_c_string(format!("{prefix}{}", NEXT.fetch_add(1, Relaxed)))
}

/// Converts a generated `name` to a C string.
pub fn to_c_string(name: String) -> CString {
    CString::new(name).expect("generated names contain no NUL byte")
}

impl Sel {
    /// Registers `name`.
    pub fn from_name(name: &CStr) -> Self {
        // SAFETY: `name` is NUL-terminated and outlives the call.
        unsafe { sel_registerName(name.as_ptr()) }
    }

    /// Registers the selector named `prefix` followed by `number`.
    pub fn with_suffix(prefix: &str, number: usize) -> Self {
        Self::from_name(&to_c_string(format!("{prefix}{number}")))
    }

    /// Returns the selector's name.
    pub fn name(self) -> &'static CStr {
        // SAFETY: a selector's name is a C string that is never freed.
        unsafe { CStr::from_ptr(sel_getName(self)) }
    }
}

impl Class {
    /// Registers a subclass of `parent`, or a root class, with a unique name and no methods.
    pub fn new(parent: Option<Self>) -> Self {
        Self::register_with_unique_name(parent).0
    }

    /// Like [`Self::new`], but also returns the generated name.
    pub fn register_with_unique_name(parent: Option<Self>) -> (Self, CString) {
        let name = generate_unique_name("Stress");
        let class = Self::try_register(parent, &name);
        (
            class.unwrap_or_else(|| abort_suite("objc_allocateClassPair rejected an unused name")),
            name,
        )
    }

    /// Allocates and registers a class. Returns `None` if `name` is already in use.
    pub fn try_register(parent: Option<Self>, name: &CStr) -> Option<Self> {
        // SAFETY: `name` is NUL-terminated and outlives the call.
        let class = unsafe { objc_allocateClassPair(parent, name.as_ptr(), 0) }?;
        objc_registerClassPair(class);
        Some(class)
    }

    /// Disposes of `instance`, if any, and then of the class.
    ///
    /// # Safety
    ///
    /// The class, its methods and `instance` must not be used afterwards.
    pub unsafe fn dispose_with_instance(self, instance: Option<&Object>) {
        // SAFETY: the caller guarantees that the class and `instance` are not used again.
        unsafe {
            if let Some(instance) = instance {
                object_dispose(instance);
            }
            objc_disposeClassPair(self);
        }
    }

    /// Returns the registered class named `name`, if any.
    pub fn find_by_name(name: &CStr) -> Option<Self> {
        // SAFETY: `name` is NUL-terminated and outlives the call.
        unsafe { objc_getClass(name.as_ptr()) }
    }

    /// Returns up to `capacity` registered classes. Other threads may dispose of them concurrently,
    /// so the handles may only be compared.
    pub fn list_registered(capacity: usize) -> Vec<Option<Self>> {
        let mut classes = vec![None; capacity];
        // SAFETY: `classes` has `capacity` elements.
        let count = unsafe { objc_getClassList(classes.as_mut_ptr(), capacity as c_int) };
        classes.truncate(count as usize);
        classes
    }

    /// Returns the class as a receiver of class methods.
    pub fn as_object(self) -> &'static Object {
        self.0
    }

    /// Returns the metaclass.
    pub fn metaclass(self) -> Self {
        self.0.isa()
    }

    /// Creates an instance that is never released.
    pub fn create_instance(self) -> &'static Object {
        // In GCC's runtime, the instance size of a root class without ivars excludes `isa`.
        class_createInstance(self, size_of::<Object>())
    }

    /// Calls `class_addMethod` for a method that returns a word.
    pub fn add_method(self, sel: Sel, imp: Imp) -> bool {
        self.add_method_with_types(sel, imp, WORD_METHOD_TYPES)
    }

    /// Calls `class_addMethod` with the type encoding `types`.
    pub fn add_method_with_types(self, sel: Sel, imp: Imp, types: &CStr) -> bool {
        // SAFETY: `types` is NUL-terminated and outlives the call.
        unsafe { class_addMethod(self, sel, imp, types.as_ptr()) }
    }

    /// Adds a method for `sel` that returns `number`. No other thread may be modifying the class.
    pub fn define_method(self, sel: Sel, number: usize) -> Method {
        if !self.add_method(sel, get_constant_imp(number)) {
            abort_suite("class_addMethod returned NO for a new selector");
        }
        class_getInstanceMethod(self, sel).unwrap_or_else(|| {
            abort_suite("class_getInstanceMethod returned NULL for an added method")
        })
    }

    /// Calls `class_replaceMethod` for a method that returns a word.
    pub fn replace_method(self, sel: Sel, imp: Imp) -> Option<Imp> {
        // SAFETY: `WORD_METHOD_TYPES` is a static C string.
        unsafe { class_replaceMethod(self, sel, imp, WORD_METHOD_TYPES.as_ptr()) }
    }

    /// Returns the class's own methods, excluding inherited ones.
    pub fn copy_methods(self) -> Vec<Method> {
        let mut count = 0;
        let list = class_copyMethodList(self, &mut count);
        if list.is_null() {
            return Vec::new();
        }
        // SAFETY: `list` has `count` elements, and `class_copyMethodList` transfers its ownership.
        unsafe {
            let methods = slice::from_raw_parts(list, count as usize).to_vec();
            libc::free(list.cast());
            methods
        }
    }

    /// Loads the `info` word of the class struct, as code compiled for the gnustep-2 ABI does.
    pub fn load_info_flags(self) -> usize {
        // SAFETY: `info` is the fifth word of a class, and is only read, atomically.
        let info = unsafe { &*ptr::from_ref(self.0).cast::<AtomicUsize>().add(4) };
        // ORDERING: pairs with the store with which the runtime marks the class as initialized.
        info.load(std::sync::atomic::Ordering::Acquire)
    }
}
