//! Dynamic sends to compiled methods, with values converted according to their type encodings.

use std::ffi::{CStr, c_char, c_void};
use std::mem::DropGuard;
use std::ptr;

use super::boundary::catch_exception;
use super::call::with_optional_pool;
use super::hooks::LibraryHooks;
use super::signature_check::check_call;
use super::value::Family;
use super::{Dynamic, Error, ErrorKind, Object, Result, Retained};
use crate::class::{Class, Id, MethodDisplayName};
use crate::dispatch::{self, ReturnConvention};
use crate::encoding::{Float, Kind, Qualifier, Type};
use crate::ffi::{self, CallInterface, Frame};
use crate::object;
use crate::selector::Sel;

impl From<ffi::Error> for Error {
    fn from(error: ffi::Error) -> Self {
        Error::other(error)
    }
}

impl Object {
    /// Like [`Object::send_dynamic`], but also calls compiled methods. `arguments` are checked
    /// against the method's encoding.
    ///
    /// A `BOOL` result is an `Int`, a `const char *` is a `Text`, and an array in a struct is a
    /// `Struct`. Unions, bit-fields and `long double` are errors. Objects that the method
    /// autoreleases are released before this function returns, unless the signature contains
    /// pointers: then they are added to the caller's autorelease pool.
    ///
    /// ```
    /// use hotsend::{Class, Dynamic};
    ///
    /// // SAFETY: `+new` takes nothing, and gives its caller an object.
    /// let made = unsafe { Class::root().object().send_dynamic_foreign("new", &[]) }?;
    /// assert_eq!(made.as_object().map(|it| it.class()), Some(Class::root()));
    /// # Ok::<(), hotsend::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The method's encoding must be accurate, the method must be safe to call with `arguments` on
    /// this thread, and it must meet the other requirements of
    /// [`Message::foreign`](super::Message::foreign).
    pub unsafe fn send_dynamic_foreign(
        &self,
        selector: &str,
        arguments: &[Dynamic],
    ) -> Result<Dynamic> {
        let sel = Sel::named(selector)?;
        self.dispatch_dynamic(sel, arguments, true, |receiver, thunk| {
            let class = thunk
                .class()
                .expect("the class of a live receiver is not disposed");
            let format_name = || MethodDisplayName(class, sel).to_string();
            let interface = match class.method(sel) {
                Some(method) => Some(CallInterface::from_sel(method.sel())?),
                // SAFETY: `receiver` is kept alive by the borrow of `self` or by the pool.
                None => catch_exception(|| unsafe {
                    (LibraryHooks::get()?.query_forwarding_interface)(receiver, sel)
                })?,
            };
            let interface = interface.ok_or_else(|| ErrorKind::Unrecognized(format_name()))?;
            let to_error = |problem| ErrorKind::BadArguments {
                method: format_name(),
                problem,
            };
            let frame = build_frame(interface, arguments).map_err(to_error)?;
            let mut slots = interface.arguments.iter().chain([&interface.result]);
            let uses_caller_pool = slots.any(|slot| has_pointer(slot.ty));
            // SAFETY: the caller guarantees that the method's encoding is accurate and that the
            // method is safe to call.
            with_optional_pool(uses_caller_pool, || unsafe {
                send_and_read_result(&frame, receiver, sel)
            })
        })
    }
}

/// Builds a frame with `values` after `self` and `_cmd`. The frame borrows their objects and
/// strings.
fn build_frame(interface: &'static CallInterface, values: &[Dynamic]) -> Result<Frame, String> {
    let Some(slots) = interface.method_arguments() else {
        return Err(format!("{:?} is not a method encoding", interface.types));
    };
    if slots.len() != values.len() {
        let (expected, actual) = (slots.len(), values.len());
        return Err(format!("expected {expected} arguments, found {actual}"));
    }
    let frame = Frame::new(interface);
    // Check the result type before the call, whose side effects cannot be undone.
    // SAFETY: the result buffer is zeroed, and zero is a valid nil, NULL or number.
    unsafe { Dynamic::read_from(interface.result.ty, frame.result_ptr()) }.ok_or_else(|| {
        format!(
            "result type `{}` cannot be converted to Dynamic",
            interface.result.ty
        )
    })?;
    for (argument_number, (slot, value)) in (1..).zip(slots.iter().zip(values)) {
        if !slot.has_encoded_layout() {
            return Err(format!(
                "argument {argument_number} has {} bytes, which its encoding `{}` does not describe",
                slot.size, slot.ty
            ));
        }
        // SAFETY: the frame has a slot of the right size for each argument.
        unsafe { value.write_to(slot.ty, frame.argument_ptr(argument_number + 1)) }.ok_or_else(
            || {
                format!(
                    "argument {argument_number} must be `{}`, not {value:?}",
                    slot.ty
                )
            },
        )?;
    }
    Ok(frame)
}

