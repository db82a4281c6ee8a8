//! The trait for classes backed by [`CowStorage`], and the creation of their instances.

use super::cow_storage::{CowStorage, MutableStorage};
use crate::ext::object;
use crate::foundation::declare::ClassDeclaration;
use crate::foundation::exception::raise;
use crate::{Class, Defined, Object, ObjectType, Result, Retained, Target};

/// A class whose first ivar is a [`CowStorage`].
///
/// # Safety
///
/// Every reference to the type points to an instance of the class of `class_declaration`.
pub unsafe trait Container: ObjectType + Sized {
    type Value: Clone + 'static;
    /// The mutable subclass.
    type Mutable: ObjectType;

    fn class_declaration() -> &'static ClassDeclaration<CowStorage<Self::Value>>;
    fn mutable_class() -> Class;
    /// Returns `true` if `class` is the declared, the immutable or the mutable class.
    fn is_builtin_class(class: Class) -> bool;

    /// Returns the class of immutable instances: the declared class, or a subclass with no ivars.
    #[inline]
    fn immutable_class() -> Class {
        Self::class_declaration().class()
    }

    /// Returns the storage, or `None` if it is uninitialized.
    #[inline(always)]
    fn find_storage(&self) -> Option<&CowStorage<Self::Value>> {
        let offset = Defined::<CowStorage<Self::Value>>::DEFAULT_OFFSET;
        // SAFETY: the trait's contract guarantees that the first ivar is a `CowStorage`.
        let instance = unsafe {
            Defined::<CowStorage<Self::Value>>::try_receiver_fast(self.object().id(), offset)
        };
        instance.map(|instance| &**instance)
    }

    #[inline(always)]
    fn storage(&self) -> Result<&CowStorage<Self::Value>> {
        self.find_storage()
            .ok_or_else(|| create_misuse_error(self.object(), "has not been initialised"))
    }

    #[inline(always)]
    fn mutable_storage(&self) -> Result<&MutableStorage<Self::Value>> {
        match self.storage()? {
            CowStorage::Mutable(storage) => Ok(storage),
            CowStorage::Immutable(_) => Err(create_misuse_error(self.object(), "is immutable")),
        }
    }

    #[inline]
    fn new_immutable(value: Self::Value) -> Retained<Self> {
        // SAFETY: `immutable_class` is this type's class, or a subclass.
        unsafe {
            create_with_storage::<Self, _>(Self::immutable_class(), CowStorage::new(value, false))
        }
    }

    #[inline]
    fn new_mutable(value: Self::Value) -> Retained<Self::Mutable> {
        // SAFETY: `mutable_class` is the class of `Self::Mutable`.
        unsafe {
            create_with_storage::<Self, _>(Self::mutable_class(), CowStorage::new(value, true))
        }
    }

    /// Stores `value` in `receiver`. An already initialized `receiver` keeps its contents.
    fn initialize_storage(receiver: &Object, value: Self::Value) -> Result<Retained> {
        let contents = CowStorage::new(value, receiver.is_kind_of(Self::mutable_class()));
        Self::class_declaration()
            .get()
            .init_state(receiver, contents)?;
        if receiver.isa() == Self::class_declaration().class() {
            // SAFETY: both classes have the same instance layout.
            unsafe { receiver.id().swap_isa(Self::immutable_class()) };
        }
        Ok(Retained::new(receiver))
    }
}

/// # Safety
///
/// `class` is the class of `O`, or a subclass.
#[inline]
unsafe fn create_with_storage<C: Container, O: ObjectType>(
    class: Class,
    contents: CowStorage<C::Value>,
) -> Retained<O> {
    // SAFETY: the new object is returned at +1.
    let object = unsafe { Retained::from_id(object::create_instance(class, 0)) }
        .expect("out of memory allocating a container");
    C::class_declaration()
        .get()
        .init_state(&object, contents)
        .expect("the class's state type is this storage type");
    // SAFETY: the caller guarantees that instances of `class` are valid as `O`.
    unsafe { super::declare::cast_retained_unchecked(object) }
}

#[cold]
#[inline(never)]
fn create_misuse_error(object: &Object, problem: &str) -> crate::Error {
    raise(
        "NSInternalInconsistencyException",
        format_args!("{object:?} {problem}"),
    )
}
