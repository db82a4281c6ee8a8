//! The table of the runtime's C functions. Every call is recorded in the calling thread's trace.
//!
//! A function is declared `safe` if its argument types enforce all of its preconditions.

#![expect(non_snake_case, non_camel_case_types, reason = "the names are C's")]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{mem, ptr};

use super::{Class, Imp, Method, Object, Patch, PatchHandle, Policy, Sel, Strong, Super, Variable};
use crate::shared_trace;

macro_rules! functions {
    ($($safety:ident fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        /// A function of the C interface.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Function { $($name),* }

        /// The function names, indexed by `Function` discriminant.
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];

        $(functions!(@define $safety $name($($arg: $type),*) $(-> $result)? {
            type Signature = extern "C-unwind" fn($($type),*) $(-> $result)?;
            let address = Function::$name.require_address();
            // SAFETY: the caller of `load_runtime` guarantees that exports have these signatures.
            let function = unsafe { mem::transmute::<*mut c_void, Signature>(address) };
            let _call = shared_trace::record_call(Function::$name as u8);
            function($($arg),*)
        });)*
    };
    (@define safe $($item:tt)*) => { #[inline] pub fn $($item)* };
    (@define unsafe $($item:tt)*) => { #[inline] pub unsafe fn $($item)* };
}

functions! {
    // Every method that the suites send takes no argument and returns at most a word.
    safe fn objc_msgSend(receiver: &Object, sel: Sel) -> usize;
    safe fn objc_msg_lookup(receiver: &Object, sel: Sel) -> Imp;
    safe fn objc_msg_lookup_super(start: &Super, sel: Sel) -> Imp;
    safe fn objc_send_initialize(class: Class);
    safe fn objc_thread_add();
    unsafe fn __objc_exec_class(module: *mut c_void);
    unsafe fn __objc_load(image: *mut c_void);

    unsafe fn sel_registerName(name: *const c_char) -> Sel;
    safe fn sel_getName(sel: Sel) -> *const c_char;
    safe fn sel_isEqual(a: Sel, b: Sel) -> bool;

    unsafe fn objc_allocateClassPair(parent: Option<Class>, name: *const c_char, extra: usize)
        -> Option<Class>;
    safe fn objc_registerClassPair(class: Class);
    unsafe fn objc_disposeClassPair(class: Class);
    unsafe fn objc_getClass(name: *const c_char) -> Option<Class>;
    unsafe fn objc_getClassList(buffer: *mut Option<Class>, capacity: c_int) -> c_int;
    safe fn class_setSuperclass(class: Class, parent: Class) -> Option<Class>;
    safe fn class_respondsToSelector(class: Class, sel: Sel) -> bool;
    safe fn class_getInstanceMethod(class: Class, sel: Sel) -> Option<Method>;
    safe fn class_getMethodImplementation(class: Class, sel: Sel) -> Imp;
    safe fn class_copyMethodList(class: Class, count: &mut c_uint) -> *mut Method;
    unsafe fn class_addMethod(class: Class, sel: Sel, imp: Imp, types: *const c_char) -> bool;
    unsafe fn class_replaceMethod(class: Class, sel: Sel, imp: Imp, types: *const c_char)
        -> Option<Imp>;
    safe fn method_getName(method: Method) -> Sel;
    safe fn method_getImplementation(method: Method) -> Imp;
    safe fn method_setImplementation(method: Method, imp: Imp) -> Imp;
    safe fn method_exchangeImplementations(a: Method, b: Method);
    unsafe fn imp_implementationWithBlock(block: &Object) -> Imp;
    unsafe fn imp_removeBlock(imp: Imp) -> bool;

    safe fn class_createInstance(class: Class, extra: usize) -> &'static Object;
    unsafe fn object_dispose(object: *const Object);
    unsafe fn object_setClass(object: &Object, class: Class) -> Class;
    safe fn objc_retain(object: &Object) -> Strong;
    unsafe fn objc_release(object: *const Object);
    safe fn objc_autorelease(object: Strong);
    safe fn objc_autoreleasePoolPush() -> *mut c_void;
    unsafe fn objc_autoreleasePoolPop(token: *mut c_void);
    unsafe fn objc_storeWeak(variable: &Variable, object: Option<&Object>);
    unsafe fn objc_loadWeakRetained(variable: &Variable) -> Option<Strong>;
    unsafe fn objc_destroyWeak(variable: &Variable);
    safe fn objc_setAssociatedObject(owner: &Object, key: usize, value: Option<&Object>,
        policy: Policy);
    safe fn objc_getAssociatedObject(owner: &Object, key: usize) -> *const Object;
    safe fn objc_sync_enter(object: &Object) -> c_int;
    safe fn objc_sync_exit(object: &Object) -> c_int;
    unsafe fn objc_getProperty(owner: &Object, sel: Sel, offset: usize, atomic: bool)
        -> *const Object;
    unsafe fn objc_setProperty_atomic(owner: &Object, sel: Sel, value: Option<&Object>,
        offset: usize);
    unsafe fn objc_setProperty_atomic_copy(owner: &Object, sel: Sel, value: Option<&Object>,
        offset: usize);
    unsafe fn objc_getPropertyStruct(to: *mut c_void, from: *const c_void, size: usize,
        atomic: bool, strong: bool);
    unsafe fn objc_setPropertyStruct(to: *mut c_void, from: *const c_void, size: usize,
        atomic: bool, strong: bool);
    unsafe fn _Block_copy(block: *const c_void) -> Strong;

    safe fn objc_exception_throw(object: &Object);
    unsafe fn objc_begin_catch(header: *mut c_void) -> *const Object;
    unsafe fn objc_end_catch();

    safe fn hotsend_patch_create() -> Patch;
    unsafe fn hotsend_patch_replace(patch: PatchHandle, class: Class, sel: Sel, imp: Imp,
        types: *const c_char);
    unsafe fn hotsend_patch_wrap(patch: PatchHandle, class: Class, sel: Sel, imp: Imp,
        types: *const c_char, beneath: &AtomicPtr<()>);
    safe fn hotsend_patch_commit(patch: PatchHandle) -> bool;
    safe fn hotsend_patch_revert(patch: PatchHandle) -> bool;
}

static ADDRESSES: [AtomicPtr<c_void>; NAMES.len()] =
    [const { AtomicPtr::new(ptr::null_mut()) }; NAMES.len()];

pub(super) fn resolve_functions() {
    for (name, address) in NAMES.iter().zip(&ADDRESSES) {
        if let Some(symbol) = super::find_symbol(name) {
            address.store(symbol.as_ptr(), Relaxed);
        }
    }
}

impl Function {
    /// Returns the symbol name.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Returns `true` if the runtime exports this function.
    #[inline]
    pub fn is_exported(self) -> bool {
        !ADDRESSES[self as usize].load(Relaxed).is_null()
    }

    /// Returns the function's address. Skips the suite if the runtime does not export it.
    #[inline]
    pub fn require_address(self) -> *mut c_void {
        let address = ADDRESSES[self as usize].load(Relaxed);
        if address.is_null() {
            super::skip_for_missing_symbol(self.name());
        }
        address
    }
}
