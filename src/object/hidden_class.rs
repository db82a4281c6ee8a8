//! An object's class, and per-object methods.
//!
//! - *hidden-class-isa*: per-object methods belong to a hidden subclass, which is the object's
//!   `isa` from the first such method until deallocation. Changing the object's class changes the
//!   superclass of the hidden class.
//! - *hidden-class-registry*: a shard maps the object to its hidden class, because [`set_class`]
//!   must not read the old `isa`: Foundations call it on uninitialized memory.
//! - *clone-inherits*: a clone's hidden class inherits from its prototype's, and the clone retains
//!   the prototype.

use super::header::{as_class, load_untagged_class};
use super::lifecycle::create_instance;
use super::ref_count::retain;
use super::shard::Shard;
use super::side_record::SideRecordSlot;
use crate::class::{Class, ClassError, Id, RuntimeLockGuard, info};
use crate::sync::Relaxed;

/// Returns the class of `object`, skipping hidden classes.
#[inline]
pub unsafe fn get_visible_class(object: Id) -> Option<Class> {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe { object.isa() }.map(Class::skip_hidden_classes)
}

/// Changes the visible class of `object` to `class`, and returns the previous one.
///
/// # Safety
///
/// `object` is neither nil nor tagged, and its layout is compatible with `class`.
pub unsafe fn set_class(object: Id, class: Class) -> Result<Option<Class>, ClassError> {
    let tables = Shard::from_address(object).lock();
    let hidden = tables.hidden_classes.get(&object).copied();
    if tables.headers.contains(object) {
        class.set_flags(info::IN_PLACE_INSTANCES);
    }
    let Some(hidden) = hidden else {
        // SAFETY: `object` is allocated, and its layout is compatible with `class`.
        return Ok(unsafe { object.swap_isa(class) });
    };
    drop(tables);
    let mut writer = RuntimeLockGuard::lock();
    let old = hidden.skip_hidden_classes();
    if class.skip_hidden_classes() != old {
        writer.set_superclass(hidden, Some(class))?;
    }
    Ok(Some(old))
}

/// Returns the class for the per-object methods of `object`, creating it if necessary. Returns the
/// metaclass for a class, and `None` for nil, a tagged pointer or a block.
pub unsafe fn get_or_create_hidden_class(object: Id) -> Option<Class> {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    unsafe {
        let isa =
            load_untagged_class(object).filter(|class| !class.has_flags(info::BLOCK_INSTANCES))?;
        if as_class(object).is_some() {
            return Some(isa);
        }
        install_hidden_class(object, None)
    }
}

/// Installs a hidden class for `object` that inherits from `superclass`, or else from its class.
unsafe fn install_hidden_class(object: Id, superclass: Option<Class>) -> Option<Class> {
    // SAFETY: `object` stays allocated during this call, and a hidden class adds no ivars.
    unsafe {
        let side_record = SideRecordSlot::get_or_create(object).get_or_create_side_record(object);
        side_record.has_hidden_class.store(true, Relaxed);
        let mut writer = RuntimeLockGuard::lock();
        let mut tables = Shard::from_address(object).lock();
        if let Some(&hidden) = tables.hidden_classes.get(&object) {
            return Some(hidden);
        }
        let hidden = writer
            .allocate_hidden_class(superclass.or(object.isa())?)
            .ok()?;
        if tables.headers.contains(object) {
            hidden.set_flags(info::IN_PLACE_INSTANCES);
        }
        tables.hidden_classes.insert(object, hidden);
        object.swap_isa(hidden);
        Some(hidden)
    }
}

/// Disposes of the hidden class of an object that is being destroyed. Resets the object's `isa` if
/// its memory `is_allocated`.
#[cold]
pub(super) unsafe fn dispose_hidden_class(object: Id, is_allocated: bool) {
    let Some(hidden) = Shard::from_address(object)
        .lock()
        .hidden_classes
        .remove(&object)
    else {
        return;
    };
    // SAFETY: `object` is being destroyed, and is the only instance of `hidden`
    // (*hidden-class-isa*).
    unsafe {
        if is_allocated {
            object.swap_isa(hidden.skip_hidden_classes());
        }
        // This fails only if clones outlive their prototype, and they still need the class.
        let _ = RuntimeLockGuard::lock().dispose_class(hidden);
    }
}

/// Creates an object with zeroed ivars that inherits the per-object methods and associations of
/// `prototype`. Returns `prototype`, retained, if it cannot have a hidden class.
pub unsafe fn clone_object(prototype: Id) -> Id {
    // SAFETY: `prototype` is nil, tagged or live, and `clone` is newly allocated.
    unsafe {
        let Some(prototype_class) =
            get_or_create_hidden_class(prototype).filter(|class| !class.is_meta())
        else {
            return retain(prototype);
        };
        let clone = create_instance(prototype_class.skip_hidden_classes(), 0);
        if !clone.is_nil() {
            let side_record = SideRecordSlot::get_or_create(clone).get_or_create_side_record(clone);
            side_record
                .prototype
                .store(retain(prototype).to_word(), Relaxed);
            install_hidden_class(clone, Some(prototype_class));
        }
        clone
    }
}

/// Returns the object that `clone` was cloned from, or nil.
pub unsafe fn get_prototype(clone: Id) -> Id {
    // SAFETY: `clone` is nil, tagged, or stays allocated during this call.
    let side_record =
        unsafe { SideRecordSlot::from_object(clone) }.and_then(SideRecordSlot::side_record);
    side_record.map_or(Id::NIL, |side_record| {
        Id::from_word(side_record.prototype.load(Relaxed))
    })
}
