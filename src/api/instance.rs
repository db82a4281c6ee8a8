//! Rust state inside objects.

use std::alloc::Layout;
use std::any::{Any, TypeId, type_name};
use std::cell::{Cell, UnsafeCell};
use std::mem::{self, MaybeUninit};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, ptr};

use super::{Arguments, Error, ErrorKind, Message, Object, ObjectType, Result, Returned};
use crate::class::{Class, Id};
use crate::selector::Sel;
use crate::sync::bit_lock::{self, BitLockGuard};
use crate::sync::{Acquire, AtomicUsize, Relaxed, Trie};

/// Value of `Instance::object` after the state has been dropped.
const STATE_DROPPED: usize = 2;

/// Keyed by class address. Classes that have state are never disposed.
static STATES: Trie<StateDescriptor> = Trie::new();

/// Creates the default state for a class.
pub(super) type Factory<T> = Box<dyn Fn() -> T + Send + Sync>;
/// A boxed [`Factory`] for the state type.
pub(super) type ErasedFactory = Box<dyn Any + Send + Sync>;

/// The properties of a state type that defining a class requires.
pub(super) struct StateType {
    pub id: TypeId,
    /// The layout of the [`Instance`].
    pub layout: Layout,
    /// The IMP of `.cxx_destruct`, if the state must be dropped.
    pub destructor: Option<unsafe extern "C" fn(Id, Sel)>,
}

impl StateType {
    pub const fn of<T: 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            layout: Layout::new::<Instance<T>>(),
            destructor: match mem::needs_drop::<T>() {
                true => Some(Instance::<T>::destruct_state),
                false => None,
            },
        }
    }
}

/// Describes the Rust state that a class stores in its instances.
pub(super) struct StateDescriptor {
    pub type_id: TypeId,
    pub offset: usize,
    /// Whether the class or an ancestor is compiled.
    pub is_foreign: bool,
    pub default: Option<ErasedFactory>,
}

impl StateDescriptor {
    pub fn from_class(class: Class) -> Option<&'static StateDescriptor> {
        STATES.get(Class::as_ptr(class).addr())
    }

    /// Records the state of a class that is not registered yet. The caller holds the runtime lock,
    /// so no other insertion races with this one.
    pub fn register_for_class(self, class: Class) {
        let descriptor = Cell::new(Some(self));
        STATES.get_or_insert_with(Class::as_ptr(class).addr(), || {
            descriptor.take().expect("the descriptor is created once")
        });
    }

    /// Returns the first state of type `type_id` in the superclass chain of `class`.
    #[inline]
    pub fn find_by_type(class: Class, type_id: TypeId) -> Option<&'static StateDescriptor> {
        Some(Self::find_in_superclass_chain(class, |state| state.type_id == type_id)?.1)
    }

    /// Returns the state at `offset` in instances of `class`, with the class that defines it.
    pub fn find_by_offset(
        class: Class,
        offset: usize,
    ) -> Option<(Class, &'static StateDescriptor)> {
        Self::find_in_superclass_chain(class, |state| state.offset == offset)
    }

    /// Returns the first class in the superclass chain of `class` whose state matches `predicate`.
    #[inline]
    pub fn find_in_superclass_chain(
        class: Class,
        predicate: impl Fn(&StateDescriptor) -> bool,
    ) -> Option<(Class, &'static StateDescriptor)> {
        class.find_in_superclass_chain(|class| {
            StateDescriptor::from_class(class)
                .filter(|state| predicate(state))
                .map(|state| (class, state))
        })
    }
}

/// Returns the `Instance::object` field of the state at `offset`.
///
/// # Safety
///
/// `object` must be live for `'a` and have an `Instance` at `offset`.
#[inline]
unsafe fn get_state_word<'a>(object: Id, offset: usize) -> &'a AtomicUsize {
    // SAFETY: `Instance` is `repr(C)`, and this is its first field.
    unsafe { &*object.0.byte_add(offset).cast() }
}

/// Locks `word` for initialization. Returns `None` if it already contains `address`.
#[inline]
fn lock_if_uninitialized(word: &AtomicUsize, address: usize) -> Option<BitLockGuard<'_>> {
    // ORDERING: Acquire pairs with the Release store in `BitLockGuard::drop`.
    bit_lock::retry_while_held(word, move || match word.load(Acquire) {
        current if current == address => Some(None),
        current => BitLockGuard::try_lock(word, current).map(Some),
    })
}

