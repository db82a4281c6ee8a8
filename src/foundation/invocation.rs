//! `NSInvocation`, and the forwarding stage that creates one.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use super::exception::create_invalid_argument_error;
use super::object::{NS_OBJECT, build_unrecognized_selector_error};
use super::raw::{self, unwrap_or_throw};
use super::signature::Signature;
use crate::ext::encoding::Kind;
use crate::ext::exception::catch_exception;
use crate::ext::export::Receiver;
use crate::ext::ffi::{CallInterface, Frame, Handler, ReturnBuffer, SizeMismatch, Slot};
use crate::ext::hooks::{FORWARD, FORWARD_IN_MEMORY};
use crate::ext::object::{self, Id, block};
use crate::ext::send::Family;
use crate::{Class, Dynamic, Imp, Instance, Message, Object, Result, Retained, Sel};

class!(static NS_INVOCATION: InvocationState = "NSInvocation");

// SAFETY: a compiled `methodSignatureForSelector:` has this signature by convention.
pub static METHOD_SIGNATURE_FOR_SELECTOR: Message<Option<Sel>, Option<Retained>> =
    unsafe { Message::foreign("methodSignatureForSelector:") };
// SAFETY: a compiled `forwardInvocation:` has this signature by convention.
pub static FORWARD_INVOCATION: Message<Retained<Invocation>> =
    unsafe { Message::foreign("forwardInvocation:") };
// SAFETY: a compiled `doesNotRecognizeSelector:` has this signature by convention.
static DOES_NOT_RECOGNIZE: Message<Option<Sel>> =
    unsafe { Message::foreign("doesNotRecognizeSelector:") };

pub type Invocation = Instance<InvocationState>;

pub struct InvocationState {
    /// Keeps the interface of `frame` alive.
    signature: Retained<Signature>,
    frame: Frame,
    is_retaining: Cell<bool>,
    /// The retained referent of each argument, then of the result. Empty until `-retainArguments`.
    retained_values: RefCell<Vec<RetainedValue>>,
}

// SAFETY: compiled code uses an invocation on one thread at a time, and the public Rust API
// does not expose it.
unsafe impl Send for InvocationState {}
// SAFETY: an invocation is never accessed from two threads concurrently.
unsafe impl Sync for InvocationState {}

#[expect(dead_code, reason = "the fields are stored only for their destructors")]
enum RetainedValue {
    None,
    Object(Option<Retained>),
    CString(CString),
}

impl InvocationState {
    fn create_invocation(signature: &Signature, frame: Frame) -> Result<Retained<Invocation>> {
        NS_INVOCATION.get().create(InvocationState {
            signature: Retained::new(signature),
            frame,
            is_retaining: Cell::new(false),
            retained_values: RefCell::default(),
        })
    }

    fn result_index(&self) -> usize {
        self.frame.interface.arguments.len()
    }

    /// Returns the slot and address of argument `index`, or of the result if `index` is past them.
    fn locate_value(&self, index: usize) -> (&Slot, *mut u8) {
        match self.frame.interface.arguments.get(index) {
            Some(slot) => (slot, self.frame.argument_ptr(index)),
            None => (&self.frame.interface.result, self.frame.result_ptr()),
        }
    }

    /// Validates an `index` passed to an Objective-C method, where -1 denotes the result.
    fn resolve_index(&self, index: isize) -> Result<usize> {
        if index == -1 {
            return Ok(self.result_index());
        }
        let slot = self.signature.get_argument_slot(index as usize)?;
        if let Some(SizeMismatch::WideEnum | SizeMismatch::Ambiguous) = slot.mismatch {
            return Err(create_invalid_argument_error(format_args!(
                "argument {index} of the signature {:?} has {} bytes, but its encoding {:?} \
                 implies another size, so the size of the buffer is unknown",
                self.frame.interface.types, slot.size, slot.encoding
            )));
        }
        Ok(index as usize)
    }

