//! Differential test of the assembly send routines against the portable reference implementation,
//! which loom checks.
//!
//! Over random class trees and mutations, each routine must reach the same method through the same
//! cache as the reference implementation, with its arguments preserved.

use std::collections::HashMap;
use std::ffi::CString;
use std::{iter, ptr};

use fastrand::Rng;

use super::*;
use crate::class::cache::{imp_cache, sampling};
use crate::class::{Mutation, RuntimeLockGuard, TAG_MASK};
use crate::dispatch::lookup_imp;

pub const IMP_COUNT: usize = 1024;
const IMP_BYTES: usize = 8;

/// How a send finds its method.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum LookupPath {
    Direct,
    /// Through a `Method` that is cached indirectly because it is often replaced.
    Indirect,
    /// Through a `Method`, because the IMP cache bucket was full.
    Overflow,
    /// Through a `Method`, from a selector record that has no selector ID yet.
    NoSelectorId,
    Miss,
}

/// A routine, and whether it takes a result buffer and a [`Super`].
const ROUTINES: [(unsafe extern "C-unwind" fn(), bool, bool); 5] = [
    (objc_msgSend, false, false),
    (objc_msgSend_fpret, false, false),
    (objc_msgSend_stret, true, false),
    (objc_msgSendSuper, false, true),
    (objc_msgSendSuper_stret, true, true),
];

/// The state that [`probe::call_routine`] captured when a routine reached a method.
pub struct CapturedCall {
    /// The argument registers.
    pub registers: [usize; probe::REGISTER_COUNT],
    pub method: usize,
    /// The IMP after a direct hit, or the address of the countdowns after a hit through a `Method`.
    pub path_marker: usize,
}

/// A random class tree, with a model of its methods.
struct ClassTree {
    random: Rng,
    /// Each class's superclass comes before it. The root has every selector.
    classes: Vec<Class>,
    selectors: Vec<Sel>,
    methods: HashMap<(Class, Sel), Imp>,
    /// A tagged pointer whose class is the last in `classes`.
    tagged: Id,
}

impl ClassTree {
    fn new(seed: u64, selector_count: usize, tagged: (Class, Id)) -> ClassTree {
        let mut random = Rng::with_seed(seed);
        let mut classes = Vec::new();
        for _ in 0..6 {
            let superclass = random.choice(&classes).copied();
            classes.push(
                RuntimeLockGuard::lock()
                    .allocate_anonymous_class(c"TreeClass", superclass, 0)
                    .unwrap(),
            );
        }
        RuntimeLockGuard::lock()
            .set_superclass(tagged.0, Some(classes[1]))
            .unwrap();
        classes.push(tagged.0);
        let name = |index| CString::new(format!("selector{seed}_{index}")).unwrap();
        let selectors = (0..selector_count).map(|index| Sel::register(&name(index)));
        let mut tree = ClassTree {
            random,
            classes,
            // Created before the selectors have IDs, so these records start without one.
            selectors: selectors.map(|sel| sel.with_types(c"v@:")).collect(),
            methods: HashMap::new(),
            tagged: tagged.1,
        };
        for sel in tree.selectors.clone() {
            tree.replace_method(tree.classes[0], sel);
        }
        tree
    }

    fn choose_class_and_selector(&mut self) -> (Class, Sel) {
        // Squaring skews the distribution, so a few selectors are hot for any selector count.
        let index = self.random.f64().powi(2) * self.selectors.len() as f64;
        let class = self.random.choice(&self.classes);
        (*class.unwrap(), self.selectors[index as usize])
    }

    fn find_owner(&self, class: Class, sel: Sel) -> Class {
        iter::successors(Some(class), |class| class.superclass())
            .find(|&class| self.methods.contains_key(&(class, sel)))
            .expect("the root class implements every selector")
    }

    fn replace_method(&mut self, class: Class, sel: Sel) {
        let offset = self.random.usize(..IMP_COUNT) * IMP_BYTES;
        let imp = Imp::from_function((probe::marker_imps as *const ()).wrapping_byte_add(offset));
        let old = RuntimeLockGuard::lock().replace_method(class, sel, imp);
        assert_eq!(old, self.methods.insert((class, sel), imp));
    }

