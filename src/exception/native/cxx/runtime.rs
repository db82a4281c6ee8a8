//! Finding the process's C++ runtime, and calling it.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr;

use super::super::thrown::ThrownObject;
use super::super::type_info::{ID_TYPE_INFO, TypeInfo};
use super::super::unwinder::{self, Actions, Frame, Header, Personality, Reason, VERSION};
use super::{CxaException, Exception, Library};
use crate::arch::define_weak_functions;
use crate::class::Id;
use crate::diagnostics::abort_with_message;
use crate::sync::AppendOnlyList;

type Destructor = unsafe extern "C" fn(*mut ThrownObject);

define_weak_functions! {
    /// The functions of a C++ runtime. libc++abi has `initialize` only from version 18.
    pub(super) struct Functions as "hotsend_cxx" {
        personality: Personality = "__gxx_personality_v0",
        globals: unsafe extern "C" fn() -> *mut Globals = "__cxa_get_globals",
        allocate: unsafe extern "C" fn(usize) -> *mut ThrownObject = "__cxa_allocate_exception",
        initialize: unsafe extern "C" fn(*mut ThrownObject, &TypeInfo, Destructor) -> *mut usize = "__cxa_init_primary_exception",
        throw: unsafe extern "C-unwind" fn(*mut ThrownObject, &TypeInfo, Destructor) = "__cxa_throw",
        begin_catch: unsafe extern "C" fn(Header) -> *mut c_void = "__cxa_begin_catch",
        end_catch: unsafe extern "C-unwind" fn() = "__cxa_end_catch",
        terminate: unsafe extern "C" fn() -> ! = "_ZSt9terminatev",
    }
}

/// `__cxa_eh_globals`, of which each thread has one.
#[repr(C)]
pub(super) struct Globals {
    /// The innermost handler's exception, as the address that its `__cxa_exception` has or, for a
    /// foreign exception, would have.
    caught: *mut c_void,
    /// `std::uncaught_exceptions()`.
    pub uncaught: c_uint,
}

/// A C++ runtime, which is never unloaded.
pub struct Runtime {
    pub(super) functions: Functions,
    pub library: Library,
}

/// The runtimes found so far. The oldest serves Objective-C++ frames. Threads that race may add
/// duplicates, and none waits, so a `fork` cannot leave the list locked.
static RUNTIMES: AppendOnlyList<Runtime> = AppendOnlyList::new();

pub(super) fn require_function<F>(function: Option<F>) -> F {
    function.unwrap_or_else(|| abort_on_unsupported_runtime())
}

#[cold]
pub fn abort_on_unsupported_runtime() -> ! {
    abort_with_message(
        "an exception reached Objective-C++ code that is linked to neither libstdc++ nor libc++abi",
    )
}

impl Functions {
    /// Looks up the functions in the image at `address` and its dependencies.
    #[cold]
    fn load_from_image(address: usize) -> Option<Functions> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `dladdr` accepts any address, and initializes `info` if it succeeds. The handle
        // is never closed, so the functions stay mapped.
        let image = unsafe {
            if libc::dladdr(ptr::without_provenance(address), info.as_mut_ptr()) == 0 {
                return None;
            }
            libc::dlopen(
                info.assume_init().dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD,
            )
        };
        let functions: [_; Self::SYMBOLS.len()] = std::array::from_fn(|index| {
            // SAFETY: `image` is a handle or null, which means the global scope, and each symbol is
            // NUL-terminated.
            unsafe { libc::dlsym(image, Self::SYMBOLS[index].as_ptr().cast()) }
        });
        // SAFETY: the fields are nullable functions, in the order of `SYMBOLS`.
        Some(unsafe { mem::transmute::<[*mut c_void; _], Functions>(functions) })
    }

    /// Creates an in-flight C++ exception whose value is `thrown`, as `__cxa_throw` does before it
    /// unwinds. Returns `None` if the runtime is not supported.
    fn create_exception(&self, thrown: ThrownObject) -> Option<Header> {
        unsafe extern "C" fn destroy_value(value: *mut ThrownObject) {
            // SAFETY: the C++ runtime destroys the value that was written below, once.
            unsafe { value.drop_in_place() }
        }
        // SAFETY: the functions have their declared signatures. The unwinder's header ends where
        // the value begins, and `initialize` returns the start of the allocation.
        unsafe {
            let (globals, value) = (self.globals?(), self.allocate?(size_of::<ThrownObject>()));
            value.write(thrown);
            let Some(initialize) = self.initialize else {
                let throw = self.throw?;
                return super::super::catch_header(|| throw(value, &ID_TYPE_INFO, destroy_value))
                    .err();
            };
            let allocation = initialize(value, &ID_TYPE_INFO, destroy_value);
            let header = Header::from_payload(value.cast());
            match Library::from_header(header)? {
                Library::Libstdcxx => allocation.cast::<c_int>().write(1),
                Library::Libcxx => allocation.add(1).write(1),
            }
            (*globals).uncaught += 1;
            Some(header)
        }
    }
}