    /// # Safety
    ///
    /// For this and [`Self::write_value`]: `buffer` is null or the size of the value at `index`.
    unsafe fn read_value(&self, index: usize, buffer: *mut c_void) -> Result<()> {
        let (slot, address) = self.locate_value(index);
        // SAFETY: the caller guarantees that `buffer` is null or writable for `slot.size` bytes.
        unsafe { copy_bytes(address, buffer.cast(), slot.size) }
    }

    unsafe fn write_value(&self, index: usize, buffer: *const c_void) -> Result<()> {
        let (slot, address) = self.locate_value(index);
        // SAFETY: the caller guarantees that `buffer` is null or readable for `slot.size` bytes.
        unsafe { copy_bytes(buffer.cast(), address, slot.size) }?;
        if index == self.result_index() {
            self.frame.extend_result();
        }
        self.retain_value(index)
    }

    /// Retains or copies the referent of the value at `index`, if `is_retaining` is set.
    fn retain_value(&self, index: usize) -> Result<()> {
        if !self.is_retaining.get() {
            return Ok(());
        }
        let (slot, address) = self.locate_value(index);
        let (object, c_string) = (address.cast::<Id>(), address.cast::<*const c_char>());
        // SAFETY: the code that set the value guarantees that it is valid for `slot.kind`.
        let retained_value = catch_exception(|| unsafe {
            match slot.kind {
                Kind::Object(_) => {
                    RetainedValue::Object(Retained::from_id(object::retain(*object)))
                }
                Kind::Block(_) => {
                    *object = block::copy_block(*object);
                    RetainedValue::Object(Retained::from_id(*object))
                }
                Kind::CString if !(*c_string).is_null() => {
                    let copy = CStr::from_ptr(*c_string).to_owned();
                    *c_string = copy.as_ptr();
                    RetainedValue::CString(copy)
                }
                _ => RetainedValue::None,
            }
        })?;
        // The old value's `-dealloc` may re-enter this method, so drop it after the borrow ends.
        let _replaced = std::mem::replace(
            &mut self.retained_values.borrow_mut()[index],
            retained_value,
        );
        Ok(())
    }

    fn retain_arguments(&self) -> Result<()> {
        if self.is_retaining.replace(true) {
            return Ok(());
        }
        let count = self.result_index() + 1;
        self.retained_values
            .borrow_mut()
            .resize_with(count, || RetainedValue::None);
        (0..count).try_for_each(|index| self.retain_value(index))
    }

    /// Returns the address of `self` (`index` 0) or `_cmd` (`index` 1) in the frame.
    fn locate_implicit_argument<T>(&self, index: usize) -> Result<*mut T> {
        match self.frame.interface.arguments.get(index) {
            Some(slot) if slot.size == size_of::<T>() => Ok(self.frame.argument_ptr(index).cast()),
            _ => Err(create_invalid_signature_error(self.frame.interface)),
        }
    }

    fn target(&self) -> Result<Id> {
        // SAFETY: the address is an argument slot of the frame with the size of an `Id`.
        Ok(unsafe { self.locate_implicit_argument::<Id>(0)?.read() })
    }

    fn set_target(&self, target: Id) -> Result<()> {
        // SAFETY: the address is an argument slot of the frame with the size of an `Id`.
        unsafe { self.locate_implicit_argument::<Id>(0)?.write(target) };
        self.retain_value(0)
    }

    fn selector(&self) -> Result<Option<Sel>> {
        // SAFETY: the address is a word-sized argument slot, and the code that set it guarantees
        // that it contains null or a selector.
        Ok(unsafe { self.locate_implicit_argument::<Option<Sel>>(1)?.read() })
    }

    fn require_selector(&self) -> Result<Sel> {
        self.selector()?
            .ok_or_else(|| create_invalid_argument_error("the invocation has no selector"))
    }

