//! Allocation, reference counting, autorelease pools, ivars and blocks, on raw object pointers.

pub(crate) use crate::api::autorelease_unless_deallocating as autorelease;
pub(crate) use crate::class::Id;
pub(crate) use crate::object::{
    SetterSemantics, alloc, alloc_init, association, autorelease_directly, block, create_instance,
    dispose_object, ivar, pool, release, retain, retain_count, set_class,
};
