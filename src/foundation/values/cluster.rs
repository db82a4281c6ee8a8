//! Subclasses of the class clusters: arrays, dictionaries, sets, strings and data.
//!
//! - *primitives-use-storage*: our primitive methods access the inherited storage, so an override
//!   can call `super`, and a subclass need not override any.
//! - *derived-methods-use-primitives*: if a subclass overrides a primitive, all other methods send
//!   the primitives to its instances. Instances of our own classes pay one class comparison.
//! - *own-storage*: a subclass that overrides `-count` or `-length` stores the contents itself, so
//!   initializers pass them to its own initializer or to its mutating primitives.

use super::container::Container;
use super::cow_storage::{CowStorage, MutableStorage, View};
use super::declare::require_non_nil;
use crate::ext::exception::{catch_exception, unwind_with_error};
use crate::ext::object;
use crate::foundation::object::INIT;
use crate::{Class, Message, Object, Result, Retained, Sel};

// SAFETY: a compiled `count` has this signature by convention.
pub static COUNT: Message<(), usize> = unsafe { Message::foreign("count") };
// SAFETY: a compiled `length` has this signature by convention.
pub static LENGTH: Message<(), usize> = unsafe { Message::foreign("length") };
// SAFETY: a compiled `initWithCapacity:` has this signature by convention.
static INIT_WITH_CAPACITY: Message<usize, Retained> =
    unsafe { Message::foreign("initWithCapacity:") };

/// Returns the result of a subclass's primitive, in a public function that cannot return an error.
#[inline]
pub fn unwrap_or_unwind<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| unwind_with_error(error))
}

/// Sends `+alloc` to `class`.
pub fn allocate_instance(class: Class) -> Result<Retained> {
    // SAFETY: `+alloc` returns a +1 reference.
    let object = unsafe { Retained::from_id(catch_exception(|| object::alloc(class, false))?) };
    require_non_nil(object, "the result of +alloc")
}

/// A [`Container`] whose subclasses may override its primitive methods.
pub trait ClassCluster: Container {
    /// Returns `-count` or `-length`.
    fn size_selector() -> Sel;
    /// Returns the other primitives that read the contents.
    fn getter_selectors() -> impl IntoIterator<Item = Sel>;
    /// Returns the primitives of the mutable class.
    fn mutator_selectors() -> impl IntoIterator<Item = Sel>;
    /// Returns the initializer that takes the contents as a C array.
    fn designated_initializer() -> Sel;

    fn create_empty_value() -> Self::Value;
    fn get_size(value: &Self::Value) -> usize;
    fn send_designated_initializer(receiver: &Object, value: &Self::Value) -> Result<Retained>;
    /// Copies the contents of `receiver` by sending it the primitives.
    fn read_with_primitives(receiver: &Object) -> Result<Self::Value>;
    /// Adds `value` to the contents of `receiver` by sending it the primitives.
    fn add_with_primitives(receiver: &Object, value: &Self::Value) -> Result<()>;

    /// Returns `true` if the method of `class` for `sel` is not built in. Runs no user code.
    #[inline(never)]
    fn is_overridden(class: Class, sel: Sel) -> bool {
        class.method(sel).is_some_and(|method| {
            let owner = method.owner();
            !Self::is_builtin_class(owner) && !Self::mutable_class().is_subclass_of(owner)
        })
    }

    /// See *own-storage*.
    #[inline]
    fn has_own_storage(class: Class) -> bool {
        !Self::is_builtin_class(class) && Self::is_overridden(class, Self::size_selector())
    }

    #[cold]
    #[inline(never)]
    fn overrides_getter(class: Class) -> bool {
        let mut selectors = Self::getter_selectors().into_iter();
        Self::has_own_storage(class) || selectors.any(|sel| Self::is_overridden(class, sel))
    }

    #[cold]
    #[inline(never)]
    fn overrides_primitive(class: Class) -> bool {
        let mut selectors = Self::mutator_selectors().into_iter();
        Self::overrides_getter(class) || selectors.any(|sel| Self::is_overridden(class, sel))
    }

    /// Returns `true` if derived methods must read through the primitives.
    #[inline]
    fn has_custom_getters(&self) -> bool {
        let class = self.object().isa();
        !Self::is_builtin_class(class) && Self::overrides_getter(class)
    }