/// Returns the factory for the state at `offset`, unless that state has been dropped.
///
/// # Safety
///
/// `object` must be live and have an `Instance` at `offset`.
#[inline(never)]
unsafe fn find_default_factory(
    object: Id,
    offset: usize,
    type_name: &'static str,
) -> Result<&'static ErasedFactory> {
    // SAFETY: the caller guarantees that `object` is live and has an `Instance` at `offset`.
    let (class, word) = unsafe { (object.isa(), get_state_word(object, offset)) };
    let class = class.expect("a live object has a class");
    let factory = StateDescriptor::find_by_offset(class, offset)
        .and_then(|(_, state)| state.default.as_ref())
        .filter(|_| word.load(Relaxed) != STATE_DROPPED);
    factory.ok_or_else(|| {
        ErrorKind::NoState {
            class: class.to_string(),
            state: type_name,
        }
        .into()
    })
}

/// Marks the next state of type `type_id` in `object` as dropped, starting at its own class. Returns
/// the offset of that state if it was initialized.
///
/// # Safety
///
/// The caller must have exclusive access to `object`.
#[inline]
unsafe fn mark_next_state_dropped(object: Id, type_id: TypeId) -> Option<usize> {
    // SAFETY: `object` is allocated, and has an `Instance` for each state in its superclass chain.
    unsafe {
        let (_, state) = StateDescriptor::find_in_superclass_chain(object.isa()?, |state| {
            state.type_id == type_id
                && get_state_word(object, state.offset).load(Relaxed) != STATE_DROPPED
        })?;
        let word = get_state_word(object, state.offset);
        let was_initialized = word.load(Relaxed) == object.0.addr();
        word.store(STATE_DROPPED, Relaxed);
        was_initialized.then_some(state.offset)
    }
}

#[cold]
#[inline(never)]
fn create_cast_error(object: &Object, type_name: &str) -> Error {
    Error::from_type_mismatch(
        format_args!("an object with a {type_name}"),
        format_args!("{object:?}"),
    )
}

/// An object that has Rust state of type `T`. It dereferences to the state.
///
/// It is accessible only by reference or through a [`Retained`](super::Retained).
#[repr(C)]
pub struct Instance<T> {
    /// The address of the containing object, once `state` is initialized. Before that, a bit lock
    /// that is held while `state` is written.
    object: AtomicUsize,
    state: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the state is written once before it is shared, and dropped on any thread.
unsafe impl<T: Send + Sync> Sync for Instance<T> {}

impl<T: 'static> Instance<T> {
    /// # Safety
    ///
    /// `object` must be live and have an `Instance<T>` at `offset`, whose state may be
    /// uninitialized. Every function that takes `object` and `offset` has this precondition.
    #[inline]
    unsafe fn from_offset_unchecked<'a>(object: Id, offset: usize) -> &'a Self {
        // SAFETY: the caller guarantees an `Instance<T>` at `offset`, and all-zero bytes are valid.
        unsafe { &*object.0.byte_add(offset).cast() }
    }

    /// Returns the instance, or `None` if its state is uninitialized.
    #[inline]
    pub(super) unsafe fn get_if_initialized<'a>(object: Id, offset: usize) -> Option<&'a Self> {
        // SAFETY: the caller guarantees that `object` is live and has an `Instance<T>` at `offset`.
        let instance = unsafe { Self::from_offset_unchecked(object, offset) };
        // ORDERING: Acquire pairs with the Release store that unlocks the bit lock in `init_state`.
        (instance.object.load(Acquire) == object.0.addr()).then_some(instance)
    }

    /// Returns the instance, first initializing it with the default state if needed.
    #[inline]
    pub(super) unsafe fn get_or_init_default<'a>(object: Id, offset: usize) -> Result<&'a Self> {
        // SAFETY: the caller guarantees that `object` is live and has an `Instance<T>` at `offset`.
        unsafe {
            Self::get_if_initialized(object, offset)
                .map_or_else(|| Self::init_default_state(object, offset), Ok)
        }
    }

    /// Initializes the default state, which `+alloc` from compiled code does not do.
    #[cold]
    #[inline(never)]
    unsafe fn init_default_state<'a>(object: Id, offset: usize) -> Result<&'a Self> {
        // SAFETY: the caller guarantees that `object` is live and has an `Instance<T>` at `offset`.
        unsafe {
            let factory = find_default_factory(object, offset, type_name::<T>())?
                .downcast_ref::<Factory<T>>()
                .expect("the factory at `offset` creates the state at `offset`");
            Ok(Self::init_state(object, offset, factory()))
        }
    }

