//! Exceptions implemented with Rust unwinding, for targets without compiled Objective-C code.

use std::any::Any;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::class::{Id, Imp};

/// An exception that [`catch`] has caught.
pub struct Caught(Id);

impl Caught {
    /// Returns the thrown object. This implementation can throw only objects.
    pub fn get_object(&self) -> Option<Id> {
        Some(self.0)
    }

    /// Returns `true` if the exception was thrown by a C++ runtime.
    pub fn is_cxx(&self) -> bool {
        false
    }

    /// Rethrows the exception.
    pub fn rethrow(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// Throws `object` to the nearest [`catch`].
///
/// # Safety
///
/// `object` is nil, or stays allocated until its handler has finished using it.
pub unsafe fn throw(object: Id) -> ! {
    Caught(object).rethrow()
}

/// Calls `body`, and returns a thrown object as an error. Panics propagate.
pub fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Caught> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|payload| {
        *payload
            .downcast()
            .unwrap_or_else(|other| resume_unwind(other))
    })
}

/// Like [`catch`], around one call of `imp` with `second_argument`.
///
/// # Safety
///
/// `call` calls the IMP that it receives with the second argument that it receives, and returns the
/// result.
pub unsafe fn catch_call<T>(
    imp: Imp,
    second_argument: usize,
    call: impl FnOnce(Imp, usize) -> MaybeUninit<T>,
) -> Result<T, Caught> {
    // SAFETY: `call` returned normally, so the result is initialized.
    catch(|| unsafe { call(imp, second_argument).assume_init() })
}

/// Does nothing: only compiled code ends a thread by unwinding.
pub fn resume_if_thread_exit(_payload: &(dyn Any + Send)) {}
