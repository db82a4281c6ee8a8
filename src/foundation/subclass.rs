//! Subclasses of `NSObject` that are written in Rust.

use std::hash::{BuildHasher, Hash};

use super::invocation::{FORWARD_INVOCATION, METHOD_SIGNATURE_FOR_SELECTOR};
use super::object::{DESCRIPTION, HASH, IS_EQUAL, NS_OBJECT};
use super::{NSString, signature};
use crate::{Class, ClassBuilder, Dynamic, Instance, Object, Result, Retained, Sel};

/// Returns the class `NSObject`.
pub fn ns_object() -> Class {
    NS_OBJECT.class()
}

/// Like [`Class::define`], with `NSObject` as the superclass: instances can be stored in
/// collections and observed.
pub fn subclass<T: Send + Sync + 'static>(name: &str) -> ClassBuilder<T> {
    // SAFETY: `NSObject` has no ivars, and is thread-safe.
    unsafe { ClassBuilder::new(name, Some(ns_object()), false) }
}

/// Builder methods for classes created by [`subclass`].
impl<T: Send + Sync + 'static> ClassBuilder<T> {
    /// Sets the function that produces the string for `-description`, and therefore for `%@`.
    pub fn described_by(self, describe: impl Fn(&T) -> String + Send + Sync + 'static) -> Self {
        self.method(&DESCRIPTION, move |receiver, ()| {
            Retained::erase(NSString::new(&describe(receiver)))
        })
    }

    /// Configures instances as proxies for instances of `model`. Each message that `model`
    /// implements and this class does not is forwarded to `body` with its arguments. This uses
    /// `-forwardInvocation:`, so it applies to compiled callers and
    /// [`Message::foreign`](crate::Message::foreign).
    ///
    /// Values are converted as in
    /// [`Object::send_dynamic_foreign`](crate::Object::send_dynamic_foreign).
    pub fn standing_in_for(
        self,
        model: Class,
        body: impl Fn(&Instance<T>, Sel, Vec<Dynamic>) -> Result<Dynamic> + Send + Sync + 'static,
    ) -> Self {
        self.extend(&METHOD_SIGNATURE_FOR_SELECTOR, move |_, next, sel| {
            next.call(sel)?.map_or_else(
                || signature::find_method_signature(model, sel),
                |signature| Ok(Some(signature)),
            )
        })
        .method(&FORWARD_INVOCATION, move |receiver, invocation| {
            invocation.compute_result_with(|sel, arguments| body(receiver, sel, arguments))
        })
    }

    /// Implements `-isEqual:` and `-hash` with the state's `Eq` and `Hash`.
    pub fn compared_by_state(self) -> Self
    where
        T: Eq + Hash,
    {
        self.method(&HASH, |receiver, ()| {
            rustc_hash::FxBuildHasher.hash_one::<&T>(receiver) as usize
        })
        .method(&IS_EQUAL, |receiver, other| {
            has_equal_state(receiver, other)
        })
    }
}

/// Returns `true` if `other` has state of type `T` that equals the state of `receiver`.
pub(super) fn has_equal_state<T: PartialEq + 'static>(
    receiver: &Instance<T>,
    other: Option<&Object>,
) -> bool {
    other.is_some_and(|other| {
        other
            .cast::<Instance<T>>()
            .is_ok_and(|other| **other == **receiver)
    })
}
