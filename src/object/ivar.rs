//! Ownership-aware access to object-typed ivars, and object copying.

use std::ffi::CStr;
use std::{iter, ptr};

use super::header::load_untagged_class;
use super::lifecycle::{create_instance, dispose_object};
use super::ref_count::{retain, store_strong};
use super::{Weak, autorelease};
use crate::class::{Class, Id, Ivar, Ownership, info};
use crate::encoding::{Kind, Type};
use crate::object::block;
use crate::selector::WellKnownSelector;

const WORD_SIZE: usize = size_of::<Id>();
/// The name of the ivar that stores the state of a class defined in Rust.
pub const RUST_STATE_IVAR: &CStr = c"_rustState";

/// Returns the address of `ivar` in `object` and its ownership, or `None` if nil or tagged.
fn locate_ivar(object: Id, ivar: &Ivar) -> Option<(*mut Id, Ownership)> {
    let address = object.0.wrapping_byte_add(ivar.offset).cast();
    object.is_in_memory().then(|| (address, ivar.ownership()))
}

/// Copies one word, or `ivar.size` bytes if that is less.
unsafe fn copy_value(source: *const Id, destination: *mut Id, ivar: &Ivar) {
    // SAFETY: one pointer addresses the ivar, and the other a word-sized local.
    unsafe {
        ptr::copy_nonoverlapping(
            source.cast::<u8>(),
            destination.cast(),
            ivar.size.min(WORD_SIZE),
        )
    }
}

/// Returns the value of `ivar` in `object`. A weak ivar's value is autoreleased.
///
/// # Safety
///
/// `object` is nil or has the ivar.
pub unsafe fn get(object: Id, ivar: &Ivar) -> Id {
    // SAFETY: `object` is nil or has `ivar`, whose ownership describes its contents.
    unsafe {
        match locate_ivar(object, ivar) {
            None => Id::NIL,
            Some((address, Ownership::Weak)) => autorelease((*address.cast::<Weak>()).load()),
            Some((address, _)) => {
                let mut value = Id::NIL;
                copy_value(address, &raw mut value, ivar);
                value
            }
        }
    }
}

/// Stores `value` according to the ownership of `ivar`, or `default` if that is unknown.
///
/// # Safety
///
/// `object` is nil or has the ivar.
pub unsafe fn set(object: Id, ivar: &Ivar, value: Id, default: Ownership) {
    // SAFETY: `object` is nil or has `ivar`, whose ownership describes its contents.
    unsafe {
        let Some((address, ownership)) = locate_ivar(object, ivar) else {
            return;
        };
        match if ownership == Ownership::Unknown {
            default
        } else {
            ownership
        } {
            Ownership::Strong => _ = store_strong(address, value),
            Ownership::Weak => _ = (*address.cast::<Weak>()).store(value),
            Ownership::Unknown | Ownership::Unretained => {
                copy_value(&raw const value, address, ivar)
            }
        }
    }
}

/// Returns `true` if `ty` is a struct, or an array of structs, with a member that `matches`.
fn has_member(ty: Type<'_>, is_member: bool, matches: fn(&Kind<'_>) -> bool) -> bool {
    match ty.kind() {
        Kind::Array { element, .. } => has_member(element, is_member, matches),
        Kind::Record(record) => record.fields().map_or_else(
            || matches(&Kind::Unknown),
            |mut fields| fields.any(|field| has_member(field.ty, true, matches)),
        ),
        kind => is_member && matches(&kind),
    }
}

