//! `NSObject`, `NSProxy`, and the `NSObject` protocol.

use std::ptr;

use super::declare::intern_protocol;
use super::exception::create_invalid_argument_error;
use super::raw::{self, unwrap_or_throw};
use super::{NSString, describe, invocation, kvc, kvo, signature, threading};
use crate::ext::class::{MethodDisplayName, lock_runtime};
use crate::ext::exception::catch_exception;
use crate::ext::object::{self, Id, block};
use crate::ext::send::{self, NullZone};
use crate::{
    Class, ClassBuilder, Error, Imp, Message, Object, Protocol, Result, Retained, Sel, Shared,
};

class!(pub static NS_OBJECT: () = "NSObject");
class!(static NS_PROXY: () = "NSProxy");

// SAFETY: a compiled `description` has this signature by convention.
pub static DESCRIPTION: Message<(), Retained> = unsafe { Message::foreign("description") };
// SAFETY: a compiled `hash` has this signature by convention.
pub static HASH: Message<(), usize> = unsafe { Message::foreign("hash") };
// SAFETY: a compiled `isEqual:` has this signature by convention.
pub static IS_EQUAL: Message<Option<Retained>, bool> = unsafe { Message::foreign("isEqual:") };
// SAFETY: a compiled `copy` has this signature by convention.
pub static COPY: Message<(), Retained> = unsafe { Message::foreign("copy") };
// SAFETY: a compiled `alloc` has this signature by convention.
pub static ALLOC: Message<(), Retained> = unsafe { Message::foreign("alloc") };
// SAFETY: a compiled `init` has this signature by convention.
pub static INIT: Message<(), Retained> = unsafe { Message::foreign("init") };
// SAFETY: a compiled `class` has this signature by convention.
static CLASS: Message<(), Class> = unsafe { Message::foreign("class") };
// SAFETY: a compiled `doesNotRecognizeSelector:` has this signature by convention.
static DOES_NOT_RECOGNIZE: Message<Option<Sel>> =
    unsafe { Message::foreign("doesNotRecognizeSelector:") };
// SAFETY: a compiled `copyWithZone:` has this signature by convention.
static COPY_WITH_ZONE: Message<Zone, Retained> = unsafe { Message::foreign("copyWithZone:") };
// SAFETY: a compiled `mutableCopyWithZone:` has this signature by convention.
static MUTABLE_COPY_WITH_ZONE: Message<Zone, Retained> =
    unsafe { Message::foreign("mutableCopyWithZone:") };

/// `NSZone *`, which is ignored.
pub type Zone = *mut ();

/// Retains `object` for storage in instance state. Compiled code is responsible for thread safety.
pub fn retain_as_shared(object: &Object) -> Shared {
    // SAFETY: safe Rust can retrieve it only as an `Object`, through a message whose `unsafe`
    // constructor makes the caller responsible for thread safety.
    unsafe { Shared::new(Retained::new(object)) }
}

/// Returns the result of `-class`, which hides a KVO subclass.
pub fn get_reported_class(object: &Object) -> Result<Class> {
    // A raw send, because an inline cache would miss: receivers of every class come through here.
    // SAFETY: `object` is live, and `-class` takes no arguments and returns a class.
    let class = catch_exception(|| unsafe {
        send::send_raw::<Option<Class>>(object.id(), CLASS.sel(), ())
    })?;
    class
        .flatten()
        .ok_or_else(|| Error::from_type_mismatch("a class", "nil"))
}

/// Returns `true` if `predicate` holds for the class that `object` reports, or for its per-object
/// methods.
fn test_reported_class(object: &Object, predicate: impl Fn(Class) -> Result<bool>) -> Result<bool> {
    let (reported, visible) = (get_reported_isa(object)?, object.class());
    if reported == visible {
        return predicate(object.isa());
    }
    Ok(predicate(reported)? || object.isa() != visible && predicate(object.isa())?)
}

/// Sends `doesNotRecognizeSelector:` for a null selector, and returns an error even if that returns.
fn reject_null_selector(receiver: &Object) -> Error {
    let error = receiver.send(&DOES_NOT_RECOGNIZE, None).err();
    error.unwrap_or_else(|| build_unrecognized_selector_error(receiver, None))
}

