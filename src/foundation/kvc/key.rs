//! Resolves a key to an accessor or an ivar.

use std::ffi::{CStr, CString};
use std::hash::BuildHasher;

use once_cell::race::OnceBox;
use rustc_hash::FxBuildHasher;

use super::to_many::ToManyAccessors;
use crate::ext::class::{COMMITTED_VERSION, info};
use crate::ext::encoding::Kind;
use crate::ext::ffi::CallInterface;
use crate::ext::object::Id;
use crate::ext::send::{Family, WellKnownSelector};
use crate::ext::sync::{Acquire, AppendOnlyList, AtomicU64, Relaxed, Trie};
use crate::foundation::NSString;
use crate::foundation::object::{NS_OBJECT, resolve_imp};
use crate::{Class, Ivar, Message, Result, Sel};

// SAFETY: a compiled `accessInstanceVariablesDirectly` has this signature by convention.
static ACCESSES_IVARS: Message<(), bool> =
    unsafe { Message::foreign("accessInstanceVariablesDirectly") };

/// Keys indexed by the address of an immutable, immortal string.
static BY_CONSTANT: Trie<&Key> = Trie::new();

/// The candidate names for a key, in search order. Like a selector, it is never freed.
pub struct Key {
    name: Box<str>,
    getters: [Sel; 4],
    /// `countOf<Key>`.
    count_getter: Sel,
    setters: [Sel; 2],
    ivars: [CString; 4],
    /// The first resolved getter that has the key's own name and returns +0, with its class. Most
    /// classes that have the key declare it with the same type.
    simple_getter: OnceBox<(Accessor, Option<Class>)>,
    /// The `COMMITTED_VERSION` at which `simple_getter` was last validated for its class. That
    /// class is `None` if it is disposable, because its address could be reused.
    validated_version: AtomicU64,
}

/// A getter or a setter.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub sel: Sel,
    pub interface: &'static CallInterface,
}

/// Returns `name` with its first letter in upper case, as it appears in `setName:`.
pub fn capitalize_first(name: &str) -> String {
    let (first, rest) = name.split_at_checked(1).unwrap_or(("", name));
    first.to_ascii_uppercase() + rest
}

