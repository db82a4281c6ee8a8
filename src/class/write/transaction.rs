//! Transactions: any number of mutations, over any number of classes, applied atomically (P2).
//!
//! A transaction follows the [`SeqCount`] write protocol, with one more step between
//! `begin_write` and the commit: it removes every cache entry that would become stale.
//!
//! - *no-fill-during-write*: nothing is cached while a sequence counter that it depends on has
//!   a write in progress, so a removed entry is not reinserted until the transaction ends.
//!   Meanwhile sends miss, and read under the sequence counters.
//! - *fill-under-stripe*: a cache fill validates its read stamps while it holds the class's
//!   stripe lock, and the writer acquires that lock after `begin_write`. So either the writer
//!   sees the entry, or the fill sees the write in progress.
//! - *entry-count-fence*: the writer visits no class if a selector's `cache_entry_count` is
//!   zero. A fill increments the count, fences, and validates its stamp; the writer calls
//!   `begin_write`, fences, and loads the count. So at least one sees the other's store.
//! - *indirect-entries*: caches point to a frequently replaced method instead of copying its
//!   IMP, so replacing it modifies no cache, and no sequence counter except its own.
//! - *idle-method-recheck*: a reader may end that mode while a writer that relies on it is running.
//!   So a fill copies the IMP of an idle method only if it then finds the runtime lock unlocked,
//!   and the IMP unchanged. Every later writer sees the new mode, and invalidates the copy.

use std::iter;

use crate::class::hierarchy::HIERARCHY_VERSION;
use crate::class::method_list::ListChange;
use crate::class::{Class, Imp, Method, RuntimeLockGuard, cache};
use crate::sync::{
    Buffer, Relaxed, Release, SeqCount, SeqCst, TransactionId, VersionedFlag, VersionedWord, fence,
};

