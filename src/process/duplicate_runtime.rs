//! Detects a second Objective-C runtime in the process, which can use only one.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

/// Returns the base address and path of the image that contains `address`.
fn find_image(address: *const c_void) -> Option<(*mut c_void, &'static CStr)> {
    // SAFETY: `dladdr` initializes `image` when it succeeds, and runtimes are never unloaded.
    unsafe {
        let mut image: libc::Dl_info = mem::zeroed();
        (libc::dladdr(address, &mut image) != 0)
            .then(|| (image.dli_fbase, CStr::from_ptr(image.dli_fname)))
    }
}

fn find_own_image() -> Option<(*mut c_void, &'static CStr)> {
    find_image(find_own_image as *const c_void)
}

/// Returns the image whose `__objc_load` compiled code binds to.
fn find_active_runtime_image() -> Option<(*mut c_void, &'static CStr)> {
    // SAFETY: the name is a C string. `dlerror` only clears the error of a failed lookup.
    unsafe {
        let loader = libc::dlsym(libc::RTLD_DEFAULT, c"__objc_load".as_ptr());
        if loader.is_null() {
            libc::dlerror();
        }
        find_image(loader)
    }
}

/// Returns `true` if images loaded from now on will use this copy of the runtime.
pub fn is_active_runtime() -> bool {
    find_active_runtime_image().is_some_and(|image| Some(image) == find_own_image())
}

/// Another runtime that compiled code uses instead of this one.
pub struct OtherRuntime {
    /// The diagnostic that describes the conflict.
    pub message: String,
    /// Whether the other runtime's data symbols interpose this copy's, which makes it unusable.
    pub interposes_data: bool,
}

pub fn find_other_runtime() -> Option<OtherRuntime> {
    let (own_image, active_image) = (find_own_image()?, find_active_runtime_image()?);
    (own_image != active_image).then(|| OtherRuntime {
        message: format!(
            "this process has two Objective-C runtimes; compiled code uses the one in {}, and not the one in {}",
            active_image.1.to_string_lossy(),
            own_image.1.to_string_lossy()
        ),
        interposes_data: find_image(ptr::from_ref(&super::OBJECT_CLASS).cast()) != Some(own_image),
    })
}