/// Returns the string that `%@` formats `object` as.
pub fn describe_to_string(object: &Object) -> Result<String> {
    Ok(describe(object)?.to_string())
}

/// Returns the result of `-class` for an instance, or the metaclass for a class.
fn get_reported_isa(object: &Object) -> Result<Class> {
    object
        .as_class()
        .map_or_else(|| get_reported_class(object), |class| Ok(class.meta()))
}

/// Returns the exception for a selector that `receiver` neither implements nor forwards.
pub fn build_unrecognized_selector_error(receiver: &Object, sel: Option<Sel>) -> Error {
    let class = get_reported_isa(receiver).unwrap_or_else(|_| receiver.class());
    let method = sel.map_or_else(
        || format!("-[{class} (null)]"),
        |sel| MethodDisplayName(class, sel).to_string(),
    );
    let receiver_kind = if class.is_meta() { "class" } else { "instance" };
    create_invalid_argument_error(format_args!(
        "{method}: unrecognized selector sent to {receiver_kind} {:p}",
        receiver.as_ptr()
    ))
}

fn responds_to_selector(class: Class, sel: Option<Sel>) -> Result<bool> {
    sel.map_or(Ok(false), |sel| {
        Ok(class.responds_to(sel) || resolve_imp(class, sel)?.is_some())
    })
}

/// Returns the IMP of `class` for `sel`, calling the method resolver if necessary.
pub fn resolve_imp(class: Class, sel: Sel) -> Result<Option<Imp>> {
    catch_exception(|| send::lookup_class_imp(class, sel))
}

fn method_for_selector(receiver: &Object, class: Class, sel: Option<Sel>) -> Result<*const ()> {
    let sel = sel.ok_or_else(|| reject_null_selector(receiver))?;
    let imp = resolve_imp(class, sel)?.unwrap_or_else(send::get_forwarding_imp);
    Ok(ptr::with_exposed_provenance(imp.address()))
}

fn conforms_to_protocol(class: Class, protocol: Option<&Object>) -> bool {
    let is_protocol =
        |candidate: &&Object| Class::as_ptr(candidate.isa()).addr() == get_protocol_class_address();
    // SAFETY: `is_protocol` checks that the object is an instance of `Protocol`.
    let cast = |candidate: &Object| unsafe { candidate.as_ptr().cast::<Protocol>().as_ref() };
    protocol
        .filter(is_protocol)
        .is_some_and(|protocol| class.non_meta().conforms_to(cast(protocol)))
}

fn get_protocol_class_address() -> usize {
    ptr::from_ref(&crate::ext::class::PROTOCOL_CLASS).addr()
}

extern "C" fn return_self(receiver: Id, _: Sel) -> Id {
    receiver
}

unsafe extern "C-unwind" fn perform_selector(
    receiver: Id,
    _: Sel,
    sel: Option<Sel>,
    first: Id,
    second: Id,
) -> Id {
    // SAFETY: the sender guarantees that the method for `sel` takes at most two objects.
    unsafe {
        let sel = unwrap_or_throw(
            sel.ok_or_else(|| reject_null_selector(raw::receiver_from_id(receiver))),
        );
        raw::send_message(receiver, sel, first, second)
    }
}

/// Passes nil as the second argument, in case the method takes two.
unsafe extern "C-unwind" fn perform_selector_with_object(
    receiver: Id,
    cmd: Sel,
    sel: Option<Sel>,
    first: Id,
) -> Id {
    // SAFETY: the sender guarantees that the method for `sel` takes at most two objects.
    unsafe { perform_selector(receiver, cmd, sel, first, Id::NIL) }
}

unsafe extern "C-unwind" fn perform_selector_without_arguments(
    receiver: Id,
    cmd: Sel,
    sel: Option<Sel>,
) -> Id {
    // SAFETY: the sender guarantees that the method for `sel` takes at most two objects.
    unsafe { perform_selector(receiver, cmd, sel, Id::NIL, Id::NIL) }
}

unsafe extern "C-unwind" fn send_copy_with_zone(receiver: Id, _: Sel) -> Id {
    // SAFETY: `copyWithZone:` takes a zone, and returns the +1 reference that `-copy` must return.
    unsafe { send::send_raw(receiver, COPY_WITH_ZONE.sel(), (NullZone::VALUE,)) }.unwrap_or(Id::NIL)
}

