//! One ivar or property of a model, read and written as an object.

use std::ffi::{CStr, CString, c_char};
use std::slice;

use super::numeric::Numeric;
use super::target::Target;
use crate::ext::exception::catch_exception;
use crate::ext::ffi::{CallInterface, Frame};
use crate::ext::object::{self, Id};
use crate::ext::send::{Family, RawArgument, RawResult, send_raw};
use crate::foundation::coding::{CodingResult, DataError, with_exact_text};
use crate::foundation::{NSArray, NSNull, NSNumber, NSString, Number};
use crate::{Class, Ivar, Object, Ownership, Result, Retained, Sel};

/// A model field, accessed through its accessors if it has them and otherwise through its ivar.
///
/// The `model` argument of each method must be an instance of the class whose schema contains the
/// field.
pub struct Field {
    /// The property name, or the ivar name without its leading underscore. Used as the archive key.
    pub name: Box<str>,
    /// The key in JSON and dictionaries.
    pub key: Box<str>,
    pub target: Target,
    /// `Weak` and `Unretained` fields reference an owner or an object outside the model.
    pub ownership: Ownership,
    pub getter: Option<Sel>,
    pub setter: Option<Sel>,
    pub ivar: Option<&'static Ivar>,
    /// The signatures of the getter and the setter of a `Numbers` or `Opaque` field.
    pub interfaces: Option<[&'static CallInterface; 2]>,
    /// Whether the accessors are implemented in Rust.
    pub is_rust: bool,
}

/// # Safety
///
/// The method for `sel` must take an `A`, or no argument, and return an `R`.
#[inline]
unsafe fn send_accessor<A: RawArgument, R: RawResult>(
    model: &Object,
    sel: Sel,
    argument: A,
) -> Result<R> {
    // SAFETY: the caller guarantees that the method takes an `A`, or no argument, and returns an
    // `R`.
    catch_exception(|| unsafe {
        send_raw(model.id(), sel, (argument,)).expect("the receiver is not nil")
    })
}

impl Field {
    /// Returns `true` if the field refers to an object that belongs elsewhere, such as a parent or a
    /// delegate. JSON has no references, so it omits the field.
    #[inline]
    pub fn is_link(&self) -> bool {
        let is_data = matches!(
            self.target,
            Target::Text { .. } | Target::Boxed | Target::Data { .. }
        );
        self.ownership != Ownership::Strong && !is_data
    }

    #[inline]
    pub fn archive_key(&self) -> &str {
        match &self.target {
            Target::BitFields(bits) => &bits.key,
            _ => &self.name,
        }
    }

    /// Returns `true` if the field holds an object that may reference other objects.
    pub fn can_form_cycle(&self) -> bool {
        use Target::*;
        matches!(
            self.target,
            Any | Collection(..) | Model(_) | Models(_) | Instance(_)
        )
    }

    pub fn ivar(&self) -> &'static Ivar {
        self.ivar
            .expect("a field that lacks an accessor has an ivar")
    }

    fn ivar_ptr(&self, model: &Object) -> *mut u8 {
        model.id().0.wrapping_byte_add(self.ivar().offset()).cast()
    }

    /// Reads the pointer in an `Unretained` field. The pointer may be dangling.
    pub fn read_unretained(&self, model: &Object) -> Id {
        // SAFETY: an `Unretained` field always has an ivar of pointer type.
        unsafe { self.ivar_ptr(model).cast::<Id>().read() }
    }

    /// Calls `read` with the address of the value of a `Numbers` or `Opaque` field.
    fn read_bytes<T>(&self, model: &Object, read: impl FnOnce(*const u8) -> T) -> Result<T> {
        let (Some(sel), Some([interface, _])) = (self.getter, self.interfaces) else {
            return Ok(read(self.ivar_ptr(model)));
        };
        let frame = Frame::new(interface);
        // SAFETY: `interface` is the signature of the getter, which takes no argument.
        catch_exception(|| unsafe { frame.send_message(model.id(), sel) })??;
        Ok(read(frame.result_ptr()))
    }

