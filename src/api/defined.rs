//! Class handles with a known state type, and instance creation.

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::instance::StateDescriptor;
use super::{ClassBuilder, Error, Instance, Message, Object, Result, Retained, Target};
use crate::class::{Class, Id};
use crate::object;

// SAFETY: a compiled `alloc` has this signature by convention.
static ALLOC: Message<(), Retained> = unsafe { Message::foreign("alloc") };
// SAFETY: a compiled `init` has this signature by convention.
static INIT: Message<(), Retained> = unsafe { Message::foreign("init") };

/// A class whose instances store a `T`. It dereferences to the [`Class`].
pub struct Defined<T> {
    class: Class,
    offset: usize,
    is_foreign: bool,
    state: PhantomData<fn(T) -> T>,
}

impl<T: Send + Sync + 'static> Defined<T> {
    /// # Safety
    ///
    /// Instances of `class` that are created through the result have an `Instance<T>` at `offset`.
    /// Unless `is_foreign`, they need neither `+alloc` nor `-init`.
    pub(super) unsafe fn new(class: Class, offset: usize, is_foreign: bool) -> Self {
        Self {
            class,
            offset,
            is_foreign,
            state: PhantomData,
        }
    }

    /// Returns a typed handle to `class`, if it or a superclass was defined with state `T`.
    pub fn of(class: Class) -> Result<Self> {
        let (offset, is_foreign) = find_state(class, TypeId::of::<T>(), type_name::<T>())?;
        // SAFETY: `find_state` found a `T` at `offset`.
        Ok(unsafe { Self::new(class, offset, is_foreign) })
    }

    /// Returns a builder for a subclass whose instances also store a `U`.
    pub fn subclass<U: Send + Sync + 'static>(self, name: &str) -> ClassBuilder<U> {
        // SAFETY: the superclass was defined in Rust, or inherits from such a class and is foreign.
        unsafe { ClassBuilder::new(name, Some(self.class), self.is_foreign) }
    }

    /// Creates an instance with `state`. If a superclass is compiled, also sends `-init`.
    ///
    /// Rust superclasses use their default state, unless it is passed to [`Defined::with`].
    #[inline]
    pub fn create(self, state: T) -> Result<Retained<Instance<T>>> {
        self.send_init_if_foreign(self.alloc(state)?)
    }

    /// Like [`Defined::create`], but does not send `-init`, so the caller can send another
    /// initializer.
    #[inline]
    pub fn alloc(self, state: T) -> Result<Retained<Instance<T>>> {
        let id = allocate_instance(self.class, self.is_foreign)?;
        // SAFETY: `id` is an instance of this class, and this function owns a reference to it.
        Ok(unsafe { Retained::from_retained(Instance::init_state(id, self.offset, state)) })
    }

    #[inline]
    fn send_init_if_foreign(
        self,
        instance: Retained<Instance<T>>,
    ) -> Result<Retained<Instance<T>>> {
        if self.is_foreign {
            Retained::cast(send_init(instance.object())?)
        } else {
            Ok(instance)
        }
    }

    /// Returns an instance builder with `inherited` as the state of a superclass.
    pub fn with<P: Send + Sync + 'static>(self, inherited: P) -> Inherited<T> {
        Inherited {
            class: self,
            states: Vec::new(),
        }
        .with(inherited)
    }
}

/// Returns the offset of the state `type_id` in instances of `class`, and whether they must be
/// created with `+alloc` and `-init`.
#[inline]
fn find_state(class: Class, type_id: TypeId, type_name: &str) -> Result<(usize, bool)> {
    let state = StateDescriptor::find_by_type(class, type_id).ok_or_else(|| {
        Error::from_type_mismatch(format_args!("a class with a {type_name}"), class)
    })?;
    let is_foreign =
        StateDescriptor::from_class(class).is_none_or(|own_state| own_state.is_foreign);
    Ok((state.offset, is_foreign))
}