    /// Returns the storage, or `None` if derived methods must mutate through the primitives.
    #[inline(always)]
    fn storage_for_mutation(&self) -> Result<Option<&MutableStorage<Self::Value>>> {
        let class = self.object().isa();
        if !Self::is_builtin_class(class) && Self::overrides_primitive(class) {
            return Ok(None);
        }
        self.mutable_storage().map(Some)
    }

    /// Returns a snapshot of the contents.
    #[inline]
    fn read_contents(&self) -> Result<View<'_, Self::Value>> {
        if self.has_custom_getters() {
            return Self::read_with_primitives(self.object()).map(View::from);
        }
        Ok(self.storage()?.snapshot())
    }

    /// Returns the size of the inherited storage, which is zero if it is uninitialized.
    #[inline(always)]
    fn get_stored_size(&self) -> usize {
        self.find_storage()
            .map_or(0, |storage| storage.with_value(Self::get_size))
    }

    /// Implements a factory method: returns an instance of `class` that contains `value`.
    #[inline]
    fn create_instance(class: Class, value: Self::Value) -> Result<Retained> {
        if class == Self::mutable_class() {
            Ok(Retained::erase(Self::new_mutable(value)))
        } else if Self::class_declaration().is_exact_class(class) {
            Ok(Retained::erase(Self::new_immutable(value)))
        } else {
            Self::create_subclass_instance(class, value)
        }
    }

    #[cold]
    #[inline(never)]
    fn create_subclass_instance(class: Class, value: Self::Value) -> Result<Retained> {
        let object = allocate_instance(class)?;
        let has_initializer = Self::is_overridden(class, Self::designated_initializer())
            || class.is_subclass_of(Self::mutable_class());
        if has_initializer && Self::has_own_storage(class) {
            return Self::initialize_instance(&object, value);
        }
        Self::initialize_storage(&object, value)?.send(&INIT, ())
    }

    /// Implements a factory method that takes a `capacity`. `value` is empty.
    #[inline]
    fn create_with_capacity(class: Class, capacity: usize, value: Self::Value) -> Result<Retained> {
        if Self::has_own_storage(class) {
            return allocate_instance(class)?.send(&INIT_WITH_CAPACITY, capacity);
        }
        Self::create_instance(class, value)
    }

    /// Implements a convenience initializer.
    fn initialize_instance(receiver: &Object, value: Self::Value) -> Result<Retained> {
        let class = receiver.isa();
        if Self::has_own_storage(class)
            && Self::is_overridden(class, Self::designated_initializer())
        {
            return Self::send_designated_initializer(receiver, &value);
        }
        Self::initialize_with_contents(receiver, value)
    }

    /// Implements the designated initializer.
    fn initialize_with_contents(receiver: &Object, value: Self::Value) -> Result<Retained> {
        if !Self::has_own_storage(receiver.isa()) || !receiver.is_kind_of(Self::mutable_class()) {
            return Self::initialize_storage(receiver, value);
        }
        let object = match Self::cast(receiver)?.storage() {
            // An initializer of the subclass is already running.
            Ok(_) => Retained::new(receiver),
            Err(_) if Self::is_overridden(receiver.isa(), INIT_WITH_CAPACITY.sel()) => {
                Self::initialize_storage(receiver, Self::create_empty_value())?
                    .send(&INIT_WITH_CAPACITY, Self::get_size(&value))?
            }
            Err(_) => Self::initialize_with_capacity(receiver, Self::create_empty_value())?,
        };
        Self::add_with_primitives(&object, &value)?;
        Ok(object)
    }

    /// Implements `-initWithCapacity:`. `value` is empty.
    fn initialize_with_capacity(receiver: &Object, value: Self::Value) -> Result<Retained> {
        let needs_init = Self::has_own_storage(receiver.isa())
            && !Self::is_overridden(receiver.isa(), INIT_WITH_CAPACITY.sel())
            && Self::cast(receiver)?.storage().is_err();
        let object = Self::initialize_storage(receiver, value)?;
        if needs_init {
            return object.send(&INIT, ());
        }
        Ok(object)
    }

    /// Implements `-copyWithZone:`.
    #[inline]
    fn to_immutable(&self) -> Result<Retained<Self>> {
        if !self.has_custom_getters() && matches!(self.storage()?, CowStorage::Immutable(_)) {
            return Ok(Retained::new(self));
        }
        Ok(Self::new_immutable(Self::Value::clone(
            &*self.read_contents()?,
        )))
    }

    fn to_mutable_copy(&self) -> Result<Retained<Self::Mutable>> {
        Ok(Self::new_mutable(Self::Value::clone(
            &*self.read_contents()?,
        )))
    }
}