    /// Calls `write` with the address at which to store the value of a `Numbers` field.
    fn write_bytes(&self, model: &Object, write: impl FnOnce(*mut u8)) -> Result<()> {
        let (Some(sel), Some([_, interface])) = (self.setter, self.interfaces) else {
            write(self.ivar_ptr(model));
            return Ok(());
        };
        let frame = Frame::new(interface);
        write(frame.argument_ptr(2));
        // SAFETY: `interface` is the signature of the setter, whose argument consists of numbers.
        catch_exception(|| unsafe { frame.send_message(model.id(), sel) })?
    }

    /// Returns the value of a `Selector` or `Class` field.
    ///
    /// # Safety
    ///
    /// The field's type is `T`.
    unsafe fn read_word<T: RawResult>(&self, model: &Object) -> Result<T> {
        // SAFETY: the getter returns a `T`, and the ivar holds one.
        unsafe {
            match self.getter {
                Some(sel) => send_accessor(model, sel, ()),
                None => Ok(self.ivar_ptr(model).cast::<T>().read_unaligned()),
            }
        }
    }

    /// Sets the value of a `Selector` or `Class` field.
    ///
    /// # Safety
    ///
    /// The field's type is `T`.
    unsafe fn write_word<T: RawArgument>(&self, model: &Object, value: T) -> Result<()> {
        // SAFETY: the setter takes a `T`, and the ivar holds one.
        unsafe {
            match self.setter {
                Some(sel) => return send_accessor(model, sel, value),
                None => self.ivar_ptr(model).cast::<T>().write_unaligned(value),
            }
        }
        Ok(())
    }

    /// Like [`Field::get_value`], but fails for a value that JSON would lose or change.
    #[inline]
    pub fn get_plain_value(&self, model: &Object) -> CodingResult<Option<Retained>> {
        if let Target::BitFields(bits) = &self.target {
            // SAFETY: `model` has the field, and is not mutated while it is serialized.
            return match is_zero(unsafe { bits.get_bytes(model) }) {
                true => Ok(None),
                false => Err(create_omission_error(
                    "a bit-field ivar of unknown position or sign",
                )),
            };
        }
        let value = self.get_value(model)?;
        match (&self.target, self.ownership) {
            (Target::Number(Numeric::Flag), _) => check_flag(value),
            (_, Ownership::Weak) if value.is_some() => Err(create_omission_error(UNOWNED_DATA)),
            (_, Ownership::Unretained) if !self.read_unretained(model).is_nil() => {
                Err(create_omission_error(UNOWNED_DATA))
            }
            _ => Ok(value),
        }
    }

