//! Protocols.
//!
//! Every image has its own copy of each protocol that it uses. The runtime keeps one for each
//! name for the process lifetime, and extends it only under the runtime lock.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::{fmt, ptr};

use rustc_hash::FxHashSet;

use super::{CowCStr, Id, Property};
use crate::abi::ClassRecord;
use crate::selector::{Sel, hash_string};
use crate::sync::{Acquire, AppendOnlyList, AtomicBool, ConcurrentHashSet, Entry, global};

global! {
    static PROTOCOLS_BY_NAME: ConcurrentHashSet<&'static Protocol> = ConcurrentHashSet::new();
    static PROTOCOLS: AppendOnlyList<Protocol> = AppendOnlyList::new();
    /// The class of protocol objects.
    #[cfg_attr(feature = "c-exports", unsafe(export_name = "._OBJC_CLASS_Protocol"))]
    pub static PROTOCOL_CLASS: ClassRecord = ClassRecord::new();
}

/// Which of a protocol's four lists a method or property is in.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Requirement {
    /// Whether conforming classes must implement it.
    pub required: bool,
    /// Whether it belongs to instances rather than to the class.
    pub instance: bool,
}

/// A method that a protocol declares.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// The selector, typed with the method's signature.
    pub sel: Sel,
    /// The signature, with the classes of objects and the signatures of blocks.
    pub extended_types: &'static CStr,
}

/// A protocol, which is an object of the class `Protocol`.
#[repr(C)]
pub struct Protocol {
    isa: &'static ClassRecord,
    /// At the same offset as the name in a compiler-emitted protocol struct.
    name_pointer: *const c_char,
    name: CowCStr,
    pub(super) registered: AtomicBool,
    /// The object that represents the protocol to programs, if that is not `self`.
    canonical_object: OnceLock<Id>,
    pub(super) adopted: AppendOnlyList<&'static Protocol>,
    pub(super) methods: AppendOnlyList<(Requirement, Description)>,
    pub(super) properties: AppendOnlyList<(Requirement, Property)>,
}

// SAFETY: `name_pointer` points to the string of `name`, which is immutable.
unsafe impl Send for Protocol {}
// SAFETY: the string behind `name_pointer` is immutable, and the other fields are thread-safe.
unsafe impl Sync for Protocol {}

/// Returns the members of `list` that have `requirement`, oldest first.
fn filter_members<T>(list: &AppendOnlyList<(Requirement, T)>, requirement: Requirement) -> Vec<&T> {
    list.to_vec()
        .into_iter()
        .filter(|member| member.0 == requirement)
        .map(|member| &member.1)
        .collect()
}

/// Prevents a search from revisiting a protocol through every path that adopts it.
#[derive(Default)]
struct VisitedSet {
    count: usize,
    seen: FxHashSet<*const Protocol>,
}

impl VisitedSet {
    /// The number of visits before tracking starts. Most searches end sooner, without allocating.
    const UNTRACKED_VISIT_COUNT: usize = 64;

    #[inline]
    fn try_visit(&mut self, protocol: &Protocol) -> bool {
        self.count += 1;
        self.count <= Self::UNTRACKED_VISIT_COUNT || self.seen.insert(protocol)
    }
}

