//! Converts Rust functions and closures into method implementations.
//!
//! A body with no captures compiles to a Rust entry point and a C IMP. Any other body, and any body
//! of a patch that can still be reverted, is boxed and called through a thunk.

use std::marker::PhantomData;
use std::mem;
use std::ptr::NonNull;

use super::arguments::Handler;
use super::call::{self, thunk_from_cmd};
use super::value::Family;
use super::{Arguments, Error, Object, Result, Returned};
use crate::class::patch::Body;
use crate::class::thunk::{Closure, DispatchThunk, EntryPoints, OwnedClosure, RustFunction};
use crate::class::{Class, Id, Imp};
use crate::selector::Sel;
use crate::sync::hazard::{self, HazardGuard};

/// The return type of a method body: `R` or `Result<R>`.
pub trait Outcome<R> {
    #[doc(hidden)]
    fn into_result(self) -> Result<R>;
}

impl<R> Outcome<R> for R {
    #[inline]
    fn into_result(self) -> Result<R> {
        Ok(self)
    }
}

impl<R> Outcome<R> for Result<R, Error> {
    #[inline]
    fn into_result(self) -> Result<R> {
        self
    }
}

/// A class that methods can be added to. The target type determines the type of `self`:
///
/// | Target | `self` |
/// |-|-|
/// | [`Defined<T>`](super::Defined) | [`&Instance<T>`](super::Instance) |
/// | [`Class`] | [`&Object`](Object) |
/// | [`ClassSide`], for class methods | [`Class`] |
///
/// # Safety
///
/// This trait must not be implemented outside this crate.
pub unsafe trait Target: Copy + 'static {
    /// The type of the receiver in method bodies.
    type This<'a>: Copy;
    /// The state offset that is compiled into stateless bodies, so that they can be ordinary IMPs.
    #[doc(hidden)]
    const DEFAULT_OFFSET: usize = 0;

    /// Returns the class or metaclass, and the offset of the state in its instances.
    #[doc(hidden)]
    fn get_class_and_offset(self) -> (Class, usize);
    /// Converts `receiver`, which must be a live instance of that class with state at `offset`.
    #[doc(hidden)]
    unsafe fn receiver_from_id<'a>(receiver: Id, offset: usize) -> Result<Self::This<'a>>;
    /// Like `receiver_from_id`, but returns `None` if the state needs initialization.
    #[doc(hidden)]
    #[inline]
    unsafe fn try_receiver_fast<'a>(receiver: Id, offset: usize) -> Option<Self::This<'a>> {
        // SAFETY: the caller guarantees that `receiver` is a live instance with state at `offset`.
        unsafe { Self::receiver_from_id(receiver, offset) }.ok()
    }
}

// SAFETY: any receiver is an object.
unsafe impl Target for Class {
    type This<'a> = &'a Object;

    fn get_class_and_offset(self) -> (Class, usize) {
        (self, 0)
    }

    #[inline]
    unsafe fn receiver_from_id<'a>(receiver: Id, _: usize) -> Result<Self::This<'a>> {
        // SAFETY: the caller guarantees that `receiver` is live and not nil.
        Ok(unsafe { Object::from_id(receiver).unwrap_unchecked() })
    }
}

/// The class methods of a class; see [`Class::class_side`].
#[derive(Clone, Copy, Debug)]
pub struct ClassSide(pub(super) Class);

// SAFETY: the instances of a metaclass are classes.
unsafe impl Target for ClassSide {
    type This<'a> = Class;

    fn get_class_and_offset(self) -> (Class, usize) {
        (self.0.meta(), 0)
    }

    #[inline]
    unsafe fn receiver_from_id<'a>(receiver: Id, _: usize) -> Result<Self::This<'a>> {
        // SAFETY: `receiver` is an instance of a metaclass, so it is a non-null class.
        Ok(unsafe { Class::from_ptr(receiver.0.cast()).unwrap_unchecked() })
    }
}

/// The implementation that a wrapper overrides: an earlier patch, the class's own method, or the
/// superclass's method at the time of the call.
pub struct Next<'a, A, R> {
    receiver: Id,
    thunk: Option<&'static DispatchThunk>,
    call_lifetime: PhantomData<&'a Object>,
    signature: PhantomData<fn(A) -> R>,
}