/// Returns what `ivar` of `owner` may contain that a bytewise copy would destroy twice, if anything.
/// No metadata describes the ownership of a struct's members, so this infers it from `owner`.
fn describe_uncopyable_contents(owner: Class, ivar: &Ivar) -> Option<&'static str> {
    if ivar.name() == RUST_STATE_IVAR {
        return Some("Rust state");
    }
    let has_method = |selector: WellKnownSelector| {
        (selector.find()).is_some_and(|sel| owner.own_method(sel).is_some())
    };
    let ty = Type::parse(ivar.types.to_bytes()).ok();
    let ty = ty.filter(|_| has_method(WellKnownSelector::CxxDestruct))?;
    if has_member(ty, false, |kind| {
        matches!(kind, Kind::Object(_) | Kind::Block(_))
    }) {
        return Some("a struct whose object members may be owned");
    }
    let is_managed = |ivar: &Ivar| matches!(ivar.ownership(), Ownership::Strong | Ownership::Weak);
    let is_pointer =
        |kind: &Kind<'_>| matches!(kind, Kind::Pointer(_) | Kind::CString | Kind::Unknown);
    // Without a constructor, ARC ivars account for the destructor.
    let has_cxx_members =
        has_method(WellKnownSelector::CxxConstruct) || !owner.ivars().any(is_managed);
    (has_cxx_members && has_member(ty, false, is_pointer))
        .then_some("a C++ object whose pointers may be owned")
}

/// An ivar that [`copy_object`] cannot copy.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot copy the ivar {ivar_name} of {owner}, which contains {contents}; send -copy instead"
)]
pub struct CopyError {
    owner: Class,
    ivar_name: String,
    contents: &'static str,
}

/// Creates an instance with a copy of the ivars of `original` and the `extra_bytes` after them.
///
/// # Safety
///
/// `original` was allocated with at least `extra_bytes`, and no thread is modifying it.
pub unsafe fn copy_object(original: Id, extra_bytes: usize) -> Result<Id, CopyError> {
    // SAFETY: both objects have the ivars of `class`, whose ownership describes their contents.
    unsafe {
        let class = match load_untagged_class(original) {
            _ if block::is_block(original) => return Ok(block::copy_block(original)),
            Some(class) if !class.is_meta() => class.skip_hidden_classes(),
            _ => return Ok(original),
        };
        let copy = create_instance(class, extra_bytes);
        if copy.is_nil() {
            return Ok(copy);
        }
        let addresses_at = |offset| (original.0.byte_add(offset), copy.0.byte_add(offset));
        let copy_bytes = |offset, size| {
            let (source, destination) = addresses_at(offset);
            ptr::copy_nonoverlapping(source.cast::<u8>(), destination.cast(), size);
        };
        copy_bytes(class.instance_size(), extra_bytes);
        if class.has_flags(info::HEADERLESS_INSTANCES) {
            copy_bytes(WORD_SIZE, class.instance_size() - WORD_SIZE);
            return Ok(copy);
        }
        let ivars = iter::successors(Some(class), |class| class.superclass())
            .flat_map(|owner| owner.ivars().map(move |ivar| (owner, ivar)))
            .filter(|(_, ivar)| ivar.offset >= WORD_SIZE);
        let ivars = Vec::from_iter(ivars);
        for &(owner, ivar) in &ivars {
            let (source, destination) = addresses_at(ivar.offset);
            // An ivar that has its initial bytes owns nothing.
            if let Some(contents) = describe_uncopyable_contents(owner, ivar)
                && libc::memcmp(source, destination, ivar.size) != 0
            {
                dispose_object(copy);
                let ivar_name = ivar.name().to_string_lossy().into_owned();
                return Err(CopyError {
                    owner,
                    ivar_name,
                    contents,
                });
            }
        }
        for (_, ivar) in ivars {
            let words = (ivar.offset..)
                .step_by(WORD_SIZE)
                .take(ivar.size / WORD_SIZE)
                .map(addresses_at);
            match ivar.ownership() {
                Ownership::Strong => words.for_each(|(source, destination)| {
                    destination.cast::<Id>().write(retain(*source.cast()))
                }),
                Ownership::Weak => words.for_each(|(source, destination)| {
                    destination
                        .cast::<Weak>()
                        .write((*source.cast::<Weak>()).clone())
                }),
                _ => copy_bytes(ivar.offset, ivar.size),
            }
        }
        Ok(copy)
    }
}
