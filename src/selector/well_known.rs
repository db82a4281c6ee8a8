//! The selectors that the runtime itself sends or looks up.

use std::ffi::CStr;

use super::Sel;
use crate::sync::{Acquire, AtomicUsize, Release, global, repeat};

macro_rules! known_selectors {
    (plain { $($plain:ident = $plain_text:literal,)* } flags { $($shaping:ident = $shaping_text:literal,)* }) => {
        /// A selector that has a special meaning to the runtime.
        #[derive(Clone, Copy)]
        pub enum WellKnownSelector { $($plain,)* $($shaping,)* }

        const ALL: &[(WellKnownSelector, &CStr)] = &[$((WellKnownSelector::$plain, $plain_text),)* $((WellKnownSelector::$shaping, $shaping_text),)*];

        impl WellKnownSelector {
            /// Returns `true` if changing a method with this selector can change `ClassFlags`.
            pub(super) fn affects_class_flags(self) -> bool {
                matches!(self, $(WellKnownSelector::$shaping)|*)
            }
        }
    };
}

known_selectors! {
    plain {
        Load = c"load",
        Initialize = c"initialize",
        ResolveInstanceMethod = c"resolveInstanceMethod:",
        ResolveClassMethod = c"resolveClassMethod:",
        ForwardingTarget = c"forwardingTargetForSelector:",
        DoesNotRecognize = c"doesNotRecognizeSelector:",
        BoxForeignException = c"exceptionWithForeignException:",
        Rethrow = c"rethrow",
        Dealloc = c"dealloc",
        Copy = c"copy",
        CopyWithZone = c"copyWithZone:",
        MutableCopy = c"mutableCopy",
        RetainWeakReference = c"retainWeakReference",
        New = c"new",
        AddObject = c"addObject:",
        CompatiblePool = c"_ARCCompatibleAutoreleasePool",
    }
    flags {
        Retain = c"retain",
        Release = c"release",
        Autorelease = c"autorelease",
        CompliantCounting = c"_ARCCompliantRetainRelease",
        Alloc = c"alloc",
        AllocWithZone = c"allocWithZone:",
        Init = c"init",
        TrivialAllocInit = c"_TrivialAllocInit",
        CxxConstruct = c".cxx_construct",
        CxxDestruct = c".cxx_destruct",
    }
}

global! {
    static REGISTERED: [AtomicUsize; ALL.len()] = repeat!(AtomicUsize::new(0));
}

impl WellKnownSelector {
    pub(super) fn from_name(text: &CStr) -> Option<WellKnownSelector> {
        ALL.iter()
            .find_map(|&(known, known_text)| (known_text == text).then_some(known))
    }

    pub(super) fn cache_selector(self, sel: Sel) {
        // ORDERING: Release pairs with the Acquire in `find`.
        REGISTERED[self as usize].store(sel.address(), Release);
    }

    /// Returns the selector, or `None` if it is unregistered, in which case no class implements
    /// it. Never blocks (P1).
    #[inline]
    pub fn find(self) -> Option<Sel> {
        // ORDERING: Acquire pairs with the Release in `cache_selector`.
        let address = REGISTERED[self as usize].load(Acquire);
        // SAFETY: a nonzero `address` came from `Sel::address` in `cache_selector`.
        (address != 0).then(|| unsafe { Sel::from_address(address) })
    }

    /// Returns the selector, registering it if necessary.
    #[inline]
    pub fn get_or_register(self) -> Sel {
        self.find()
            .unwrap_or_else(|| Sel::register(ALL[self as usize].1))
    }
}
