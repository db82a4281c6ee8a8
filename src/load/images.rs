//! Maps a class to the executable or library that defines it.
//!
//! Nothing is recorded at load time: a compiled class's name string is in its image, and the
//! dynamic linker finds the image of an address. The class struct's address is unsuitable,
//! because a non-PIE executable may hold a copy of it.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::{env, ptr, slice};

use crate::arch::define_weak_functions;
use crate::class::{Class, info};
use crate::sync::AppendOnlyList;

define_weak_functions! {
    /// Functions that glibc has from version 2.35.
    struct LoaderFunctions as "hotsend_loader" {
        find_object: unsafe extern "C" fn(*const c_void, &mut FoundObject) -> c_int = "_dl_find_object",
    }
}

/// `struct dl_find_object`.
#[derive(Default)]
#[repr(C)]
struct FoundObject {
    _flags_and_bounds: [usize; 3],
    link_map: *const LinkMap,
    _unused: [usize; 8],
}

/// The start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    _bias: usize,
    path: *const c_char,
}

/// An executable or library, identified by the dynamic linker's pointer to its path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImageId(*const c_char);

impl ImageId {
    /// Returns the image that contains `address`.
    ///
    /// `_dl_find_object` takes no lock. `dladdr` waits while another thread's `dlopen` runs
    /// constructors, and a `fork` can leave the lock of `dl_iterate_phdr` held.
    pub fn find_by_address(address: *const c_void) -> Option<ImageId> {
        let Some(find_object) = LINKED.find_object else {
            return search_program_headers(address);
        };
        let mut found = FoundObject::default();
        // SAFETY: `find_object` accepts any address, and stores a link map if it succeeds.
        unsafe { (find_object(address, &mut found) == 0).then(|| ImageId((*found.link_map).path)) }
    }

    /// Returns the image that `handle` refers to.
    ///
    /// # Safety
    ///
    /// `handle` is from `dlopen`, and still open.
    pub unsafe fn find_by_handle(handle: *mut c_void) -> Option<ImageId> {
        let mut map: Option<&LinkMap> = None;
        // SAFETY: `handle` is open, and `RTLD_DI_LINKMAP` stores a `link_map` pointer in `map`.
        unsafe { libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) };
        Some(ImageId(map?.path))
    }

    /// Returns the image that defines `class`, or `None` for a class created at run time.
    pub fn find_by_class(class: Class) -> Option<ImageId> {
        let is_compiled = !class.non_meta().has_flags(info::DISPOSABLE);
        is_compiled.then(|| ImageId::find_by_address(class.name().as_ptr().cast()))?
    }

    /// # Safety
    ///
    /// The image is never unloaded, or the result is not used after it is.
    pub(super) unsafe fn get_path(self) -> Option<&'static CStr> {
        // SAFETY: the dynamic linker keeps the path while the image is loaded.
        let path = unsafe { CStr::from_ptr(self.0) };
        // The dynamic linker reports an empty path for the executable.
        if path.is_empty() {
            get_executable_path()
        } else {
            Some(path)
        }
    }
}

/// Returns the path of the image that defines `class`.
pub fn find_image_path(class: Class) -> Option<&'static CStr> {
    // SAFETY: an image that defines a class is pinned.
    unsafe { ImageId::find_by_class(class)?.get_path() }
}

/// Threads race to read the path, because a `fork` can leave a `LazyLock` locked.
fn get_executable_path() -> Option<&'static CStr> {
    static PATHS: AppendOnlyList<CString> = AppendOnlyList::new();
    if PATHS.iter().next().is_none() {
        PATHS.push(CString::new(env::current_exe().ok()?.into_os_string().into_vec()).ok()?);
    }
    PATHS.iter().last().map(CString::as_c_str)
}

/// Implements [`ImageId::find_by_address`] for a C library without `_dl_find_object`.
fn search_program_headers(address: *const c_void) -> Option<ImageId> {
    type Search = (u64, Option<ImageId>);

    unsafe extern "C" fn visit_image(
        image: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: libc passes a valid `dl_phdr_info`, and the `Search` from the call below.
        let (image, (address, found)) = unsafe { (&*image, &mut *search.cast::<Search>()) };
        // SAFETY: `dlpi_phdr` points to `dlpi_phnum` program headers.
        let headers = unsafe { slice::from_raw_parts(image.dlpi_phdr, image.dlpi_phnum.into()) };
        let contains_address = headers.iter().any(|header| {
            let start = image.dlpi_addr.wrapping_add(header.p_vaddr);
            header.p_type == libc::PT_LOAD && address.wrapping_sub(start) < header.p_memsz
        });
        *found = contains_address.then_some(ImageId(image.dlpi_name));
        contains_address.into()
    }
    let mut search: Search = (address.addr() as u64, None);
    // SAFETY: `visit_image` expects a pointer to a `Search`, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit_image), (&raw mut search).cast()) };
    search.1
}

/// Prevents `dlclose` from unloading the image that contains `address`, because classes and
/// selectors point into it. Takes the loader lock, so the caller must hold no other lock.
pub(super) fn pin_image(address: *const c_void) {
    thread_local! {
        /// The path of the last pinned image, cached because every module pins its image.
        static PINNED: Cell<*const c_char> = const { Cell::new(ptr::null()) };
    }
    if let Some(ImageId(path)) = ImageId::find_by_address(address)
        && PINNED.replace(path) != path
    {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: the image is running its constructors, so `path` is valid, and with `RTLD_NOLOAD`
        // `dlopen` runs no code. The executable has an empty path and needs no pinning.
        unsafe {
            if *path != 0 {
                libc::dlopen(path, flags);
            }
        }
    }
}

#[test]
fn both_searches_find_the_same_image() {
    let in_executable = (pin_image as *const ()).cast();
    let in_library = (libc::dl_iterate_phdr as *const ()).cast();
    let on_heap = Box::new(0_u8);
    let addresses = [in_executable, in_library, (&raw const *on_heap).cast()];
    let images = addresses.map(ImageId::find_by_address);
    assert!(images == addresses.map(search_program_headers));
    assert!(matches!(images, [Some(first), Some(second), None] if first != second));
}