    /// Returns the field's value in `model`, or `None` for an `Unretained` or a zero `Opaque` field.
    #[inline]
    pub fn get_value(&self, model: &Object) -> CodingResult<Option<Retained>> {
        // SAFETY: `self.target` describes the getter's return type and the ivar's type.
        unsafe {
            Ok(match (&self.target, self.getter) {
                _ if self.ownership == Ownership::Unretained => None,
                (&Target::Opaque { size }, _) => {
                    let check = |size| {
                        self.read_bytes(model, |bytes| is_zero(slice::from_raw_parts(bytes, size)))
                    };
                    if size.map(check).transpose()? != Some(true) {
                        let kind = "a pointer, a block, or a value whose layout is not recorded";
                        return Err(create_omission_error(kind));
                    }
                    None
                }
                (&Target::BitField { size, .. }, _) => {
                    Some(Numeric::from_byte_count(size).read_boxed(self.ivar_ptr(model)))
                }
                (Target::BitFields(bits), _) => Some(bits.encode_bytes(bits.get_bytes(model))),
                (Target::Selector, _) => (self.read_word::<Option<Sel>>(model)?)
                    .map(|sel| Retained::erase(NSString::new(&sel.to_string()))),
                (Target::Class(_), _) => match self.read_word::<Option<Class>>(model)? {
                    Some(class) if class.is_meta() => {
                        return Err(create_omission_error("a metaclass"));
                    }
                    class => class.map(|class| Retained::erase(NSString::new(&class.to_string()))),
                },
                (Target::Number(numeric), None) => Some(numeric.read_boxed(self.ivar_ptr(model))),
                (Target::Number(numeric), Some(sel)) => Some(numeric.box_bits(match numeric {
                    Numeric::Float => send_accessor::<_, f32>(model, sel, ())?.to_bits().into(),
                    Numeric::Double => send_accessor::<_, f64>(model, sel, ())?.to_bits(),
                    _ => send_accessor(model, sel, ())?,
                })),
                (Target::Numbers(numbers), _) => Some(self.read_bytes(model, |bytes| {
                    let read =
                        |&(numeric, offset): &(Numeric, _)| numeric.read_boxed(bytes.add(offset));
                    Retained::erase(NSArray::new(numbers.iter().map(read)))
                })?),
                (Target::CText, Some(sel)) => {
                    match send_accessor::<_, *const c_char>(model, sel, ())?.as_ref() {
                        Some(text) => Some(Retained::erase(NSString::new(
                            CStr::from_ptr(text).to_str().map_err(DataError::new)?,
                        ))),
                        None => None,
                    }
                }
                // Only Rust getters return +1: a compiled property with such a name is declared
                // outside the method family.
                (_, Some(sel)) if self.is_rust && Family::from_sel(sel) != Family::Plain => {
                    if Family::from_sel(sel) == Family::Init {
                        // The getter consumes a reference to its receiver.
                        object::retain(model.id());
                    }
                    Retained::from_id(send_accessor(model, sel, ())?)
                }
                (_, Some(sel)) => {
                    Object::from_id(send_accessor(model, sel, ())?).map(Retained::new)
                }
                (_, None) => {
                    Object::from_id(object::ivar::get(model.id(), self.ivar())).map(Retained::new)
                }
            })
        }
    }

    /// Like [`Field::set_value`], for a value from JSON or a dictionary. Leaves the field unchanged
    /// if `value` is `NSNull`.
    #[inline]
    pub fn set_unless_null(&self, model: &Object, value: &Object) -> CodingResult<()> {
        if *value == **NSNull::null() {
            return Ok(());
        } else if self.ownership != Ownership::Strong {
            return Err(create_omission_error(UNOWNED_DATA));
        } else if let Target::BitField { .. } = self.target
            && Numeric::Bool.unbox_to_bits(value).is_err()
        {
            return Err(DataError::from_unexpected_type(&self.target, value));
        }
        self.set_value(model, Some(value))
    }