impl Protocol {
    /// Creates an empty, unregistered protocol. The caller must hold the runtime lock.
    pub(super) fn create(name: CowCStr) -> &'static Protocol {
        let protocol = PROTOCOLS.push(Protocol {
            isa: &PROTOCOL_CLASS,
            name_pointer: name.as_ptr(),
            name,
            registered: AtomicBool::new(false),
            canonical_object: OnceLock::new(),
            adopted: AppendOnlyList::new(),
            methods: AppendOnlyList::new(),
            properties: AppendOnlyList::new(),
        });
        PROTOCOLS_BY_NAME.insert(protocol);
        protocol
    }

    /// Returns the registered protocol called `name`.
    pub fn named(name: &CStr) -> Option<&'static Protocol> {
        Protocol::find_including_unregistered(name).filter(|protocol| protocol.is_registered())
    }

    pub(crate) fn find_including_unregistered(name: &CStr) -> Option<&'static Protocol> {
        PROTOCOLS_BY_NAME.find(hash_string(name), |protocol| {
            (protocol.name() == name).then_some(protocol)
        })
    }

    /// Returns every registered protocol.
    pub fn all() -> impl ExactSizeIterator<Item = &'static Protocol> + Clone {
        PROTOCOLS
            .to_vec()
            .into_iter()
            .filter(|protocol| protocol.is_registered())
            .collect::<Vec<_>>()
            .into_iter()
    }

    pub(crate) fn is_registered(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `register_protocol`.
        self.registered.load(Acquire)
    }

    /// Sets the compiler-emitted `object` as the protocol's canonical object, unless one is set.
    pub(crate) fn set_canonical_object(&self, object: Id) {
        self.canonical_object.get_or_init(|| object);
    }

    /// Returns the object that represents the protocol in the C API.
    pub(crate) fn canonical_object(&self) -> Id {
        let self_object = Id(ptr::from_ref(self).cast_mut().cast());
        self.canonical_object.get().copied().unwrap_or(self_object)
    }

    /// Returns `true` if the protocol declares nothing, as after a forward declaration.
    pub(crate) fn is_empty(&self) -> bool {
        self.adopted.iter().next().is_none()
            && self.methods.iter().next().is_none()
            && self.properties.iter().next().is_none()
    }

    /// Returns the protocol's name.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// Returns the protocols that this one adopts directly.
    pub fn adopted(&self) -> impl ExactSizeIterator<Item = &'static Protocol> + Clone {
        self.adopted.to_vec().into_iter().copied()
    }

    /// Calls `matcher` on this protocol and all that it adopts, and returns the first `Some`.
    fn find_in_adopted_protocols<'a, R>(
        &'a self,
        matcher: &impl Fn(&'a Protocol) -> Option<R>,
    ) -> Option<R> {
        self.search_depth_first(matcher, &mut VisitedSet::default())
    }

    fn search_depth_first<'a, R>(
        &'a self,
        matcher: &impl Fn(&'a Protocol) -> Option<R>,
        visited: &mut VisitedSet,
    ) -> Option<R> {
        matcher(self).or_else(|| {
            self.adopted.iter().find_map(|protocol| {
                visited
                    .try_visit(protocol)
                    .then(|| protocol.search_depth_first(matcher, visited))?
            })
        })
    }

    /// Returns `true` if `self` is `other`, or adopts it directly or indirectly.
    pub fn conforms_to(&self, other: &Protocol) -> bool {
        self.find_in_adopted_protocols(&|protocol| ptr::eq(protocol, other).then_some(()))
            .is_some()
    }

    /// Returns the methods with `requirement` that the protocol itself declares.
    pub fn methods(
        &self,
        requirement: Requirement,
    ) -> impl ExactSizeIterator<Item = &Description> + Clone {
        filter_members(&self.methods, requirement).into_iter()
    }

    /// Returns the declaration of `sel` in this protocol or one that it adopts.
    pub fn method(&self, sel: Sel, requirement: Requirement) -> Option<&Description> {
        self.find_in_adopted_protocols(&|protocol| protocol.find_own_method(sel, requirement))
    }

    /// Returns the declaration of `sel` in this protocol, ignoring adopted protocols.
    pub(crate) fn find_own_method(
        &self,
        sel: Sel,
        requirement: Requirement,
    ) -> Option<&Description> {
        let mut methods = self.methods.iter();
        methods.find_map(|(kind, method)| {
            (*kind == requirement && method.sel == sel).then_some(method)
        })
    }

    /// Returns the properties with `requirement` that the protocol itself declares.
    pub fn properties(
        &self,
        requirement: Requirement,
    ) -> impl ExactSizeIterator<Item = &Property> + Clone {
        filter_members(&self.properties, requirement).into_iter()
    }

    /// Returns the property called `name` in this protocol or one that it adopts.
    pub fn property(&self, name: &CStr, requirement: Requirement) -> Option<&Property> {
        self.find_in_adopted_protocols(&|protocol| {
            let mut properties = protocol.properties.iter();
            properties.find_map(|(kind, property)| {
                (*kind == requirement && property.name() == name).then_some(property)
            })
        })
    }
}

impl Entry for &'static Protocol {
    fn pack(self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    unsafe fn unpack(bits: usize) -> Self {
        // SAFETY: `bits` is the address of a protocol, and protocols are never freed.
        unsafe { &*ptr::with_exposed_provenance(bits) }
    }

    fn hash(self) -> u64 {
        hash_string(self.name())
    }
}

impl fmt::Debug for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@protocol({})", self.name().to_string_lossy())
    }
}
