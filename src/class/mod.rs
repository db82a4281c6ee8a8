//! The class model, shared by every compiler ABI and the Rust API.
//!
//! Readers need no lock or guard. A writer holds the global [`RuntimeLockGuard`], and applies
//! each change atomically with [`RuntimeLockGuard::commit`].
//!
//! `docs/architecture.md` has the lock order. No user code runs under this module's locks (P5).

mod error;
mod hierarchy;
mod id;
mod ivar;
mod ivar_layout;
mod membership;
mod method;
mod method_list;
mod method_state;
pub mod patch;
mod property;
mod protocol;
mod read;
mod reflection;
mod registry;
pub mod thunk;
mod write;

use std::borrow::Cow;
use std::ffi::CStr;
use std::ptr::{self, NonNull};
use std::{fmt, iter};

pub use error::ClassError;
pub use id::{Id, TAG_MASK, TAGGED_CLASSES};
pub use ivar::{Ivar, Ownership};
use membership::{ListEntry, Membership};
pub use method::{Imp, Method, MethodDisplayName};
pub use property::Property;
pub use protocol::{Description, PROTOCOL_CLASS, Protocol, Requirement};
pub use read::flags::ClassFlags;
pub use read::{cache, initialize};
#[cfg(loom)]
pub use registry::hash_class_name;
pub use write::{Category, ClassPairStorage, Members, Mutation, RuntimeLockGuard};

use crate::abi::ClassHeader;
use crate::sync::{
    Acquire, AppendOnlyList, AtomicPtr, AtomicUsize, Buffer, ConcurrentHashSet, Relaxed, Release,
    SeqCount, SignalSafeAllocator, Trie,
};

/// A C string that is borrowed from an image, or an owned copy of the caller's.
pub type CowCStr = Cow<'static, CStr>;

/// Bits of a class's `info` word. Compiled code reads `META` and `INITIALIZED`.
pub mod info {
    pub const META: u64 = 1;
    /// `+initialize` has finished for the class and all its ancestors.
    pub const INITIALIZED: u64 = 1 << 8;
    /// Instances may be allocated, and ivars may no longer be added.
    pub const REGISTERED: u64 = 1 << 16;
    /// The runtime allocated the class struct, so the class can be disposed of.
    pub const DISPOSABLE: u64 = 1 << 17;
    /// Instances are static data with no reference count: classes, protocols, constant strings.
    pub const IMMORTAL_INSTANCES: u64 = 1 << 18;
    /// Some instances are constructed in caller-provided memory, with no runtime header.
    pub const IN_PLACE_INSTANCES: u64 = 1 << 24;
    /// Instances are blocks.
    pub const BLOCK_INSTANCES: u64 = 1 << 25;
    /// The class holds the methods of one object, and reflection skips it.
    pub const HIDDEN: u64 = 1 << 26;
    /// Instances are plain `malloc` blocks that their owner may free without notifying the
    /// runtime, and they maintain their own reference counts. This applies under GCC's ABI.
    pub const HEADERLESS_INSTANCES: u64 = 1 << 27;
    /// The bits of a class with headerless instances, which have no runtime reference count.
    pub const HEADERLESS_CLASS: u64 = HEADERLESS_INSTANCES | IMMORTAL_INSTANCES;
    /// Cached [`ClassFlags`](super::ClassFlags) occupy the bits from here to `GUARD_HASH_SHIFT`.
    pub const CLASS_FLAGS_SHIFT: u32 = 32;
    /// The top byte indexes the guard tables of `hotsend cc`. It is set when the class is linked.
    pub const GUARD_HASH_SHIFT: u32 = 56;
    /// The bits of the cached class flags.
    pub const CLASS_FLAGS_MASK: u64 = (1 << GUARD_HASH_SHIFT) - (1 << CLASS_FLAGS_SHIFT);
}

/// A class or a metaclass.
///
/// This is a non-owning handle. A class lives for the process lifetime unless it is disposed
/// of, which is `unsafe` for that reason.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Class(NonNull<ClassHeader>);

