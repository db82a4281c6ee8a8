//! Classes defined in Rust.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;

use super::definition::ClassDefinition;
use super::instance::{Factory, StateType};
use super::{
    Arguments, ClassSide, Defined, Instance, Message, Next, Object, Outcome, Patch, Result,
    Retained, Returned, Value,
};
use crate::abi::ClassRecord;
use crate::class::patch::Action;
use crate::class::{Class, Imp, Protocol};
use crate::process;
use crate::selector::Sel;

impl Class {
    /// Returns a builder for a subclass of [`Class::root`] whose instances store a `T`.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    /// use hotsend::{Class, Message};
    ///
    /// static NEXT: Message<(), u64> = Message::new("next");
    ///
    /// let tickets = Class::define::<AtomicU64>("Tickets")
    ///     .method(&NEXT, |this, ()| this.fetch_add(1, Relaxed))
    ///     .register()?;
    /// assert_eq!(tickets.create(7.into())?.send(&NEXT, ())?, 7);
    /// # Ok::<(), hotsend::Error>(())
    /// ```
    pub fn define<T: Send + Sync + 'static>(name: &str) -> ClassBuilder<T> {
        // SAFETY: the root class has no ivars, and is thread-safe.
        unsafe { ClassBuilder::new(name, Some(Class::root()), false) }
    }

    /// Returns a builder for a subclass of a compiled class. For a Rust superclass, use
    /// [`Defined::subclass`].
    ///
    /// # Safety
    ///
    /// Instances of this class must be safe to create with `+alloc` and `-init`, to use from
    /// several threads concurrently, and to release on any thread. Its `-dealloc` must free them
    /// with `object_dispose`, and must not send them a message that retains them.
    pub unsafe fn foreign_subclass<T: Send + Sync + 'static>(self, name: &str) -> ClassBuilder<T> {
        // SAFETY: the caller guarantees that this class can be subclassed.
        unsafe { ClassBuilder::new(name, Some(self), true) }
    }
}

/// A class definition in progress. [`ClassBuilder::register`] creates the class.
#[must_use = "a class does not exist until it is registered"]
pub struct ClassBuilder<T> {
    pub(super) definition: ClassDefinition,
    state: PhantomData<fn(T) -> T>,
}

// Reserved selectors, with the signatures that the runtime sends them with.
// SAFETY: a compiled `resolveInstanceMethod:` has this signature by convention.
static RESOLVE: Message<Sel, bool> = unsafe { Message::foreign("resolveInstanceMethod:") };
// SAFETY: a compiled `resolveClassMethod:` has this signature by convention.
static RESOLVE_CLASS: Message<Sel, bool> = unsafe { Message::foreign("resolveClassMethod:") };
// SAFETY: a compiled `forwardingTargetForSelector:` has this signature by convention.
static FORWARD: Message<Sel, Option<Retained>> =
    unsafe { Message::foreign("forwardingTargetForSelector:") };
// SAFETY: a compiled `initialize` has this signature by convention.
static INITIALIZE: Message = unsafe { Message::foreign("initialize") };

