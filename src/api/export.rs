//! Methods and functions that this crate exports to compiled code.
//!
//! They take raw pointers and send unchecked messages for their callers, so safe messages cannot
//! call them (*checked-signatures*). Each is an ordinary IMP.

use std::any::TypeId;
use std::ffi::CString;
use std::marker::PhantomData;
use std::mem;

use super::arguments::Handler;
use super::call::Encoder;
pub use super::definition::ClassDefinition;
use super::instance::StateDescriptor;
use super::value::Family;
use super::{
    Arguments, ClassBuilder, Defined, Dynamic, Instance, Object, Plain, Result, Returned, Value,
    boundary, call,
};
use crate::class::{Class, Id, Imp};

/// A type that an exported method can declare for `self`.
pub trait Receiver {
    type This<'a>;
    /// Returns `true` if the receiver, an instance of `class` or `class` itself, converts to this
    /// type.
    fn is_valid_for_class(class: &ClassDefinition, is_class_method: bool) -> bool;
    /// Converts `receiver`, which must be live and of a class that passes `is_valid_for_class`.
    unsafe fn receiver_from_id<'a>(receiver: Id) -> Result<Self::This<'a>>;
}

impl Receiver for &Object {
    type This<'a> = &'a Object;

    fn is_valid_for_class(_: &ClassDefinition, _: bool) -> bool {
        true
    }

    #[inline]
    unsafe fn receiver_from_id<'a>(receiver: Id) -> Result<&'a Object> {
        // SAFETY: the caller guarantees that `receiver` is a live object.
        unsafe { <Class as super::Target>::receiver_from_id(receiver, 0) }
    }
}

impl Receiver for Class {
    type This<'a> = Class;

    fn is_valid_for_class(_: &ClassDefinition, is_class_method: bool) -> bool {
        is_class_method
    }

    #[inline]
    unsafe fn receiver_from_id<'a>(receiver: Id) -> Result<Self::This<'a>> {
        // SAFETY: `is_valid_for_class` accepts only class methods, so `receiver` is a class.
        unsafe { <super::ClassSide as super::Target>::receiver_from_id(receiver, 0) }
    }
}

/// The state must be the first ivar after `isa`, in the class or an ancestor.
impl<T: Send + Sync + 'static> Receiver for &Instance<T> {
    type This<'a> = &'a Instance<T>;

    fn is_valid_for_class(class: &ClassDefinition, is_class_method: bool) -> bool {
        let expected = <Defined<T> as super::Target>::DEFAULT_OFFSET;
        !is_class_method && class.find_state_offset(TypeId::of::<T>()) == Some(expected)
    }

    #[inline]
    unsafe fn receiver_from_id<'a>(receiver: Id) -> Result<&'a Instance<T>> {
        // SAFETY: `receiver` is live, and `is_valid_for_class` found a `T` at `DEFAULT_OFFSET`.
        unsafe {
            Instance::get_or_init_default(receiver, <Defined<T> as super::Target>::DEFAULT_OFFSET)
        }
    }
}

impl Family {
    pub(super) const ALL: [Family; 3] = [Family::Plain, Family::Owned, Family::Init];
}

/// Returns the family of method `prefixed_name` with result `R`, as an index into [`Family::ALL`].
pub const fn compute_family_index<R: Returned>(prefixed_name: &str) -> u8 {
    match R::VALUE_KIND {
        super::value::ValueKind::Object => {
            Family::from_name(prefixed_name.as_bytes().split_at(1).1) as u8
        }
        _ => Family::Plain as u8,
    }
}

struct ExportHandler<X, F, const FAMILY: u8>(PhantomData<(X, F)>);

impl<X: Receiver, A: Arguments, R, F, const FAMILY: u8> Handler<A, R>
    for ExportHandler<X, F, FAMILY>
where
    F: for<'a> Fn(X::This<'a>, A::Refs<'a>) -> Result<R>,
{
    /// Returns the family of the declared selector, even if the IMP is swizzled to another.
    #[inline]
    unsafe fn get_family(_: usize) -> Family {
        const { Family::ALL[FAMILY as usize] }
    }

    #[inline]
    unsafe fn handle_call(receiver: Id, _: usize, arguments: A::Refs<'_>) -> Result<R> {
        // SAFETY: `receiver` has this method, and `ExportedMethod::new` received a value of the
        // zero-sized type `F`.
        unsafe {
            match X::receiver_from_id(receiver) {
                Ok(receiver) => mem::conjure_zst::<F>()(receiver, arguments),
                Err(error) => Err(error),
            }
        }
    }
}

/// The description of a method. It is a constant, so defining a method compiles no code other than
/// its entry point.
pub struct ExportedMethod {
    pub(super) name: &'static str,
    pub(super) is_receiver_valid: fn(&ClassDefinition, bool) -> bool,
    pub(super) encode_result: Encoder,
    /// The argument count and the encoder of the arguments, or `None` for a variadic method.
    pub(super) arguments: Option<(usize, Encoder)>,
    pub(super) get_imp: fn() -> Imp,
}

