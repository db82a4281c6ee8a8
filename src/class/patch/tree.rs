//! The entries of a patch stack as readers see them: a treap keyed by order.
//!
//! A lookup, an insertion and a removal each take O(log n) time for n entries. The links are
//! double-buffered, so any number of changes commit atomically (*patch-versioned*).
//!
//! - *bounded-descent*: a reader whose stamp is already invalid may see links of different versions
//!   that form a cycle. It stops at an entry whose order is outside the bounds of its subtree (P1).

use std::ptr;

use super::Target;
use crate::class::thunk::SignatureDescriptor;
use crate::class::{Imp, Mutation};
use crate::sync::{Acquire, AtomicPtr, AtomicU64, AtomicUsize, Buffer, Release, VersionedWord};

type Subtree = Option<&'static PatchEntry>;

/// A double-buffered pointer to a subtree.
#[derive(Default)]
pub(super) struct Link(VersionedWord);

impl Link {
    fn get(&self, buffer: Buffer) -> Subtree {
        // SAFETY: the word is zero or from `encode_subtree`, and entries live as long as their class
        // (*patch-entry-stable*).
        unsafe { ptr::with_exposed_provenance::<PatchEntry>(self.0.get(buffer)).as_ref() }
    }

    /// Sets the root of an empty tree to `entry`, which is new, outside any transaction.
    pub fn initialize_root(&self, entry: &'static PatchEntry) {
        for buffer in [Buffer::Staged, Buffer::Primary] {
            self.0.set(buffer, encode_subtree(Some(entry)));
        }
    }

    /// Returns the entry with the highest order below `order_limit`.
    pub fn find_entry_below(&self, order_limit: u64, buffer: Buffer) -> Subtree {
        let (mut link, mut bounds, mut selected) = (self, 0..u64::MAX, None);
        while let Some(entry) = link.get(buffer)
            && let order = entry.order()
            && bounds.contains(&order)
        {
            if order < order_limit {
                (link, bounds.start, selected) = (&entry.higher, order + 1, Some(entry));
            } else {
                (link, bounds.end) = (&entry.lower, order);
            }
        }
        selected
    }
}

fn encode_subtree(subtree: Subtree) -> usize {
    subtree.map_or(0, |entry| ptr::from_ref(entry).expose_provenance())
}

/// The value of `PatchEntry::signature` for [`Target::TrackedCode`].
const TRACKED_CODE: *const SignatureDescriptor = ptr::dangling();

/// The fields of a patch stack entry that lock-free readers access.
#[derive(Default)]
pub(super) struct PatchEntry {
    order: AtomicU64,
    /// The address in the entry's [`Target`].
    address: AtomicUsize,
    /// Null for code, `TRACKED_CODE`, or the signature of a closure.
    signature: AtomicPtr<SignatureDescriptor>,
    lower: Link,
    higher: Link,
}

impl PatchEntry {
    /// Rewrites the entry, which must be in no tree.
    pub fn store_target(&self, order: u64, target: Target) {
        let (address, signature) = match target {
            Target::Code(imp) => (imp.address(), ptr::null()),
            Target::TrackedCode(imp) => (imp.expose_provenance(), TRACKED_CODE),
            Target::Closure(closure, signature) => {
                (closure.expose_provenance(), ptr::from_ref(signature))
            }
        };
        // ORDERING: Release pairs with the Acquire loads in `order` and `load_target`
        // (*patch-entry-stable*).
        self.order.store(order, Release);
        self.address.store(address, Release);
        self.signature.store(signature.cast_mut(), Release);
    }

    fn order(&self) -> u64 {
        self.order.load(Acquire)
    }

    /// Loads the target. The result may be torn during a concurrent rewrite; the reader's stamp
    /// then fails validation (*patch-entry-stable*).
    pub fn load_target(&self) -> Target {
        let address = self.address.load(Acquire);
        // SAFETY: signature descriptors are `'static`, and an entry that has been in a tree has a
        // nonzero `address`.
        unsafe {
            match self.signature.load(Acquire).cast_const() {
                signature if signature.is_null() => Target::Code(Imp::from_address(address)),
                signature if signature == TRACKED_CODE => {
                    Target::TrackedCode(ptr::with_exposed_provenance(address))
                }
                signature => Target::Closure(ptr::with_exposed_provenance(address), &*signature),
            }
        }
    }

