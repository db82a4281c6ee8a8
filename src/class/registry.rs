//! The registry of classes by name.
//!
//! A lookup needs no lock or guard (P1), yet the names of disposed classes must not accumulate
//! (P4). So each name is stored in a node that is reused but never freed, and is therefore
//! always safe to read.
//!
//! - *registry-single-writer*: nodes and the table change only under the runtime lock.
//! - *node-reuse*: a node's `class` is null from before the node is reused until after it has
//!   its new name, and its `version` is incremented before the name changes.
//! - *node-version*: a reader that saw the same `version` throughout saw a class with its own
//!   name. Otherwise the class was registered or disposed of concurrently, and the lookup may
//!   correctly return `None`.
//!
//! Orderings: every store to a node is Release and every load Acquire, so a reader that sees
//! any part of a new name also sees the new version.

use std::ffi::CStr;
use std::ptr;

use super::Class;
use crate::abi::ClassHeader;

use crate::sync::{
    Acquire, AppendOnlyList, AtomicPtr, AtomicU64, AtomicUsize, ConcurrentHashSet, Entry, Relaxed,
    Release, global,
};

global! {
    static CLASSES_BY_NAME: ConcurrentHashSet<&'static Node> = ConcurrentHashSet::new();
    static NODES: AppendOnlyList<Node> = AppendOnlyList::new();
}

struct Node {
    version: AtomicU64,
    /// Null while the name is only reserved.
    class: AtomicPtr<ClassHeader>,
    len: AtomicUsize,
    /// The name, as encoded by [`encode_name`].
    tail_word: AtomicU64,
    words: Box<[AtomicU64]>,
    /// Accessed only under the runtime lock.
    hash: AtomicU64,
    owner: AtomicPtr<ClassHeader>,
}

/// Encodes `name` as words that, together with its length, identify it uniquely: one word that
/// contains its last bytes, and all its complete words.
#[inline]
fn encode_name(name: &[u8]) -> (u64, impl ExactSizeIterator<Item = u64>) {
    let read_u32 = |bytes: &[u8; 4]| u64::from(u32::from_ne_bytes(*bytes));
    let read_byte = |index: usize| u64::from(name.get(index).copied().unwrap_or(0));
    let tail_word = match (name.last_chunk(), name.first_chunk().zip(name.last_chunk())) {
        (Some(word), _) => u64::from_ne_bytes(*word),
        (None, Some((head, tail))) => read_u32(head) << 32 | read_u32(tail),
        (None, None) => read_byte(0) << 16 | read_byte(1) << 8 | read_byte(2),
    };
    let full_words = name.as_chunks().0.iter();
    (tail_word, full_words.map(|word| u64::from_ne_bytes(*word)))
}

