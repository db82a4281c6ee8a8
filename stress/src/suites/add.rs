//! Adding methods under load.

use std::array;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::class_chain::{ClassChain, MethodKind};
use super::epochs::{EpochChecker, SAMPLE_COUNT};
use crate::context::{OneShotEvent, SuiteContext, Worker, Workload};
use crate::event::{CheckResult, ensure};
use crate::evidence::Evidence;
use crate::objc::{self, CONSTANT_IMP_COUNT, Class, Sel, generate_unique_name, get_constant_imp};

/// Classes that gain a fixed number of methods, each added by one thread. A method index identifies
/// a class and a selector.
pub struct Additions {
    chains: Vec<ClassChain>,
    sels: Vec<Sel>,
    next_method_index: AtomicUsize,
    added: Vec<OneShotEvent>,
}

impl Additions {
    /// Creates `class_count` class chains, each of which will gain `method_count` methods.
    pub fn new(class_count: usize, method_count: usize) -> Self {
        let method_kind = |index: usize| [MethodKind::Instance, MethodKind::Class][index % 2];
        let additions = Self {
            chains: (0..class_count)
                .map(|index| ClassChain::with_new_root(method_kind(index)))
                .collect(),
            sels: (0..method_count)
                .map(|index| Sel::with_suffix("added", index))
                .collect(),
            next_method_index: AtomicUsize::new(1),
            added: (0..class_count * method_count)
                .map(|_| OneShotEvent::default())
                .collect(),
        };
        // Add the first method now, so that a reader always has a selector to send.
        additions.chains[0]
            .base_class()
            .define_method(additions.sels[0], 0);
        additions.added[0].set();
        additions
    }

    /// Returns the number of additions that have started.
    pub fn change_count(&self) -> usize {
        self.next_method_index.load(Relaxed).min(self.added.len())
    }

    fn locate_method(&self, method_index: usize) -> (&ClassChain, Sel) {
        let method_count = self.sels.len();
        (
            &self.chains[method_index / method_count],
            self.sels[method_index % method_count],
        )
    }

    fn verify_method(&self, method_index: usize, send_count: usize) -> CheckResult {
        let (chain, sel) = self.locate_method(method_index);
        for receiver in chain.0 {
            ensure!(
                objc::class_respondsToSelector(receiver.class, sel),
                "class_addMethod returned YES for {sel:?}, but the class does not respond to it",
                sel = sel.name()
            );
        }
        for sample_index in 0..send_count {
            ensure!(
                chain.select_receiver(sample_index).object.send(sel)
                    == method_index % CONSTANT_IMP_COUNT,
                "a send of {sel:?} did not run the method that was added",
                sel = sel.name()
            );
        }
        Ok(())
    }
}

impl Workload for Additions {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let method_index = (self.change_count() - 1).saturating_sub(worker.rng.usize(..8));
        if self.added[method_index].is_set() {
            return self.verify_method(method_index, SAMPLE_COUNT);
        }
        // Either result is valid. The query may cache a negative entry, which the add must clear.
        let (chain, sel) = self.locate_method(method_index);
        objc::class_respondsToSelector(chain.select_receiver(worker.rng.usize(..)).class, sel);
        self.verify_method(0, SAMPLE_COUNT)
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        let method_index = self.next_method_index.fetch_add(1, Relaxed);
        if let Some(added) = self.added.get(method_index) {
            let (chain, sel) = self.locate_method(method_index);
            let accepted = chain
                .base_class()
                .add_method(sel, get_constant_imp(method_index % CONSTANT_IMP_COUNT));
            ensure!(
                accepted,
                "class_addMethod returned NO for the new selector {:?}",
                sel.name()
            );
            added.set();
        }
        Ok(())
    }

    fn check_invariants(&self) -> CheckResult {
        (0..self.change_count())
            .try_for_each(|method_index| self.verify_method(method_index, 4))?;
        let listed = self
            .chains
            .iter()
            .map(|chain| chain.base_class().copy_methods().len());
        let (listed, added) = (listed.sum::<usize>(), self.change_count());
        ensure!(
            listed == added,
            "{added} methods were added, and {listed} are listed"
        );
        Ok(())
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[Evidence::Write]
    }
}

