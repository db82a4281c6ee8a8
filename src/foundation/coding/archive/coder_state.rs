//! State shared by the archiver and the unarchiver.
//!
//! A failure is not thrown through the enclosing `NSCoding` methods, because unwinding would leak
//! the references they own. It is stored here until they return, and their remaining coder calls
//! are no-ops.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::overrides::NameTable;
use crate::ext::object::Id;
use crate::foundation::coding::model::{Schema, SchemaCache};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::object::resolve_imp;
use crate::foundation::raise;
use crate::foundation::recursion_limit::{DepthLimiter, MAX_CHAIN_LENGTH};
use crate::{Arguments, Class, Instance, Message, Object, Result, Retained, Returned, Sel, Weak};

// SAFETY: a compiled `supportsSecureCoding` has this signature by convention.
static SUPPORTS_SECURE_CODING: Message<(), bool> =
    unsafe { Message::foreign("supportsSecureCoding") };

pub struct CoderState {
    /// The `NSCoder` instance that owns this state.
    pub coder: Cell<Id>,
    delegate: RefCell<Option<Weak>>,
    pub class_names: RefCell<NameTable>,
    pub depth: DepthLimiter,
    pub is_secure: Cell<bool>,
    /// Whether the outermost call raises an exception named `exception_name` on failure.
    pub raises_exceptions: Cell<bool>,
    exception_name: &'static str,
    pub failure: RefCell<Option<DataError>>,
    /// The number of objects that the current object has coded without a key.
    unkeyed_count: Cell<usize>,
    schemas: RefCell<SchemaCache>,
}

impl CoderState {
    pub fn new(is_secure: bool, raises_exceptions: bool, exception_name: &'static str) -> Self {
        Self {
            coder: Id::NIL.into(),
            delegate: RefCell::default(),
            class_names: RefCell::default(),
            depth: DepthLimiter::new(MAX_CHAIN_LENGTH),
            is_secure: is_secure.into(),
            raises_exceptions: raises_exceptions.into(),
            exception_name,
            failure: RefCell::new(None),
            unkeyed_count: Cell::new(0),
            schemas: RefCell::default(),
        }
    }

    #[inline]
    pub fn coder(&self) -> &Object {
        // SAFETY: `self` is borrowed from the `coder` object, so that object is alive.
        unsafe { Object::from_id(self.coder.get()) }.expect("the initializer sets `coder`")
    }

    #[inline]
    pub fn has_delegate(&self) -> bool {
        self.delegate.borrow().is_some()
    }

    pub fn delegate(&self) -> Option<Retained> {
        self.delegate.borrow().as_ref()?.upgrade()
    }

    pub fn set_delegate(&self, delegate: Option<&Object>) {
        self.delegate.replace(delegate.map(Weak::new));
    }

    /// Sends `message` to the delegate. Returns `None` if it does not implement that.
    pub fn send_to_delegate<A: Arguments, R: Returned>(
        &self,
        message: &Message<A, R>,
        arguments: A::Refs<'_>,
    ) -> Result<Option<R>> {
        let delegate = self.delegate();
        let delegate = delegate.filter(|delegate| delegate.responds_to(message.sel()));
        (delegate.map(|delegate| delegate.send(message, arguments))).transpose()
    }

    /// Runs `operation` for a coder method and stores its failure. After a failure, returns zero or
    /// nil, or raises if this is the outermost call and `raises_exceptions` is set.
    #[inline]
    pub fn run_operation<T: Default>(
        &self,
        operation: impl FnOnce() -> CodingResult<T>,
    ) -> Result<T> {
        if self.failure.borrow().is_none() {
            match operation() {
                Ok(value) => return Ok(value),
                Err(failure) => self.failure.replace(Some(failure)),
            };
        }
        match &*self.failure.borrow() {
            Some(failure) if self.raises_exceptions.get() && self.depth.current_depth() == 0 => {
                Err(raise(self.exception_name, failure))
            }
            _ => Ok(T::default()),
        }
    }

    /// Runs an object's `NSCoding` method, and returns any failure that was stored during the call.
    #[inline]
    pub fn run_coding_method<T>(&self, method: impl FnOnce() -> Result<T>) -> CodingResult<T> {
        self.depth.run_nested(|| {
            let outer = self.unkeyed_count.replace(0);
            let result = method();
            self.unkeyed_count.set(outer);
            self.failure.take().map_or_else(|| Ok(result?), Err)
        })
    }

    /// Returns the key for the next object that is coded without one.
    pub fn generate_key(&self) -> String {
        format!(
            "${}",
            self.unkeyed_count.replace(self.unkeyed_count.get() + 1)
        )
    }

    #[inline]
    pub fn get_schema(&self, class: Class) -> CodingResult<Rc<Retained<Instance<Schema>>>> {
        self.schemas.try_borrow_mut().map_or_else(
            |_| Schema::get_or_create(class).map(Rc::new),
            |mut schemas| schemas.get_or_insert(class),
        )
    }

    /// Checks that `class` supports secure coding, if that is required.
    pub fn check_secure_coding(&self, class: Class) -> CodingResult<()> {
        let is_accepted = !self.is_secure.get()
            || class.meta().responds_to(SUPPORTS_SECURE_CODING.sel())
                && class.send(&SUPPORTS_SECURE_CODING, ())?;
        is_accepted
            .ok_or_else(|| DataError::new(format_args!("{class} does not support secure coding")))
    }
}

/// Checks that `class` implements the `NSCoding` selector `method`.
pub fn check_coding_method(class: Class, method: Sel) -> CodingResult<()> {
    resolve_imp(class, method)?.map(drop).ok_or_else(|| {
        DataError::new(format_args!(
            "{class} has no -{method}; it must implement NSCoding or inherit from HSModel"
        ))
    })
}
