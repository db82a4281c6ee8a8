//! Lookup of methods, IMPs and class flags: a cache probe, then a [validated](super::validated)
//! search of the superclass chain.

use super::flags::{ClassFlags, derive_flags};
use super::validated::{Buffers, read_validated};
use crate::class::cache::CacheFillGuard;
use crate::class::hierarchy::HIERARCHY_VERSION;
use crate::class::{Class, Imp, Method, info, patch};
use crate::selector::{InternedSelector, Sel};
use crate::sync::{Acquire, ReadStamp};

impl Class {
    #[inline]
    fn find_inherited_method(
        self,
        name: &InternedSelector,
        buffers: Buffers,
    ) -> Option<&'static Method> {
        let find_own_method = |class: Class| {
            class
                .find_method_entry(name)
                .filter(|method| method.is_present.get(buffers.methods))
        };
        self.superclass_chain(buffers.hierarchy)
            .find_map(find_own_method)
    }

    /// Returns the method that instances use for `sel`. Runs no user code.
    #[inline]
    pub fn method(self, sel: Sel) -> Option<&'static Method> {
        self.find_reflected_method(sel)
            .or_else(|| self.lookup_unreflected_method(sel))
    }

    #[inline(never)]
    fn lookup_unreflected_method(self, sel: Sel) -> Option<&'static Method> {
        self.find_cached_method(sel.interned()).unwrap_or_else(|| {
            let selector_id = sel.get_or_assign_id_for_reflection();
            self.lookup_method_slow(sel.interned(), |fill, stamp, method| {
                (selector_id.zip(method))
                    .is_some_and(|(id, method)| fill.insert_reflected_method(id, stamp, method))
            })
        })
    }

    /// Returns `true` if instances have a method for `sel`. Runs no user code.
    #[inline]
    pub fn responds_to(self, sel: Sel) -> bool {
        self.find_cached_responds_to(sel)
            .unwrap_or_else(|| self.responds_to_slow(sel))
    }

    #[inline(never)]
    fn responds_to_slow(self, sel: Sel) -> bool {
        let selector_id = sel.get_or_assign_id_for_reflection();
        let cached_method = self.find_cached_method(sel.interned());
        let insert_by_id =
            |fill: &CacheFillGuard, stamp: &ReadStamp<'_>, method: Option<&Method>| {
                selector_id.inspect(|&id| {
                    fill.insert_responds_to(sel.interned(), id, stamp, method.is_some())
                });
                self.find_cached_responds_to(sel) == Some(true)
            };
        cached_method
            .unwrap_or_else(|| self.lookup_method_slow(sel.interned(), insert_by_id))
            .is_some()
    }

    /// Looks up `name` and caches the result. `insert_by_id` caches it in the table that the caller
    /// probes first, and returns `true` if the method cache then needs no entry.
    #[cold]
    fn lookup_method_slow(
        self,
        name: &'static InternedSelector,
        insert_by_id: impl FnOnce(&CacheFillGuard, &ReadStamp<'_>, Option<&'static Method>) -> bool,
    ) -> Option<&'static Method> {
        let (method, read) = read_validated(
            || HIERARCHY_VERSION.begin_read(),
            &name.seqcount,
            |buffers| self.find_inherited_method(name, buffers),
        );
        if let Some(fill) = read.try_lock_caches(self)
            && !insert_by_id(&fill, &read.methods_stamp, method)
        {
            fill.insert_method(name, &read.methods_stamp, method);
        }
        method
    }

    /// Returns the IMP that sending `sel` to an instance runs, or `None` if there is no method.
    /// Runs `+initialize` first if the class is not initialized.
    #[inline]
    pub(crate) fn lookup_imp(self, sel: Sel) -> Option<Imp> {
        self.find_cached_direct_imp(sel)
            .or_else(|| self.lookup_imp_slow(sel))
    }

    #[inline(never)]
    fn lookup_imp_slow(self, sel: Sel) -> Option<Imp> {
        let name = sel.interned();
        if let Some(imp) = self.find_cached_indirect_imp(sel) {
            return Some(imp);
        }
        // Returns `None` for a negative cache entry, which needs no search and no cache fill.
        let search = |buffers| {
            if matches!(self.find_cached_method(name), Some(None)) {
                return None;
            }
            Some(
                self.find_inherited_method(name, buffers)
                    .and_then(|method| {
                        let imp = match method.is_patched() {
                            false => method.load_imp(),
                            true => patch::resolve_patched_imp(self, sel, buffers)?,
                        };
                        Some((method, imp))
                    }),
            )
        };
        let (result, read) =
            read_validated(|| self.initialize_and_begin_read(), &name.seqcount, search);
        let resolved = result?;
        if let Some(fill) = read.try_lock_caches(self) {
            match resolved {
                Some((method, imp)) => {
                    fill.insert_dispatch_entry(sel, &read.methods_stamp, method, imp)
                }
                None => fill.insert_method(name, &read.methods_stamp, None),
            }
        }
        resolved.map(|(_, imp)| imp)
    }

    /// Returns the IMP for `sel` without using a cache, running `+initialize` or locking.
    pub(super) fn lookup_imp_uncached(self, sel: Sel) -> Option<Imp> {
        let name = sel.interned();
        let search = |buffers| {
            self.find_inherited_method(name, buffers)
                .map(Method::load_imp)
        };
        read_validated(|| HIERARCHY_VERSION.begin_read(), &name.seqcount, search).0
    }

    /// Returns `true` if, in one load of `info`, all bits in `set` are set and all in `clear`
    /// are clear. Class flags that have not been computed read as clear.
    #[inline]
    pub(crate) fn matches_flags(self, set: u64, clear: u64) -> bool {
        // ORDERING: Acquire pairs with the Release in `Class::set_flags`.
        self.header().info.load(Acquire) & (set | clear) == set
    }

    #[inline]
    pub(crate) fn flags(self) -> ClassFlags {
        // ORDERING: Acquire pairs with the Release in `Class::set_flags`.
        let cached = ClassFlags::from_bits_retain(
            (self.header().info.load(Acquire) >> info::CLASS_FLAGS_SHIFT) as u32,
        );
        if cached.contains(ClassFlags::COMPUTED) {
            cached
        } else {
            self.compute_flags()
        }
    }

    #[cold]
    fn compute_flags(self) -> ClassFlags {
        // `HIERARCHY_VERSION` also protects the methods that the flags depend on.
        let (flags, read) = read_validated(
            || HIERARCHY_VERSION.begin_read(),
            &HIERARCHY_VERSION,
            |buffers| derive_flags(self, buffers.hierarchy),
        );
        if let Some(fill) = read.try_lock_caches(self) {
            fill.set_flags(flags.to_info_bits());
        }
        flags
    }

    /// Runs or awaits `+initialize` for the class and its ancestors.
    #[inline]
    pub(crate) fn initialize(self) {
        while !self.has_flags(info::INITIALIZED) && !self.initialize_and_begin_read().is_valid() {}
    }

    /// Initializes the class if necessary, and returns a hierarchy read stamp. While the stamp is
    /// valid, the calling thread may send messages to the class.
    #[inline]
    pub(crate) fn initialize_and_begin_read(self) -> ReadStamp<'static> {
        let hierarchy_stamp = HIERARCHY_VERSION.begin_read();
        if !self.has_flags(info::INITIALIZED)
            && self.initialize_superclass_chain(&hierarchy_stamp)
            && let Some(fill) = CacheFillGuard::try_lock(self, &hierarchy_stamp)
        {
            fill.set_flags(info::INITIALIZED);
        }
        hierarchy_stamp
    }
}