impl<A: Arguments, R: Returned> Next<'_, A, R> {
    /// Calls the next implementation with the same receiver and selector.
    #[inline]
    pub fn call(&self, arguments: A::Refs<'_>) -> Result<R> {
        // SAFETY: only wrappers can access a `Next`, and a wrapper's `thunk` is `Some` and has this
        // signature.
        unsafe { call::call_thunk::<A, R>(self.receiver, self.thunk.unwrap_unchecked(), arguments) }
    }

    #[inline]
    fn new(receiver: Id, thunk: Option<&'static DispatchThunk>) -> Self {
        Self {
            receiver,
            thunk,
            call_lifetime: PhantomData,
            signature: PhantomData,
        }
    }
}

/// The closure type that every method body is adapted to.
pub trait MethodBody<X: Target, A: Arguments, R>:
    for<'a> Fn(X::This<'a>, Next<'a, A, R>, A::Refs<'a>) -> Result<R> + Send + Sync + 'static
{
}

impl<X: Target, A: Arguments, R, F> MethodBody<X, A, R> for F where
    F: for<'a> Fn(X::This<'a>, Next<'a, A, R>, A::Refs<'a>) -> Result<R> + Send + Sync + 'static
{
}

/// Creates the body of a method for instances whose state is at `offset`.
pub fn create_body<X: Target, A: Arguments, R: Returned, F: MethodBody<X, A, R>>(
    code: F,
    offset: usize,
    is_wrapper: bool,
) -> Body {
    if const { size_of::<F>() == 0 && !mem::needs_drop::<F>() }
        && offset == X::DEFAULT_OFFSET
        && !is_wrapper
    {
        let imp = A::get_c_entry::<R, Stateless<X, A, R, F>>();
        let rust_entry = Imp::new(Stateless::<X, A, R, F>::call_from_rust as *const _);
        RustFunction {
            signature: call::get_signature_descriptor::<A, R>(),
            rust_entry,
        }
        .register(imp);
        Body::Trackable(imp, |imp| {
            // SAFETY: `F` is zero-sized, and `code` was a value of it that needs no drop.
            let code = unsafe { mem::conjure_zst::<F>() };
            BoxedBody::<X, A, R, F>::create_owned_closure(code, X::DEFAULT_OFFSET)
                .with_untracked_imp(imp)
        })
    } else {
        Body::Closure(BoxedBody::<X, A, R, F>::create_owned_closure(code, offset))
    }
}

/// Entry points for a zero-sized closure type `F`.
struct Stateless<X, A, R, F>(PhantomData<(X, A, R, F)>);

impl<X: Target, A: Arguments, R: Returned, F: MethodBody<X, A, R>> Stateless<X, A, R, F> {
    #[inline]
    unsafe fn call_body(receiver: Id, arguments: A::Refs<'_>) -> Result<R> {
        // SAFETY: `F` is zero-sized, and `create_body` received a value of it that needs no drop.
        // `receiver` is a live instance with state at `DEFAULT_OFFSET`.
        let (code, typed_receiver) = unsafe {
            (
                mem::conjure_zst::<F>(),
                X::receiver_from_id(receiver, X::DEFAULT_OFFSET)?,
            )
        };
        code(typed_receiver, Next::new(receiver, None), arguments)
    }

    unsafe fn call_from_rust(
        receiver: Id,
        _: &'static DispatchThunk,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        // SAFETY: `receiver` is a live instance of a class that has this method.
        unsafe { Self::call_body(receiver, arguments) }
    }
}

impl<X: Target, A: Arguments, R: Returned, F: MethodBody<X, A, R>> Handler<A, R>
    for Stateless<X, A, R, F>
{
    #[inline]
    unsafe fn get_family(cmd: usize) -> Family {
        // SAFETY: this IMP is not called through a stub, so `cmd` is a selector.
        R::get_family(|| unsafe { Sel::from_address(cmd) })
    }

    #[inline]
    unsafe fn handle_call(receiver: Id, _: usize, arguments: A::Refs<'_>) -> Result<R> {
        // SAFETY: `receiver` is a live instance of a class that has this method.
        unsafe { Self::call_body(receiver, arguments) }
    }
}

#[cold]
#[inline(never)]
fn collect_hazards_and_return<T>(result: T) -> T {
    hazard::collect_retired();
    // Without `black_box`, the compiler would keep `result` in a callee-saved register of the
    // caller instead of passing it through this function.
    std::hint::black_box(result)
}

#[repr(C)]
struct BoxedBody<X, A, R, F> {
    header: Closure,
    offset: usize,
    code: F,
    signature: PhantomData<fn(X, A) -> R>,
}

