//! `runtime-protocol.h`.

use std::ffi::{c_char, c_uint, c_void};
use std::ptr;

use super::property::{Attributes, encode_attributes};
use super::selector::intern_typed_selector;
use super::{CStrArg, OutCount, copy_to_c_array, to_nullable_c_str};
use crate::abi::{gnustep2, is_gcc};
use crate::class::{
    Class, Description, Id, PROTOCOL_CLASS, Property, Protocol, Requirement, RuntimeLockGuard,
};
use crate::process;
use crate::selector::Sel;

/// A C caller's `Protocol *`, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct ProtocolArg(*const c_void);

impl ProtocolArg {
    /// Returns the runtime's protocol. While images are loading, `@protocol` can evaluate to a
    /// compiler-emitted struct, if the dynamic linker bound it to a later image's. Under GCC's
    /// ABI it always does.
    fn get(self) -> Option<&'static Protocol> {
        // SAFETY: only C callers create a `ProtocolArg`, and every protocol representation begins
        // with an `isa` and a name.
        unsafe {
            let isa = *self.0.cast::<*const c_void>().as_ref()?;
            let name = || gnustep2::Protocol::read_name(self.0);
            match (isa == (&raw const PROTOCOL_CLASS).cast(), is_gcc()) {
                (true, false) => Some(&*self.0.cast()),
                (true, true) => Protocol::find_including_unregistered(name()?),
                (false, false) => Protocol::named(name()?),
                (false, true) => None,
            }
        }
    }

    /// Applies `change` to the protocol, unless it is NULL or already registered.
    fn modify_if_unregistered(self, change: impl FnOnce(&mut RuntimeLockGuard, &'static Protocol)) {
        let mut writer = process::lock_runtime();
        if let Some(protocol) = self.get().filter(|protocol| !protocol.is_registered()) {
            change(&mut writer, protocol);
        }
    }
}

fn copy_protocols_to_c_array(
    protocols: Option<impl Iterator<Item = &'static Protocol>>,
    count: OutCount<'_>,
) -> *mut Id {
    copy_to_c_array(
        protocols.map(|list| list.map(Protocol::canonical_object)),
        count,
    )
}

/// The arguments are `BOOL`s, which need not be 0 or 1.
fn requirement_from_bools(required: u8, instance: u8) -> Requirement {
    Requirement {
        required: required != 0,
        instance: instance != 0,
    }
}

/// `struct objc_method_description`.
#[derive(Clone, Copy)]
#[repr(C)]
struct MethodDescription {
    name: Option<Sel>,
    types: *const c_char,
}

