//! The models, a file for each part of the runtime.

use std::ffi::CStr;

use crate::class::{Class, RuntimeLockGuard};
use crate::script::{Call, ClassId, Name};

/// A model, which panics if some execution violates the property that it checks.
#[derive(Clone, Copy)]
pub struct Model {
    /// The name used in `README.md` and `faults.toml`.
    pub name: &'static str,
    /// Runs the model under loom.
    pub run: fn(),
}

/// Lists a file's models.
macro_rules! models {
    ($($name:ident,)+) => {
        pub const MODELS: &[super::Model] = &[$(super::Model { name: stringify!($name), run: $name },)+];
    };
}

mod caches;
mod guards;
mod initialize;
mod locks;
mod method_lists;
mod names;
mod objects;
mod patches;
mod transactions;

/// Returns every model.
pub fn list_models() -> Vec<Model> {
    [
        transactions::MODELS,
        method_lists::MODELS,
        caches::MODELS,
        guards::MODELS,
        initialize::MODELS,
        names::MODELS,
        patches::MODELS,
        objects::MODELS,
        locks::MODELS,
    ]
    .concat()
}

const X: Name = c"x";
const Y: Name = c"y";
const Z: Name = c"z";

/// Returns calls that replace method `name` of `class` often enough to make it indirectly cached.
fn define_indirect_method(class: ClassId, name: Name, imp: usize) -> [Call; 3] {
    [Call::Replace(class, name, imp); _]
}

/// Creates and registers a class with no methods.
fn create_class(name: &CStr, superclass: Option<Class>) -> Class {
    let mut writer = RuntimeLockGuard::lock();
    let class = writer.allocate_class(name, superclass, 0).unwrap();
    writer.register_class(class);
    class
}