impl<T: Send + Sync + 'static> ClassBuilder<T> {
    /// # Safety
    ///
    /// `superclass` meets the requirements of [`Class::foreign_subclass`]. Unless `is_foreign`, its
    /// instances need neither `+alloc` nor `-init`.
    pub(crate) unsafe fn new(name: &str, superclass: Option<Class>, is_foreign: bool) -> Self {
        let mut builder = Self::new_builtin(name, superclass);
        builder.definition.is_foreign = is_foreign;
        builder.definition.reject_reserved_name();
        builder
    }

    /// Returns a builder for a built-in class, which may use a reserved name.
    pub(super) fn new_builtin(name: &str, superclass: Option<Class>) -> Self {
        Self {
            definition: ClassDefinition::new(name, superclass, const { StateType::of::<T>() }),
            state: PhantomData,
        }
    }

    fn update_members(mut self, update: impl FnOnce(Patch) -> Patch) -> Self {
        self.definition.members = update(self.definition.members);
        self
    }

    /// Adds an instance method, or overrides an inherited one.
    ///
    /// The body returns the result or a [`Result`] of it, and may be a function or any closure.
    pub fn method<A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        message: &Message<A, R>,
        body: impl for<'a> Fn(&'a Instance<T>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        let target = self.definition.get_instance_target();
        self.update_members(|members| {
            members.push_method::<Defined<T>, A, R, O>(target, Action::Add, message, body)
        })
    }

    /// Overrides an inherited method with a `body` that can call the inherited implementation. To
    /// send another message to `super`, use [`Instance::send_super`].
    pub fn extend<A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        message: &Message<A, R>,
        body: impl for<'a> Fn(&'a Instance<T>, Next<'a, A, R>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        let target = self.definition.get_instance_target();
        self.update_members(|members| {
            members.push_wrapper::<Defined<T>, A, R, O>(target, message, body)
        })
    }

    /// Adds a class method. `body` receives the class that the message was sent to.
    pub fn class_method<A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        message: &Message<A, R>,
        body: impl for<'a> Fn(Class, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        let target = ClassDefinition::get_metaclass_target();
        self.update_members(|members| {
            members.push_method::<ClassSide, A, R, O>(target, Action::Add, message, body)
        })
    }

    /// Adds a read-only property, with its getter.
    pub fn getter<V: Value, O: Outcome<V>>(
        self,
        name: &str,
        get: impl Fn(&Instance<T>) -> O + Send + Sync + 'static,
    ) -> Self {
        let target = self.definition.get_instance_target();
        self.update_members(|members| {
            members.push_property_with_getter::<Defined<T>, V, O>(target, name, ",R", get)
        })
    }

    /// Adds a property, with its getter and its setter, which is `setName:` for `name`.
    pub fn property<V: Value, O: Outcome<V>, P: Outcome<()>>(
        self,
        name: &str,
        get: impl Fn(&Instance<T>) -> O + Send + Sync + 'static,
        set: impl for<'a> Fn(&'a Instance<T>, V::Ref<'a>) -> P + Send + Sync + 'static,
    ) -> Self {
        let target = self.definition.get_instance_target();
        self.update_members(|members| {
            members.push_property_with_accessors::<Defined<T>, V, O, P>(target, name, get, set)
        })
    }

    /// Adopts `protocol`. The class must define or inherit the protocol's required methods.
    pub fn adopt(mut self, protocol: &'static Protocol) -> Self {
        self.definition.adopt(protocol);
        self
    }

    /// Sets the state factory for instances that compiled code creates with `+alloc`, and for
    /// subclass instances that are created without this state. `factory` runs on first access.
    pub fn default_state(mut self, factory: impl Fn() -> T + Send + Sync + 'static) -> Self {
        self.definition.default = Some(Box::new(Box::new(factory) as Factory<T>));
        self
    }

    /// Sets the `+initialize` body, which runs before the first message to this class and again for
    /// each subclass.
    pub fn initializer<O: Outcome<()>>(
        self,
        body: impl Fn(Class) -> O + Send + Sync + 'static,
    ) -> Self {
        self.class_method(&INITIALIZE, move |class, ()| body(class))
    }

    /// Sets the method resolver, which runs when an instance or class method is missing. `body`
    /// receives the class or its metaclass, and may add the method with a [`Patch`].
    pub fn resolver<O: Outcome<()>>(
        self,
        body: impl Fn(Class, Sel) -> O + Send + Sync + 'static,
    ) -> Self {
        let resolve = std::sync::Arc::new(move |class: Class, sel| {
            body(class, sel)
                .into_result()
                .map(|()| class.responds_to(sel))
        });
        let resolve_class_method = resolve.clone();
        self.class_method(&RESOLVE, move |class, sel| resolve(class, sel))
            .class_method(&RESOLVE_CLASS, move |class, sel| {
                resolve_class_method(class.meta(), sel)
            })
    }

    /// Sets `-forwardingTargetForSelector:`. `body` returns another receiver for a message that the
    /// instance does not implement.
    pub fn forwarder<O: Outcome<Option<Retained>>>(
        self,
        body: impl Fn(&Instance<T>, Sel) -> O + Send + Sync + 'static,
    ) -> Self {
        self.method(&FORWARD, body)
    }

    /// Registers the class at `symbol`, which compiled code links against; see
    /// [`export_class!`](crate::export_class).
    pub fn exported_as(mut self, symbol: &'static ClassSymbol) -> Self {
        self.definition.symbol = Some(symbol);
        self
    }

    /// Adds an instance method that does not need the state.
    pub(crate) fn add_untyped_method<A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        message: &Message<A, R>,
        body: impl for<'a> Fn(&'a Object, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.update_members(|members| {
            members.push_method::<Class, A, R, O>(
                (process::get_object_class(), 0),
                Action::Add,
                message,
                body,
            )
        })
    }

    /// Adds a method that safe messages cannot call. `name` must start with `-` or `+`.
    ///
    /// # Safety
    ///
    /// `imp` must have the signature that `types` encodes.
    pub(crate) unsafe fn add_raw_method(mut self, name: &CStr, types: &CStr, imp: Imp) -> Self {
        // SAFETY: the caller guarantees that `imp` has the signature that `types` encodes.
        unsafe { self.definition.add_raw_method(name, types, imp) };
        self
    }

    /// Creates and registers the class atomically. On error, no class is created.
    pub fn register(self) -> Result<Defined<T>> {
        let (offset, is_foreign) = (self.definition.offset, self.definition.is_foreign);
        let class = self.definition.register()?;
        // SAFETY: the definition placed a `T` at `offset`, and the builder's creator chose
        // `is_foreign`.
        Ok(unsafe { Defined::new(class, offset, is_foreign) })
    }
}