impl Runtime {
    /// Returns the C++ runtime, if it is linked or [`Runtime::find_for_address`] has found it.
    #[inline]
    pub fn get_loaded() -> Option<&'static Runtime> {
        let register_linked = || LINKED.personality.and_then(|_| Runtime::register(LINKED));
        RUNTIMES.iter().last().or_else(register_linked)
    }

    /// Returns the C++ runtime, searching the dependencies of the image at `address` if necessary.
    pub fn find_for_address(address: usize) -> Option<&'static Runtime> {
        Runtime::get_loaded().or_else(|| Runtime::register(Functions::load_from_image(address)?))
    }

    /// Returns the runtime that threw `header`, an exception of `library`.
    pub(super) fn find_thrower(library: Library, header: Header) -> Option<&'static Runtime> {
        let is_thrower = |runtime: &&Runtime| runtime.library == library;
        (Runtime::get_loaded().filter(is_thrower))
            .or_else(|| RUNTIMES.iter().find(is_thrower))
            .or_else(|| Runtime::register(Functions::load_from_image(header.deleter_address())?))
            .filter(is_thrower)
    }

    /// Identifies the library of `functions` by the class of an exception that it creates.
    #[cold]
    fn register(functions: Functions) -> Option<&'static Runtime> {
        functions.personality?;
        let sample = functions.create_exception(ThrownObject::NIL)?;
        let library = Library::from_header(sample)?;
        let runtime = Runtime { functions, library };
        runtime.add_uncaught(-1);
        // SAFETY: `sample` has no handler, and is not used again.
        unsafe { unwinder::_Unwind_DeleteException(sample) };
        let duplicate = RUNTIMES.iter().find(|known| known.library == library);
        Some(duplicate.unwrap_or_else(|| RUNTIMES.push(runtime)))
    }

    pub(super) fn with_globals<T>(&self, visit: impl FnOnce(&mut Globals) -> T) -> T {
        // SAFETY: the globals are thread-local, and `visit` calls no C++ code.
        visit(unsafe { &mut *require_function(self.functions.globals)() })
    }

    pub(super) fn add_uncaught(&self, delta: c_int) {
        self.with_globals(|globals| globals.uncaught = globals.uncaught.wrapping_add_signed(delta));
    }

    /// Calls the C++ personality.
    pub fn call_personality(&self, actions: Actions, header: Header, frame: Frame) -> Reason {
        let personality = require_function(self.functions.personality);
        // SAFETY: `frame` belongs to an Objective-C++ function, whose LSDA has the C++ format.
        unsafe { personality(VERSION, actions, header.class(), header, frame) }
    }

    /// Calls the C++ personality with a temporary C++ wrapper for `object`.
    pub fn probe_personality(&self, actions: Actions, object: Id, frame: Frame) -> Reason {
        #[repr(C)]
        struct Probe(CxaException, Id);

        let mut probe = Probe(CxaException::for_object(self.library), object);
        let value = (&raw mut probe).wrapping_byte_add(mem::offset_of!(Probe, 1));
        // SAFETY: the header precedes the value, and `probe` outlives the call.
        self.call_personality(
            actions,
            unsafe { Header::from_payload(value.cast()) },
            frame,
        )
    }

    /// Creates an in-flight C++ exception whose value is `thrown`.
    pub fn create_wrapper_exception(&self, thrown: ThrownObject) -> Header {
        require_function(self.functions.create_exception(thrown))
    }

    /// Counts a native exception in `std::uncaught_exceptions()` until the guard is dropped.
    pub fn count_uncaught_scoped(&'static self) -> UncaughtCountGuard {
        self.add_uncaught(1);
        UncaughtCountGuard(self)
    }

    /// Returns the exception of the innermost C++ handler.
    fn get_caught_exception(&self) -> Option<Header> {
        let caught = self.with_globals(|globals| globals.caught);
        // SAFETY: a handler keeps its exception alive, and the header is at that offset.
        (!caught.is_null())
            .then(|| unsafe { Header::new(caught.byte_add(self.library.header_offset()).cast()) })
    }

    /// Returns the innermost C++ handler's exception, if it is a catch-all that received `value`.
    pub fn find_caught_exception(&self, value: *mut c_void) -> Option<Header> {
        let header = self.get_caught_exception()?;
        let received = match (self.as_own_exception(header), self.library) {
            (Some(exception), _) => exception.value_ptr(),
            (None, Library::Libstdcxx) => ptr::null_mut(),
            (None, Library::Libcxx) => header.payload_ptr(),
        };
        (value == received).then_some(header)
    }

    fn as_own_exception(&self, header: Header) -> Option<Exception> {
        Exception::from_header(header).filter(|exception| exception.runtime.library == self.library)
    }

    /// If the innermost C++ handler caught `header`, marks the exception as rethrown, as `throw;`
    /// does, and returns `true`.
    pub fn mark_rethrown(&self, header: Header) -> bool {
        self.get_caught_exception() == Some(header)
            && match self.as_own_exception(header) {
                Some(exception) => exception.mark_rethrown(),
                None => self.with_globals(|globals| {
                    globals.caught = ptr::null_mut();
                    true
                }),
            }
    }
}

/// See [`Runtime::count_uncaught_scoped`].
pub struct UncaughtCountGuard(&'static Runtime);

impl Drop for UncaughtCountGuard {
    fn drop(&mut self) {
        self.0.add_uncaught(-1);
    }
}
