//! Gets and sets one key, through an accessor or an ivar.

use super::{
    Accessor, Key, SET_FOR_UNDEFINED, SET_NIL, VALUE_FOR_UNDEFINED, create_key_exception,
    require_key,
};
use crate::ext::encoding::{Float, Integer, Kind, Type};
use crate::ext::exception::catch_exception;
use crate::ext::export::run_c_function;
use crate::ext::ffi::{self, Frame};
use crate::ext::object::{Id, ivar};
use crate::ext::send::{Family, RawArgument, RawResult, send_raw};
use crate::foundation::boxing::{box_number, box_value, is_object, unbox_value};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::{describe_to_string, get_reported_class};
use crate::foundation::{NSString, kvo, raw};
use crate::{Ivar, Object, Ownership, Result, Retained, Sel};

/// Implements `-[NSObject valueForKey:]`.
#[inline]
pub fn get_value(object: &Object, name: &NSString) -> Result<Option<Retained>> {
    let class = object.isa();
    if let Some(key) = Key::from_ns_string(name, class) {
        if let Some(getter) = key.find_getter(class)? {
            return call_getter(object, getter);
        }
        if let Some(accessors) = key.find_to_many_accessors(class) {
            return accessors.collect_members(object).map(Some);
        }
        if let Some(ivar) = key.find_ivar(class)? {
            return read_ivar(object, ivar);
        }
    }
    object.send(&VALUE_FOR_UNDEFINED, name)
}

/// The IMP of `valueForKey:`, with a fast path in front of [`get_value`]. A literal key whose
/// getter has the same name and returns an object or a number needs no string conversion, catch
/// frame or retain.
pub unsafe extern "C-unwind" fn value_for_key(receiver: Id, _: Sel, name: Id) -> Id {
    #[cold]
    #[inline(never)]
    unsafe fn value_for_key_slow(receiver: Id, name: Id) -> Id {
        // SAFETY: the sender guarantees that `receiver` is live and that `name` is nil or live.
        run_c_function::<Option<Retained>>(|| unsafe {
            let name = Object::from_id(name).map(Object::cast).transpose()?;
            get_value(raw::receiver_from_id(receiver), require_key(name)?)
        })
    }

    // SAFETY: the sender guarantees that `receiver` is live and that `name` is nil or live. The
    // getter's type encoding describes its return value.
    unsafe {
        let class = raw::receiver_from_id(receiver).isa();
        let Some(getter) = Key::from_constant(name).and_then(|key| key.get_cached_getter(class))
        else {
            return value_for_key_slow(receiver, name);
        };
        let kind = getter.interface.result.kind;
        let Some(word) = getter.call_scalar_getter(receiver) else {
            return value_for_key_slow(receiver, name);
        };
        match box_number(kind, (&raw const word).cast()).map(Retained::into_id) {
            Some(number) if number.is_tagged() => number,
            Some(number) => crate::ext::object::autorelease(number),
            None => Id::from_word(word as usize),
        }
    }
}

/// Implements `-[NSObject setValue:forKey:]`.
#[inline]
pub fn set_value_for_key(object: &Object, name: &NSString, value: Option<&Object>) -> Result<()> {
    let class = object.isa();
    let assignment = Assignment {
        object,
        name,
        value,
    };
    if let Some(key) = Key::from_ns_string(name, class) {
        if let Some(setter) = key.find_setter(class)? {
            return assignment.call_setter(setter);
        }
        if let Some(ivar) = key.find_ivar(class)? {
            return assignment.write_ivar(ivar);
        }
    }
    object.send(&SET_FOR_UNDEFINED, (value, name))
}

/// Sends a message with at most one argument, without libffi. Exceptions propagate.
///
/// # Safety
///
/// `receiver` must be live, and its method for `sel` must be ABI-compatible with `fn(Id, Sel, A) ->
/// R`.
#[inline]
unsafe fn send_direct<A: RawArgument, R: RawResult>(receiver: Id, sel: Sel, argument: A) -> R {
    // SAFETY: the caller guarantees that `receiver` is live and that the signature matches.
    unsafe { send_raw(receiver, sel, (argument,)).unwrap_unchecked() }
}