unsafe extern "C-unwind" fn send_mutable_copy_with_zone(receiver: Id, _: Sel) -> Id {
    // SAFETY: `mutableCopyWithZone:` takes a zone, and returns a +1 reference like `-mutableCopy`.
    unsafe { send::send_raw(receiver, MUTABLE_COPY_WITH_ZONE.sel(), (NullZone::VALUE,)) }
        .unwrap_or(Id::NIL)
}

unsafe extern "C-unwind" fn copy_block(receiver: Id, _: Sel) -> Id {
    // SAFETY: only blocks have this method.
    unsafe { block::copy_block(receiver) }
}

/// Adds the methods common to both root classes. Class objects also respond to the instance
/// methods, unless a class method overrides them.
fn add_root_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    let class = class
        .with_lifecycle_methods()
        .adopt(intern_protocol(c"NSObject"));
    // SAFETY: each function matches its type encoding.
    let class = unsafe {
        class.add_raw_methods(&[
            (c"-self", c"@@:", return_self as _),
            (
                c"-performSelector:",
                c"@@::",
                perform_selector_without_arguments as _,
            ),
            (
                c"-performSelector:withObject:",
                c"@@::@",
                perform_selector_with_object as _,
            ),
            (
                c"-performSelector:withObject:withObject:",
                c"@@::@@",
                perform_selector as _,
            ),
        ])
    };
    methods! { class;
        "+load" (_: Class) {}
        "+initialize" (_: Class) {}
        "+class" (class: Class) -> Class { class }
        "+superclass" (class: Class) -> Option<Class> { class.superclass() }
        "-superclass" (receiver: &Object) -> Option<Class> { get_reported_class(receiver)?.superclass() }
        "-zone" (_: &Object) -> Zone { ptr::null_mut() }
        // SAFETY: `receiver` is borrowed, so it stays allocated during this call.
        "-retainCount" (receiver: &Object) -> usize { unsafe { object::retain_count(receiver.id()) } }
        "-hash" (receiver: &Object) -> usize { receiver.as_ptr().addr().get() }
        "-isEqual:" (receiver: &Object, other: Option<Retained>) -> bool { other == Some(receiver) }
        "+description" (class: Class) -> Retained<NSString> { NSString::new(&class.to_string()) }
        "-description" (receiver: &Object) -> Retained<NSString> {
            NSString::new(&format!("<{}: {:p}>", get_reported_class(receiver)?, receiver.as_ptr()))
        }
        "-debugDescription" (receiver: &Object) -> Retained { receiver.send(&DESCRIPTION, ())? }
        "+isProxy" (_: Class) -> bool { false }
        "+isKindOfClass:" (class: Class, other: Option<Class>) -> bool {
            other.is_some_and(|other| class.object().is_kind_of(other))
        }
        "+isMemberOfClass:" (class: Class, other: Option<Class>) -> bool {
            other == Some(class.object().class())
        }
        "+isSubclassOfClass:" (class: Class, other: Option<Class>) -> bool {
            other.is_some_and(|other| class.is_subclass_of(other))
        }
        "+respondsToSelector:" (class: Class, sel: Option<Sel>) -> bool {
            responds_to_selector(class.object().isa(), sel)?
        }
        "+conformsToProtocol:" (class: Class, protocol: Option<Retained>) -> bool {
            conforms_to_protocol(class, protocol)
        }
        "-doesNotRecognizeSelector:" (receiver: &Object, sel: Option<Sel>) {
            Err(build_unrecognized_selector_error(receiver, sel))?
        }
        "-forwardInvocation:" (receiver: &Object, invocation: Retained<invocation::Invocation>) {
            invocation.raise_unrecognized_selector(receiver)?
        }
    }
}