impl MethodDescription {
    fn from_selector(sel: Option<Sel>) -> Self {
        Self {
            name: sel,
            types: to_nullable_c_str(sel.and_then(Sel::types)),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_getProtocol(name: CStrArg<'_>) -> Id {
    name.get()
        .and_then(Protocol::named)
        .map_or(Id::NIL, Protocol::canonical_object)
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyProtocolList(count: OutCount<'_>) -> *mut Id {
    copy_protocols_to_c_array(Some(Protocol::all()), count)
}

#[unsafe(no_mangle)]
extern "C" fn class_conformsToProtocol(class: Option<Class>, protocol: ProtocolArg) -> bool {
    class.zip(protocol.get()).is_some_and(|(class, protocol)| {
        let predicate = if is_gcc() {
            Class::adopts
        } else {
            Class::conforms_to
        };
        predicate(class.non_meta(), protocol)
    })
}

#[unsafe(no_mangle)]
extern "C" fn class_copyProtocolList(class: Option<Class>, count: OutCount<'_>) -> *mut Id {
    copy_protocols_to_c_array(class.map(|class| class.non_meta().protocols()), count)
}

#[unsafe(no_mangle)]
extern "C" fn class_addProtocol(class: Option<Class>, protocol: ProtocolArg) -> bool {
    class.zip(protocol.get()).is_some_and(|(class, protocol)| {
        RuntimeLockGuard::lock().add_protocol(class.non_meta(), protocol)
    })
}

#[unsafe(no_mangle)]
extern "C" fn protocol_getName(protocol: ProtocolArg) -> *const c_char {
    to_nullable_c_str(
        protocol
            .get()
            .map(Protocol::name)
            .or((!is_gcc()).then_some(c"nil")),
    )
}

#[unsafe(no_mangle)]
extern "C" fn protocol_isEqual(protocol: ProtocolArg, other: ProtocolArg) -> bool {
    protocol.get().map(ptr::from_ref) == other.get().map(ptr::from_ref)
}

#[unsafe(no_mangle)]
extern "C" fn protocol_conformsToProtocol(protocol: ProtocolArg, other: ProtocolArg) -> bool {
    protocol
        .get()
        .zip(other.get())
        .is_some_and(|(protocol, other)| protocol.conforms_to(other))
}

#[unsafe(no_mangle)]
extern "C" fn protocol_copyProtocolList(protocol: ProtocolArg, count: OutCount<'_>) -> *mut Id {
    copy_protocols_to_c_array(protocol.get().map(Protocol::adopted), count)
}

fn find_method_description(
    protocol: ProtocolArg,
    sel: Option<Sel>,
    requirement: Requirement,
) -> Option<&'static Description> {
    let find = if is_gcc() {
        Protocol::find_own_method
    } else {
        Protocol::method
    };
    find(protocol.get()?, sel?, requirement)
}

#[unsafe(no_mangle)]
extern "C" fn protocol_getMethodDescription(
    protocol: ProtocolArg,
    sel: Option<Sel>,
    required: u8,
    instance: u8,
) -> MethodDescription {
    MethodDescription::from_selector(
        find_method_description(protocol, sel, requirement_from_bools(required, instance))
            .map(|method| method.sel),
    )
}

#[unsafe(no_mangle)]
extern "C" fn _protocol_getMethodTypeEncoding(
    protocol: ProtocolArg,
    sel: Option<Sel>,
    required: u8,
    instance: u8,
) -> *const c_char {
    to_nullable_c_str(
        find_method_description(protocol, sel, requirement_from_bools(required, instance))
            .map(|method| method.extended_types),
    )
}

#[unsafe(no_mangle)]
extern "C" fn protocol_copyMethodDescriptionList(
    protocol: ProtocolArg,
    required: u8,
    instance: u8,
    count: OutCount<'_>,
) -> *mut MethodDescription {
    let methods = protocol
        .get()
        .map(|protocol| protocol.methods(requirement_from_bools(required, instance)));
    let describe = |method: &Description| MethodDescription::from_selector(Some(method.sel));
    copy_to_c_array(methods.map(|methods| methods.map(describe)), count)
}

#[unsafe(no_mangle)]
extern "C" fn protocol_getProperty(
    protocol: ProtocolArg,
    name: CStrArg<'_>,
    required: u8,
    instance: u8,
) -> Option<&'static Property> {
    protocol
        .get()?
        .property(name.get()?, requirement_from_bools(required, instance))
}

#[unsafe(no_mangle)]
extern "C" fn protocol_copyPropertyList(
    protocol: ProtocolArg,
    count: OutCount<'_>,
) -> *mut &'static Property {
    protocol_copyPropertyList2(protocol, count, 1, 1)
}

#[unsafe(no_mangle)]
extern "C" fn protocol_copyPropertyList2(
    protocol: ProtocolArg,
    count: OutCount<'_>,
    required: u8,
    instance: u8,
) -> *mut &'static Property {
    copy_to_c_array(
        protocol
            .get()
            .map(|protocol| protocol.properties(requirement_from_bools(required, instance))),
        count,
    )
}

#[unsafe(no_mangle)]
extern "C" fn objc_allocateProtocol(name: CStrArg<'_>) -> Option<&'static Protocol> {
    let (protocol, is_new) = process::lock_runtime().intern_protocol(name.get()?.to_owned().into());
    is_new.then_some(protocol)
}

#[unsafe(no_mangle)]
extern "C" fn protocol_addMethodDescription(
    protocol: ProtocolArg,
    sel: Option<Sel>,
    types: CStrArg<'_>,
    required: u8,
    instance: u8,
) {
    let Some(sel) = sel.map(|sel| intern_typed_selector(sel, types)) else {
        return;
    };
    let method = Description {
        sel,
        extended_types: sel.types().unwrap_or_default(),
    };
    protocol.modify_if_unregistered(|writer, protocol| {
        writer.add_protocol_method(protocol, requirement_from_bools(required, instance), method)
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn protocol_addProperty(
    protocol: ProtocolArg,
    name: CStrArg<'_>,
    attributes: Attributes<'_>,
    count: c_uint,
    required: u8,
    instance: u8,
) {
    if let Some((name, attributes)) = name
        .get()
        // SAFETY: `attributes` is NULL or has `count` entries.
        .zip(unsafe { encode_attributes(attributes, count) })
    {
        let property = Property::new(name.to_owned().into(), attributes);
        protocol.modify_if_unregistered(|writer, protocol| {
            writer.add_protocol_property(
                protocol,
                requirement_from_bools(required, instance),
                property,
            )
        });
    }
}

#[unsafe(no_mangle)]
extern "C" fn protocol_addProtocol(protocol: ProtocolArg, adopted: ProtocolArg) {
    if let Some(adopted) = adopted.get().filter(|adopted| adopted.is_registered()) {
        protocol.modify_if_unregistered(|writer, protocol| {
            writer.add_adopted_protocol(protocol, adopted)
        });
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_registerProtocol(protocol: ProtocolArg) {
    protocol.modify_if_unregistered(|writer, protocol| writer.register_protocol(protocol));
}