    fn apply_random_mutation(&mut self) {
        let (class, sel) = self.choose_class_and_selector();
        let owner = self.find_owner(class, sel);
        match self.random.usize(..40) {
            0 if class != self.classes[0] => {
                let earlier = self.classes.iter().take_while(|&&other| other != class);
                let superclass = self.random.choice(Vec::from_iter(earlier.copied()));
                RuntimeLockGuard::lock()
                    .set_superclass(class, superclass)
                    .unwrap();
            }
            1..8 if owner != self.classes[0] => {
                RuntimeLockGuard::lock()
                    .commit(&[Mutation::Remove(owner.own_method(sel).unwrap())]);
                self.methods.remove(&(owner, sel));
            }
            8..16 => self.replace_method(class, sel),
            // Reflection inserts cache entries that sends must skip.
            16..20 => assert!(class.responds_to(sel.untyped())),
            20..24 => assert_eq!(class.method(sel).unwrap().owner(), owner),
            24..28 => {
                let absent = CString::new(format!("not {sel}")).unwrap();
                assert!(!class.responds_to(Sel::register(&absent)));
            }
            _ => self.replace_method(owner, sel),
        }
    }

    /// Returns the path that the reference implementation would take, without filling any cache.
    fn lookup_path(&self, class: Class, sel: Sel) -> LookupPath {
        if class.find_cached_direct_imp(sel).is_some() {
            LookupPath::Direct
        } else if class.find_cached_indirect_imp(sel).is_none() {
            LookupPath::Miss
        } else if sel.selector_id() != sel.interned().selector_id() {
            LookupPath::NoSelectorId
        } else if imp_cache::find_entry(class.header(), sel.selector_id()).is_none() {
            LookupPath::Overflow
        } else {
            LookupPath::Indirect
        }
    }

    fn check_send(&mut self, routine: usize, class: Class, sel: Sel) -> LookupPath {
        let (routine, in_memory, to_super) = ROUTINES[routine];
        // A miss would assign the typed selector its ID, so it is mostly used for hits.
        let is_hit = class.find_cached_indirect_imp(sel.untyped()).is_some();
        let is_typed = self.random.usize(..if is_hit { 2 } else { 20 }) == 0;
        let sel = if is_typed { sel } else { sel.untyped() };
        let mut receiver = match self.classes.last() {
            Some(&last) if last == class => self.tagged,
            // A send reads only the `isa` of its receiver.
            _ => Id((&raw const class).cast_mut().cast()),
        };
        let target = Super {
            receiver,
            class: Some(class),
        };

        let mut expected = [(); probe::REGISTER_COUNT].map(|()| self.random.usize(..));
        let first = if in_memory { RECEIVER_AFTER_BUFFER } else { 0 };
        expected[first] = receiver.0.expose_provenance();
        expected[first + 1] = sel.address();
        let mut sent = expected;
        if to_super {
            sent[first] = ptr::from_ref(&target).expose_provenance();
        }

        // A sample would take the slow path.
        sampling::restart_countdown();
        let lookup_path = self.lookup_path(class, sel);
        // SAFETY: `receiver` is live, and its method for `sel` is one of `probe::marker_imps`.
        let captured = unsafe { probe::call_routine(routine, sent) };
        // SAFETY: `receiver` is a tagged pointer or points to `class`, which serves as its `isa`.
        let reference_imp =
            unsafe { lookup_imp(&mut receiver, sel, ReturnConvention::InRegisters) }.unwrap();

        assert_eq!(
            reference_imp,
            self.methods[&(self.find_owner(class, sel), sel)]
        );
        assert_eq!(
            captured.method,
            reference_imp.address(),
            "wrong IMP on path {lookup_path:?}"
        );
        assert_eq!(
            captured.registers, expected,
            "clobbered arguments on path {lookup_path:?}"
        );
        // The slow path would also find the method, so a scratch register identifies the path.
        let path_marker = match lookup_path {
            LookupPath::Miss => return lookup_path,
            LookupPath::Direct => captured.method,
            _ => sampling::COUNTDOWNS.as_ptr().addr(),
        };
        assert_eq!(
            captured.path_marker, path_marker,
            "the routine missed the cache, but the expected path is {lookup_path:?}"
        );
        lookup_path
    }
}