    /// Sets the field in `model`. For an object field, `value` must already match `self.target`.
    #[inline]
    pub fn set_value(&self, model: &Object, value: Option<&Object>) -> CodingResult<()> {
        let (id, value_or_null) = (
            value.map_or(Id::NIL, Object::id),
            value.unwrap_or(NSNull::null()),
        );
        // SAFETY: `self.target` describes the setter's argument type and the ivar's type.
        unsafe {
            match (&self.target, self.setter) {
                (Target::Opaque { .. }, _) => {
                    return Err(DataError::from_unexpected_type(&self.target, value_or_null));
                }
                (
                    &Target::BitField {
                        size,
                        declared_size,
                    },
                    _,
                ) => {
                    // Converts the value as an assignment to the bit-field does.
                    let bits =
                        Numeric::from_byte_count(declared_size).unbox_to_bits(value_or_null)?;
                    Numeric::from_byte_count(size).write_bits(bits, self.ivar_ptr(model));
                }
                (Target::BitFields(bits), _) => bits.decode_into(model, value_or_null)?,
                (Target::Selector, _) => {
                    let name = value.map(to_c_string).transpose()?;
                    self.write_word(
                        model,
                        name.map(|name| Sel::register(&name).to_image_local()),
                    )?
                }
                (Target::Class(superclass), _) => {
                    let find_class = |name| {
                        Class::lookup_by_name(&to_c_string(name)?)
                            .filter(|class| {
                                superclass.is_none_or(|bound| class.is_subclass_of(bound))
                            })
                            .ok_or_else(|| DataError::from_unexpected_type(&self.target, name))
                    };
                    self.write_word(model, value.map(find_class).transpose()?)?
                }
                (Target::Number(numeric), setter) => {
                    match (numeric, numeric.unbox_to_bits(value_or_null)?, setter) {
                        (_, bits, None) => numeric.write_bits(bits, self.ivar_ptr(model)),
                        (Numeric::Float, bits, Some(sel)) => {
                            send_accessor(model, sel, f32::from_bits(bits as u32))?
                        }
                        (Numeric::Double, bits, Some(sel)) => {
                            send_accessor(model, sel, f64::from_bits(bits))?
                        }
                        (_, bits, Some(sel)) => send_accessor(model, sel, bits)?,
                    }
                }
                (Target::Numbers(numbers), _) => {
                    let array =
                        NSArray::of(value_or_null).filter(|array| array.len() == numbers.len());
                    let items = array
                        .ok_or_else(|| {
                            DataError::from_unexpected_type(&self.target, value_or_null)
                        })?
                        .items()?;
                    let unbox =
                        |(index, (&(numeric, _), item)): (usize, (&(Numeric, _), &Retained))| {
                            numeric
                                .unbox_to_bits(item)
                                .map_err(|error| error.with_path_prefix(index))
                        };
                    let elements = numbers.iter().zip(items.iter()).enumerate();
                    let values = elements.map(unbox).collect::<CodingResult<Vec<_>>>()?;
                    self.write_bytes(model, |bytes| {
                        for (&(numeric, offset), bits) in numbers.iter().zip(values) {
                            numeric.write_bits(bits, bytes.add(offset));
                        }
                    })?
                }
                (Target::CText, Some(sel)) => {
                    let text = value.map(to_c_string).transpose()?;
                    send_accessor(
                        model,
                        sel,
                        text.as_deref().map_or(std::ptr::null(), CStr::as_ptr),
                    )?
                }
                (_, Some(sel)) => send_accessor(model, sel, id)?,
                (_, None) => catch_exception(|| {
                    object::ivar::set(model.id(), self.ivar(), id, self.ownership)
                })?,
            }
        }
        Ok(())
    }
}

const UNOWNED_DATA: &str = "a weak or assign string, number or data object";

#[cold]
fn create_omission_error(kind: &str) -> DataError {
    DataError::new(format_args!(
        "cannot serialize {kind}; change the field's type, or list it in +hs_ignoredNames"
    ))
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

/// Rejects a `BOOL` field's `value` that is not a boolean. The field is then a `uint8_t`, whose
/// values 0 and 1 would be written as booleans.
#[inline]
fn check_flag(value: Option<Retained>) -> CodingResult<Option<Retained>> {
    match value.as_deref().and_then(NSNumber::of).map(NSNumber::get) {
        Some(Number::Bool(_)) | None => Ok(value),
        Some(number) => Err(DataError::new(format_args!(
            "expected YES or NO, found {number}; `uint8_t` has the type encoding of `BOOL`, so map \
             each `uint8_t` field to NSNumber in +hs_classes"
        ))),
    }
}

fn to_c_string(value: &Object) -> CodingResult<CString> {
    let convert = |string| with_exact_text(string, |text| CString::new(text).ok());
    let text = NSString::of(value).map(convert).transpose()?.flatten();
    text.ok_or_else(|| DataError::from_unexpected_type("a string with no NUL", value))
}
