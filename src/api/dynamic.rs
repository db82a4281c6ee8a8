//! Sends whose selector and values are known only at run time, for interpreters.

use std::ffi::{CString, c_void};

use super::boundary::catch_exception;
use super::call::{self, DynamicEntry};
use super::{Object, ObjectType, Result, Retained};
use crate::class::thunk::DispatchThunk;
use crate::class::{Class, ClassError, Id, Imp, MethodDisplayName};
use crate::selector::Sel;

/// An argument or result whose type is known only at run time.
///
/// An argument is converted if at most precision is lost: an `Int` must be in range, and also
/// converts to a float or, if it is 0 or 1, to a `bool`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Dynamic {
    /// The result of a `void` method.
    Void,
    /// Nil or NULL, for any nullable type.
    Nil,
    /// A `bool`.
    Bool(bool),
    /// An integer of any size and sign.
    Int(i128),
    /// A `float` or `double`.
    Float(f64),
    /// A C string.
    Text(CString),
    /// An object.
    Object(Retained),
    /// A class.
    Class(Class),
    /// A selector.
    Sel(Sel),
    /// A raw pointer.
    Pointer(*mut c_void),
    /// The fields of a struct, in order.
    Struct(Vec<Dynamic>),
}

impl Dynamic {
    /// Returns the value of an `Int` or a `Bool`.
    pub fn as_int(&self) -> Option<i128> {
        match *self {
            Dynamic::Int(int) => Some(int),
            Dynamic::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    /// Returns the value of a `Float` or an `Int`.
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Dynamic::Float(float) => Some(float),
            Dynamic::Int(int) => Some(int as f64),
            _ => None,
        }
    }

    /// Returns the object of an `Object` or a `Class`.
    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Dynamic::Object(object) => Some(object),
            Dynamic::Class(class) => Some(class.object()),
            _ => None,
        }
    }
}

macro_rules! impl_from_conversions {
    ($($variant:ident: $($type:ty),+;)+) => {$($(
        impl From<$type> for Dynamic {
            fn from(value: $type) -> Self {
                Dynamic::$variant(value.into())
            }
        }
    )+)+};
}

impl_from_conversions! {
    Bool: bool;
    Int: i8, i16, i32, i64, u8, u16, u32, u64;
    Float: f32, f64;
    Text: CString, &std::ffi::CStr;
    Class: Class;
    Sel: Sel;
}

impl<O: ObjectType> From<Retained<O>> for Dynamic {
    fn from(object: Retained<O>) -> Self {
        Dynamic::Object(Retained::erase(object))
    }
}

impl Object {
    /// Sends a message by name to a method that is written in Rust. The
    /// arguments are checked against the method's signature.
    ///
    /// ```
    /// use hotsend::{Class, Dynamic, Message};
    ///
    /// static SCALE: Message<(f64, u8), f64> = Message::new("scale:by:");
    /// let class = Class::define::<()>("Scaler").method(&SCALE, |_, (x, by)| x * f64::from(by)).register()?;
    /// let scaler = class.create(())?;
    ///
    /// let scale = |by: i32| scaler.object().send_dynamic("scale:by:", &[1.5.into(), by.into()]);
    /// assert_eq!(scale(4)?, Dynamic::Float(6.0));
    /// assert_eq!(
    ///     scale(300).unwrap_err().to_string(),
    ///     "-[Scaler scale:by:]: argument 2 must be u8, not Int(300)",
    /// );
    /// # Ok::<(), hotsend::Error>(())
    /// ```
    pub fn send_dynamic(&self, selector: &str, arguments: &[Dynamic]) -> Result<Dynamic> {
        let sel = Sel::named(selector)?;
        self.dispatch_dynamic(sel, arguments, false, |_, thunk| {
            let class = thunk
                .class()
                .expect("the class of a live receiver is not disposed");
            Err(ClassError::Foreign(MethodDisplayName(class, sel).to_string()).into())
        })
    }

    /// Finds the receiver that implements `sel`, and calls the method if it is written in Rust.
    /// Otherwise calls `call_foreign` with that receiver and an untyped thunk for its class.
    pub(super) fn dispatch_dynamic(
        &self,
        sel: Sel,
        arguments: &[Dynamic],
        allows_foreign: bool,
        call_foreign: impl FnOnce(Id, &'static DispatchThunk) -> Result<Dynamic>,
    ) -> Result<Dynamic> {
        // The autorelease pool keeps forwarding targets alive.
        call::with_optional_pool(allows_foreign, || {
            let (mut receiver, mut thunk) =
                (self.id(), self.isa().get_untyped_thunk(sel, allows_foreign));
            if !self.responds_to(sel) {
                // SAFETY: `receiver` is borrowed from `self`, and `thunk` belongs to its class.
                (receiver, thunk, _) = unsafe { call::resolve_forwarding(receiver, thunk) }?;
            }
            let Some(signature) = catch_exception(|| thunk.resolve_signature())? else {
                return call_foreign(receiver, thunk);
            };
            // SAFETY: `call::get_signature_descriptor` stored a `DynamicEntry`, which checks that
            // the thunk's target still has this signature.
            unsafe {
                Imp::from_function(signature.dynamic_entry).cast::<DynamicEntry>()(
                    receiver,
                    thunk.with_signature(signature, false),
                    arguments,
                )
            }
        })
    }
}
