//! `runtime-method.h`, apart from signatures and blocks.

use std::ffi::{c_char, c_void};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::selector::intern_typed_selector;
use super::{CStrArg, OutCount, copy_to_c_array, to_nullable_c_str};
use crate::abi::is_gcc;
use crate::class::{Class, Id, Imp, Method, RuntimeLockGuard, info};
use crate::dispatch::{self, native};
use crate::selector::Sel;
use crate::sync::Mutex;

/// Returns `true` if reflection on `class` runs its resolvers and `+initialize`, as a send
/// would. It does under GCC's ABI.
#[inline]
fn should_run_class_callbacks(class: Class) -> bool {
    is_gcc() && class.has_flags(info::REGISTERED)
}

#[inline]
fn find_method(class: Class, sel: Sel) -> Option<&'static Method> {
    class.method(sel).or_else(|| {
        should_run_class_callbacks(class).then(|| dispatch::resolve_method(class, sel))??;
        class.method(sel)
    })
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_getInstanceMethod(
    class: Option<Class>,
    sel: Option<Sel>,
) -> Option<&'static Method> {
    find_method(class?, sel?)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_getClassMethod(
    class: Option<Class>,
    sel: Option<Sel>,
) -> Option<&'static Method> {
    find_method(class?.meta(), sel?)
}

#[unsafe(no_mangle)]
extern "C" fn class_copyMethodList(
    class: Option<Class>,
    count: OutCount<'_>,
) -> *mut &'static Method {
    copy_to_c_array(class.map(Class::methods_and_overridden), count)
}

#[unsafe(no_mangle)]
pub(super) extern "C-unwind" fn class_respondsToSelector(
    class: Option<Class>,
    sel: Option<Sel>,
) -> bool {
    let Some((class, sel)) = class.zip(sel) else {
        return false;
    };
    class
        .find_cached_responds_to(sel)
        .unwrap_or_else(|| responds_to_selector_slow(class, sel))
}

#[inline(never)]
extern "C-unwind" fn responds_to_selector_slow(class: Class, sel: Sel) -> bool {
    if should_run_class_callbacks(class) {
        class.initialize();
    }
    class.responds_to(sel)
}

#[unsafe(no_mangle)]
pub(super) extern "C-unwind" fn class_getMethodImplementation(
    class: Option<Class>,
    sel: Option<Sel>,
) -> Option<Imp> {
    let (class, sel) = (class?, sel?);
    // SAFETY: GCC's hooks expect nil where the receiver is not known.
    let forwarding_imp =
        || is_gcc().then(|| unsafe { dispatch::call_forwarding_hooks(Id::NIL, sel) })?;
    Some(
        dispatch::lookup_class_imp(class, sel)
            .or_else(forwarding_imp)
            .unwrap_or_else(native::get_forwarding_imp),
    )
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_getMethodImplementation_stret(
    class: Option<Class>,
    sel: Option<Sel>,
) -> Option<Imp> {
    Some(
        dispatch::lookup_class_imp(class?, sel?).unwrap_or(Imp::from_function(
            native::_objc_msgForward_stret as *const (),
        )),
    )
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn class_addMethod(
    class: Option<Class>,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
) -> bool {
    let (Some(class), Some(sel), Some(imp)) = (class, sel, imp) else {
        return false;
    };
    let sel = intern_typed_selector(sel, types);
    RuntimeLockGuard::lock().add_method(class, sel, imp)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn class_replaceMethod(
    class: Option<Class>,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
) -> Option<Imp> {
    let (class, sel, imp) = (class?, intern_typed_selector(sel?, types), imp?);
    RuntimeLockGuard::lock().replace_method(class, sel, imp)
}

#[unsafe(no_mangle)]
extern "C" fn method_setImplementation(
    method: Option<&'static Method>,
    imp: Option<Imp>,
) -> Option<Imp> {
    let (method, imp) = (method?, imp?);
    Some(RuntimeLockGuard::lock().set_imp(method, imp))
}

#[unsafe(no_mangle)]
extern "C" fn method_exchangeImplementations(
    first: Option<&'static Method>,
    second: Option<&'static Method>,
) {
    if let Some((first, second)) = first.zip(second) {
        RuntimeLockGuard::lock().exchange_imps(first, second);
    }
}

/// Returns `sel` as the C API exposes it: typed under GCC's ABI, untyped otherwise.
fn to_exposed_selector(sel: Sel) -> Sel {
    if is_gcc() { sel } else { sel.untyped() }
}

#[unsafe(no_mangle)]
extern "C" fn method_getName(method: Option<&Method>) -> Option<Sel> {
    Some(to_exposed_selector(method?.sel()))
}

#[unsafe(no_mangle)]
extern "C" fn method_getTypedSelector_np(method: Option<&Method>) -> Option<Sel> {
    Some(method?.sel())
}

#[unsafe(no_mangle)]
extern "C" fn method_getImplementation(method: Option<&Method>) -> Option<Imp> {
    Some(method?.imp())
}

#[unsafe(no_mangle)]
extern "C" fn method_getTypeEncoding(method: Option<&Method>) -> *const c_char {
    to_nullable_c_str(method.map(Method::types))
}

#[unsafe(no_mangle)]
extern "C" fn method_getDescription(method: Option<&Method>) -> *const c_void {
    /// Keyed by the address of the typed selector, which is never freed either. Locked only
    /// under the runtime lock, which `fork` holds.
    static DESCRIPTIONS: Mutex<FxHashMap<usize, Box<[usize; 2]>>> =
        Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

    let Some(method) = method else {
        return std::ptr::null();
    };
    let (sel, _writer) = (method.sel(), RuntimeLockGuard::lock_read_only());
    let describe = || {
        Box::new([
            to_exposed_selector(sel).address(),
            method.types().as_ptr().expose_provenance(),
        ])
    };
    DESCRIPTIONS
        .lock()
        .entry(sel.address())
        .or_insert_with(describe)
        .as_ptr()
        .cast()
}
