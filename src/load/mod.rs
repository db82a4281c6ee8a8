//! Creates classes from the metadata of compiled images.
//!
//! - *image-atomic-link*: an image is linked in one critical section of [`RuntimeLockGuard`], and
//!   its classes can be looked up by name only once its categories on them are attached.
//! - *deferred-link*: a class is deferred until its superclass's image is loaded, and a category
//!   until its class exists.
//! - *load-once*: user code runs afterwards, with no lock held (P5). Each `+load` runs once: a
//!   superclass's before its subclasses', a class's before its categories'. This also holds when
//!   a `+load` opens another image.

mod alignment;
mod gcc;
mod gnustep2;
mod images;
mod layout;
pub mod plugin;
mod reload;

use std::ffi::{CStr, c_void};
use std::iter;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use gcc::load_module;
pub use gnustep2::load_image;
pub use images::{ImageId, find_image_path};
pub use reload::set_developer_mode;

use crate::abi::{Abi, ClassHeader};
use crate::class::{Category, Class, ClassPairStorage, Id, Imp, Members, RuntimeLockGuard};
use crate::diagnostics::{abort_with_message, log_warning};
use crate::object::root_method;
use crate::process;
use crate::selector::{Sel, WellKnownSelector};
use crate::sync::{Hook, Mutex};
use layout::IvarLayout;

/// Called for each loaded class, with a null category, and for each loaded category.
#[unsafe(export_name = "_objc_load_callback")]
static LOAD_CALLBACK: Hook<unsafe extern "C-unwind" fn(Class, *const c_void)> = Hook::new_null();

/// Locked only under the runtime lock, which `fork` holds.
static UNRESOLVED: Mutex<UnresolvedDefinitions> = Mutex::new(UnresolvedDefinitions {
    subclasses: FxHashMap::with_hasher(FxBuildHasher),
    categories: FxHashMap::with_hasher(FxBuildHasher),
    aliases: Vec::new(),
    load_methods: FxHashMap::with_hasher(FxBuildHasher),
});

/// A compiled class, independent of the ABI.
struct ClassDefinition {
    storage: ClassPairStorage,
    name: &'static CStr,
    superclass: Option<Superclass>,
    layout: IvarLayout,
    members: Category,
    /// Whether linking skips reserving the name, as for a plug-in that is not yet accepted.
    is_anonymous: bool,
}

/// How a compiled class refers to its superclass.
#[derive(Clone, Copy)]
enum Superclass {
    Pointer(&'static ClassHeader),
    Named(&'static CStr),
}

impl Superclass {
    /// Returns the superclass, or its name if it is not linked yet.
    fn resolve(self, writer: &RuntimeLockGuard) -> Result<Class, &'static CStr> {
        match self {
            Self::Pointer(record) => {
                Class::from_header(record).ok_or_else(|| record.compiled_name())
            }
            Self::Named(name) => writer.find_including_unregistered(name).ok_or(name),
        }
    }
}

/// A compiled category, independent of the ABI.
struct CategoryDefinition {
    class_name: &'static CStr,
    /// For [`LOAD_CALLBACK`].
    record: Id,
    members: Category,
}

/// Definitions from loaded images that are not linked yet, and `+load` methods not yet run.
struct UnresolvedDefinitions {
    /// `subclasses` and `categories` are keyed by the name of the missing class.
    subclasses: FxHashMap<&'static CStr, Vec<ClassDefinition>>,
    categories: FxHashMap<&'static CStr, Vec<CategoryDefinition>>,
    aliases: Vec<(&'static CStr, &'static ClassHeader)>,
    /// The `+load` methods of classes that no thread has started to run.
    load_methods: FxHashMap<Class, Imp>,
}

/// The `+load` methods and load callbacks to run after the runtime lock is released.
#[must_use]
#[derive(Default)]
pub struct PendingLoadCalls {
    classes: Vec<Class>,
    categories: Vec<(Class, Id, Option<Imp>)>,
}

fn find_load_method(members: &Members) -> Option<Imp> {
    let load = WellKnownSelector::Load.find()?;
    members
        .methods
        .iter()
        .find_map(|&(sel, imp)| (sel == load).then_some(imp))
}

impl UnresolvedDefinitions {
    /// Links `classes`, `categories`, and the deferred definitions that they resolve.
    fn link(
        &mut self,
        writer: &mut RuntimeLockGuard,
        classes: Vec<ClassDefinition>,
        categories: Vec<CategoryDefinition>,
    ) -> PendingLoadCalls {
        let mut load_calls = PendingLoadCalls {
            classes: self.link_classes(writer, classes),
            categories: Vec::new(),
        };
        let linked = load_calls.classes.iter();
        let resolved = linked.filter_map(|class| self.categories.remove(class.name()));
        let resolved: Vec<_> = resolved.flatten().collect();
        for category in resolved.into_iter().chain(categories) {
            let name = category.class_name;
            if let Some(class) = writer.find_including_unregistered(name) {
                writer.attach_category(class, &category.members);
                let load = find_load_method(&category.members.class);
                load_calls.categories.push((class, category.record, load));
            } else {
                self.categories.entry(name).or_default().push(category);
            }
        }
        load_calls
            .classes
            .iter()
            .for_each(|&class| writer.register_class(class));
        self.aliases.retain(|&(alias, record)| {
            let added = Class::from_header(record).map(|class| writer.add_alias(class, alias));
            added
                .map(|result| {
                    result.map_err(|error| log_warning(format_args!("alias ignored: {error}")))
                })
                .is_none()
        });
        load_calls
    }