impl Accessor {
    /// Calls the getter and returns the bits of its result. Returns `None`, without calling it, if
    /// the result is not an object or a number.
    ///
    /// # Safety
    ///
    /// `receiver` must be live and implement the getter.
    #[inline(always)]
    unsafe fn call_scalar_getter(self, receiver: Id) -> Option<u64> {
        // SAFETY: the getter's type encoding describes its return type.
        Some(unsafe {
            match self.interface.result.kind {
                kind if is_object(kind) => {
                    send_direct::<_, Id>(receiver, self.sel, ()).to_word() as u64
                }
                kind if is_word(kind) => send_direct(receiver, self.sel, ()),
                Kind::Float(Float::Single) => send_direct::<_, f32>(receiver, self.sel, ())
                    .to_bits()
                    .into(),
                Kind::Float(Float::Double) => {
                    send_direct::<_, f64>(receiver, self.sel, ()).to_bits()
                }
                _ => return None,
            }
        })
    }
}

fn call_getter(object: &Object, getter: Accessor) -> Result<Option<Retained>> {
    let (result, id) = (&getter.interface.result, object.id());
    // SAFETY: `object` implements the getter, whose method family determines the result's
    // ownership.
    unsafe {
        match catch_exception(|| getter.call_scalar_getter(id))? {
            Some(word) if result.is_object() && Family::from_sel(getter.sel) == Family::Owned => {
                Ok(Retained::from_id(Id::from_word(word as usize)))
            }
            Some(word) => box_value(result.ty, result.kind, (&raw const word).cast()),
            None => {
                let frame = Frame::new(getter.interface);
                catch_exception(|| frame.send_message(id, getter.sel))??;
                box_value(result.ty, result.kind, frame.result_ptr())
            }
        }
    }
}

/// Returns `true` if a value of `kind` is passed in one integer register.
fn is_word(kind: Kind<'_>) -> bool {
    is_object(kind)
        || matches!(kind, Kind::Integer(integer) if integer.size <= 8)
        || kind == Kind::Bool
}

fn parse_ivar_type(ivar: &Ivar) -> Result<Type<'_>> {
    Type::parse(ivar.types().to_bytes()).map_err(|cause| {
        create_invalid_argument_error(format_args!("the ivar {:?}: {cause}", ivar.name()))
    })
}

fn read_ivar(object: &Object, ivar: &Ivar) -> Result<Option<Retained>> {
    let (ty, id) = (parse_ivar_type(ivar)?, object.id());
    let kind = ty.kind();
    // SAFETY: the class of `object` has `ivar`, whose type is `ty`.
    unsafe {
        if is_object(kind) {
            Ok(Object::from_id(ivar::get(id, ivar)).map(Retained::new))
        } else {
            box_value(ty, kind, id.0.byte_add(ivar.offset()).cast())
        }
    }
}

/// Like [`unbox_value`], with the further conversions of `setValue:forKey:`: a string is
/// read up to the end of its numeric prefix, and a negative number is reinterpreted for an unsigned
/// type of 32 or 64 bits. A `Class` accepts only a class.
///
/// # Safety
///
/// `destination` must be valid for writes of a value of type `ty`.
#[inline]
unsafe fn convert_value(
    value: &Object,
    ty: Type<'_>,
    kind: Kind<'_>,
    destination: *mut u8,
) -> bool {
    // SAFETY: `destination` is valid for `ty`, and so for an integer of the same size.
    let write = |value: &Object, kind| unsafe { unbox_value(value, ty, kind, destination) };
    let write_number = |value: &Object| match kind {
        Kind::Integer(Integer {
            size: size @ 4..,
            signed: false,
        }) => write(value, kind) || write(value, Kind::Integer(Integer { size, signed: true })),
        _ => write(value, kind),
    };
    match kind {
        Kind::Class => value.as_class().is_some() && write(value, kind),
        _ => {
            write_number(value)
                || extract_numeric_prefix(value).is_some_and(|prefix| write_number(&prefix))
        }
    }
}

