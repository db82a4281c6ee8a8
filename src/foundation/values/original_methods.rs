//! Detects whether any of a set of methods was replaced, so that one can inline another instead of
//! sending it.

use std::sync::OnceLock;

use crate::ext::class::COMMITTED_VERSION;
use crate::ext::sync::{Acquire, AtomicU64, Relaxed};
use crate::{Class, Imp, Sel};

pub struct OriginalMethods {
    methods: OnceLock<Vec<(Class, Sel, Option<Imp>)>>,
    /// A `COMMITTED_VERSION` at which no method was replaced.
    validated_version: AtomicU64,
}

fn find_imp(class: Class, sel: Sel) -> Option<Imp> {
    class.method(sel).map(|method| method.load_imp())
}

impl OriginalMethods {
    pub const fn new() -> Self {
        Self {
            methods: OnceLock::new(),
            validated_version: AtomicU64::new(0),
        }
    }

    /// Records the current method of each of `classes` for each of `selectors`.
    pub fn record(&self, classes: &[Class], selectors: &[Sel]) {
        let find_methods = |&class| {
            let methods = selectors.iter();
            methods.map(move |&sel| (class, sel, find_imp(class, sel)))
        };
        self.methods
            .get_or_init(|| classes.iter().flat_map(find_methods).collect());
    }

    /// Returns `true` if every method is the recorded one.
    #[inline]
    pub fn are_current(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `TransactionId::commit`. The version is read
        // first, so a change that `validate` misses has a later version.
        let version = COMMITTED_VERSION.load(Acquire);
        self.validated_version.load(Relaxed) == version || self.validate(version)
    }

    #[cold]
    #[inline(never)]
    fn validate(&self, version: u64) -> bool {
        let is_current = |&(class, sel, imp): &_| find_imp(class, sel) == imp;
        let are_current =
            (self.methods.get()).is_some_and(|methods| methods.iter().all(is_current));
        if are_current {
            self.validated_version.store(version, Relaxed);
        }
        are_current
    }
}