#[test]
fn send_routines_match_reference_implementation() {
    let class = RuntimeLockGuard::lock()
        .allocate_anonymous_class(c"Tagged", None, 0)
        .unwrap();
    let tag = (1..=TAG_MASK).rfind(|&tag| class.register_pointer_tag(tag).is_ok());
    let value = Id(ptr::without_provenance_mut(0x1230 | tag.unwrap()));

    let mut counts = HashMap::<_, usize>::new();
    // Selector counts range from tiny tables to tables too large to be rehashed.
    for (seed, selector_count) in (0..).zip([3, 12, 40, 150, 600, 2000]) {
        let mut tree = ClassTree::new(seed, selector_count, (class, value));
        for _ in 0..500 {
            tree.apply_random_mutation();
            for first in 0..selector_count.min(40) {
                let (class, sel) = tree.choose_class_and_selector();
                for routine in (first..first + 3).map(|index| index % ROUTINES.len()) {
                    let lookup_path = tree.check_send(routine, class, sel);
                    *counts.entry((routine, lookup_path)).or_default() += 1;
                }
            }
        }
    }
    assert_eq!(
        counts.len(),
        ROUTINES.len() * 5,
        "a lookup path was not exercised: {counts:?}"
    );
}

#[test]
fn patched_method_without_imp_cache_entry_is_cached() {
    use crate::class::patch::{Action, Body, Patch, Step};

    // An address with more than 48 bits takes the same path as a selector with no ID.
    let [base_imp, patch_imp] =
        [1, 2].map(|number| Imp::from_function(ptr::without_provenance(number << 50)));
    let (sel, mut writer) = (Sel::register(c"uncacheable"), RuntimeLockGuard::lock());
    let class = writer
        .allocate_anonymous_class(c"Uncacheable", None, 0)
        .unwrap();
    writer.add_method(class, sel, base_imp);
    let assert_cached = |expected| {
        assert_eq!(class.lookup_imp(sel), Some(expected));
        assert_eq!(class.find_cached_indirect_imp(sel), Some(expected));
        assert!(ptr::eq(
            class.method(sel).unwrap(),
            class.own_method(sel).unwrap()
        ));
    };
    let step = Step {
        class,
        sel,
        action: Action::Replace,
        body: Body::Code(patch_imp),
        allows_foreign: true,
    };
    let applied = writer.apply_patch(
        Patch {
            steps: vec![step],
            ..Patch::default()
        },
        |_, _| {},
    );
    assert_cached(patch_imp);
    assert!(writer.revert_patch(applied).is_empty());
    assert_cached(base_imp);
}

#[test]
fn method_is_cached_directly_again_after_replacements_stop() {
    let mut writer = RuntimeLockGuard::lock();
    let root = writer
        .allocate_anonymous_class(c"Swizzled", None, 0)
        .unwrap();
    let create_subclass = |_| {
        writer
            .allocate_anonymous_class(c"SwizzledSub", Some(root), 0)
            .unwrap()
    };
    let classes = Vec::from_iter((0..200).map(create_subclass));
    drop(writer);
    let sel = Sel::register(c"swizzled");
    let replace_then_send = |imp_index: usize, send_count: usize| {
        let imp = (probe::marker_imps as *const ()).wrapping_byte_add(imp_index * IMP_BYTES);
        RuntimeLockGuard::lock().replace_method(root, sel, Imp::from_function(imp));
        for class in classes.iter().cycle().take(send_count) {
            let mut registers = [0; probe::REGISTER_COUNT];
            (registers[0], registers[1]) =
                (ptr::from_ref(class).expose_provenance(), sel.address());
            // SAFETY: a send reads only the `isa` of its receiver, and reaches `probe::marker_imps`.
            assert_eq!(
                // SAFETY: `registers` holds a live receiver whose method is a marker IMP.
                unsafe { probe::call_routine(objc_msgSend, registers) }.method,
                imp.addr()
            );
        }
        classes
            .iter()
            .filter(|class| class.find_cached_direct_imp(sel).is_some())
            .count()
    };
    (0..5).for_each(|imp_index| _ = replace_then_send(imp_index, 200));
    for _ in 0..2 {
        assert!((0..20).all(|imp_index| replace_then_send(imp_index, 10_000) == 0));
        // Other tests may hold the runtime lock, which delays some classes by one period each.
        assert_eq!(replace_then_send(0, 2_000_000), classes.len());
    }
}
