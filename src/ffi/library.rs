//! The system's libffi.
//!
//! It is loaded on first use, so that building this crate requires neither its headers nor the
//! `make` and `configure` of a bundled copy. Clang depends on it, so it is installed wherever
//! Objective-C is compiled.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::ptr;

use once_cell::race::OnceBox;

use super::Error;
use crate::class::{Imp, RuntimeLockGuard};

/// The soname determines the layouts and constants below.
const SONAME: &CStr = c"libffi.so.8";
/// `FFI_DEFAULT_ABI`.
const ABI: Option<c_int> = cfg_select! {
    all(target_os = "linux", target_arch = "x86_64") => { Some(2) }
    all(target_os = "linux", target_arch = "aarch64") => { Some(1) }
    _ => { None }
};
/// At least `sizeof(ffi_closure)`.
const CLOSURE_SIZE: usize = 64;

/// `FFI_TYPE_*`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u16)]
pub enum TypeCode {
    Void = 0,
    Float = 2,
    Double = 3,
    LongDouble = 4,
    U8 = 5,
    I8 = 6,
    U16 = 7,
    I16 = 8,
    U32 = 9,
    I32 = 10,
    U64 = 11,
    Struct = 13,
    Complex = 15,
}

/// `ffi_type`. If `size` is nonzero, libffi does not modify it.
#[repr(C)]
pub struct FfiType {
    pub size: usize,
    pub align: u16,
    pub code: TypeCode,
    /// A null-terminated list, for a struct or a complex number.
    pub elements: *const *const FfiType,
}

/// `ffi_cif`, oversized to fit on every platform.
#[repr(C)]
pub struct Cif([usize; 8]);

pub type ClosureCallback =
    unsafe extern "C-unwind" fn(&Cif, *mut u8, *const *const u8, *const c_void);

pub struct Library {
    abi: c_int,
    prepare:
        unsafe extern "C" fn(&mut Cif, c_int, c_uint, &FfiType, *const *const FfiType) -> c_int,
    pub call: unsafe extern "C-unwind" fn(&Cif, Imp, *mut u8, *mut *mut u8),
    allocate_closure: unsafe extern "C" fn(usize, &mut Option<Imp>) -> *mut c_void,
    prepare_closure:
        unsafe extern "C" fn(*mut c_void, &Cif, ClosureCallback, *const c_void, Imp) -> c_int,
}

#[inline]
pub fn load_library() -> Result<&'static Library, Error> {
    static LIBRARY: OnceBox<Library> = OnceBox::new();
    LIBRARY.get_or_try_init(|| Library::load().map(Box::new))
}

impl Library {
    #[cold]
    fn load() -> Result<Library, Error> {
        let abi = ABI.ok_or_else(|| Error::Library("this platform is not supported".into()))?;
        // SAFETY: a failed `dlopen` or `dlsym` sets the `dlerror` message, and the function types
        // match <ffi.h>.
        unsafe {
            let last_error =
                || Error::Library(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
            let handle = libc::dlopen(SONAME.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                return Err(last_error());
            }
            let find_symbol =
                |name: &CStr| Imp::new(libc::dlsym(handle, name.as_ptr())).ok_or_else(last_error);
            Ok(Library {
                abi,
                prepare: find_symbol(c"ffi_prep_cif")?.cast(),
                call: find_symbol(c"ffi_call")?.cast(),
                allocate_closure: find_symbol(c"ffi_closure_alloc")?.cast(),
                prepare_closure: find_symbol(c"ffi_prep_closure_loc")?.cast(),
            })
        }
    }

    /// Prepares the call interface for the types `result` and `arguments`.
    ///
    /// # Safety
    ///
    /// The types and the slice outlive every use of the result.
    pub unsafe fn prepare_cif(
        &self,
        result: &FfiType,
        arguments: &[&FfiType],
    ) -> Result<Cif, Error> {
        let (mut cif, count) = (Cif([0; _]), arguments.len() as c_uint);
        let arguments = ptr::from_ref(arguments).cast();
        // SAFETY: the types outlive `cif`, which has no self-references, so it can be moved.
        match unsafe { (self.prepare)(&mut cif, self.abi, count, result, arguments) } {
            0 => Ok(cif),
            status => Err(Error::Library(format!(
                "ffi_prep_cif returned status {status}"
            ))),
        }
    }

    /// Creates a libffi closure that calls `callback` with `context`.
    ///
    /// # Safety
    ///
    /// `callback` accepts the arguments that `cif` describes, and `context`.
    pub unsafe fn create_closure(
        &self,
        cif: &'static Cif,
        callback: ClosureCallback,
        context: *const c_void,
    ) -> Result<Imp, Error> {
        // libffi has an internal lock, which a `fork` must not leave held (P7).
        let _no_fork = RuntimeLockGuard::lock_read_only();
        let mut code = None;
        // SAFETY: the closure is prepared only if it was allocated.
        unsafe {
            let closure = (self.allocate_closure)(CLOSURE_SIZE, &mut code);
            code.filter(|&code| {
                !closure.is_null()
                    && (self.prepare_closure)(closure, cif, callback, context, code) == 0
            })
            .ok_or_else(|| Error::Library("cannot allocate an executable closure".into()))
        }
    }
}