impl Key {
    /// Returns the interned key for `name`, or `None` if it is not interned and `class` has no
    /// matching accessor or ivar. Keys often come from input data, so only those that match are
    /// interned.
    #[inline]
    pub fn find_or_intern(name: &str, class: Class) -> Option<&'static Key> {
        static BY_HASH: Trie<AppendOnlyList<Key>> = Trie::new();
        let hash = FxBuildHasher.hash_one(name) as usize;
        let mut candidates = BY_HASH.get(hash).into_iter().flat_map(AppendOnlyList::iter);
        candidates.find(|key| *key.name == *name).or_else(|| {
            let key = Key::new(name, class)?;
            Some(
                BY_HASH
                    .get_or_insert_with(hash, AppendOnlyList::new)
                    .push(key),
            )
        })
    }

    /// Like [`Key::find_or_intern`], but caches the result if `name` is a literal or a tagged
    /// pointer.
    #[inline]
    pub fn from_ns_string(name: &NSString, class: Class) -> Option<&'static Key> {
        Key::from_constant(name.id()).or_else(|| {
            let key = name.with_str(|name| Key::find_or_intern(name, class))?;
            if name.id().is_tagged() || name.isa().has_flags(info::IMMORTAL_INSTANCES) {
                BY_CONSTANT.get_or_insert_with(name.id().to_word(), || key);
            }
            Some(key)
        })
    }

    #[inline]
    pub fn from_constant(name: Id) -> Option<&'static Key> {
        BY_CONSTANT.get(name.to_word()).copied()
    }

    /// The fast path of [`Key::find_getter`]. Returns `None` if the cached getter does not apply.
    #[inline]
    pub fn get_cached_getter(&self, class: Class) -> Option<Accessor> {
        let &(simple_getter, cached_class) = self.simple_getter.get()?;
        // ORDERING: Acquire pairs with the Release in `TransactionId::commit`. The version is read
        // first, so a change that the lookups miss has a later version.
        let (committed, is_cached_class) =
            (COMMITTED_VERSION.load(Acquire), cached_class == Some(class));
        if is_cached_class && self.validated_version.load(Relaxed) == committed {
            return Some(simple_getter);
        }
        let is_match = class.method(self.getters[0]).is_none()
            && class.method(simple_getter.sel)?.sel().address() == simple_getter.sel.address();
        if is_match && is_cached_class {
            self.validated_version.store(committed, Relaxed);
        }
        is_match.then_some(simple_getter)
    }

    #[cold]
    fn new(name: &str, class: Class) -> Option<Key> {
        if name.is_empty() || name.contains(['\0', ':']) {
            return None;
        }
        let upper = capitalize_first(name);
        let join = |parts: [&str; 3]| CString::new(parts.concat()).expect("`name` contains no NUL");
        let [bare_name, underscored] = ["", "_"].map(|prefix| join([prefix, name, ""]));
        let [get, is, underscored_is] =
            ["get", "is", "_is"].map(|prefix| join([prefix, &upper, ""]));
        let setters = ["set", "_set"].map(|prefix| join([prefix, &upper, ":"]));
        let getters = [get, bare_name.clone(), is.clone(), underscored.clone()];
        let ivars = [underscored, underscored_is, bare_name, is];

        let has_method = |name: &CString| Sel::find(name).is_some_and(|sel| class.responds_to(sel));
        let has_match = getters.iter().chain(&setters).any(has_method)
            || ivars.iter().any(|name| class.ivar(name).is_some())
            || has_resolver(class)
            || ToManyAccessors::find(class, &upper).is_some();
        has_match.then(|| Key {
            name: name.into(),
            getters: getters.map(|name| Sel::register(&name)),
            count_getter: Sel::register(&join(["countOf", &upper, ""])),
            setters: setters.map(|name| Sel::register(&name)),
            ivars,
            simple_getter: OnceBox::new(),
            validated_version: AtomicU64::new(u64::MAX),
        })
    }

    #[inline]
    pub fn find_getter(&self, class: Class) -> Result<Option<Accessor>> {
        // Exclude methods that change the ownership of the receiver.
        let changes_ownership = |sel| {
            matches!(&*self.name, "retain" | "autorelease") || Family::from_sel(sel) == Family::Init
        };
        let getter = find_accessor(class, &self.getters, self.getters[1], 0, c"@@:")?;
        let getter = getter.filter(|accessor| match accessor.interface.result.kind {
            Kind::Void => false,
            Kind::Object(_) => !changes_ownership(accessor.sel),
            _ => true,
        });
        let is_simple = |accessor: &Accessor| {
            accessor.sel == self.getters[1] && Family::from_sel(accessor.sel) == Family::Plain
        };
        if let Some(getter) = getter.filter(is_simple) {
            let permanent_class = Some(class).filter(|class| !class.has_flags(info::DISPOSABLE));
            self.simple_getter
                .get_or_init(|| Box::new((getter, permanent_class)));
        }
        Ok(getter)
    }

    #[inline]
    pub fn find_setter(&self, class: Class) -> Result<Option<Accessor>> {
        find_accessor(class, &self.setters, self.setters[0], 1, c"v@:@")
    }

    #[inline]
    pub fn find_to_many_accessors(&self, class: Class) -> Option<ToManyAccessors> {
        (class.responds_to(self.count_getter))
            .then(|| ToManyAccessors::find(class, &capitalize_first(&self.name)))?
    }

    /// Returns the setter of `class` for the key `name`.
    pub fn find_setter_by_name(name: &str, class: Class) -> Result<Option<Accessor>> {
        Key::find_or_intern(name, class).map_or(Ok(None), |key| key.find_setter(class))
    }

    /// Returns the key's ivar, if `class` allows direct ivar access. `isa` and Rust state are never
    /// returned.
    pub fn find_ivar(&self, class: Class) -> Result<Option<&'static Ivar>> {
        let candidate = self.ivars.iter().find_map(|name| class.ivar(name));
        match candidate
            .filter(|ivar| ivar.offset() > 0 && ivar.name() != c"_rustState" && !class.is_meta())
        {
            Some(ivar) if class.skip_hidden_classes().send(&ACCESSES_IVARS, ())? => Ok(Some(ivar)),
            _ => Ok(None),
        }
    }
}

fn has_resolver(class: Class) -> bool {
    let resolver = class
        .meta()
        .method(WellKnownSelector::ResolveInstanceMethod.get_or_register());
    resolver
        .is_some_and(|method| method.owner() != NS_OBJECT.class().meta() || method.was_replaced())
}

/// Returns the first of `candidates` that `class` implements, or `default_sel` if the class's
/// resolver adds it. A method with a missing or incomplete type encoding uses `default_types`.
#[inline]
fn find_accessor(
    class: Class,
    candidates: &[Sel],
    default_sel: Sel,
    argument_count: usize,
    default_types: &CStr,
) -> Result<Option<Accessor>> {
    let mut method = candidates.iter().find_map(|&sel| class.method(sel));
    if method.is_none() && resolve_imp(class, default_sel)?.is_some() {
        method = class.method(default_sel);
    }
    let Some(sel) = method.map(|method| method.sel()) else {
        return Ok(None);
    };
    let interface = match CallInterface::from_sel(sel) {
        Ok(interface)
            if interface
                .method_arguments()
                .is_some_and(|arguments| arguments.len() == argument_count) =>
        {
            interface
        }
        Ok(interface) if interface.arguments.len() < 2 + argument_count => {
            CallInterface::from_types(default_types)?
        }
        Err(_) if sel.types().is_none_or(CStr::is_empty) => {
            CallInterface::from_types(default_types)?
        }
        Ok(_) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    Ok(Some(Accessor { sel, interface }))
}
