//! Process lifecycle (P7): runtime startup and `fork` handling.

pub mod fork;
mod gcc;

#[cfg(feature = "c-exports")]
pub mod duplicate_runtime;

use std::ffi::CStr;
use std::mem;

use crate::abi::{Abi, ClassRecord};
use crate::class::{Class, Ivar, PROTOCOL_CLASS, RuntimeLockGuard, info};
use crate::object::block;
use crate::sync::{Acquire, AtomicBool, Release, parking};

static STARTED: AtomicBool = AtomicBool::new(false);

#[cfg_attr(feature = "c-exports", unsafe(export_name = "._OBJC_CLASS_Object"))]
static OBJECT_CLASS: ClassRecord = ClassRecord::new();
#[cfg_attr(feature = "c-exports", unsafe(export_name = "._OBJC_REF_CLASS_Object"))]
static OBJECT_REF: &ClassRecord = &OBJECT_CLASS;
#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "._OBJC_REF_CLASS_Protocol")
)]
static PROTOCOL_REF: &ClassRecord = &PROTOCOL_CLASS;

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: extern "C" fn() = run_library_constructor;

extern "C" fn run_library_constructor() {
    pin_own_image();
    #[cfg(feature = "c-exports")]
    if let Some(other_runtime) = duplicate_runtime::find_other_runtime() {
        crate::diagnostics::log_warning(other_runtime.message);
        if other_runtime.interposes_data {
            return;
        }
    }
    ensure_started();
}

/// Creates the built-in classes and registers the `fork` handlers, on the first call.
///
/// Other images' constructors can run before this library's, so every entry point that depends on
/// either also calls this function.
#[inline]
pub fn ensure_started() {
    // ORDERING: Acquire pairs with the Release in `start_runtime`.
    if !STARTED.load(Acquire) {
        start_runtime();
    }
}

#[cold]
fn start_runtime() {
    #[cfg(feature = "c-exports")]
    if let Some(other_runtime) = duplicate_runtime::find_other_runtime()
        .filter(|other_runtime| other_runtime.interposes_data)
    {
        crate::diagnostics::abort_with_message(other_runtime.message);
    }
    let is_loaded_as_gcc_runtime = has_gcc_library_name();
    let mut writer = RuntimeLockGuard::lock();
    if !STARTED.load(Acquire) {
        parking::initialize();
        crate::class::thunk::register_untyped_miss_entry(crate::dispatch::get_thunk_miss_address());
        create_built_in_classes(&mut writer);
        if is_loaded_as_gcc_runtime {
            choose_abi(&mut writer, Abi::Gcc);
        } else {
            // GCC has no blocks, and Debian's GNUstep Base defines the symbol of one block class as
            // a single word.
            block::create_classes(|record, name, superclass| {
                link_built_in_class(&mut writer, record, name, superclass)
            });
        }
        fork::register_handlers();
        STARTED.store(true, Release);
    }
}

/// Starts the runtime. Returns `true` if it had not been started yet.
#[cold]
pub fn start_if_needed() -> bool {
    let needs_start = !STARTED.load(Acquire);
    ensure_started();
    needs_start
}

/// Starts the runtime if necessary, and acquires the runtime lock.
pub fn lock_runtime() -> RuntimeLockGuard {
    ensure_started();
    RuntimeLockGuard::lock()
}

/// Returns the built-in class `Object`.
pub fn get_object_class() -> Class {
    ensure_started();
    Class::from_header(&OBJECT_CLASS.header).expect("the runtime has started")
}

/// Returns `true` if the dynamic linker loaded this library under the file name of GCC's runtime.
/// That selects the ABI for a program that contains no Objective-C code.
#[cold]
fn has_gcc_library_name() -> bool {
    find_own_image_path().is_some_and(|path| path.to_bytes().ends_with(b"/libobjc.so.4"))
}

fn find_own_image_path() -> Option<&'static CStr> {
    // SAFETY: `dladdr` initializes `image` when it succeeds, and this image stays loaded.
    unsafe {
        let mut image: libc::Dl_info = mem::zeroed();
        (libc::dladdr((&raw const STARTED).cast(), &mut image) != 0)
            .then(|| CStr::from_ptr(image.dli_fname))
    }
}

/// Prevents `dlclose` from unloading a library that embeds this crate, because classes, selectors
/// and thread-exit destructors point into it.
fn pin_own_image() {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: with `RTLD_NOLOAD`, `dlopen` runs no code. `dlerror` clears the error that it may
    // report for an executable.
    unsafe {
        if find_own_image_path().is_some_and(|path| libc::dlopen(path.as_ptr(), flags).is_null()) {
            libc::dlerror();
        }
    }
}

/// Returns the ABI of this process, selecting `requested` if none is selected yet.
pub fn choose_abi(writer: &mut RuntimeLockGuard, requested: Abi) -> Abi {
    Abi::get_selected().unwrap_or_else(|| {
        requested.set_selected();
        if requested == Abi::Gcc {
            gcc::complete_built_in_classes(writer);
        }
        requested
    })
}

#[cold]
fn create_built_in_classes(writer: &mut RuntimeLockGuard) {
    let object = link_built_in_class(writer, OBJECT_REF, c"Object", None);
    writer.add_ivar_at_offset(object, Ivar::for_type::<Class>(c"isa", c"#", 0));
    link_built_in_class(writer, PROTOCOL_REF, c"Protocol", Some(object))
        .set_flags(info::IMMORTAL_INSTANCES);
}

/// Creates and registers a class with no members in `record`.
fn link_built_in_class(
    writer: &mut RuntimeLockGuard,
    record: &'static ClassRecord,
    name: &'static CStr,
    superclass: Option<Class>,
) -> Class {
    let class = writer.link_exported(record, name.into(), superclass);
    writer.register_class(class);
    class
}