// SAFETY: a `Class` is a shared reference to a class whose mutable fields are all atomic.
unsafe impl Send for Class {}
// SAFETY: every mutable field of a class is atomic, so concurrent access has no data race.
unsafe impl Sync for Class {}

/// The part of a class that has no compiler-defined layout.
pub struct ClassData {
    pub cache: cache::Cache,
    /// The methods, keyed by selector. Absent methods stay in it.
    methods: ConcurrentHashSet<&'static Method>,
    method_list: method_list::MethodList,
    ivars: AppendOnlyList<Ivar>,
    properties: AppendOnlyList<ListEntry<Property>>,
    protocols: AppendOnlyList<ListEntry<&'static Protocol>>,
    /// Sequence counter for the lists of properties and protocols, and for the method list of an
    /// unregistered class.
    members_seqcount: SeqCount,
    /// The staged buffer of the header's `superclass`.
    staged_superclass: AtomicPtr<ClassHeader>,
    /// The metaclass of a class, and the class of a metaclass.
    paired_class: Class,
    name: CowCStr,
    /// The thunks for each selector, keyed by interned selector address.
    thunk_sets: Trie<thunk::ThunkSet, SignalSafeAllocator>,
    /// The stack of each patched method, keyed likewise.
    patch_stacks: Trie<patch::PatchStack>,
    /// The number of operations in revertible patches that refer to the class.
    patch_ref_count: AtomicUsize,
    links: hierarchy::Links,
    instance_layout: ivar::InstanceLayout,
    /// The state of `+initialize`; see [`initialize`].
    initialize_state: AtomicUsize,
    /// The side-record slot of the class object, which the `object` module manages.
    side_record_slot: AtomicUsize,
}

impl Class {
    /// Returns the class for `header`, or `None` if it has not been linked yet.
    pub(crate) fn from_header(header: &'static ClassHeader) -> Option<Class> {
        // ORDERING: Acquire pairs with the Release in `RuntimeLockGuard::link_class`.
        (!header.data.load(Acquire).is_null()).then(|| Class(header.into()))
    }

    /// # Safety
    ///
    /// `header` must be null or point to a linked class.
    #[inline]
    pub(crate) unsafe fn from_ptr(header: *mut ClassHeader) -> Option<Class> {
        NonNull::new(header).map(Class)
    }

    #[inline]
    pub(crate) fn as_ptr(class: impl Into<Option<Class>>) -> *mut ClassHeader {
        class
            .into()
            .map_or(ptr::null_mut(), |class| class.0.as_ptr())
    }

