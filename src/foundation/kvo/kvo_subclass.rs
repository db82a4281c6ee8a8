//! The subclasses that observed objects are isa-swizzled to.
//!
//! Their methods look up the superclass implementation on every call, so swizzles and patches of
//! the original class also apply to observed objects. A subclass accumulates the setter overrides
//! that any of its instances has needed, and is disposed of with its original class.
//!
//! An override's IMP cannot be freed, so that of a disposed class is reused by a later one (P4).

use std::any::TypeId;
use std::ffi::{CStr, CString};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Registry, with_change_notification};
use crate::ext::class::{RustFunction, info, lock_runtime};
use crate::ext::exception::catch_exception;
use crate::ext::ffi::{CallInterface, Frame, Handler, ReturnBuffer};
use crate::ext::hooks::{DID_DISPOSE_CLASS, FIND_DEPENDENT_SUBCLASS};
use crate::ext::object::Id;
use crate::ext::send::{Super, check_call, is_call_compatible};
use crate::ext::sync::{Acquire, AtomicUsize, Lock, Release, Trie};
use crate::foundation::NSString;
use crate::foundation::kvc::Accessor;
use crate::foundation::raw::{self, unwrap_or_throw};
use crate::{Class, Imp, Object, Result, Retained, Sel};

/// A variable that holds a class or nothing. It is written only under the runtime lock.
#[derive(Default)]
struct ClassSlot(AtomicUsize);

impl ClassSlot {
    #[inline]
    fn get(&self) -> Option<Class> {
        // SAFETY: the slot holds zero or a class, and is not read after that class is disposed of.
        // ORDERING: Acquire pairs with the Release in `set`.
        unsafe { Class::from_ptr(Id::from_word(self.0.load(Acquire)).0.cast()) }
    }

    fn set(&self, class: Option<Class>) {
        self.0
            .store(class.map_or(0, |class| Id::from(class).to_word()), Release);
    }
}

/// Maps the address of a class to another class.
struct ClassMap(Trie<ClassSlot>);

impl ClassMap {
    fn get(&self, key: Class) -> Option<Class> {
        self.0.get(Class::as_ptr(key).addr())?.get()
    }

    fn set(&self, key: Class, value: Option<Class>) {
        self.0
            .get_or_insert_with(Class::as_ptr(key).addr(), ClassSlot::default)
            .set(value);
    }
}

static SUBCLASS_BY_ORIGINAL: ClassMap = ClassMap(Trie::new());
static ORIGINAL_BY_SUBCLASS: ClassMap = ClassMap(Trie::new());

/// What an override does in addition to calling the original method.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Role {
    /// Sends change notifications for this key.
    Setter(Box<str>),
    /// Sends change notifications for the key in the last argument.
    DictionaryMutator,
    /// Replaces the subclass with the original class in the result.
    ReportedClass,
}

/// The address of a typed selector, the role, and the signature if the original is Rust code.
type OverrideKey = (usize, Role, Option<TypeId>);

