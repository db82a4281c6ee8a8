//! `NSMethodSignature`. The signatures of methods and of forwarded messages are interned, like
//! selectors. Any other instance owns its call interface.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use once_cell::race::OnceBox;

use super::exception::create_invalid_argument_error;
use super::object::{NS_OBJECT, resolve_imp};
use crate::ext::encoding::Qualifier;
use crate::ext::ffi::{CallInterface, Frame, OwnedInterface, Slot};
use crate::ext::sync::Trie;
use crate::{Class, Imp, Instance, Result, Retained, Sel};

class!(static NS_METHOD_SIGNATURE: SignatureState = "NSMethodSignature");

pub type Signature = Instance<SignatureState>;

pub struct SignatureState {
    interface: &'static CallInterface,
    /// The owner of `interface`, unless that is interned.
    owner: Option<OwnedInterface>,
    /// The IMP that converts a message with this signature into an `NSInvocation`. Only an interned
    /// signature has one.
    pub forwarder: OnceBox<Imp>,
}

impl SignatureState {
    pub fn interface(&self) -> &CallInterface {
        self.interface
    }

    /// Creates a zeroed frame for this signature.
    ///
    /// # Safety
    ///
    /// The frame is not used after the signature is deallocated.
    pub unsafe fn create_frame(&self) -> Frame {
        Frame::new(self.interface)
    }

    /// Returns the interned signature with the same encoding, and its interface.
    pub fn to_interned(&self) -> Result<(&'static Signature, &'static CallInterface)> {
        let interface = match self.owner {
            Some(_) => CallInterface::from_types(self.interface.types)?,
            None => self.interface,
        };
        Ok((intern_signature(interface)?, interface))
    }

    pub fn get_argument_slot(&self, index: usize) -> Result<&Slot> {
        let slots = &self.interface.arguments;
        slots.get(index).ok_or_else(|| {
            let (index, count, types) = (index as isize, slots.len(), self.interface.types);
            create_invalid_argument_error(format_args!(
                "argument index {index} is out of bounds: the signature {types:?} has {count} arguments"
            ))
        })
    }

    fn is_equal(&self, other: &SignatureState) -> bool {
        let types = |entry: &'static CallInterface| {
            entry
                .arguments
                .iter()
                .chain([&entry.result])
                .map(|entry| entry.ty)
        };
        types(self.interface).eq(types(other.interface))
    }
}

fn intern_signature(interface: &'static CallInterface) -> Result<&'static Signature> {
    static BY_INTERFACE: Trie<Retained<Signature>> = Trie::new();
    let key = ptr::from_ref(interface).addr();
    if let Some(signature) = BY_INTERFACE.get(key) {
        return Ok(signature);
    }
    let signature = NS_METHOD_SIGNATURE.get().create(SignatureState {
        interface,
        owner: None,
        forwarder: OnceBox::new(),
    })?;
    Ok(BY_INTERFACE.get_or_insert_with(key, || signature.clone()))
}

fn create_signature(types: &CStr) -> Result<Retained<Signature>> {
    if let Some(interface) = CallInterface::find_interned(types) {
        return intern_signature(interface).map(Retained::new);
    }
    let owner = OwnedInterface::new(types).map_err(create_invalid_argument_error)?;
    NS_METHOD_SIGNATURE.get().create(SignatureState {
        // SAFETY: the reference is stored with its owner, and is only lent out.
        interface: unsafe { owner.get() },
        owner: Some(owner),
        forwarder: OnceBox::new(),
    })
}

/// Returns the signature of the method of `class` for `sel`, or else the one that a protocol of
/// `class` declares.
pub fn find_method_signature(class: Class, sel: Option<Sel>) -> Result<Option<Retained>> {
    let Some(sel) = sel else { return Ok(None) };
    if !class.responds_to(sel) {
        resolve_imp(class, sel)?;
    }
    let find_in_protocols = || {
        let owner = class.non_meta();
        let mut protocols = [owner]
            .into_iter()
            .chain(owner.ancestors())
            .flat_map(Class::protocols);
        protocols.find_map(|protocol| {
            [true, false].into_iter().find_map(|required| {
                let instance = !class.is_meta();
                Some(
                    protocol
                        .method(sel, crate::Requirement { required, instance })?
                        .sel,
                )
            })
        })
    };
    let typed_sel = class
        .method(sel)
        .map(|method| method.sel())
        .or_else(find_in_protocols);
    let typed_sel = typed_sel.filter(|sel| sel.types().is_some_and(|types| !types.is_empty()));
    typed_sel
        .map(|sel| {
            let interface = CallInterface::from_sel(sel).map_err(create_invalid_argument_error)?;
            Ok(Retained::new(intern_signature(interface)?.object()))
        })
        .transpose()
}

pub fn define_class() -> Result<()> {
    NS_METHOD_SIGNATURE.define_class(NS_OBJECT.class(), |class| {
        methods! { class;
            "+signatureWithObjCTypes:" (_: Class, types: Option<CString>) -> Retained<Signature> {
                create_signature(types.unwrap_or_default())?
            }
            "-numberOfArguments" (receiver: &Signature) -> usize { receiver.interface.arguments.len() }
            "-getArgumentTypeAtIndex:" (receiver: &Signature, index: usize) -> *const c_char {
                receiver.get_argument_slot(index)?.encoding.as_ptr()
            }
            "-methodReturnType" (receiver: &Signature) -> *const c_char {
                receiver.interface.result.encoding.as_ptr()
            }
            "-methodReturnLength" (receiver: &Signature) -> usize { receiver.interface.result.size }
            "-frameLength" (receiver: &Signature) -> usize { receiver.interface.frame_size }
            "-isOneway" (receiver: &Signature) -> bool {
                receiver.interface.result.ty.qualifiers().any(|qualifier| qualifier == Qualifier::OneWay)
            }
            "-hash" (receiver: &Signature) -> usize { receiver.interface.frame_size }
            "-isEqual:" (receiver: &Signature, other: Option<Retained>) -> bool {
                let other = other.and_then(|other| other.cast::<Signature>().ok());
                other.is_some_and(|other| receiver.is_equal(other))
            }
        }
    })
}