    #[inline]
    pub(crate) fn header(self) -> &'static ClassHeader {
        // SAFETY: only `dispose_class` frees a class, and its caller guarantees no later use.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn data(self) -> &'static ClassData {
        // SAFETY: a `Class` is linked, and its data lives as long as its class struct.
        // ORDERING: the operation that obtained `self` already synchronized with `link_class`.
        unsafe { &*self.header().data.load(Relaxed).cast() }
    }

    /// Returns `true` if all of the [`info`] `bits` are set.
    #[inline]
    pub(crate) fn has_flags(self, bits: u64) -> bool {
        // ORDERING: Acquire pairs with the Release in `set_flags`.
        self.header().info.load(Acquire) & bits == bits
    }

    pub(crate) fn set_flags(self, bits: u64) {
        // ORDERING: Release pairs with the Acquire in `has_flags`.
        self.header().info.fetch_or(bits, Release);
    }

    /// Returns the side-record slot of the class object.
    #[inline]
    pub(crate) fn side_record_slot(self) -> &'static AtomicUsize {
        &self.data().side_record_slot
    }

    pub(crate) fn clear_flags(self, bits: u64) {
        self.header().info.fetch_and(!bits, Relaxed);
    }

    /// Returns the name, which a metaclass shares with its class.
    #[inline]
    pub fn name(self) -> &'static CStr {
        &self.data().name
    }

    /// Returns `true` if this is a metaclass.
    #[inline]
    pub fn is_meta(self) -> bool {
        self.has_flags(info::META)
    }

    /// Returns the metaclass, or `self` if it is already a metaclass.
    #[inline]
    pub fn meta(self) -> Class {
        if self.is_meta() {
            self
        } else {
            self.data().paired_class
        }
    }

    /// Returns the class whose metaclass is `self`, or `self` if it is not a metaclass.
    #[inline]
    pub fn non_meta(self) -> Class {
        if self.is_meta() {
            self.data().paired_class
        } else {
            self
        }
    }

    /// Returns the superclass, or `None` for a root class.
    #[inline]
    pub fn superclass(self) -> Option<Class> {
        hierarchy::HIERARCHY_VERSION.read(|buffer| self.load_superclass(buffer))
    }

    #[inline]
    fn load_superclass(self, buffer: Buffer) -> Option<Class> {
        let link = match buffer {
            Buffer::Primary => &self.header().superclass,
            Buffer::Staged => &self.data().staged_superclass,
        };
        // SAFETY: the superclass of a linked class is linked.
        // ORDERING: Acquire pairs with the Release in `Mutation::write_buffer`
        // (*release-acquire-buffers*).
        unsafe { Class::from_ptr(link.load(Acquire)) }
    }

    /// Returns this class and its ancestors, nearest first.
    #[inline]
    fn superclass_chain(self, buffer: Buffer) -> impl Iterator<Item = Class> {
        iter::successors(Some(self), move |class| class.load_superclass(buffer))
    }

    /// Calls `matcher` on this class and each ancestor, and returns the first `Some`.
    #[inline]
    pub(crate) fn find_in_superclass_chain<R>(
        self,
        mut matcher: impl FnMut(Class) -> Option<R>,
    ) -> Option<R> {
        hierarchy::HIERARCHY_VERSION
            .read(|buffer| self.superclass_chain(buffer).find_map(&mut matcher))
    }

    /// Returns `true` if `self` is `other` or inherits from it.
    #[inline]
    pub fn is_subclass_of(self, other: Class) -> bool {
        self.find_in_superclass_chain(|class| (class == other).then_some(()))
            .is_some()
    }

    /// Returns the first class in the superclass chain that is not hidden, starting at `self`.
    #[inline]
    pub(crate) fn skip_hidden_classes(mut self) -> Class {
        while self.has_flags(info::HIDDEN)
            && let Some(superclass) = self.superclass()
        {
            self = superclass;
        }
        self
    }

    /// Registers `self` as the class of all tagged pointers whose low bits are `tag`.
    pub(crate) fn register_pointer_tag(self, tag: usize) -> Result<(), ClassError> {
        let slot = TAGGED_CLASSES.get(tag).filter(|_| tag != 0);
        // ORDERING: Release pairs with the Acquire in `Id::isa`.
        let try_register = |slot: &std::sync::atomic::AtomicPtr<_>| {
            slot.compare_exchange(ptr::null_mut(), Class::as_ptr(self), Release, Acquire)
                .ok()
        };
        slot.and_then(try_register)
            .map(drop)
            .ok_or(ClassError::TagUnavailable(tag))
    }

    /// Returns `true` if `self` is registered for a pointer tag.
    pub(crate) fn has_pointer_tag(self) -> bool {
        TAGGED_CLASSES
            .iter()
            .any(|slot| slot.load(Acquire) == Class::as_ptr(self))
    }

    /// Returns the registered class whose name or alias is `name`.
    #[inline(always)]
    pub(crate) fn lookup_by_name(name: &CStr) -> Option<Class> {
        registry::find_class(name)
    }

    /// Returns the version number that archivers use.
    pub fn version(self) -> i32 {
        self.header().version.load(Relaxed) as i32
    }

    /// Sets the version number.
    pub fn set_version(self, version: i32) {
        self.header().version.store(version as usize, Relaxed);
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name().to_string_lossy())
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}({self})",
            if self.is_meta() { "Metaclass" } else { "Class" }
        )
    }
}