fn add_ns_object_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    // SAFETY: each function matches its type encoding.
    let class = unsafe {
        add_root_methods(class).add_raw_methods(&[
            (c"-copy", c"@@:", send_copy_with_zone as _),
            (c"-mutableCopy", c"@@:", send_mutable_copy_with_zone as _),
            // These allow a class to be a dictionary key.
            (c"+copyWithZone:", c"@@:^v", return_self as _),
            (c"+mutableCopyWithZone:", c"@@:^v", return_self as _),
        ])
    };
    methods! { class;
        "+version" (class: Class) -> isize { class.version() as isize }
        "+setVersion:" (class: Class, version: isize) { class.set_version(version as i32) }
        "-className" (receiver: &Object) -> Retained<NSString> { NSString::new(&get_reported_class(receiver)?.to_string()) }
        "-isProxy" (_: &Object) -> bool { false }
        "-isKindOfClass:" (receiver: &Object, class: Option<Class>) -> bool {
            let reported = get_reported_class(receiver)?;
            class.is_some_and(|class| reported.is_subclass_of(class))
        }
        "-isMemberOfClass:" (receiver: &Object, class: Option<Class>) -> bool {
            class == Some(get_reported_class(receiver)?)
        }
        "-conformsToProtocol:" (receiver: &Object, protocol: Option<Retained>) -> bool {
            test_reported_class(receiver, |class| Ok(conforms_to_protocol(class, protocol)))?
        }
        "-respondsToSelector:" (receiver: &Object, sel: Option<Sel>) -> bool {
            test_reported_class(receiver, |class| responds_to_selector(class, sel))?
        }
        "+instancesRespondToSelector:" (class: Class, sel: Option<Sel>) -> bool {
            responds_to_selector(class, sel)?
        }
        "-methodForSelector:" (receiver: &Object, sel: Option<Sel>) -> *const () {
            method_for_selector(receiver, receiver.isa(), sel)?
        }
        "+instanceMethodForSelector:" (class: Class, sel: Option<Sel>) -> *const () {
            method_for_selector(class.object(), class, sel)?
        }
        "+resolveInstanceMethod:" (_: Class, _: Option<Sel>) -> bool { false }
        "+resolveClassMethod:" (_: Class, _: Option<Sel>) -> bool { false }
        "-forwardingTargetForSelector:" (_: &Object, _: Option<Sel>) -> Option<Retained> { None }
        "-methodSignatureForSelector:" (receiver: &Object, sel: Option<Sel>) -> Option<Retained> {
            signature::find_method_signature(receiver.isa(), sel)?
        }
        "+instanceMethodSignatureForSelector:" (class: Class, sel: Option<Sel>) -> Option<Retained> {
            signature::find_method_signature(class, sel)?
        }
    }
}

fn add_ns_proxy_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    let forward = ptr::with_exposed_provenance(send::get_forwarding_imp().address());
    // SAFETY: the forwarding IMP accepts any signature.
    let class = unsafe {
        add_root_methods(class).add_raw_methods(&[
            (c"-isKindOfClass:", c"C@:#", forward),
            (c"-isMemberOfClass:", c"C@:#", forward),
            (c"-conformsToProtocol:", c"C@:@", forward),
            (c"-respondsToSelector:", c"C@::", forward),
        ])
    };
    methods! { class;
        "-isProxy" (_: &Object) -> bool { true }
        "-methodSignatureForSelector:" (receiver: &Object, sel: Option<Sel>) -> Option<Retained> {
            signature::find_method_signature(receiver.isa(), sel)?
        }
    }
}

/// Sets the superclass of blocks and protocols to `root` (`NSObject`), as collections require.
fn reparent_built_in_classes(root: Class) -> Result<()> {
    let (blocks, protocols) = (Class::named("_NSBlock")?, Class::named("Protocol")?);
    let copy_selectors = [(c"copy", c"@@:"), (c"copyWithZone:", c"@@:^v")]
        .map(|(name, types)| Sel::register(name).with_types(types));
    let mut writer = lock_runtime();
    block::set_base_superclass(&mut writer, root);
    writer.set_superclass(protocols, Some(root))?;
    for sel in copy_selectors {
        writer.add_method(blocks, sel, Imp::from_function(copy_block as *const ()));
        writer.add_method(protocols, sel, Imp::from_function(return_self as *const ()));
    }
    Ok(())
}

pub fn define_classes() -> Result<()> {
    NS_OBJECT.define_class(None, |class| {
        let class = threading::add_perform_selector_methods(kvo::add_methods(kvc::add_methods(
            add_ns_object_methods(class),
        )));
        super::coding::add_root_methods(class)
    })?;
    NS_PROXY.define_class(None, add_ns_proxy_methods)?;
    reparent_built_in_classes(NS_OBJECT.class())
}