impl<X: Target, A: Arguments, R: Returned, F: MethodBody<X, A, R>> BoxedBody<X, A, R, F> {
    fn create_owned_closure(code: F, offset: usize) -> OwnedClosure {
        let header = Closure {
            entry_points: EntryPoints {
                rust: Self::get_entry_address(),
                c: A::get_c_entry::<R, Self>(),
            },
            run: Imp::from_function(Self::call_body as *const ()),
            signature: call::get_signature_descriptor::<A, R>(),
            next_thunk: None,
            // SAFETY: `closure` is the `Box<Self>` that is leaked below.
            free: |closure| drop(unsafe { Box::from_raw(closure.cast::<Self>().as_ptr()) }),
        };
        let boxed = Box::leak(Box::new(Self {
            header,
            offset,
            code,
            signature: PhantomData,
        }));
        // SAFETY: `header` describes this type, and `MethodBody` requires `Send` and `Sync`.
        unsafe { OwnedClosure::new(NonNull::from(boxed).cast()) }
    }

    /// Returns the Rust entry point, which also identifies the closure type. Two types share an
    /// address only if their code is identical, and a type with two addresses would only cause
    /// cache misses.
    #[inline]
    fn get_entry_address() -> Imp {
        Imp::from_function(Self::call_from_rust as *const ())
    }

    #[inline]
    unsafe fn call_body(
        closure: *const Closure,
        receiver: Id,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        // SAFETY: the caller protects `closure`, which is a `Self` and is a method of `receiver`.
        unsafe {
            let Self {
                header,
                offset,
                code,
                ..
            } = &*closure.cast::<Self>();
            code(
                X::receiver_from_id(receiver, *offset)?,
                Next::new(receiver, header.next_thunk),
                arguments,
            )
        }
    }

    /// Fast path of [`Self::call_slow`]. Every uncommon case ends in a tail call, so this function
    /// saves no registers unless the closure makes calls.
    #[inline(always)]
    unsafe fn call_fast(
        receiver: Id,
        thunk: &'static DispatchThunk,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        // SAFETY: `closure` is dereferenced only after `is_valid_for` confirms that it is protected
        // and is a `Self`. The caller guarantees that `thunk` has this signature and that
        // `receiver` is a live instance of its class.
        unsafe {
            let Some(call_guard) = thunk.protect_closure(HazardGuard::try_protect_fast) else {
                return Self::call_slow(receiver, thunk, arguments, false);
            };
            let closure = call_guard.closure().cast::<Self>();
            let typed_receiver = if call_guard.is_valid_for(Self::get_entry_address()) {
                X::try_receiver_fast(receiver, (*closure).offset)
            } else {
                None
            };
            let Some(typed_receiver) = typed_receiver else {
                return Self::call_slow(receiver, thunk, arguments, call_guard.exit_closure());
            };
            let result = ((*closure).code)(
                typed_receiver,
                Next::new(receiver, (*closure).header.next_thunk),
                arguments,
            );
            if call_guard.exit_closure() {
                collect_hazards_and_return(result)
            } else {
                result
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn call_slow(
        receiver: Id,
        thunk: &'static DispatchThunk,
        arguments: A::Refs<'_>,
        must_collect: bool,
    ) -> Result<R> {
        if must_collect {
            hazard::collect_retired();
        }
        // SAFETY: `DispatchThunk::enter_closure` protects the closure and checks its type.
        unsafe {
            match thunk.enter_closure(Self::get_entry_address()) {
                Some(call_guard) => Self::call_body(call_guard.closure(), receiver, arguments),
                None => call::handle_miss::<A, R>(receiver, thunk, arguments),
            }
        }
    }

    #[inline(never)]
    unsafe fn call_from_rust(
        receiver: Id,
        thunk: &'static DispatchThunk,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        // SAFETY: the caller guarantees that `thunk` has this signature and that `receiver` is a
        // live instance of its class.
        unsafe { Self::call_fast(receiver, thunk, arguments) }
    }
}

impl<X: Target, A: Arguments, R: Returned, F: MethodBody<X, A, R>> Handler<A, R>
    for BoxedBody<X, A, R, F>
{
    #[inline]
    unsafe fn get_family(cmd: usize) -> Family {
        // SAFETY: only stubs jump to this entry point, so `cmd` is a thunk.
        R::get_family(|| unsafe { thunk_from_cmd(cmd) }.sel())
    }

    #[inline]
    unsafe fn handle_call(receiver: Id, cmd: usize, arguments: A::Refs<'_>) -> Result<R> {
        // SAFETY: the stub passed its thunk in `cmd`, and that thunk has this signature.
        unsafe { Self::call_fast(receiver, thunk_from_cmd(cmd), arguments) }
    }
}
