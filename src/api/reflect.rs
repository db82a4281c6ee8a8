//! Finding classes, selectors and protocols by name, and defining protocols.

use std::ffi::CString;

use super::error::to_c_name;
use super::{Arguments, ClassSide, ErrorKind, Message, Object, Result, Returned};
use crate::class::{Class, Description, Protocol, Requirement};
use crate::process;
use crate::selector::Sel;

impl Sel {
    /// Returns the selector for `name`, registering it if needed.
    pub fn named(name: &str) -> Result<Sel> {
        process::ensure_started();
        Ok(Sel::register(&to_c_name(name)?))
    }
}

impl Class {
    /// Returns the registered class named `name`.
    pub fn named(name: &str) -> Result<Class> {
        process::ensure_started();
        Class::lookup_by_name(&to_c_name(name)?)
            .ok_or_else(|| ErrorKind::UnknownClass(name.into()).into())
    }

    /// Returns all registered classes, superclasses first.
    pub fn all() -> impl ExactSizeIterator<Item = Class> {
        process::lock_runtime()
            .collect_registered_classes()
            .into_iter()
    }

    /// Returns the superclasses of this class, from the direct superclass to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Class> {
        std::iter::successors(self.superclass(), |class| class.superclass())
    }

    /// Returns the class as an object.
    #[inline]
    pub fn object(self) -> &'static Object {
        // SAFETY: a class is a non-nil object that is valid for the process lifetime.
        unsafe { Object::from_id(self.into()).unwrap_unchecked() }
    }

    /// Returns the patch target for this class's class methods.
    pub fn class_side(self) -> ClassSide {
        ClassSide(self)
    }

    /// Sends a message to the class.
    #[inline]
    pub fn send<A: Arguments, R: Returned>(
        self,
        message: &Message<A, R>,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        let id = self.into();
        // SAFETY: a class is not a tagged pointer, and is valid for the process lifetime.
        unsafe { message.send_unchecked(id, id.isa_unchecked(), arguments) }
    }
}

impl Protocol {
    /// Returns a builder for a protocol named `name`.
    pub fn define(name: &str) -> ProtocolBuilder {
        ProtocolBuilder {
            name: name.into(),
            adopted: Vec::new(),
            methods: Vec::new(),
        }
    }

    /// Returns the registered protocol named `name`, if any.
    pub fn find(name: &str) -> Option<&'static Protocol> {
        Protocol::named(&CString::new(name).ok()?)
    }
}

/// A protocol definition in progress.
#[derive(Debug)]
#[must_use = "a protocol does not exist until it is registered"]
pub struct ProtocolBuilder {
    name: String,
    adopted: Vec<&'static Protocol>,
    methods: Vec<(Requirement, Sel)>,
}

impl ProtocolBuilder {
    /// Declares a required instance method.
    pub fn required<A: Arguments, R: Returned>(self, message: &Message<A, R>) -> Self {
        self.method(
            message,
            Requirement {
                required: true,
                instance: true,
            },
        )
    }

    /// Declares an optional instance method.
    pub fn optional<A: Arguments, R: Returned>(self, message: &Message<A, R>) -> Self {
        self.method(
            message,
            Requirement {
                required: false,
                instance: true,
            },
        )
    }

    /// Declares an instance or class method, required or optional according to `requirement`.
    pub fn method<A: Arguments, R: Returned>(
        mut self,
        message: &Message<A, R>,
        requirement: Requirement,
    ) -> Self {
        self.methods.push((requirement, message.to_typed_sel()));
        self
    }

    /// Inherits all declarations of `protocol`.
    pub fn adopt(mut self, protocol: &'static Protocol) -> Self {
        self.adopted.push(protocol);
        self
    }

    /// Creates and registers the protocol atomically. On error, no protocol is created.
    pub fn register(self) -> Result<&'static Protocol> {
        let name = to_c_name(&self.name)?;
        let mut writer = process::lock_runtime();
        let (protocol, true) = writer.intern_protocol(name.into()) else {
            return Err(ErrorKind::ProtocolTaken(self.name).into());
        };
        for (requirement, sel) in self.methods {
            writer.add_protocol_method(
                protocol,
                requirement,
                Description {
                    sel,
                    extended_types: sel.types().unwrap_or_default(),
                },
            );
        }
        self.adopted
            .into_iter()
            .for_each(|adopted| writer.add_adopted_protocol(protocol, adopted));
        writer.register_protocol(protocol);
        Ok(protocol)
    }
}
