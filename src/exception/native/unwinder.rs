//! The system's unwinder: level I of the Itanium C++ exception ABI.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

/// `_Unwind_Reason_Code`.
pub type Reason = c_int;
pub const NO_REASON: Reason = 0;
pub const FATAL_PHASE1_ERROR: Reason = 3;
const NORMAL_STOP: Reason = 4;
pub const HANDLER_FOUND: Reason = 6;
pub const INSTALL_CONTEXT: Reason = 7;
pub const CONTINUE_UNWIND: Reason = 8;

/// `_Unwind_Action`, a set of the flags below.
pub type Actions = c_int;
pub const SEARCH_PHASE: Actions = 1;
pub const CLEANUP_PHASE: Actions = 2;
pub const HANDLER_FRAME: Actions = 4;
pub const FORCE_UNWIND: Actions = 8;
pub const END_OF_STACK: Actions = 16;

/// The only version of the personality interface.
pub const VERSION: c_int = 1;

/// A personality routine, which the unwinder calls for each frame with handlers or cleanups.
pub type Personality = unsafe extern "C-unwind" fn(c_int, Actions, u64, Header, Frame) -> Reason;

type StopFunction =
    unsafe extern "C-unwind" fn(c_int, Actions, u64, Header, Frame, *mut c_void) -> Reason;

type Deleter = unsafe extern "C-unwind" fn(Reason, Header);

/// `_Unwind_Exception`, the language-independent header of an exception.
#[derive(Default)]
#[repr(C, align(16))]
pub struct UnwindException {
    class: u64,
    delete: Option<Deleter>,
    /// Private to the unwinder: the stop function during forced unwinding, otherwise zero.
    stop: usize,
    target: usize,
}

impl UnwindException {
    pub fn new(class: u64, delete: Option<Deleter>) -> UnwindException {
        UnwindException {
            class,
            delete,
            ..UnwindException::default()
        }
    }
}

/// An exception that is in flight or being handled on this thread.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(NonNull<UnwindException>);

impl Header {
    /// # Safety
    ///
    /// The exception outlives every use of the result.
    pub unsafe fn new(common: *mut UnwindException) -> Header {
        // SAFETY: `common` points to a live exception, so it is not null.
        Header(unsafe { NonNull::new_unchecked(common) })
    }

    /// # Safety
    ///
    /// `payload` directly follows the header of an exception that outlives every use of the result.
    pub unsafe fn from_payload(payload: *mut c_void) -> Header {
        // SAFETY: a live exception's header precedes `payload`.
        unsafe { Header::new(payload.cast::<UnwindException>().sub(1)) }
    }

    pub fn as_ptr(self) -> *mut UnwindException {
        self.0.as_ptr()
    }

    /// Returns the exception class: the vendor and the language, four characters each.
    pub fn class(self) -> u64 {
        // SAFETY: the exception is live.
        unsafe { (*self.as_ptr()).class }
    }

    /// Returns the address of the cleanup function, which is in the runtime that threw the
    /// exception.
    pub fn deleter_address(self) -> usize {
        // SAFETY: the exception is live.
        unsafe { (*self.as_ptr()).delete }.map_or(0, |delete| delete as usize)
    }

    /// Replaces the function that `_Unwind_DeleteException` calls.
    pub fn set_deleter(self, delete: Deleter) {
        // SAFETY: the exception is live, and only this thread accesses it.
        unsafe { (*self.as_ptr()).delete = Some(delete) };
    }

    /// Returns `true` if this foreign exception is a forced unwind that terminates the thread.
    pub fn is_forced(self) -> bool {
        // SAFETY: the exception is live.
        unsafe { (*self.as_ptr()).stop != 0 }
    }

    /// Returns the address after the header, where C++ stores the thrown value.
    pub fn payload_ptr(self) -> *mut c_void {
        self.as_ptr().wrapping_add(1).cast()
    }
}

/// `_Unwind_Context *`: the frame that the unwinder is processing.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(*mut c_void);