/// One operation of a transaction.
#[derive(Clone, Copy)]
pub enum Mutation {
    /// Marks an absent method as present, with the given IMP.
    Add(&'static Method, Imp),
    /// Changes the IMP of a method.
    Replace(&'static Method, Imp),
    /// Marks a method as absent, so that the inherited one applies.
    Remove(&'static Method),
    /// Marks the copy of an overridden method as present (*shadowed-method*).
    AddOverridden(&'static Method),
    /// Adds or removes a property or protocol of a class.
    SetMembership(Class, &'static VersionedFlag, bool),
    /// Changes a link between patch entries. An accompanying mutation of their method begins the
    /// write on the sequence counter that protects it.
    SetPatchLink(&'static VersionedWord, usize),
    /// Changes the superclass of a class or metaclass.
    SetSuperclass(Class, Option<Class>),
}

impl Mutation {
    /// Writes the mutation's new value to `buffer`.
    #[inline]
    fn write_buffer(self, buffer: Buffer) {
        match self {
            Mutation::Add(method, imp) => {
                method.write_imp(buffer, imp);
                method.is_present.set(buffer, true);
            }
            Mutation::Replace(method, imp) => method.write_imp(buffer, imp),
            Mutation::Remove(method) => method.is_present.set(buffer, false),
            Mutation::AddOverridden(method) => method.is_present.set(buffer, true),
            Mutation::SetMembership(_, flag, present) => flag.set(buffer, present),
            Mutation::SetPatchLink(link, word) => link.set(buffer, word),
            Mutation::SetSuperclass(class, superclass) => {
                let link =
                    buffer.select(&class.header().superclass, &class.data().staged_superclass);
                // ORDERING: Release pairs with the Acquire in `load_superclass`
                // (*release-acquire-buffers*).
                link.store(Class::as_ptr(superclass), Release);
            }
        }
    }

    /// Returns the method whose IMP the mutation writes, if any.
    #[inline]
    fn target_method(self) -> Option<&'static Method> {
        match self {
            Mutation::Add(method, _) | Mutation::Replace(method, _) => Some(method),
            _ => None,
        }
    }

    /// Returns the mutation's effect on the method list of a class, if any.
    fn to_list_change(self) -> Option<ListChange> {
        let (method, is_present) = match self {
            Mutation::Add(method, _) | Mutation::AddOverridden(method) => (method, true),
            Mutation::Remove(method) => (method, false),
            _ => return None,
        };
        Some(ListChange { method, is_present })
    }

    #[inline]
    fn affects_caches(self) -> bool {
        !matches!(self, Mutation::Replace(method, _) if method.state.is_indirectly_cached())
    }

    /// Calls `visit` on each sequence counter that protects the mutation, except a method's own.
    fn for_each_seqcount(self, visit: impl Fn(&SeqCount)) {
        match self {
            Mutation::Add(method, _) | Mutation::Replace(method, _) | Mutation::Remove(method) => {
                let name = method.sel().interned();
                visit(&name.seqcount);
                if name.affects_class_flags {
                    visit(&HIERARCHY_VERSION);
                }
                if !matches!(self, Mutation::Replace(..)) {
                    visit(&method.owner().data().members_seqcount);
                }
            }
            Mutation::AddOverridden(method) => visit(&method.owner().data().members_seqcount),
            Mutation::SetMembership(class, ..) => {
                visit(&class.data().members_seqcount);
                visit(&HIERARCHY_VERSION);
            }
            Mutation::SetPatchLink(..) => {}
            Mutation::SetSuperclass(..) => visit(&HIERARCHY_VERSION),
        }
    }
}

/// Swaps in the next snapshot of each method list that `mutations` change (*swap-before-commit*).
/// Consecutive changes to one class share a swap.
fn publish_method_lists(mutations: &[Mutation], transaction_id: TransactionId) {
    let mut changes = mutations
        .iter()
        .filter_map(|mutation| mutation.to_list_change())
        .peekable();
    while let Some(class) = changes.peek().map(|change| change.method.owner()) {
        let class_changes =
            iter::from_fn(|| changes.next_if(|change| change.method.owner() == class));
        class
            .data()
            .method_list
            .publish_changes(class_changes, transaction_id);
    }
}

impl RuntimeLockGuard {
    /// Applies `mutations` atomically. If two write the same value, the later one takes effect.
    #[inline(always)]
    pub fn commit(&mut self, mutations: &[Mutation]) {
        if mutations
            .iter()
            .filter_map(|mutation| mutation.target_method())
            .any(Method::is_patched)
        {
            self.commit_with_patched_methods(mutations);
        } else {
            self.commit_mutations(mutations);
        }
    }

    /// Inlined, so that the loops over a swizzle's one or two mutations are unrolled.
    #[inline(always)]
    pub(crate) fn commit_mutations(&mut self, mutations: &[Mutation]) {
        let transaction_id = TransactionId::next();
        let target_methods = || {
            mutations
                .iter()
                .filter_map(|mutation| mutation.target_method())
        };
        let affects_caches = mutations.iter().any(|mutation| mutation.affects_caches());

        mutations
            .iter()
            .for_each(|mutation| mutation.write_buffer(Buffer::Staged));
        target_methods().for_each(|method| method.imp_seqcount.begin_write(&transaction_id));
        if affects_caches {
            self.begin_write_and_invalidate(mutations, &transaction_id);
        } else {
            target_methods().for_each(|method| method.state.reset_sample_count());
        }

        transaction_id.commit();

        mutations
            .iter()
            .for_each(|mutation| mutation.write_buffer(Buffer::Primary));
        target_methods().for_each(|method| {
            method
                .imp_seqcount
                .end_write_with_value(method.staged_imp() as u64)
        });
        if affects_caches {
            mutations.iter().for_each(|mutation| {
                mutation.for_each_seqcount(|seqcount| seqcount.end_write(&transaction_id))
            });
        }
    }

    #[inline(never)]
    fn begin_write_and_invalidate(
        &mut self,
        mutations: &[Mutation],
        transaction_id: &TransactionId,
    ) {
        // This precedes `begin_write`, so that it does not prolong *no-fill-during-write*.
        publish_method_lists(mutations, *transaction_id);
        mutations.iter().for_each(|mutation| {
            mutation.for_each_seqcount(|seqcount| seqcount.begin_write(transaction_id))
        });
        // ORDERING: pairs with the fence in `CacheFillGuard::try_register_entry`
        // (*entry-count-fence*).
        fence(SeqCst);
        for &mutation in mutations
            .iter()
            .filter(|mutation| mutation.affects_caches())
        {
            match mutation {
                Mutation::Add(method, _) | Mutation::Remove(method) => {
                    self.invalidate_method(method)
                }
                Mutation::Replace(method, _) => {
                    self.invalidate_method(method);
                    method.state.record_replacement();
                }
                Mutation::AddOverridden(_)
                | Mutation::SetMembership(..)
                | Mutation::SetPatchLink(..) => {}
                Mutation::SetSuperclass(class, _) => {
                    self.subclass_tree(class).for_each(Class::flush_caches);
                    cache::increment_invalidation_count();
                }
            }
        }
    }

    /// Invalidates the selector of `method` in the caches of its class and all subclasses.
    fn invalidate_method(&self, method: &Method) {
        let name = method.sel().interned();
        let subclass_tree = || self.subclass_tree(method.owner());
        let has_cache_entries = |_: &Class| name.cache_entry_count.load(Relaxed) > 0;
        if has_cache_entries(&method.owner()) {
            subclass_tree()
                .take_while(has_cache_entries)
                .for_each(|class| class.invalidate_selector(name));
            cache::increment_invalidation_count();
        }
        if name.affects_class_flags {
            // A class's flags also depend on its class methods.
            subclass_tree()
                .flat_map(|class| [class.non_meta(), class.meta()])
                .for_each(Class::invalidate_class_flags);
        }
    }
}