/// An override's IMP, and the variable from which it reads the original class.
type OverrideImp = (Imp, &'static ClassSlot);

struct Overrides {
    by_subclass: FxHashMap<Class, Vec<(OverrideKey, OverrideImp)>>,
    unused: FxHashMap<OverrideKey, Vec<OverrideImp>>,
}

/// Locked only under the runtime lock.
static OVERRIDES: Lock<Overrides> = Lock::new(Overrides {
    by_subclass: FxHashMap::with_hasher(FxBuildHasher),
    unused: FxHashMap::with_hasher(FxBuildHasher),
});

pub fn register_disposal_hooks() {
    FIND_DEPENDENT_SUBCLASS.replace(Some(|original| SUBCLASS_BY_ORIGINAL.get(original)));
    DID_DISPOSE_CLASS.replace(Some(|class| {
        let Some(original) = ORIGINAL_BY_SUBCLASS.get(class) else {
            return;
        };
        ORIGINAL_BY_SUBCLASS.set(class, None);
        SUBCLASS_BY_ORIGINAL.set(original, None);
        let mut overrides = OVERRIDES.lock();
        for (key, imp) in overrides.by_subclass.remove(&class).unwrap_or_default() {
            overrides.unused.entry(key).or_default().push(imp);
        }
    }));
}

/// A class, and its subclass for observed instances.
#[derive(Clone, Copy)]
pub struct KvoSubclass {
    pub original: Class,
    pub class: Class,
}

impl KvoSubclass {
    fn find_by_original(original: Class) -> Option<KvoSubclass> {
        SUBCLASS_BY_ORIGINAL
            .get(original)
            .map(|class| KvoSubclass { original, class })
    }

    /// Returns the KVO subclass that `class` is or inherits from.
    pub fn find_in_superclass_chain(class: Class) -> Option<KvoSubclass> {
        class.find_in_superclass_chain(|class| {
            ORIGINAL_BY_SUBCLASS
                .get(class)
                .map(|original| KvoSubclass { original, class })
        })
    }

    /// Returns the KVO subclass for instances whose current class is `class`, creating it if
    /// needed.
    pub fn get_or_create(class: Class) -> Result<KvoSubclass> {
        let existing = KvoSubclass::find_in_superclass_chain(class)
            .or_else(|| KvoSubclass::find_by_original(class));
        let subclass = existing.map_or_else(|| KvoSubclass::create_subclass(class), Ok)?;
        subclass.add_named_override(c"class", c"#@:", Role::ReportedClass)?;
        Ok(subclass)
    }

    #[cold]
    fn create_subclass(original: Class) -> Result<KvoSubclass> {
        let mut writer = lock_runtime();
        if let Some(subclass) = KvoSubclass::find_by_original(original) {
            return Ok(subclass);
        }
        let mut name = [b"NSKVONotifying_", original.name().to_bytes()].concat();
        let name = loop {
            match CString::new(&*name).expect("a class name contains no NUL") {
                unused_name if writer.find_including_unregistered(&unused_name).is_none() => {
                    break unused_name;
                }
                _ => name.push(b'_'),
            }
        };
        let class = writer.allocate_class(&name, Some(original), 0)?;
        if !original.has_flags(info::DISPOSABLE) {
            class.clear_flags(info::DISPOSABLE);
        }
        writer.register_class(class);
        ORIGINAL_BY_SUBCLASS.set(class, Some(original));
        SUBCLASS_BY_ORIGINAL.set(original, Some(class));
        Ok(KvoSubclass { original, class })
    }

    /// Overrides a setter so that it sends change notifications for `key`.
    pub fn override_setter(self, Accessor { sel, interface }: Accessor, key: &str) -> Result<()> {
        self.add_override(sel, interface, Role::Setter(key.into()))
    }

    /// Overrides the methods of `NSMutableDictionary` that change one key.
    pub fn override_dictionary_mutators(self) -> Result<()> {
        let methods = [
            (c"setObject:forKey:", c"v@:@@"),
            (c"setObject:forKeyedSubscript:", c"v@:@@"),
            (c"removeObjectForKey:", c"v@:@"),
        ];
        (methods.into_iter()).try_for_each(|(name, types)| {
            self.add_named_override(name, types, Role::DictionaryMutator)
        })
    }

    fn add_named_override(self, name: &CStr, types: &CStr, role: Role) -> Result<()> {
        let sel = Sel::register(name).with_types(types);
        self.add_override(sel, CallInterface::from_sel(sel)?, role)
    }

    fn add_override(self, sel: Sel, interface: &'static CallInterface, role: Role) -> Result<()> {
        if self.class.own_method(sel).is_some() {
            return Ok(());
        }
        let thunk = self.original.get_untyped_thunk(sel, false);
        // A concurrent patch may have changed the signature since `sel` was looked up.
        let signature = catch_exception(|| thunk.resolve_signature())?
            .filter(|signature| is_call_compatible(&signature.encode_types(), interface.types));
        let key = (sel.address(), role, signature.map(|signature| signature.id));
        let unused = {
            let _writer = lock_runtime();
            OVERRIDES.lock().unused.get_mut(&key).and_then(Vec::pop)
        };
        let (imp, original) =
            unused.map_or_else(|| Override::create_imp(sel, interface, &key.1), Ok)?;
        // Checked messages can call the override if they can call the original.
        if let Some(signature) = signature {
            RustFunction {
                signature,
                rust_entry: None,
            }
            .register(imp);
        }
        let mut writer = lock_runtime();
        original.set(Some(self.original));
        writer.add_method(self.class, sel, imp);
        OVERRIDES
            .lock()
            .by_subclass
            .entry(self.class)
            .or_default()
            .push((key, (imp, original)));
        Ok(())
    }
}

/// The handler of an override's IMP.
struct Override {
    original: &'static ClassSlot,
    sel: Sel,
    role: Role,
    /// The key of a [`Role::Setter`].
    key: Option<Retained<NSString>>,
}

impl Override {
    fn create_imp(sel: Sel, interface: &'static CallInterface, role: &Role) -> Result<OverrideImp> {
        let key = match role {
            Role::Setter(key) => Some(NSString::new(key)),
            _ => None,
        };
        let (original, role) = (&*Box::leak(Box::default()), role.clone());
        Ok((
            interface.create_imp(Override {
                original,
                sel,
                role,
                key,
            })?,
            original,
        ))
    }
}

impl Handler for Override {
    unsafe fn handle_call(&self, frame: Frame, return_slot: ReturnBuffer) {
        let original = self
            .original
            .get()
            .expect("an installed override has a class");
        // SAFETY: `frame` holds a call to this override, so its receiver is a live instance of
        // `original`, and its other slots have the types of the role. `check_call` rejects a Rust
        // method with another signature.
        unsafe {
            let read_object = |index| frame.argument_ptr(index).cast::<Id>().read();
            let receiver = read_object(0);
            let object = raw::receiver_from_id(receiver);
            // The selector in `frame` may be another, after a swizzle.
            let call_original = || {
                let imp = Super {
                    receiver,
                    class: Some(original),
                }
                .lookup(self.sel);
                let imp =
                    unwrap_or_throw(check_call(receiver, self.sel, imp, frame.interface.types));
                unwrap_or_throw(frame.call(imp).map_err(Into::into));
            };
            let key = match self.role {
                Role::DictionaryMutator => {
                    let key = Object::from_id(read_object(frame.interface.arguments.len() - 1));
                    // One mutator may call another, and the change is reported once.
                    let is_nested = |key: &NSString| {
                        Registry::from_object(object)
                            .is_some_and(|registry| key.with_str(|key| registry.is_changing(key)))
                    };
                    key.and_then(NSString::of).filter(|key| !is_nested(key))
                }
                _ => self.key.as_deref(),
            };
            match key {
                Some(key) => with_change_notification(object, key, call_original),
                None => call_original(),
            }
            let result = frame.result_ptr().cast::<Option<Class>>();
            if matches!(self.role, Role::ReportedClass)
                && *result == SUBCLASS_BY_ORIGINAL.get(original)
            {
                *result = Some(original);
            }
        }
        return_slot.write_result(&frame);
    }
}
