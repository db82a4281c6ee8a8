//! Support for methods that are called by compiled code and call compiled code.
//!
//! They catch nothing, so C++ exceptions and forced unwinding at thread exit propagate through
//! them. They neither retain nor release a result, which may not be an object.

use std::ffi::CStr;
use std::marker::PhantomData;

use super::require_non_nil;
use crate::ext::exception::{catch_exception, throw_error};
use crate::ext::object::Id;
use crate::ext::send::{ObjectOrVoid, RawArgument, RawResult, send_raw};
use crate::{ClassBuilder, Dynamic, Imp, Object, Result, Sel, Value};

impl<T: Send + Sync + 'static> ClassBuilder<T> {
    /// Adds `methods`, each as its name with a `+` or `-` prefix, its type encoding and its IMP.
    ///
    /// # Safety
    ///
    /// Each IMP matches its type encoding.
    pub(super) unsafe fn add_raw_methods(self, methods: &[(&CStr, &CStr, *const ())]) -> Self {
        methods.iter().fold(self, |class, &(name, types, imp)| {
            // SAFETY: the caller guarantees that `imp` matches `types`.
            unsafe { class.add_raw_method(name, types, Imp::from_function(imp)) }
        })
    }
}

/// Returns the `Ok` value of `result`, or throws its error to the compiled caller.
#[inline]
pub fn unwrap_or_throw<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| throw_error(error))
}

/// Sends `sel` with up to two arguments. Returns nil if `receiver` is nil.
///
/// # Safety
///
/// `receiver` is nil or live. A compiled method takes a prefix of the arguments, and returns a word
/// or `void`.
#[inline]
pub unsafe fn send_message(
    receiver: Id,
    sel: Sel,
    first: impl RawArgument,
    second: impl RawArgument,
) -> Id {
    // SAFETY: the caller guarantees the signature, and a method ignores unused argument registers.
    unsafe { send_raw(receiver, sel, (first, second)) }
        .map_or(Id::NIL, |ObjectOrVoid(result)| result)
}

/// A selector whose compiled methods take at most one object and return an `R`, or anything in
/// registers if `R` is `()`. As a parameter type, it requires the compiled caller to guarantee
/// that.
#[repr(transparent)]
pub struct Performable<R = ()>(Option<Sel>, PhantomData<fn() -> R>);

impl<R: RawResult> Performable<R> {
    /// # Safety
    ///
    /// Every compiled method that is sent `sel` through the result has the type's signature.
    pub unsafe fn new(sel: Sel) -> Self {
        Self(Some(sel), PhantomData)
    }

    pub fn sel(self) -> Option<Sel> {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0.is_none()
    }

    /// Returns `self`, or an error if the selector is null.
    pub fn require_non_null(self) -> Result<Self> {
        require_non_nil(self.0, "the selector").map(|_| self)
    }

    /// Sends the selector. Unlike the rest of this module, it catches exceptions.
    #[inline]
    pub fn perform(self, receiver: &Object, argument: Option<&Object>) -> Result<R> {
        let sel = require_non_nil(self.0, "the selector")?;
        let arguments = (argument.map_or(Id::NIL, Object::id), Id::NIL);
        // SAFETY: `receiver` is live and not nil, and the type guarantees the signature.
        catch_exception(|| unsafe { send_raw(receiver.id(), sel, arguments).unwrap_unchecked() })
    }
}

impl<R> Clone for Performable<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Performable<R> {}

// SAFETY: the value is passed as a `SEL`. Only `lift`, which is unsafe, converts one to this type.
unsafe impl<R: 'static> Value for Performable<R> {
    type Ref<'a> = Self;
    type Abi = Option<Sel>;
    fn encode(out: &mut String) {
        out.push(':');
    }
    fn as_arg(&self) -> Self {
        *self
    }
    fn from_arg(value: Self) -> Self {
        value
    }
    fn lower(value: Self) -> Option<Sel> {
        value.0
    }
    unsafe fn lift<'a>(abi: Option<Sel>) -> Result<Self::Ref<'a>> {
        Ok(Self(abi, PhantomData))
    }
    fn from_dynamic(_: &Dynamic) -> Option<Self> {
        None
    }
    fn into_dynamic(self) -> Dynamic {
        Value::into_dynamic(self.0)
    }
}

/// Borrows the receiver of a method as an `Object`.
///
/// # Safety
///
/// `id` is the receiver of a method that is running for `'a`.
#[inline]
pub unsafe fn receiver_from_id<'a>(id: Id) -> &'a Object {
    // SAFETY: a receiver is live, and not nil.
    unsafe { Object::from_id(id).unwrap_unchecked() }
}