    fn link_classes(
        &mut self,
        writer: &mut RuntimeLockGuard,
        mut worklist: Vec<ClassDefinition>,
    ) -> Vec<Class> {
        let mut linked = Vec::with_capacity(worklist.len());
        worklist.reverse();
        while let Some(definition) = worklist.pop() {
            match definition
                .superclass
                .map(|superclass| superclass.resolve(writer))
                .transpose()
            {
                Err(missing_name) => self
                    .subclasses
                    .entry(missing_name)
                    .or_default()
                    .push(definition),
                Ok(superclass) => {
                    let resolved = self.subclasses.remove(definition.name);
                    worklist.extend(resolved.into_iter().flatten().rev());
                    linked.extend(self.link_class(writer, definition, superclass));
                }
            }
        }
        linked
    }

    fn link_class(
        &mut self,
        writer: &mut RuntimeLockGuard,
        definition: ClassDefinition,
        superclass: Option<Class>,
    ) -> Option<Class> {
        let ClassDefinition {
            storage,
            name,
            layout,
            mut members,
            is_anonymous,
            ..
        } = definition;
        // Two images list the same class struct when the dynamic linker has merged their symbols.
        let is_new = Class::from_header(storage.class).is_none();
        let class = is_new.then(|| writer.link_storage(storage, name.into(), superclass));
        let is_duplicate =
            class.is_none_or(|class| !is_anonymous && writer.reserve_name(class).is_err());
        let supersedes = is_duplicate && is_new && reload::is_allowed();
        if is_duplicate && !supersedes {
            let name = name.to_string_lossy();
            log_warning(format_args!(
                "class {name} is defined twice; the name resolves to the first definition"
            ));
        }
        let class = class?;
        layout.apply(writer, class);
        root_method::wrap_methods(class, &mut members.instance.methods);
        writer.add_initial_members(class, &members);
        if supersedes {
            reload::redefine_class(writer, class, &members);
        }
        self.load_methods
            .extend(find_load_method(&members.class).map(|imp| (class, imp)));
        Some(class)
    }
}

/// Attaches the deferred categories of `class`, which was created at run time.
pub fn attach_deferred_categories(writer: &mut RuntimeLockGuard, class: Class) -> PendingLoadCalls {
    let mut unresolved = UNRESOLVED.lock();
    match unresolved.categories.remove(class.name()) {
        Some(categories) => unresolved.link(writer, Vec::new(), categories),
        None => PendingLoadCalls::new(),
    }
}

impl PendingLoadCalls {
    const fn new() -> Self {
        Self {
            classes: Vec::new(),
            categories: Vec::new(),
        }
    }

    fn append(&mut self, other: PendingLoadCalls) {
        self.classes.extend(other.classes);
        self.categories.extend(other.categories);
    }

    /// Runs the `+load` methods and the callback (*load-once*). The caller must hold no lock.
    pub fn run_load_methods(self) {
        let classes = self.classes.into_iter().map(|class| (class, Id::NIL, None));
        for (class, category, category_load) in classes.chain(self.categories) {
            while let Some((ancestor, load)) = take_next_load(class) {
                call_load(ancestor, load);
            }
            if let Some(load) = category_load {
                call_load(class, load);
            }
            if let Some(callback) = LOAD_CALLBACK.get() {
                // SAFETY: the callback takes a class, and null or a category record.
                unsafe { callback(class, category.0) };
            }
        }
    }
}

/// Removes and returns the pending `+load` nearest the root in the superclass chain of `class`.
fn take_next_load(class: Class) -> Option<(Class, Imp)> {
    let _writer = RuntimeLockGuard::lock_read_only();
    let load_methods = &mut UNRESOLVED.lock().load_methods;
    let superclass_chain = iter::successors(Some(class), |class| class.superclass());
    let topmost = superclass_chain
        .take_while(|_| !load_methods.is_empty())
        .filter(|class| load_methods.contains_key(class))
        .last()?;
    load_methods.remove_entry(&topmost)
}

fn call_load(class: Class, load: Imp) {
    // SAFETY: `load` is a `+load` method, whose signature is `void (id, SEL)`.
    unsafe {
        load.cast::<unsafe extern "C-unwind" fn(Id, Sel)>()(
            class.into(),
            WellKnownSelector::Load.get_or_register(),
        )
    }
}

/// Pins the image that contains `record`, takes the runtime lock, and aborts if `abi` conflicts
/// with the process's ABI. The caller must hold no lock.
fn begin_image_load(record: *const c_void, abi: Abi) -> RuntimeLockGuard {
    images::pin_image(record);
    let mut writer = process::lock_runtime();
    let process_abi = process::choose_abi(&mut writer, abi);
    if process_abi != abi {
        // SAFETY: the image is pinned.
        let path = ImageId::find_by_address(record)
            .and_then(|image| unsafe { image.get_path() })
            .unwrap_or(c"an image");
        abort_with_message(format_args!(
            "{} was built for {abi}, but this process already uses {process_abi}; \
             one process cannot mix ABIs, so build all its Objective-C with one compiler",
            path.to_string_lossy()
        ));
    }
    writer
}