/// # Safety
///
/// `frame` must come from [`build_frame`] and match the signature of the receiver's method.
unsafe fn send_and_read_result(frame: &Frame, receiver: Id, sel: Sel) -> Result<Dynamic> {
    let result = &frame.interface.result;
    let family = result.is_object().then(|| Family::from_sel(sel));
    // SAFETY: the caller guarantees that `frame` matches the method, and `family` determines the
    // ownership of the receiver and the result.
    unsafe {
        if family == Some(Family::Init) {
            object::retain(receiver);
        }
        catch_exception(|| frame.send_message(receiver, sel))??;
        let _owned = matches!(family, Some(Family::Owned | Family::Init))
            .then(|| Retained::from_id(frame.result_ptr().cast::<Id>().read()));
        Ok(Dynamic::read_from(result.ty, frame.result_ptr())
            .expect("`build_frame` checked the result type"))
    }
}

impl CallInterface {
    /// Returns the arguments after `self` and `_cmd`, or `None` if those two are missing.
    pub(crate) fn method_arguments(&self) -> Option<&[ffi::Slot]> {
        let (first, rest) = self.arguments.split_at_checked(2)?;
        let is_word = |slot: &ffi::Slot| slot.size == size_of::<Id>();
        first.iter().all(is_word).then_some(rest)
    }
}

impl Frame {
    /// Sends `sel` to `receiver` with the frame's remaining arguments. Exceptions propagate.
    ///
    /// # Safety
    ///
    /// [`CallInterface::method_arguments`] must return `Some`, and those arguments must match the
    /// signature of the receiver's method if that is compiled.
    pub(crate) unsafe fn send_message(&self, receiver: Id, sel: Sel) -> Result<()> {
        let returns = match self.interface.returns_in_memory()? {
            true => ReturnConvention::InMemory,
            false => ReturnConvention::InRegisters,
        };
        let mut final_receiver = receiver;
        // SAFETY: the caller guarantees that the frame matches the method and has word-sized slots
        // for `self` and `_cmd`.
        unsafe {
            let Some(imp) = dispatch::lookup_imp(&mut final_receiver, sel, returns) else {
                self.result_ptr().write_bytes(0, self.interface.result.size);
                self.extend_result();
                return Ok(());
            };
            let imp = check_call(final_receiver, sel, imp, self.interface.types)?;
            let receiver_slot = self.argument_ptr(0).cast::<Id>();
            let _restore = DropGuard::new((), |()| receiver_slot.write(receiver));
            receiver_slot.write(final_receiver);
            self.argument_ptr(1).cast::<Sel>().write(sel);
            Ok(self.call(imp)?)
        }
    }
}

/// Returns `true` if `ty` is `const`. A `char *` without `const` may be any buffer.
fn is_const(ty: Type<'_>) -> bool {
    ty.qualifiers()
        .any(|qualifier| qualifier == Qualifier::Const)
}

/// Returns `true` if a `Dynamic` value of type `ty` contains a [`Dynamic::Pointer`].
fn has_pointer(ty: Type<'_>) -> bool {
    match ty.kind() {
        Kind::Pointer(_) => true,
        Kind::CString => !is_const(ty),
        _ => list_members(ty)
            .is_some_and(|members| members.into_iter().any(|(ty, _)| has_pointer(ty))),
    }
}

/// Returns the type and offset of each field of a struct or element of an array.
fn list_members(ty: Type<'_>) -> Option<Vec<(Type<'_>, usize)>> {
    let element_offsets = |element: Type<'_>, len| {
        let size = element
            .layout()
            .ok()
            .filter(|layout| layout.size() > 0)?
            .size();
        Some((0..len).map(move |index| index * size))
    };
    match ty.kind() {
        Kind::Record(record) if !record.is_union() => record
            .fields()?
            .map(|field| Some((field.ty, field.offset?)))
            .collect(),
        Kind::Array { len, element } => Some(
            element_offsets(element, len)?
                .map(|offset| (element, offset))
                .collect(),
        ),
        Kind::Complex(part) => Some(
            element_offsets(part, 2)?
                .map(|offset| (part, offset))
                .collect(),
        ),
        _ => None,
    }
}