    /// Returns the entry's heap priority, a hash of its order.
    fn compute_priority(&self) -> u64 {
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = self.order().wrapping_mul(MIXER);
        (mixed ^ mixed >> 32).wrapping_mul(MIXER)
    }
}

/// Modifies the staged buffers of a tree, and records the mutations that commit the changes.
pub(super) struct TreeEditor<'a>(pub &'a mut Vec<Mutation>);

impl TreeEditor<'_> {
    fn set_link(&mut self, link: &'static Link, subtree: Subtree) {
        let word = encode_subtree(subtree);
        if link.0.get(Buffer::Staged) != word {
            link.0.set(Buffer::Staged, word);
            self.0.push(Mutation::SetPatchLink(&link.0, word));
        }
    }

    /// Returns the link on the path to `entry` that points to it, or at which it belongs.
    fn find_link(mut link: &'static Link, entry: &PatchEntry) -> &'static Link {
        let (order, priority) = (entry.order(), entry.compute_priority());
        while let Some(parent) = link.get(Buffer::Staged)
            && parent.compute_priority() > priority
        {
            link = if order < parent.order() {
                &parent.lower
            } else {
                &parent.higher
            };
        }
        link
    }

    /// Inserts `entry`, whose order no entry under `root` has.
    pub fn insert_entry(&mut self, root: &'static Link, entry: &'static PatchEntry) {
        let link = Self::find_link(root, entry);
        let (mut rest, mut lower, mut higher) =
            (link.get(Buffer::Staged), &entry.lower, &entry.higher);
        self.set_link(link, Some(entry));
        // Split the displaced subtree at the entry's order.
        while let Some(next) = rest {
            let (end, inner) = match next.order() < entry.order() {
                true => (&mut lower, &next.higher),
                false => (&mut higher, &next.lower),
            };
            self.set_link(end, Some(next));
            (*end, rest) = (inner, inner.get(Buffer::Staged));
        }
        self.set_link(lower, None);
        self.set_link(higher, None);
    }

    /// Removes `entry`, which is under `root`.
    pub fn remove_entry(&mut self, root: &'static Link, entry: &'static PatchEntry) {
        let mut link = Self::find_link(root, entry);
        let [mut lower, mut higher] =
            [&entry.lower, &entry.higher].map(|link| link.get(Buffer::Staged));
        // Merge the entry's two subtrees.
        while let Some((first, second)) = lower.zip(higher) {
            let (next, rest, inner) = match first.compute_priority() > second.compute_priority() {
                true => (first, &mut lower, &first.higher),
                false => (second, &mut higher, &second.lower),
            };
            self.set_link(link, Some(next));
            (link, *rest) = (inner, inner.get(Buffer::Staged));
        }
        self.set_link(link, lower.or(higher));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn measure_height(link: &Link) -> u32 {
        link.get(Buffer::Staged).map_or(0, |entry| {
            1 + measure_height(&entry.lower).max(measure_height(&entry.higher))
        })
    }

    #[test]
    fn tree_matches_btree_map_with_logarithmic_cost() {
        const ENTRY_COUNT: u64 = if cfg!(miri) { 64 } else { 1 << 14 };
        let root: &Link = Box::leak(Box::default());
        let (mut model, mut mutations) = (BTreeMap::new(), Vec::new());
        let mut random = fastrand::Rng::with_seed(1);
        let random_orders = Vec::from_iter((0..4 * ENTRY_COUNT).map(|_| random.u64(..ENTRY_COUNT)));
        for order in (0..ENTRY_COUNT).chain(random_orders) {
            if let Some(entry) = model.remove(&order) {
                TreeEditor(&mut mutations).remove_entry(root, entry);
            } else {
                let entry: &PatchEntry = Box::leak(Box::default());
                entry.store_target(order, Target::TrackedCode(ptr::dangling()));
                TreeEditor(&mut mutations).insert_entry(root, entry);
                model.insert(order, entry);
            }
            let order_limit = random.u64(..=ENTRY_COUNT);
            assert_eq!(
                root.find_entry_below(order_limit, Buffer::Staged)
                    .map(PatchEntry::order),
                model
                    .range(..order_limit)
                    .next_back()
                    .map(|(&order, _)| order)
            );
            if order % 1024 == 1023 {
                assert!(measure_height(root) <= 4 * ENTRY_COUNT.ilog2());
            }
        }
        // Five operations for each entry, and a constant number of links for each operation.
        assert!((mutations.len() as u64) < 5 * 5 * ENTRY_COUNT);
    }
}
