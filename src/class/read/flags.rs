//! Fast-path flags derived from a class's methods, cached in its `info` word so that
//! allocation, reference counting and destruction need no method lookup.
//!
//! A flag may depend only on superclasses and on the selectors for which [`WellKnownSelector`]
//! reports `affects_class_flags`. A change to either is a write on `HIERARCHY_VERSION`, and
//! invalidates the flags of the affected classes.

use crate::class::{Class, Method, info};
use crate::selector::WellKnownSelector;
use crate::sync::Buffer;

bitflags::bitflags! {
    /// Cached per-class fast-path flags.
    #[derive(Clone, Copy)]
    pub struct ClassFlags: u32 {
        /// The other flags have been computed.
        const COMPUTED = 1;
        /// The class or an ancestor has `.cxx_construct`.
        const CXX_CONSTRUCT = 1 << 1;
        /// The class or an ancestor has `.cxx_destruct`.
        const CXX_DESTRUCT = 1 << 2;
        /// The runtime may count references without sending `-retain` and `-release`.
        const DEFAULT_RETAIN_RELEASE = 1 << 3;
        /// The runtime may autorelease an instance without sending `-autorelease`.
        const DEFAULT_AUTORELEASE = 1 << 4;
        /// On a metaclass: `+alloc` and `+allocWithZone:` only allocate an instance.
        const DEFAULT_ALLOC = 1 << 5;
        /// `-init` does nothing.
        const DEFAULT_INIT = 1 << 6;
        /// The class itself has `.cxx_destruct`.
        const OWN_CXX_DESTRUCT = 1 << 7;
    }
}

impl ClassFlags {
    /// Returns the flags shifted to their position in an `info` word.
    #[inline]
    pub const fn to_info_bits(self) -> u64 {
        (self.bits() as u64) << info::CLASS_FLAGS_SHIFT
    }
}

/// Computes the flags of `class` from its methods.
pub(super) fn derive_flags(class: Class, buffer: Buffer) -> ClassFlags {
    let find_method = |class: Class, selector| {
        class
            .superclass_chain(buffer)
            .find_map(|class| find_flag_method(class, selector, buffer))
    };
    let inherits = |class, selector| find_method(class, selector).is_some();
    // A class declares that its methods have the default behavior by also defining a marker
    // method. The marker does not apply to an IMP that was replaced afterwards.
    let is_default = |selector, marker, marker_class: fn(Class) -> Class| {
        find_method(class, selector).is_none_or(|method| {
            let owner = marker_class(method.owner());
            !method.was_replaced() && find_flag_method(owner, marker, buffer).is_some()
        })
    };
    let is_default_ref_counting = |selector| {
        class.has_flags(info::BLOCK_INSTANCES)
            || is_default(selector, WellKnownSelector::CompliantCounting, |class| {
                class
            })
    };
    let is_trivial = |selector| {
        inherits(class.meta(), WellKnownSelector::TrivialAllocInit)
            && is_default(selector, WellKnownSelector::TrivialAllocInit, Class::meta)
    };

    [
        (
            ClassFlags::CXX_CONSTRUCT,
            inherits(class, WellKnownSelector::CxxConstruct),
        ),
        (
            ClassFlags::CXX_DESTRUCT,
            inherits(class, WellKnownSelector::CxxDestruct),
        ),
        (
            ClassFlags::OWN_CXX_DESTRUCT,
            find_flag_method(class, WellKnownSelector::CxxDestruct, buffer).is_some(),
        ),
        (
            ClassFlags::DEFAULT_RETAIN_RELEASE,
            is_default_ref_counting(WellKnownSelector::Retain)
                && is_default_ref_counting(WellKnownSelector::Release),
        ),
        (
            ClassFlags::DEFAULT_AUTORELEASE,
            is_default_ref_counting(WellKnownSelector::Autorelease),
        ),
        (
            ClassFlags::DEFAULT_ALLOC,
            is_trivial(WellKnownSelector::Alloc) && is_trivial(WellKnownSelector::AllocWithZone),
        ),
        (
            ClassFlags::DEFAULT_INIT,
            is_trivial(WellKnownSelector::Init),
        ),
    ]
    .into_iter()
    .filter_map(|(bit, is_set)| is_set.then_some(bit))
    .fold(ClassFlags::COMPUTED, ClassFlags::union)
}

/// Returns the class's own method for `selector`, which `HIERARCHY_VERSION` protects.
fn find_flag_method(
    class: Class,
    selector: WellKnownSelector,
    buffer: Buffer,
) -> Option<&'static Method> {
    class
        .find_method_entry(selector.find()?.interned())
        .filter(|method| method.is_present.get(buffer))
}