/// Hashes `name` by the words that a lookup also compares, so a short name is read only once.
#[inline]
pub fn hash_class_name(name: &CStr) -> u64 {
    let mix = |word: u64| {
        let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let (tail_word, full_words) = encode_name(name.to_bytes());
    mix(full_words.fold(name.count_bytes() as u64, |hash, word| mix(hash ^ word)) ^ tail_word)
}

impl Node {
    #[inline]
    fn has_name(&self, name: &[u8]) -> bool {
        let (tail_word, full_words) = encode_name(name);
        self.len.load(Acquire) == name.len()
            && self.tail_word.load(Acquire) == tail_word
            && full_words
                .zip(&self.words)
                .all(|(word, slot)| slot.load(Acquire) == word)
    }
}

impl Entry for &'static Node {
    fn pack(self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    #[inline]
    unsafe fn unpack(bits: usize) -> Self {
        // SAFETY: `bits` is the address of a node, and nodes are never freed.
        unsafe { &*ptr::with_exposed_provenance(bits) }
    }

    fn hash(self) -> u64 {
        self.hash.load(Relaxed)
    }
}

/// Returns the registered class whose name or alias is `name`.
#[inline(always)]
pub(super) fn find_class(name: &CStr) -> Option<Class> {
    CLASSES_BY_NAME.find(hash_class_name(name), |node| {
        let (version, class) = (node.version.load(Acquire), node.class.load(Acquire));
        let matches = node.has_name(name.to_bytes()) && node.version.load(Relaxed) == version;
        // SAFETY: only linked classes are published.
        matches.then(|| unsafe { Class::from_ptr(class) })?
    })
}

/// The registry's writer-side state: the free lists and the alias nodes.
pub(crate) struct NameRegistry {
    /// Free nodes, indexed by the base-2 logarithm of their capacity in words.
    free_lists: Vec<Vec<&'static Node>>,
    aliases: Vec<&'static Node>,
}

impl NameRegistry {
    pub const fn new() -> Self {
        Self {
            free_lists: Vec::new(),
            aliases: Vec::new(),
        }
    }

    fn free_list_mut(&mut self, word_count: usize) -> &mut Vec<&'static Node> {
        let size_class = word_count.ilog2() as usize;
        if self.free_lists.len() <= size_class {
            self.free_lists.resize_with(size_class + 1, Vec::new);
        }
        &mut self.free_lists[size_class]
    }

    fn find_node(name: &CStr) -> Option<&'static Node> {
        CLASSES_BY_NAME.find(hash_class_name(name), |node| {
            node.has_name(name.to_bytes()).then_some(node)
        })
    }

    /// Returns the node for the name of `class`, unless another class owns that name.
    fn find_owned_node(class: Class) -> Option<&'static Node> {
        NameRegistry::find_node(class.name())
            .filter(|node| node.owner.load(Relaxed) == Class::as_ptr(class))
    }

    fn reserve_node(&mut self, name: &CStr, owner: Class) -> &'static Node {
        let (tail_word, full_words) = encode_name(name.to_bytes());
        let capacity = full_words.len().next_power_of_two();
        let node = self.free_list_mut(capacity).pop().unwrap_or_else(|| {
            NODES.push(Node {
                version: AtomicU64::new(0),
                class: AtomicPtr::new(ptr::null_mut()),
                len: AtomicUsize::new(0),
                tail_word: AtomicU64::new(0),
                words: (0..capacity).map(|_| AtomicU64::new(0)).collect(),
                hash: AtomicU64::new(0),
                owner: AtomicPtr::new(ptr::null_mut()),
            })
        });
        node.version.store(node.version.load(Relaxed) + 1, Release);
        node.len.store(name.count_bytes(), Release);
        node.tail_word.store(tail_word, Release);
        node.words
            .iter()
            .zip(full_words)
            .for_each(|(slot, word)| slot.store(word, Release));
        node.hash.store(hash_class_name(name), Relaxed);
        node.owner.store(Class::as_ptr(owner), Relaxed);
        CLASSES_BY_NAME.insert(node);
        node
    }

    /// Returns the class that owns `name`, even if it is unregistered.
    pub fn find_owner(&self, name: &CStr) -> Option<Class> {
        // SAFETY: `owner` is a linked class, because a class's names are released before it is
        // freed.
        unsafe { Class::from_ptr(NameRegistry::find_node(name)?.owner.load(Relaxed)) }
    }

    /// Reserves the name of `class`, which must be available.
    pub fn reserve_name(&mut self, class: Class) {
        self.reserve_node(class.name(), class);
    }

    /// Sets `class` as the owner of its name, if that name is reserved.
    pub fn transfer_name(&mut self, class: Class) {
        if let Some(node) = NameRegistry::find_node(class.name()) {
            node.owner.store(Class::as_ptr(class), Relaxed);
        }
    }

    /// Publishes `class` to lookups, if it owns its name.
    pub fn publish_class(&mut self, class: Class) {
        if let Some(node) = NameRegistry::find_owned_node(class) {
            node.class.store(Class::as_ptr(class), Release);
        }
    }

    /// Publishes `alias`, which must be available, as a name of `class`.
    pub fn publish_alias(&mut self, class: Class, alias: &CStr) {
        let node = self.reserve_node(alias, class);
        node.class.store(Class::as_ptr(class), Release);
        self.aliases.push(node);
    }

    /// Releases the name and the aliases of `class`.
    pub fn release_names(&mut self, class: Class) {
        let is_owned = |node: &mut &Node| node.owner.load(Relaxed) == Class::as_ptr(class);
        let aliases: Vec<&Node> = self.aliases.extract_if(.., is_owned).collect();
        for node in aliases
            .into_iter()
            .chain(NameRegistry::find_owned_node(class))
        {
            node.class.store(ptr::null_mut(), Release);
            CLASSES_BY_NAME.remove(node);
            self.free_list_mut(node.words.len()).push(node);
        }
    }
}