    /// Sends the message. Exceptions propagate to the caller.
    ///
    /// # Safety
    ///
    /// The target's method matches the signature, and the arguments are valid for it.
    unsafe fn invoke(&self) -> Result<()> {
        let sel = self.require_selector()?;
        // SAFETY: the frame has receiver and selector slots, and the caller guarantees that the
        // method matches the signature and arguments.
        unsafe { self.frame.send_message(self.target()?, sel) }?;
        self.retain_value(self.result_index())
    }

    /// Calls `body` with the selector and the explicit arguments, and stores its result.
    pub fn compute_result_with(
        &self,
        body: impl FnOnce(Sel, Vec<Dynamic>) -> Result<Dynamic>,
    ) -> Result<()> {
        let sel = self.require_selector()?;
        let read = |index| {
            let (slot, address) = self.locate_value(index);
            // SAFETY: the invocation's creator guarantees that each argument is valid for its type.
            let read_slot = || unsafe { Dynamic::read_from(slot.ty, address) };
            slot.has_encoded_layout()
                .then(read_slot)
                .flatten()
                .ok_or_else(|| {
                    create_invalid_argument_error(format_args!(
                        "{sel}: `{}` has no dynamic form",
                        slot.ty
                    ))
                })
        };
        let value = body(
            sel,
            (2..self.result_index()).map(read).collect::<Result<_>>()?,
        )?;
        let (slot, address) = self.locate_value(self.result_index());
        if slot.kind == Kind::Void {
            return Ok(());
        }
        self.retain_arguments()?;
        // SAFETY: `address` is the frame's result slot, and the selector's method family
        // determines who owns the result.
        unsafe {
            // `retain_value` reads a C string, so safe code must not choose its address.
            let is_raw_string = slot.kind == Kind::CString && matches!(value, Dynamic::Pointer(_));
            (!is_raw_string)
                .then(|| value.write_to(slot.ty, address))
                .flatten()
                .ok_or_else(|| {
                    create_invalid_argument_error(format_args!(
                        "{sel} must return `{}`, not {value:?}",
                        slot.ty
                    ))
                })?;
            self.frame.extend_result();
            let family = slot.is_object().then(|| Family::from_sel(sel));
            if let Some(Family::Owned | Family::Init) = family {
                catch_exception(|| object::retain(address.cast::<Id>().read()))?;
            }
            if family == Some(Family::Init) {
                drop(Retained::from_id(self.target()?));
            }
        }
        self.retain_value(self.result_index())
    }

    /// Sends `doesNotRecognizeSelector:` to `receiver`, and returns an error even if that returns.
    pub fn raise_unrecognized_selector(&self, receiver: &Object) -> Result<()> {
        let sel = self.selector()?;
        receiver.send(&DOES_NOT_RECOGNIZE, sel)?;
        Err(build_unrecognized_selector_error(receiver, sel))
    }
}

unsafe fn copy_bytes(from: *const u8, to: *mut u8, size: usize) -> Result<()> {
    if size > 0 {
        if from.is_null() || to.is_null() {
            return Err(create_invalid_argument_error(
                "the buffer for an invocation's argument or return value is NULL",
            ));
        }
        // SAFETY: neither is null, so the caller guarantees that both are valid for `size` bytes.
        unsafe { ptr::copy(from, to, size) };
    }
    Ok(())
}

fn create_invalid_signature_error(interface: &CallInterface) -> crate::Error {
    create_invalid_argument_error(format_args!(
        "the signature {:?} does not begin with a receiver and a selector",
        interface.types
    ))
}

/// # Safety
///
/// `receiver` is the receiver of one of `NSInvocation`'s methods.
unsafe fn invocation_from_id<'a>(receiver: Id) -> &'a Invocation {
    // SAFETY: `receiver` is an `NSInvocation`, whose state is an `InvocationState`.
    unwrap_or_throw(unsafe { <&Invocation>::receiver_from_id(receiver) })
}

unsafe extern "C-unwind" fn invoke(receiver: Id, _: Sel) {
    // SAFETY: `receiver` is an invocation, and the sender guarantees that its target's method
    // matches the signature and arguments.
    unsafe { unwrap_or_throw(invocation_from_id(receiver).invoke()) }
}

