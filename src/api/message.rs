//! Selectors with Rust signatures.

use std::borrow::Cow;
use std::ffi::CString;
use std::fmt;
use std::marker::PhantomData;

use super::signature_check::record_rust_method;
use super::{Arguments, Error, ErrorKind, Object, Result, Returned, call};
use crate::class::thunk::InlineCache;
use crate::class::{Class, Id};
use crate::dispatch::kinds::SignatureKinds;
use crate::selector::Sel;
use crate::sync::{Acquire, AtomicUsize, Release};

/// A selector, with the types of its arguments and result.
///
/// It is also an inline cache, shared by all threads, that observes every method change
/// immediately. Store it in a `static` so that the cache is reused.
///
/// ```
/// use hotsend::{Message, Retained};
///
/// static COUNT: Message<(), usize> = Message::new("count");
/// static ADD: Message<Retained> = Message::new("addObject:");
/// static MOVE: Message<(f64, f64), bool> = Message::new("moveToX:y:");
/// ```
pub struct Message<A = (), R = ()> {
    inline_cache: InlineCache,
    name: Cow<'static, str>,
    /// The selector's address, or zero before registration. A `OnceLock` could block a send (P1).
    sel: AtomicUsize,
    allows_foreign: bool,
    signature: PhantomData<fn(A) -> R>,
}

/// Returns the reason that `name` is not a valid selector for `argument_count` arguments, if any.
const fn find_selector_error(name: &str, argument_count: usize) -> Option<&'static str> {
    let (mut rest, mut colon_count) = (name.as_bytes(), 0);
    while let [byte, tail @ ..] = rest {
        match byte {
            0 => return Some("the name contains a NUL byte"),
            b':' => colon_count += 1,
            _ => {}
        }
        rest = tail;
    }
    if name.is_empty() {
        Some("the name is empty")
    } else if colon_count != argument_count {
        Some("a selector needs one colon for each argument")
    } else {
        None
    }
}

impl<A: Arguments, R: Returned> Message<A, R> {
    /// Creates a message for methods written in Rust. Sending it to any other method is an error.
    ///
    /// # Panics
    ///
    /// Panics unless `name` has one colon per argument. In a `static`, this is a compile error.
    pub const fn new(name: &'static str) -> Self {
        Self::from_static_name(name, false)
    }

    /// Creates a message that may also call, replace and wrap compiled methods.
    ///
    /// Their encodings are still checked, but an encoding cannot show that a method is safe.
    ///
    /// # Safety
    ///
    /// Every compiled method named `name` that the message is used with must meet these
    /// requirements:
    /// - It is safe to call with any values of these types, on any thread that has a reference to
    ///   the receiver.
    /// - It follows the ARC ownership conventions of its method family.
    /// - Any object that it throws is safe to use on any thread, and it throws no C++ exception.
    /// - If it is replaced or wrapped, its callers accept any value that the new body returns.
    pub const unsafe fn foreign(name: &'static str) -> Self {
        Self::from_static_name(name, true)
    }

    /// Like [`Message::new`], for a `name` that is known only at run time.
    pub fn named(name: &str) -> Result<Self> {
        match find_selector_error(name, A::VALUE_KINDS.len()) {
            None => Ok(Self::from_parts(Cow::Owned(name.into()), false)),
            Some(reason) => Err(ErrorKind::BadName {
                name: name.into(),
                reason,
            }
            .into()),
        }
    }

    const fn from_static_name(name: &'static str, allows_foreign: bool) -> Self {
        if let Some(reason) = find_selector_error(name, A::VALUE_KINDS.len()) {
            panic!("{}", reason);
        }
        Self::from_parts(Cow::Borrowed(name), allows_foreign)
    }

    const fn from_parts(name: Cow<'static, str>, allows_foreign: bool) -> Self {
        Self {
            inline_cache: InlineCache::new(),
            name,
            sel: AtomicUsize::new(0),
            allows_foreign,
            signature: PhantomData,
        }
    }

    /// Returns the selector.
    #[inline]
    pub fn sel(&self) -> Sel {
        // ORDERING: Acquire pairs with the Release store in `register_selector`.
        match self.sel.load(Acquire) {
            0 => self.register_selector(),
            // SAFETY: `register_selector` stored the address of a selector.
            address => unsafe { Sel::from_address(address) },
        }
    }

    #[cold]
    fn register_selector(&self) -> Sel {
        let sel = Sel::named(&self.name).expect("the constructor validated `name`");
        self.sel.store(sel.address(), Release);
        sel
    }

    /// Returns the type encoding of the signature.
    pub fn types(&self) -> CString {
        call::get_signature_descriptor::<A, R>()
            .encode_types()
            .into()
    }

    /// Returns the selector, typed with the signature's encoding.
    pub(super) fn to_typed_sel(&self) -> Sel {
        self.sel().with_types(&self.types())
    }

    /// Must be called before a method with this selector and signature is published.
    pub(super) fn record_definition(&self) {
        record_rust_method(self.sel(), SignatureKinds::from_types(&self.types()));
    }

    /// Must be called before the methods for `self` and `other` are exchanged. Each selector may
    /// then reach any later method of the other, so all of its raw sends are checked.
    pub(super) fn record_exchange(&self, other: &Self) {
        for message in [self, other] {
            record_rust_method(message.sel(), SignatureKinds::UNSUPPORTED);
        }
    }

    pub(super) fn allows_foreign(&self) -> bool {
        self.allows_foreign
    }

    /// Sends the message to `receiver` with method lookup starting at `class`, like a `super` send.
    pub fn send_from(&self, class: Class, receiver: &Object, arguments: A::Refs<'_>) -> Result<R> {
        if !receiver.is_kind_of(class) {
            return Err(Error::from_type_mismatch(
                format_args!("an instance of {class}"),
                format_args!("{receiver:?}"),
            ));
        }
        // SAFETY: `receiver` is borrowed, and `is_kind_of` confirmed that it is an instance of
        // `class`.
        unsafe { self.send_unchecked(receiver.id(), class, arguments) }
    }

    /// # Safety
    ///
    /// `receiver` must be a live instance of `class`.
    #[inline]
    pub(super) unsafe fn send_unchecked(
        &self,
        receiver: Id,
        class: Class,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        let thunk = self.inline_cache.get_or_insert_with(class, move || {
            class.get_typed_thunk(
                self.sel(),
                call::get_signature_descriptor::<A, R>(),
                self.allows_foreign,
            )
        });
        // SAFETY: the inline cache stores only thunks with this signature, and the caller
        // guarantees that `receiver` is a live instance of `class`.
        unsafe { call::call_thunk::<A, R>(receiver, thunk, arguments) }
    }
}

impl<A: Arguments, R: Returned> fmt::Debug for Message<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Message")
            .field(&self.name)
            .field(&self.types())
            .finish()
    }
}