impl Dynamic {
    /// Reads a value of type `ty` from `address`. Returns `None` if `Dynamic` cannot represent
    /// `ty`.
    ///
    /// # Safety
    ///
    /// `address` must point to a valid value of type `ty`.
    pub(crate) unsafe fn read_from(ty: Type<'_>, address: *const u8) -> Option<Dynamic> {
        unsafe fn read_value<T>(address: *const u8) -> T {
            // SAFETY: the caller guarantees that `address` points to a valid `T`.
            unsafe { address.cast::<T>().read_unaligned() }
        }
        // SAFETY: `address` points to a valid `ty`, and each arm reads the matching C type.
        unsafe {
            Some(match ty.kind() {
                Kind::Void => Dynamic::Void,
                Kind::Bool => Dynamic::Bool(*address != 0),
                kind @ Kind::Integer(_) => Dynamic::Int(ffi::read_integer(kind, address)),
                Kind::Float(Float::Single) => read_value::<f32>(address).into(),
                Kind::Float(Float::Double) => read_value::<f64>(address).into(),
                Kind::CString | Kind::Object(_) | Kind::Block(_) | Kind::Class | Kind::Selector
                    if read_value::<usize>(address) == 0 =>
                {
                    Dynamic::Nil
                }
                Kind::CString if is_const(ty) => CStr::from_ptr(read_value(address)).into(),
                Kind::Object(_) => Retained::new(Object::from_id(read_value(address))?).into(),
                // Copy the block, which may be stack-allocated.
                Kind::Block(_) => {
                    Retained::from_id(crate::object::block::copy_block(read_value(address)))?.into()
                }
                Kind::Class => read_value::<Class>(address).into(),
                Kind::Selector => read_value::<Sel>(address).into(),
                Kind::CString | Kind::Pointer(_) => Dynamic::Pointer(read_value(address)),
                _ => {
                    let read_member = |(ty, offset)| Dynamic::read_from(ty, address.add(offset));
                    Dynamic::Struct(
                        list_members(ty)?
                            .into_iter()
                            .map(read_member)
                            .collect::<Option<_>>()?,
                    )
                }
            })
        }
    }

    /// Writes the value to `address` as type `ty`, or returns `None` if it is not convertible.
    /// Objects and strings are borrowed, not retained or copied.
    ///
    /// # Safety
    ///
    /// `address` must be valid for writing a value of type `ty`.
    pub(crate) unsafe fn write_to(&self, ty: Type<'_>, address: *mut u8) -> Option<()> {
        unsafe fn write_value<T>(address: *mut u8, value: T) -> Option<()> {
            // SAFETY: the caller guarantees that `address` is valid for writing a `T`.
            unsafe { address.cast::<T>().write_unaligned(value) };
            Some(())
        }
        use Kind::{Block, CString, Pointer, Selector};
        // SAFETY: `address` is valid for writing a `ty`, and each arm writes the matching C type.
        unsafe {
            match (ty.kind(), self) {
                (kind @ (Kind::Integer(_) | Kind::Bool), _) => {
                    ffi::write_integer(kind, self.as_int()?, address).then_some(())
                }
                (Kind::Float(Float::Single), _) => write_value(address, self.as_float()? as f32),
                (Kind::Float(Float::Double), _) => write_value(address, self.as_float()?),
                (
                    Kind::Object(_) | Block(_) | Kind::Class | Selector | CString | Pointer(_),
                    Dynamic::Nil,
                ) => write_value(address, ptr::null::<c_void>()),
                (Kind::Object(_), _) => write_value(address, self.as_object()?.id()),
                (Block(_), Dynamic::Object(block))
                    if block.isa().has_flags(crate::class::info::BLOCK_INSTANCES) =>
                {
                    write_value(address, block.id())
                }
                (Kind::Class, _) => write_value(address, self.as_object()?.as_class()?),
                (Selector, Dynamic::Sel(sel)) => write_value(address, *sel),
                (CString, Dynamic::Text(text)) if is_const(ty) => {
                    write_value::<*const c_char>(address, text.as_ptr())
                }
                (CString | Pointer(_), Dynamic::Pointer(pointer)) => write_value(address, *pointer),
                (_, Dynamic::Struct(values)) => {
                    let members =
                        list_members(ty).filter(|members| members.len() == values.len())?;
                    let mut pairs = values.iter().zip(members);
                    pairs.try_for_each(|(value, (ty, offset))| {
                        value.write_to(ty, address.add(offset))
                    })
                }
                _ => None,
            }
        }
    }
}