unsafe extern "C-unwind" fn invoke_with_target(receiver: Id, cmd: Sel, target: Id) {
    // SAFETY: `receiver` is an invocation, and the sender guarantees that the method of `target`
    // matches the signature and arguments.
    unsafe {
        unwrap_or_throw(invocation_from_id(receiver).set_target(target));
        invoke(receiver, cmd);
    }
}

unsafe extern "C-unwind" fn get_target(receiver: Id, _: Sel) -> Id {
    // SAFETY: this function is only installed as a method of `NSInvocation`.
    unwrap_or_throw(unsafe { invocation_from_id(receiver) }.target())
}

/// Sends `forwardInvocation:`.
struct Forwarder(&'static Signature);

impl Handler for Forwarder {
    unsafe fn handle_call(&self, frame: Frame, return_value: ReturnBuffer) {
        let invocation = unwrap_or_throw(InvocationState::create_invocation(self.0, frame));
        let (receiver, id) = (
            unwrap_or_throw(invocation.target()),
            invocation.object().id(),
        );
        // SAFETY: `forwardInvocation:` takes one object, and the sender keeps `receiver` alive.
        unsafe {
            raw::send_message(receiver, FORWARD_INVOCATION.sel(), id, Id::NIL);
            return_value.write_result(&invocation.frame);
            if invocation.is_retaining.get() {
                // The invocation may own the only reference to the result.
                object::autorelease(Retained::into_id(invocation));
            }
        }
    }
}

/// Sends `methodSignatureForSelector:` with `sel` to `receiver`, and interns the result.
///
/// # Safety
///
/// `receiver` is a live object.
unsafe fn query_method_signature(
    receiver: Id,
    sel: Sel,
) -> Option<(&'static Signature, &'static CallInterface)> {
    // SAFETY: `receiver` is live, and the method takes a selector and returns an object.
    let signature = unsafe {
        raw::receiver_from_id(receiver)
            .responds_to(METHOD_SIGNATURE_FOR_SELECTOR.sel())
            .then_some(())?;
        Object::from_id(raw::send_message(
            receiver,
            METHOD_SIGNATURE_FOR_SELECTOR.sel(),
            sel.to_image_local(),
            Id::NIL,
        ))?
    };
    let signature = unwrap_or_throw(signature.cast::<Signature>());
    if signature.interface().method_arguments().is_none() {
        unwrap_or_throw::<()>(Err(create_invalid_signature_error(signature.interface())));
    }
    Some(unwrap_or_throw(signature.to_interned()))
}

/// Returns the interface from [`query_method_signature`], which has the same precondition.
/// Exceptions propagate to the caller.
pub unsafe fn query_forwarding_interface(receiver: Id, sel: Sel) -> Option<&'static CallInterface> {
    // SAFETY: the caller guarantees that `receiver` is a live object.
    unsafe { query_method_signature(receiver, sel) }.map(|(_, interface)| interface)
}

/// The last forwarding hook before `doesNotRecognizeSelector:`. Returns the IMP that sends
/// `forwardInvocation:`, if `receiver` has a signature for `sel`.
#[inline(never)]
unsafe extern "C-unwind" fn resolve_forwarding_imp(receiver: Id, sel: Sel) -> Option<Imp> {
    // SAFETY: the runtime passes a live object.
    let (signature, interface) = unsafe { query_method_signature(receiver, sel) }?;
    Some(get_or_create_forwarder(signature, interface))
}

/// Like [`resolve_forwarding_imp`], for a sender that passes a buffer for the result. Throws if the
/// signature implies otherwise, because the arguments would then be read from the wrong registers.
unsafe extern "C-unwind" fn resolve_in_memory_forwarding_imp(
    receiver: Id,
    sel: Sel,
) -> Option<Imp> {
    // A hook that the program installed takes precedence.
    FORWARD
        .get()
        .filter(|&hook| hook as *const () == resolve_forwarding_imp as *const ())?;
    // SAFETY: the runtime passes a live object.
    let (signature, interface) = unsafe { query_method_signature(receiver, sel) }?;
    if !unwrap_or_throw(
        interface
            .returns_in_memory()
            .map_err(create_invalid_argument_error),
    ) {
        unwrap_or_throw::<()>(Err(create_invalid_argument_error(format_args!(
            "cannot forward {sel}: its result is returned in memory, as a packed struct is, but \
             the encoding {:?} describes one that is returned in registers",
            interface.result.encoding
        ))));
    }
    Some(get_or_create_forwarder(signature, interface))
}