    /// Initializes the instance with `state`, unless another thread initializes it first.
    #[inline]
    pub(super) unsafe fn init_state<'a>(object: Id, offset: usize, state: T) -> &'a Self {
        // SAFETY: the caller guarantees that `object` is live and has an `Instance<T>` at `offset`.
        let (instance, address) = (
            unsafe { Self::from_offset_unchecked(object, offset) },
            object.0.expose_provenance(),
        );
        if let Some(mut guard) = lock_if_uninitialized(&instance.object, address) {
            // SAFETY: the bit lock grants exclusive access to the state. If a `fork` interrupts the
            // write, the child sees the state as uninitialized and overwrites it.
            unsafe { (*instance.state.get()).write(state) };
            guard.payload = address;
        }
        instance
    }

    /// Implements `.cxx_destruct` for each class with state `T`. Subclasses run first.
    unsafe extern "C" fn destruct_state(object: Id, _: Sel) {
        // SAFETY: the runtime calls this once per such class, with exclusive access to `object`.
        unsafe {
            if let Some(offset) = mark_next_state_dropped(object, TypeId::of::<T>()) {
                let instance = Self::from_offset_unchecked(object, offset);
                // The panic hook has reported any panic, and the object must still be freed.
                let drop_state = || (*instance.state.get()).assume_init_drop();
                if let Err(payload) = catch_unwind(AssertUnwindSafe(drop_state)) {
                    crate::exception::resume_if_thread_exit(&*payload);
                }
            }
        }
    }

    /// Sends a message.
    #[inline]
    pub fn send<A: Arguments, R: Returned>(
        &self,
        message: &Message<A, R>,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        let id = self.object().id();
        // SAFETY: `self` borrows the object, and an object with state is not a tagged pointer.
        unsafe { message.send_unchecked(id, id.isa_unchecked(), arguments) }
    }

    /// Sends `message` to `super`: lookup starts at the superclass of the class that defines this
    /// state.
    pub fn send_super<A: Arguments, R: Returned>(
        &self,
        message: &Message<A, R>,
        arguments: A::Refs<'_>,
    ) -> Result<R> {
        let object = self.object();
        let offset = ptr::from_ref(self).addr() - object.id().0.addr();
        let superclass = StateDescriptor::find_by_offset(object.class(), offset)
            .and_then(|(owner, _)| owner.superclass());
        let superclass =
            superclass.ok_or_else(|| ErrorKind::Unrecognized(message.sel().to_string()))?;
        // SAFETY: `object` is live, and `superclass` is in its superclass chain.
        unsafe { message.send_unchecked(object.id(), superclass, arguments) }
    }

    /// Returns the containing object.
    #[inline]
    pub fn object(&self) -> &Object {
        // SAFETY: an `&Instance` is exposed only after initialization, when `self.object` is the
        // address of the containing object.
        unsafe {
            let id = Id(ptr::with_exposed_provenance_mut(self.object.load(Relaxed)));
            Object::from_id(id).unwrap_unchecked()
        }
    }
}

// SAFETY: `cast` returns state that is stored inside the same object. Only `Send + Sync` state is
// ever stored. Repeating that bound here would reject recursive state types, because the compiler
// could not prove it for them.
unsafe impl<T: 'static> ObjectType for Instance<T> {
    #[inline]
    fn object(&self) -> &Object {
        Instance::object(self)
    }

    #[inline]
    fn cast(object: &Object) -> Result<&Self> {
        match StateDescriptor::find_by_type(object.isa(), TypeId::of::<T>()) {
            // SAFETY: the object's class or a superclass stores a `T` at `state.offset`.
            Some(state) => unsafe { Self::get_or_init_default(object.id(), state.offset) },
            None => Err(create_cast_error(object, type_name::<T>())),
        }
    }
}

impl<T> Deref for Instance<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: an `&Instance` is exposed only after the state is initialized.
        unsafe { (*self.state.get()).assume_init_ref() }
    }
}

impl<T: fmt::Debug + 'static> fmt::Debug for Instance<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ", self.object())?;
        T::fmt(self, f)
    }
}