impl ExportedMethod {
    /// Describes a method. `name` starts with `-` or `+`, and `FAMILY` is its
    /// [`compute_family_index`].
    pub const fn new<X: Receiver, A: Arguments, R: Returned, const FAMILY: u8, F>(
        name: &'static str,
        _: F,
    ) -> Self
    where
        F: for<'a> Fn(X::This<'a>, A::Refs<'a>) -> Result<R> + Copy + 'static,
    {
        assert!(size_of::<F>() == 0, "the body must capture nothing");
        Self {
            name,
            is_receiver_valid: X::is_valid_for_class,
            encode_result: R::encode,
            arguments: Some((A::VALUE_KINDS.len(), A::encode)),
            get_imp: A::get_c_entry::<R, ExportHandler<X, F, FAMILY>>,
        }
    }
}

impl<T: Send + Sync + 'static> ClassBuilder<T> {
    /// Returns the name of the class under construction.
    pub(crate) fn name(&self) -> String {
        self.definition.name.to_string_lossy().into()
    }

    /// Returns a builder for a built-in class. The class has no state if `T` is `()`.
    pub(crate) fn new_exported(name: &str, superclass: Option<Class>) -> Self {
        let mut builder = Self::new_builtin(name, superclass);
        builder.definition.has_state &= TypeId::of::<T>() != TypeId::of::<()>();
        builder
    }

    /// Adds `methods`.
    pub(crate) fn export_methods(mut self, methods: &[ExportedMethod]) -> Self {
        self.definition.export_methods(methods);
        self
    }
}

impl ClassDefinition {
    #[inline(never)]
    fn export_methods(&mut self, methods: &[ExportedMethod]) {
        for method in methods {
            let (name, colon_count) = (method.name, method.name.matches(':').count());
            assert!(
                (method.is_receiver_valid)(self, name.starts_with('+')),
                "invalid `self` type for method {name}"
            );
            let types =
                call::encode_signature(method.encode_result, &|types| match method.arguments {
                    Some((argument_count, encode_arguments)) => {
                        assert_eq!(
                            colon_count, argument_count,
                            "colon count of {name} differs from its argument count"
                        );
                        encode_arguments(types);
                    }
                    None => types.push_str(&"@".repeat(colon_count)),
                });
            let name = CString::new(name).expect("selectors contain no NUL byte");
            // SAFETY: the IMP was generated for the signature that `types` encodes.
            unsafe { self.add_raw_method(&name, &types, (method.get_imp)()) };
        }
    }

    /// Returns the offset of the state `type_id`, which is the class's own or is inherited.
    fn find_state_offset(&self, type_id: TypeId) -> Option<usize> {
        if self.has_state && self.state_type.id == type_id {
            return Some(self.offset);
        }
        Some(StateDescriptor::find_by_type(self.superclass?, type_id)?.offset)
    }
}

impl<T: Send + Sync + 'static> Defined<T> {
    /// Initializes the state of `object`. If it is already initialized, `state` is dropped.
    #[inline]
    pub(crate) fn init_state(self, object: &Object, state: T) -> Result<&Instance<T>> {
        let (class, offset) = super::Target::get_class_and_offset(self);
        if !object.is_kind_of(class) {
            return Err(super::Error::from_type_mismatch(class, object.class()));
        }
        // SAFETY: `object` is an instance of `class`, which stores a `T` at `offset`.
        Ok(unsafe { Instance::init_state(object.id(), offset, state) })
    }
}

/// Runs the `body` of an exported C function, and throws any error or panic as an exception.
#[inline]
pub fn run_c_function<R: Returned>(body: impl FnOnce() -> Result<R>) -> R::Abi {
    // SAFETY: `Family::Plain` does not consume the receiver.
    unsafe { boundary::call_from_c(Id::NIL, Family::Plain, body) }
}

/// An out-parameter of a compiled caller, such as an `NSError **`.
#[repr(transparent)]
pub struct Out<V: Value>(*mut V::Abi);

impl<V: Value> Out<V> {
    /// Stores the value, unless the pointer is null. An object is autoreleased.
    pub fn set(self, value: V) {
        if !self.0.is_null() {
            // SAFETY: only compiled callers create an `Out`, and they must pass null or a writable
            // pointer.
            unsafe { self.0.write(Value::into_return_abi(value, Family::Plain)) };
        }
    }
}

impl<V: Value> Clone for Out<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V: Value> Copy for Out<V> {}

// SAFETY: `Out` is a `repr(transparent)` raw pointer.
unsafe impl<V: Value> Plain for Out<V> {
    fn encode(out: &mut String) {
        out.push('^');
        <V as Value>::encode(out);
    }

    /// Only a compiled caller can supply the pointer that [`Out::set`] writes to.
    fn from_dynamic(_: &Dynamic) -> Option<Self> {
        None
    }

    fn into_dynamic(self) -> Dynamic {
        Plain::into_dynamic(self.0)
    }
}