fn get_or_create_forwarder(
    signature: &'static Signature,
    interface: &'static CallInterface,
) -> Imp {
    let create_forwarder = || interface.create_imp(Forwarder(signature)).map(Box::new);
    let forwarder = signature.forwarder.get_or_try_init(create_forwarder);
    *unwrap_or_throw(forwarder.map_err(create_invalid_argument_error))
}

pub fn define_class() -> Result<()> {
    FORWARD.replace(Some(resolve_forwarding_imp));
    FORWARD_IN_MEMORY.replace(Some(resolve_in_memory_forwarding_imp));
    NS_INVOCATION.define_class(NS_OBJECT.class(), |class| {
        // SAFETY: each function matches its type encoding.
        let class = unsafe {
            class.add_raw_methods(&[
                (c"-invoke", c"v@:", invoke as _),
                (c"-invokeWithTarget:", c"v@:@", invoke_with_target as _),
                (c"-target", c"@@:", get_target as _),
            ])
        };
        methods! { class;
            "+invocationWithMethodSignature:" (_: Class, signature: Option<Retained<Signature>>)
                -> Retained<Invocation>
            {
                let signature = signature.ok_or_else(|| {
                    create_invalid_argument_error("+[NSInvocation invocationWithMethodSignature:]: the signature is nil")
                })?;
                // SAFETY: the invocation retains `signature`.
                InvocationState::create_invocation(signature, unsafe { signature.create_frame() })?
            }
            "-methodSignature" (receiver: &Invocation) -> Retained<Signature> {
                receiver.signature.clone()
            }
            "-retainArguments" (receiver: &Invocation) { receiver.retain_arguments()? }
            "-argumentsRetained" (receiver: &Invocation) -> bool { receiver.is_retaining.get() }
            "-setTarget:" (receiver: &Invocation, target: Option<Retained>) {
                receiver.set_target(target.map_or(Id::NIL, Object::id))?
            }
            "-selector" (receiver: &Invocation) -> Option<Sel> {
                // Return the image-local selector, so that it is `==` to the program's `@selector`.
                receiver.selector()?.map(Sel::to_image_local)
            }
            "-setSelector:" (receiver: &Invocation, sel: Option<Sel>) {
                // SAFETY: the address is a word-sized argument slot of the frame.
                unsafe { receiver.locate_implicit_argument::<Option<Sel>>(1)?.write(sel) }
            }
            "-getArgument:atIndex:" (receiver: &Invocation, buffer: *mut c_void, index: isize) {
                // SAFETY: the sender passes a `buffer` with the size of the argument.
                unsafe { receiver.read_value(receiver.resolve_index(index)?, buffer) }?
            }
            "-setArgument:atIndex:" (receiver: &Invocation, buffer: *const c_void, index: isize) {
                // SAFETY: the sender passes a `buffer` with a value of the argument's type.
                unsafe { receiver.write_value(receiver.resolve_index(index)?, buffer) }?
            }
            "-getReturnValue:" (receiver: &Invocation, buffer: *mut c_void) {
                // SAFETY: the sender passes a `buffer` with the size of the return value.
                unsafe { receiver.read_value(receiver.result_index(), buffer) }?
            }
            "-setReturnValue:" (receiver: &Invocation, buffer: *const c_void) {
                // SAFETY: the sender passes a `buffer` that contains a value of the return type.
                unsafe { receiver.write_value(receiver.result_index(), buffer) }?
            }
        }
    })
}
