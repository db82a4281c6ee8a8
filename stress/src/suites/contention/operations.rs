//! The operations whose contention is measured: every writer operation and every lock.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use crate::event::abort_suite;
use crate::objc::{
    self, Class, Function, Policy, Sel, Weak, generate_unique_name, get_constant_imp,
};
use crate::settings::MAX_THREADS;
use crate::suites::associations::get_association_key;
use crate::suites::class_chain::MethodKind;
use crate::suites::tracked::ObjectTracker;

/// Performs one operation, given the thread's index and an operation index that is used once.
pub type Step = Box<dyn Fn(usize, usize) + Sync>;

pub struct Operation {
    pub name: &'static str,
    /// The operation is omitted on a runtime that lacks this function.
    pub required_function: Function,
    /// Creates the shared state for the given number of operations.
    pub create_step: fn(usize) -> Step,
}

macro_rules! operations {
    ($($name:literal $function:ident => $create_step:expr;)*) => {
        &[$(Operation { name: $name, required_function: Function::$function, create_step: $create_step }),*]
    };
}

pub static OPERATIONS: &[Operation] = operations! {
    "add" class_addMethod => create_add_step;
    "replace" class_replaceMethod => |_| create_replace_step();
    "exchange" method_exchangeImplementations => |_| create_exchange_step();
    "superclass change" class_setSuperclass => |_| create_superclass_step();
    "class creation and disposal" objc_disposeClassPair => |_| create_class_step();
    "selector registration" sel_registerName => create_selector_step;
    "patch commit and revert" hotsend_patch_commit => |_| create_patch_step();
    "@synchronized" objc_sync_enter => |_| create_monitor_step();
    "atomic property" objc_setProperty_atomic => |_| create_property_step();
    "atomic struct" objc_setPropertyStruct => |_| create_struct_step();
    "weak store" objc_storeWeak => |_| create_weak_step();
    "association" objc_setAssociatedObject => |_| create_association_step();
};

fn create_initialized_class(parent: Option<Class>) -> Class {
    MethodKind::Instance
        .create_receiver(Class::new(parent))
        .class
}

fn register_selectors(count: usize) -> Vec<Sel> {
    Vec::from_iter((0..count).map(|index| Sel::with_suffix("contended", index)))
}

fn create_add_step(operation_count: usize) -> Step {
    const METHODS_PER_CLASS: usize = 64;
    let sels = register_selectors(METHODS_PER_CLASS);
    let class_count = operation_count.div_ceil(METHODS_PER_CLASS);
    let classes = Vec::from_iter((0..class_count).map(|_| create_initialized_class(None)));
    Box::new(move |_, index| {
        let (class, sel) = (
            classes[index / METHODS_PER_CLASS],
            sels[index % METHODS_PER_CLASS],
        );
        if !class.add_method(sel, get_constant_imp(0)) {
            abort_suite("class_addMethod returned NO for a new selector");
        }
    })
}

fn create_replace_step() -> Step {
    let (class, sel) = (create_initialized_class(None), Sel::from_name(c"contended"));
    class.define_method(sel, 0);
    Box::new(move |_, index| _ = class.replace_method(sel, get_constant_imp(index % 1024)))
}

fn create_exchange_step() -> Step {
    let (class, sels) = (create_initialized_class(None), register_selectors(2));
    let [first, second] = [0, 1].map(|index| class.define_method(sels[index], index));
    Box::new(move |_, _| objc::method_exchangeImplementations(first, second))
}

fn create_superclass_step() -> Step {
    let root = create_initialized_class(None);
    let parents = [(); 2].map(|()| create_initialized_class(Some(root)));
    let child = create_initialized_class(Some(parents[0]));
    Box::new(move |_, index| _ = objc::class_setSuperclass(child, parents[index % 2]))
}

fn create_class_step() -> Step {
    let root = create_initialized_class(None);
    Box::new(move |_, _| {
        let class = Class::new(Some(root));
        // GCC's runtime does not support disposing of a registered class.
        if !objc::is_gcc() {
            // SAFETY: only this thread has `class`, and it does not use it again.
            unsafe { class.dispose_with_instance(None) };
        }
    })
}

fn create_selector_step(operation_count: usize) -> Step {
    let names = Vec::from_iter((0..operation_count).map(|_| generate_unique_name("contended:")));
    Box::new(move |_, index| _ = Sel::from_name(&names[index]))
}

/// Each thread patches its own method of one class, so that the depth of a patch stack is constant.
fn create_patch_step() -> Step {
    let class = create_initialized_class(None);
    let patches = Vec::from_iter(register_selectors(MAX_THREADS).into_iter().map(|sel| {
        class.define_method(sel, 0);
        let (mut patch, imp) = (objc::hotsend_patch_create(), get_constant_imp(1));
        // SAFETY: `hotsend_patch_replace` accepts a null `types`.
        unsafe { objc::hotsend_patch_replace(patch.as_handle(), class, sel, imp, ptr::null()) };
        Mutex::new(patch)
    }));
    Box::new(move |thread_index, _| {
        let mut patch = patches[thread_index].lock().unwrap();
        if !(objc::hotsend_patch_commit(patch.as_handle())
            && objc::hotsend_patch_revert(patch.as_handle()))
        {
            abort_suite("committing or reverting a valid patch failed");
        }
    })
}

fn create_monitor_step() -> Step {
    let object = create_initialized_class(None).create_instance();
    Box::new(move |_, _| {
        objc::objc_sync_enter(object);
        objc::objc_sync_exit(object);
    })
}

fn create_property_step() -> Step {
    let tracker = ObjectTracker::new();
    let (property, values) = (
        tracker.create_property(),
        [(); 2].map(|()| tracker.create_object()),
    );
    Box::new(move |_, index| property.set(Some(&values[index % 2])))
}

fn create_struct_step() -> Step {
    let storage = <[AtomicUsize; 4]>::default();
    Box::new(move |_, index| {
        let value = [index; 4];
        let (destination, source) = (storage.as_ptr().cast_mut().cast(), value.as_ptr().cast());
        // SAFETY: both buffers have four words, and only this atomic setter accesses `storage`.
        unsafe {
            objc::objc_setPropertyStruct(destination, source, size_of_val(&value), true, false)
        };
    })
}

fn create_weak_step() -> Step {
    let object = ObjectTracker::new().create_object();
    let variables = Vec::from_iter((0..MAX_THREADS).map(|_| Weak::default()));
    Box::new(move |thread_index, index| {
        variables[thread_index].store((index % 2 == 0).then_some(&object));
    })
}

fn create_association_step() -> Step {
    let tracker = ObjectTracker::new();
    let [owner, values @ ..] = [(); 3].map(|()| tracker.create_object());
    owner.set_associated(get_association_key(0), Some(&values[1]), Policy::Retain);
    Box::new(move |_, index| {
        owner.set_associated(
            get_association_key(0),
            Some(&values[index % 2]),
            Policy::Retain,
        );
    })
}