/// Returns the longest prefix of `value` that is a decimal number, if `value` is a string.
#[cold]
fn extract_numeric_prefix(value: &Object) -> Option<Retained<NSString>> {
    /// Bounds the cost for a long string.
    const MAX_ATTEMPTS: usize = 64;
    NSString::of(value)?.with_str(|text| {
        let text = text.trim_start();
        let is_numeric = |byte: &u8| b"0123456789+-.eE".contains(byte);
        let length = text.bytes().take_while(is_numeric).count();
        let mut prefixes = (1..=length)
            .rev()
            .map(|end| &text[..end])
            .take(MAX_ATTEMPTS);
        prefixes
            .find(|prefix| prefix.parse::<f64>().is_ok())
            .map(NSString::new)
    })
}

/// The arguments of `setValue:forKey:`.
#[derive(Clone, Copy)]
struct Assignment<'a> {
    object: &'a Object,
    name: &'a NSString,
    value: Option<&'a Object>,
}

impl Assignment<'_> {
    /// Unboxes the value as `ty` into the zeroed `destination`. If the value is nil and `ty` is not
    /// an object type, sends `setNilValueForKey:` instead and returns `false`.
    ///
    /// # Safety
    ///
    /// `destination` must be valid for writes of a value of type `ty`.
    #[inline]
    unsafe fn unbox_value(
        self,
        ty: Type<'_>,
        kind: Kind<'_>,
        destination: *mut u8,
    ) -> Result<bool> {
        match self.value {
            None if is_object(kind) => Ok(true),
            None => self.object.send(&SET_NIL, self.name).map(|()| false),
            // SAFETY: the caller guarantees that `destination` is valid for writes of `ty`.
            Some(value) if unsafe { convert_value(value, ty, kind, destination) } => Ok(true),
            Some(value) => {
                let (class, value_description) =
                    (get_reported_class(value)?, describe_to_string(value)?);
                let message = format_args!(
                    "the {class} {value_description} cannot be converted to type `{ty}` for"
                );
                Err(create_key_exception(
                    "NSInvalidArgumentException",
                    self.object,
                    message,
                    self.name,
                ))
            }
        }
    }

    #[inline]
    fn call_setter(self, Accessor { sel, interface }: Accessor) -> Result<()> {
        let (frame, slot) = (Frame::new(interface), &interface.arguments[2]);
        let argument_ptr = frame.argument_ptr(2);
        // SAFETY: the setter's type encoding describes its argument, for which `frame` has a slot.
        unsafe {
            if !self.unbox_value(slot.ty, slot.kind, argument_ptr)? {
                return Ok(());
            }
            let id = self.object.id();
            catch_exception(|| {
                match slot.kind {
                    _ if interface.result.kind != Kind::Void => frame.send_message(id, sel)?,
                    Kind::Float(Float::Single) => {
                        send_direct(id, sel, argument_ptr.cast::<f32>().read())
                    }
                    Kind::Float(Float::Double) => {
                        send_direct(id, sel, argument_ptr.cast::<f64>().read())
                    }
                    Kind::Class => frame.send_message(id, sel)?,
                    kind if is_object(kind) => {
                        send_direct(id, sel, argument_ptr.cast::<Id>().read())
                    }
                    kind if is_word(kind) => {
                        send_direct(id, sel, ffi::read_integer(kind, argument_ptr) as u64)
                    }
                    _ => frame.send_message(id, sel)?,
                }
                Ok(())
            })?
        }
    }

    fn write_ivar(self, ivar: &Ivar) -> Result<()> {
        let (ty, id) = (parse_ivar_type(ivar)?, self.object.id());
        let (kind, size) = (
            ty.kind(),
            ty.layout().map_err(create_invalid_argument_error)?.size(),
        );
        // Convert into a temporary first, so that observers are not notified of a rejected value.
        let mut staged: smallvec::SmallVec<u128, 2> =
            std::iter::repeat_n(0, size.div_ceil(16)).collect();
        let staged = staged.as_mut_ptr().cast::<u8>();
        // SAFETY: the object's class has `ivar`, of type `ty` and `size` bytes.
        unsafe {
            if !self.unbox_value(ty, kind, staged)? {
                return Ok(());
            }
            kvo::with_automatic_notification(self.object, self.name, || {
                catch_exception(|| match is_object(kind) {
                    true => ivar::set(id, ivar, staged.cast::<Id>().read(), Ownership::Strong),
                    false => staged.copy_to(id.0.byte_add(ivar.offset()).cast(), size),
                })
            })
        }
    }
}