/// Returns a strong reference to a new instance of `class`.
#[inline]
fn allocate_instance(class: Class, is_foreign: bool) -> Result<Id> {
    if is_foreign {
        return send_alloc(class).map(Retained::into_id);
    }
    let id = object::create_instance(class, 0);
    assert!(!id.is_nil(), "failed to allocate an instance of {class}");
    Ok(id)
}

#[inline(never)]
fn send_alloc(class: Class) -> Result<Retained> {
    let object = class.send(&ALLOC, ())?;
    if !object.id().is_in_memory() || !object.is_kind_of(class) {
        return Err(Error::from_type_mismatch(
            format_args!("an instance of {class}"),
            format_args!("{object:?}"),
        ));
    }
    Ok(object)
}

#[inline(never)]
fn send_init(object: &Object) -> Result<Retained> {
    object.send(&INIT, ())
}

// SAFETY: instances of `self.class` have an `Instance<T>` at `self.offset`.
unsafe impl<T: Send + Sync + 'static> Target for Defined<T> {
    type This<'a> = &'a Instance<T>;
    const DEFAULT_OFFSET: usize = size_of::<Class>().next_multiple_of(align_of::<Instance<T>>());

    fn get_class_and_offset(self) -> (Class, usize) {
        (self.class, self.offset)
    }

    #[inline]
    unsafe fn receiver_from_id<'a>(receiver: Id, offset: usize) -> Result<Self::This<'a>> {
        // SAFETY: the caller guarantees that `receiver` is live and has an `Instance<T>` at
        // `offset`.
        unsafe { Instance::get_or_init_default(receiver, offset) }
    }

    #[inline]
    unsafe fn try_receiver_fast<'a>(receiver: Id, offset: usize) -> Option<Self::This<'a>> {
        // SAFETY: the caller guarantees that `receiver` is live and has an `Instance<T>` at
        // `offset`.
        unsafe { Instance::get_if_initialized(receiver, offset) }
    }
}

impl<T> Clone for Defined<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Defined<T> {}

impl<T> Deref for Defined<T> {
    type Target = Class;

    fn deref(&self) -> &Class {
        &self.class
    }
}

impl<T> fmt::Debug for Defined<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Defined<{}>({})", type_name::<T>(), self.class)
    }
}

/// Initializes the state of one superclass in a new instance.
type StateInitializer = Box<dyn FnOnce(Id) -> Result<()>>;

/// An instance builder that stores superclass states; see [`Defined::with`].
#[must_use = "there is no instance until `create` is called"]
pub struct Inherited<T> {
    class: Defined<T>,
    states: Vec<StateInitializer>,
}

impl<T: Send + Sync + 'static> Inherited<T> {
    /// Adds the state for another superclass.
    pub fn with<P: Send + Sync + 'static>(mut self, inherited: P) -> Self {
        let (class, own_offset) = self.class.get_class_and_offset();
        self.states.push(Box::new(move |object| {
            let ancestor = StateDescriptor::find_in_superclass_chain(class, |state| {
                state.type_id == TypeId::of::<P>() && state.offset != own_offset
            });
            let type_error = || {
                Error::from_type_mismatch(
                    format_args!("the state of a superclass of {class}"),
                    type_name::<P>(),
                )
            };
            // SAFETY: `create` keeps `object` alive, and a superclass stores a `P` at this offset.
            unsafe {
                Instance::init_state(object, ancestor.ok_or_else(type_error)?.1.offset, inherited)
            };
            Ok(())
        }));
        self
    }

    /// Creates the instance, with `state` as the class's own state.
    pub fn create(self, state: T) -> Result<Retained<Instance<T>>> {
        let instance = self.class.alloc(state)?;
        self.states
            .into_iter()
            .try_for_each(|initialize| initialize(instance.object().id()))?;
        self.class.send_init_if_foreign(instance)
    }
}

impl<T> fmt::Debug for Inherited<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Inherited").field(&self.class).finish()
    }
}