impl ClassBuilder<()> {
    /// Returns a builder for a root class. The class has no state, so it must not have a method
    /// that takes an `Instance`, and `create` must not be called on it.
    pub(crate) fn new_root(name: &str) -> Self {
        Self::new_builtin(name, None)
    }
}

impl<T> fmt::Debug for ClassBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassBuilder")
            .field("name", &self.definition.name)
            .field("superclass", &self.definition.superclass)
            .finish_non_exhaustive()
    }
}

/// Storage for a class, exported under the symbol that compiled code links against; see
/// [`export_class!`](crate::export_class).
#[repr(C)]
pub struct ClassSymbol {
    pub(super) record: ClassRecord,
    name: &'static str,
}

impl ClassSymbol {
    #[doc(hidden)]
    pub const fn new(name: &'static str) -> Self {
        Self {
            record: ClassRecord::new(),
            name,
        }
    }

    /// Returns the name of the class.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

impl fmt::Debug for ClassSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ClassSymbol").field(&self.name).finish()
    }
}

/// Declares the linker symbols that compiled code uses to subclass a class or to evaluate
/// `[Name new]`. Pass the `static` to [`ClassBuilder::exported_as`].
///
/// ```
/// hotsend::export_class!(static GREETER = "Greeter");
///
/// hotsend::Class::define::<()>("Greeter").exported_as(&GREETER).register()?;
/// # Ok::<(), hotsend::Error>(())
/// ```
#[macro_export]
macro_rules! export_class {
    ($vis:vis static $symbol:ident = $name:literal) => {
        #[used]
        #[unsafe(export_name = concat!("._OBJC_CLASS_", $name))]
        $vis static $symbol: $crate::ClassSymbol = $crate::ClassSymbol::new($name);
        const _: () = {
            #[used]
            #[unsafe(export_name = concat!("._OBJC_REF_CLASS_", $name))]
            static REFERENCE: &$crate::ClassSymbol = &$symbol;
        };
    };
}
