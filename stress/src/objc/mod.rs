//! Bindings to the runtime under test, which is accessed only through its C interface.
//!
//! A process loads one runtime and never unloads it. Functions are resolved by name, so the same
//! suite runs on every runtime. Metadata that a compiler would emit is constructed at run time.

mod block;
mod callback;
mod catch;
mod class;
mod constant_imps;
mod functions;
mod image;
#[path = "../../../src/abi/layout.rs"]
mod layout;
mod object;

use std::ffi::{CStr, CString, c_void};
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

pub use block::{call_block, create_block};
pub use callback::Callback;
pub use catch::catch_exception;
pub use class::{Class, Imp, Method, Patch, PatchHandle, Sel, generate_unique_name, to_c_string};
pub use constant_imps::{CONSTANT_IMP_COUNT, get_constant_imp};
pub use functions::*;
pub use image::Image;
pub use object::*;

use crate::{Error, event};

/// A library that lacks any of these functions is rejected.
const REQUIRED_FUNCTIONS: [Function; 6] = [
    Function::objc_msg_lookup,
    Function::sel_registerName,
    Function::objc_allocateClassPair,
    Function::objc_registerClassPair,
    Function::class_addMethod,
    Function::class_createInstance,
];

/// The `dlopen` handle. Like the table of functions, it is set before any other thread starts.
static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

static IS_GCC: AtomicBool = AtomicBool::new(false);

/// Prefixes of symbols outside GCC's ABI, which a library that supports both ABIs still exports.
const NON_GCC_PREFIXES: [&str; 16] = [
    "__objc_load",
    "_Block_",
    "_NSConcrete",
    "class_setSuperclass",
    "hotsend_runtime_matching_cc",
    "imp_",
    "objc_autorelease",
    "objc_destroyWeak",
    "objc_getAssociated",
    "objc_loadWeak",
    "objc_msgSend",
    "objc_release",
    "objc_retain",
    "objc_setAssociated",
    "objc_setProperty_",
    "objc_storeWeak",
];

/// Loads the runtime at `path` and initializes it as a compiled program would.
///
/// # Safety
///
/// The library's code runs in this process. It must be the only runtime ever loaded here, and the
/// functions that it exports under libobjc's names must have libobjc's signatures.
pub unsafe fn load_runtime(path: &Path) -> Result<(), Error> {
    let create_error = |reason| Error::NotARuntime {
        path: path.into(),
        reason,
    };
    // SAFETY: the caller guarantees that the library's code may run in this process.
    LIBRARY.store(
        unsafe { open_library(path) }
            .map_err(create_error)?
            .as_ptr(),
        Relaxed,
    );
    // hotsend supports both ABIs, so the file name selects one.
    IS_GCC.store(
        path.ends_with("libobjc.so.4")
            || find_symbol("__objc_load").is_none() && find_symbol("__objc_exec_class").is_some(),
        Relaxed,
    );
    functions::resolve_functions();
    if let Some(missing) = REQUIRED_FUNCTIONS
        .iter()
        .find(|function| !function.is_exported())
    {
        return Err(create_error(format!(
            "the library does not export {}",
            missing.name()
        )));
    }
    if Function::__objc_load.is_exported() {
        // libobjc2 initializes itself only when its first image is loaded.
        Image::new_empty().load();
    }
    Ok(())
}

/// Calls `dlopen` on `path`. Returns the `dlerror` message on failure.
///
/// # Safety
///
/// The library's constructors must be safe to run in this process.
pub unsafe fn open_library(path: &Path) -> Result<NonNull<c_void>, String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: `path` is a C string, and the caller guarantees that the constructors are safe.
    NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) }).ok_or_else(|| {
        // SAFETY: `dlopen` has just failed on this thread, so there is a message.
        let message = unsafe { CStr::from_ptr(libc::dlerror()) };
        message.to_string_lossy().into_owned()
    })
}

/// Returns the address of the runtime's symbol `name`, if the selected ABI includes it.
fn find_symbol(name: &str) -> Option<NonNull<c_void>> {
    if is_gcc()
        && NON_GCC_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
    {
        return None;
    }
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is never closed, and `name` is a C string.
    NonNull::new(unsafe { libc::dlsym(LIBRARY.load(Relaxed), name.as_ptr()) })
}

/// Returns the address of the symbol `name`. Skips the suite if the runtime does not export it.
pub fn require_symbol(name: &str) -> *mut c_void {
    find_symbol(name)
        .unwrap_or_else(|| skip_for_missing_symbol(name))
        .as_ptr()
}

#[cold]
fn skip_for_missing_symbol(name: &str) -> ! {
    event::skip_suite(format!("the runtime does not export {name}"))
}

/// Returns the address range of the runtime's executable mapping.
pub fn find_code_range() -> Option<Range<usize>> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let mut mappings = maps.lines().filter_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).ok());
        Some(start?..end?)
    });
    let code_address = Function::objc_msg_lookup.require_address().addr();
    mappings.find(|mapping| mapping.contains(&code_address))
}

/// Returns `true` if the runtime uses GCC's ABI, some of whose documented semantics differ.
pub fn is_gcc() -> bool {
    IS_GCC.load(Relaxed)
}

/// Registers the calling thread. With no registered threads, GCC's runtime frees replaced dispatch
/// tables immediately.
pub fn register_thread() {
    if is_gcc() {
        objc_thread_add();
    }
}
