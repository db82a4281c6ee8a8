//! `runtime-class.h`.

use std::ffi::{CStr, c_char, c_int};

use super::chained_hook::{self, ChainedHook};
use super::{CStrArg, OutCount, copy_to_c_array, fill_buffer};
use crate::abi::is_gcc;
use crate::class::{Class, ClassError, info};
use crate::diagnostics::{abort_with_message, log_warning};
use crate::sync::Hook;
use crate::{load, object, process};

pub(super) type UnknownClassHandler = unsafe extern "C-unwind" fn(*const c_char) -> Option<Class>;

/// Hook called when `objc_getClass` cannot find a class.
#[unsafe(export_name = "_objc_lookup_class")]
pub(super) static LOOKUP_CLASS: Hook<UnknownClassHandler> = Hook::new_null();

type GetClassHook = chained_hook::HookFn<*const c_char, Option<Class>>;

/// Hook chain called after [`LOOKUP_CLASS`].
static GET_CLASS: ChainedHook<*const c_char, Option<Class>> =
    ChainedHook::new(default_get_class_hook);

extern "C-unwind" fn default_get_class_hook(_: *const c_char, _: &mut Option<Class>) -> bool {
    false
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_setHook_getClass(new: Option<GetClassHook>, old: *mut GetClassHook) {
    // SAFETY: `old` is NULL or writable, as the header requires.
    unsafe { GET_CLASS.push(new, old) }
}

/// Converts `result` to an `Option`, logging any error, for a C `function` that cannot return one.
pub(super) fn ok_or_warn<T>(function: &str, result: Result<T, ClassError>) -> Option<T> {
    result
        .map_err(|error| log_warning(format_args!("{function}: {error}")))
        .ok()
}

/// Starts the runtime and retries the lookup of `name`, if the runtime had not started yet.
#[cold]
fn start_and_retry_lookup(name: &CStr) -> Option<Class> {
    process::start_if_needed().then(|| Class::lookup_by_name(name))?
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn objc_lookUpClass(name: CStrArg<'_>) -> Option<Class> {
    let name = name.get()?;
    Class::lookup_by_name(name).or_else(|| start_and_retry_lookup(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C-unwind" fn objc_getClass(name: CStrArg<'_>) -> Option<Class> {
    #[cold]
    fn call_lookup_hooks(name: &CStr) -> Option<Class> {
        start_and_retry_lookup(name)
            // SAFETY: the hook takes a NUL-terminated string, which `name` is.
            .or_else(|| unsafe { LOOKUP_CLASS.get()?(name.as_ptr()) })
            .or_else(|| GET_CLASS.call(name.as_ptr(), None))
    }
    let name = name.get()?;
    Class::lookup_by_name(name).or_else(|| call_lookup_hooks(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C-unwind" fn objc_getMetaClass(name: CStrArg<'_>) -> Option<Class> {
    objc_getClass(name).map(Class::meta)
}

#[unsafe(no_mangle)]
pub(super) extern "C-unwind" fn objc_getRequiredClass(name: CStrArg<'_>) -> Class {
    objc_getClass(name).unwrap_or_else(|| {
        abort_with_message(format_args!(
            "the required class {} does not exist",
            name.get().unwrap_or(c"NULL").to_string_lossy()
        ))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_getClassList(buffer: *mut Class, capacity: c_int) -> c_int {
    let classes = process::lock_runtime().collect_registered_classes();
    // SAFETY: `buffer` is NULL or writable for `capacity` classes.
    let total = unsafe { fill_buffer(classes, buffer, capacity.max(0) as usize) as c_int };
    let returns_stored_count = is_gcc() && !buffer.is_null();
    if returns_stored_count {
        capacity.clamp(0, total)
    } else {
        total
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyClassList(count: OutCount<'_>) -> *mut Class {
    let classes = process::lock_runtime().collect_registered_classes();
    copy_to_c_array(Some(classes), count)
}

#[unsafe(no_mangle)]
extern "C" fn class_registerAlias_np(class: Option<Class>, alias: CStrArg<'_>) -> bool {
    class.zip(alias.get()).is_some_and(|(class, alias)| {
        process::lock_runtime()
            .add_alias(class.non_meta(), alias)
            .is_ok()
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn class_getName(class: Option<Class>) -> *const c_char {
    class.map_or(c"nil", Class::name).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn class_getSuperclass(class: Option<Class>) -> Option<Class> {
    class?.superclass()
}

#[unsafe(no_mangle)]
extern "C" fn class_isMetaClass(class: Option<Class>) -> bool {
    class.is_some_and(Class::is_meta)
}

#[unsafe(no_mangle)]
extern "C" fn class_getInstanceSize(class: Option<Class>) -> usize {
    class.map_or(0, Class::instance_size)
}

#[unsafe(no_mangle)]
extern "C" fn class_getVersion(class: Option<Class>) -> c_int {
    class.map_or(0, Class::version)
}

#[unsafe(no_mangle)]
extern "C" fn class_setVersion(class: Option<Class>, version: c_int) {
    if let Some(class) = class {
        class.set_version(version);
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_allocateClassPair(
    superclass: Option<Class>,
    name: CStrArg<'_>,
    extra_bytes: usize,
) -> Option<Class> {
    let class = process::lock_runtime()
        .allocate_class(name.get()?, superclass, extra_bytes)
        .ok()?;
    if is_gcc() && superclass.is_none() {
        class.set_flags(info::HEADERLESS_CLASS);
    }
    Some(class)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn objc_registerClassPair(class: Option<Class>) {
    let Some(class) = class else { return };
    let mut writer = process::lock_runtime();
    let load_calls = load::attach_deferred_categories(&mut writer, class);
    writer.register_class(class);
    drop(writer);
    load_calls.run_load_methods();
}

#[unsafe(no_mangle)]
extern "C" fn objc_duplicateClass(
    original: Option<Class>,
    name: CStrArg<'_>,
    extra_bytes: usize,
) -> Option<Class> {
    process::lock_runtime()
        .duplicate_class(original?, name.get()?, extra_bytes)
        .ok()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_disposeClassPair(class: Option<Class>) {
    // GCC's runtime never disposes of a registered class, so programs may continue to use it.
    if let Some(class) = class.filter(|class| !(is_gcc() && class.has_flags(info::REGISTERED))) {
        // SAFETY: the caller guarantees that no thread uses `class` or its instances again.
        let result = unsafe { object::dispose_class(class) };
        ok_or_warn("objc_disposeClassPair", result);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_setSuperclass(
    class: Option<Class>,
    superclass: Option<Class>,
) -> Option<Class> {
    let class = class?;
    let result = process::lock_runtime().set_superclass(class, superclass);
    let old = ok_or_warn("class_setSuperclass", result)?;
    // The next send would do this, but programs written for libobjc2 expect it to happen here.
    if let Some(superclass) = superclass.filter(|_| class.has_begun_initializing()) {
        superclass.initialize();
    }
    old
}

#[unsafe(no_mangle)]
extern "C" fn objc_registerSmallObjectClass_np(class: Option<Class>, tag: usize) -> bool {
    class.is_some_and(|class| class.register_pointer_tag(tag).is_ok())
}