impl Frame {
    /// Returns an address inside the instruction that threw.
    pub fn instruction_address(self) -> usize {
        let mut interrupted = 0;
        // SAFETY: a `Frame` exists only during a call from the unwinder.
        let next = unsafe { _Unwind_GetIPInfo(self, &mut interrupted) };
        if interrupted == 0 {
            next.wrapping_sub(1)
        } else {
            next
        }
    }

    pub fn function_start(self) -> usize {
        // SAFETY: a `Frame` exists only during a call from the unwinder.
        unsafe { _Unwind_GetRegionStart(self) }
    }

    /// Returns the function's language-specific data area (LSDA), or null.
    pub fn lsda(self) -> *const u8 {
        // SAFETY: a `Frame` exists only during a call from the unwinder.
        unsafe { _Unwind_GetLanguageSpecificData(self) }
    }

    /// Returns the function's frame description entry (FDE) in `.eh_frame`, or null.
    pub fn find_fde(self) -> *const u8 {
        let address = ptr::without_provenance(self.instruction_address());
        // SAFETY: `_Unwind_Find_FDE` accepts any address, and a buffer for three base addresses.
        unsafe { _Unwind_Find_FDE(address, &mut [0; 3]) }
    }

    /// Stores `header` in the first exception register of the frame, for when it resumes.
    pub fn set_exception_register(self, header: Header) {
        // SAFETY: a `Frame` exists only during a call from the unwinder. The first exception
        // register is number 0 on both architectures.
        unsafe { _Unwind_SetGR(self, 0, header.as_ptr().expose_provenance()) }
    }

    /// Sets the frame to resume at `landing_pad`, with `value` and `selector` in its registers.
    pub fn install_landing_pad(
        self,
        value: *mut c_void,
        landing_pad: usize,
        selector: usize,
    ) -> Reason {
        // SAFETY: a `Frame` exists only during a call from the unwinder. The exception registers
        // are numbers 0 and 1 on both architectures.
        unsafe {
            _Unwind_SetGR(self, 0, value.expose_provenance());
            _Unwind_SetGR(self, 1, selector);
            _Unwind_SetIP(self, landing_pad);
        }
        INSTALL_CONTEXT
    }
}

/// Calls `visit` for each frame of this thread, innermost first, until it returns `Some`.
pub fn find_in_frames<T>(mut visit: impl FnMut(Frame) -> Option<T>) -> Option<T> {
    extern "C" fn visit_frame(frame: Frame, visit: &mut &mut dyn FnMut(Frame) -> bool) -> Reason {
        if visit(frame) { NORMAL_STOP } else { NO_REASON }
    }
    let mut result = None;
    let mut store_result: &mut dyn FnMut(Frame) -> bool = &mut |frame| {
        result = visit(frame);
        result.is_some()
    };
    // SAFETY: `visit_frame` receives the argument, which outlives the call.
    unsafe { _Unwind_Backtrace(visit_frame as *const (), (&raw mut store_result).cast()) };
    result
}

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: *const (), argument: *mut c_void) -> Reason;
    fn _Unwind_GetIPInfo(frame: Frame, interrupted: &mut c_int) -> usize;
    fn _Unwind_GetRegionStart(frame: Frame) -> usize;
    fn _Unwind_GetLanguageSpecificData(frame: Frame) -> *const u8;
    fn _Unwind_SetGR(frame: Frame, register: c_int, value: usize);
    fn _Unwind_SetIP(frame: Frame, address: usize);
    fn _Unwind_Find_FDE(address: *const c_void, bases: &mut [usize; 3]) -> *const u8;
}

macro_rules! declare_unwinding_functions {
    ($abi:literal) => {
        unsafe extern $abi {
            pub fn _Unwind_RaiseException(header: Header) -> Reason;
            pub fn _Unwind_Resume_or_Rethrow(header: Header) -> Reason;
            pub fn _Unwind_ForcedUnwind(
                header: Header,
                stop: StopFunction,
                argument: *mut c_void,
            ) -> Reason;
            pub fn _Unwind_DeleteException(header: Header);
        }
    };
}

#[cfg(panic = "unwind")]
declare_unwinding_functions!("C-unwind");
// With `panic = "abort"`, the caller of a "C-unwind" function aborts if it unwinds.
#[cfg(not(panic = "unwind"))]
declare_unwinding_functions!("C");
