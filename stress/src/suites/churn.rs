//! A mix of every kind of class mutation and lookup, for suites that only test progress.

use std::array;
use std::ffi::CString;

use fastrand::Rng;

use super::class_chain::{ClassChain, LookupPaths, MethodKind};
use crate::event::{CheckResult, ensure};
use crate::objc::{self, Class, Method, Sel, generate_unique_name, get_constant_imp};

const METHOD_COUNT: usize = 16;

pub struct Churn {
    name: CString,
    root: Class,
    chain: ClassChain,
    sels: [Sel; METHOD_COUNT],
    methods: [Method; METHOD_COUNT],
    unimplemented_sel: Sel,
}

impl Churn {
    /// The number of kinds of change.
    pub const CHANGE_KIND_COUNT: usize = 5;

    /// Creates initialized classes whose method caches are mostly cold.
    pub fn new() -> Self {
        let (root, name) = Class::register_with_unique_name(None);
        let sels: [Sel; METHOD_COUNT] = array::from_fn(|index| Sel::with_suffix("churned", index));
        let methods = array::from_fn(|index| root.define_method(sels[index], index));
        let chain = ClassChain::with_parent(Some(root), MethodKind::Instance);
        Self {
            name,
            root,
            chain,
            sels,
            methods,
            unimplemented_sel: Sel::from_name(c"unknown"),
        }
    }

    /// Applies a change of the given `kind`. Kinds 2, 3 and 4 permanently allocate memory.
    pub fn apply_change(&self, kind: usize, rng: &mut Rng) {
        let [a, b] = [(); 2].map(|()| rng.usize(..METHOD_COUNT));
        match kind % Self::CHANGE_KIND_COUNT {
            0 => _ = objc::method_setImplementation(self.methods[a], get_constant_imp(b)),
            1 => objc::method_exchangeImplementations(self.methods[a], self.methods[b]),
            2 => {
                _ = self
                    .chain
                    .select_receiver(b)
                    .class
                    .add_method(self.sels[a], get_constant_imp(b))
            }
            3 => {
                _ = self.root.add_method(
                    Sel::from_name(&generate_unique_name("churned:")),
                    get_constant_imp(a),
                )
            }
            _ => {
                _ = Class::new(Some(self.root))
                    .create_instance()
                    .send(self.sels[a])
            }
        }
    }

    /// Applies one change of each kind.
    pub fn apply_all_changes(&self) {
        let rng = &mut Rng::with_seed(0);
        (0..Self::CHANGE_KIND_COUNT).for_each(|kind| self.apply_change(kind, rng));
    }

    /// Performs each lookup that must never block. `random_bits` selects the receiver and selector.
    pub fn check_lookups(&self, random_bits: u64) -> CheckResult {
        let index = random_bits as usize % METHOD_COUNT;
        let (receiver, sel) = (
            self.chain
                .select_receiver(random_bits as usize / METHOD_COUNT),
            self.sels[index],
        );
        for lookup_path in 0..4 {
            let result = receiver.call_method(sel, LookupPaths::All, lookup_path);
            ensure!(
                result < METHOD_COUNT,
                "a lookup found a method that was never installed"
            );
        }
        let responds = |sel| objc::class_respondsToSelector(receiver.class, sel);
        ensure!(
            responds(sel) && !responds(self.unimplemented_sel),
            "class_respondsToSelector returned an incorrect result"
        );
        ensure!(
            Class::find_by_name(&self.name) == Some(self.root),
            "objc_getClass did not return a registered class"
        );
        ensure!(
            objc::sel_isEqual(Sel::from_name(sel.name()), sel),
            "sel_registerName returned a different selector for a registered name"
        );
        Ok(())
    }
}