/// Every thread adds the same selectors to one class.
pub fn race_adds_of_same_selector(context: &SuiteContext) -> CheckResult {
    let sels: [Sel; 64] = array::from_fn(|index| Sel::with_suffix("contested", index));
    context.run_rounds(2000, || {
        let receiver = MethodKind::Instance.create_receiver(Class::new(None));
        let adder_indices = sels.map(|_| OnceLock::new());
        context.race_threads(|worker| {
            for (sel, adder_index) in sels.iter().zip(&adder_indices) {
                if receiver
                    .class
                    .add_method(*sel, get_constant_imp(worker.index))
                {
                    let is_first = adder_index.set(worker.index).is_ok();
                    ensure!(
                        is_first,
                        "class_addMethod returned YES on two threads for {:?}",
                        sel.name()
                    );
                }
            }
            Ok(())
        });
        for (&sel, adder_index) in sels.iter().zip(&adder_indices) {
            ensure!(
                objc::class_respondsToSelector(receiver.class, sel)
                    && Some(&receiver.object.send(sel)) == adder_index.get(),
                "a send of {:?} did not run the IMP of the successful add",
                sel.name()
            );
        }
        Ok(())
    })
}

/// One thread overrides a method in a subclass and then replaces the inherited one, while the
/// others fill the descendants' caches. The subclass must never resolve to the replacement.
pub fn race_overrides_with_sends(context: &SuiteContext) -> CheckResult {
    const INHERITED: usize = 0;
    const OVERRIDE: usize = 1;
    const REPLACEMENT: usize = 2;
    let sels: [Sel; 32] = array::from_fn(|index| Sel::with_suffix("overridden", index));
    context.run_rounds(1000, || {
        let root = Class::new(None);
        let inherited = sels.map(|sel| root.define_method(sel, INHERITED));
        let chain = ClassChain::with_parent(Some(root), MethodKind::Instance);
        let epochs = sels.map(|_| EpochChecker::new("override", 2));
        let check_reads = |index: usize| {
            epochs[index].check_reads(|sample_index| {
                chain.select_receiver(sample_index).object.send(sels[index])
            })
        };
        // Only a hint that directs the readers to the selector that is about to change.
        let current = AtomicUsize::new(0);
        context.race_single_writer(
            || {
                (0..sels.len()).try_for_each(|index| {
                    current.store(index, Relaxed);
                    epochs[index].try_apply_change(|_, _| {
                        let added = chain
                            .base_class()
                            .add_method(sels[index], get_constant_imp(OVERRIDE));
                        ensure!(added, "class_addMethod returned NO for an override");
                        Ok(())
                    })?;
                    objc::method_setImplementation(inherited[index], get_constant_imp(REPLACEMENT));
                    Ok(())
                })
            },
            |_| check_reads(current.load(Relaxed)),
        );
        (0..sels.len()).try_for_each(check_reads)
    })
}

/// One thread adds 255 methods, while the others check that earlier pointers stay valid.
pub fn check_pointer_stability(context: &SuiteContext) -> CheckResult {
    context.run_rounds(200, || {
        let class = Class::new(None);
        let name = generate_unique_name("held");
        let sel = Sel::from_name(&name);
        let (method, saved_name) = (class.define_method(sel, 0), sel.name());
        class.create_instance().send(sel);
        let check = || {
            let same = objc::class_getInstanceMethod(class, sel) == Some(method);
            ensure!(
                same,
                "a Method's address changed when other methods were added"
            );
            ensure!(
                class.copy_methods().contains(&method),
                "the method list lost a method"
            );
            let intact = objc::method_getImplementation(method).to_constant() == Some(0)
                && objc::method_getName(method).name() == saved_name
                && saved_name == name.as_c_str();
            ensure!(
                intact,
                "a Method or a selector's name changed when others were added"
            );
            Ok(())
        };
        context.race_single_writer(
            || {
                for number in 1..256 {
                    class.define_method(Sel::from_name(&generate_unique_name("later")), number);
                }
                check()
            },
            |_| check(),
        );
        Ok(())
    })
}
