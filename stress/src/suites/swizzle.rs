//! Replacing and exchanging methods under load.

use std::array;
use std::sync::Mutex;

use super::class_chain::{ClassChain, LookupPaths, MethodKind};
use super::epochs::EpochChecker;
use crate::context::{Worker, Workload};
use crate::event::{CheckResult, ensure};
use crate::evidence::Evidence;
use crate::objc::{self, Imp, Method, Sel, get_constant_imp};

/// Methods that are repeatedly replaced, each with the next IMP in a cycle of constant IMPs.
pub struct Replacements {
    targets: [ReplacedMethod; 8],
    lookup_paths: LookupPaths,
}

struct ReplacedMethod {
    chain: ClassChain,
    sel: Sel,
    method: Method,
    /// The return value of the first IMP in this method's cycle.
    base: usize,
    epochs: EpochChecker,
}

impl Replacements {
    const CYCLE_LENGTH: usize = 1024;

    pub fn new(lookup_paths: LookupPaths) -> Self {
        let targets = array::from_fn(|index| {
            let chain =
                ClassChain::with_new_root([MethodKind::Instance, MethodKind::Class][index % 2]);
            let (sel, base) = (
                Sel::with_suffix("replaced", index / 4),
                index * Self::CYCLE_LENGTH,
            );
            ReplacedMethod {
                method: chain.base_class().define_method(sel, base),
                chain,
                sel,
                base,
                epochs: EpochChecker::new("replacement", Self::CYCLE_LENGTH),
            }
        });
        Self {
            targets,
            lookup_paths,
        }
    }

    pub fn change_count(&self) -> usize {
        self.targets
            .iter()
            .map(|target| target.epochs.change_count())
            .sum()
    }
}

impl Workload for Replacements {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let target = worker.choose_random(&self.targets);
        let random_bits = worker.rng.u64(..);
        target.epochs.check_reads(|sample_index| {
            let receiver = target.chain.select_receiver(sample_index);
            receiver
                .call_method(target.sel, self.lookup_paths, random_bits >> sample_index)
                .wrapping_sub(target.base)
        })
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let target = worker.choose_random(&self.targets);
        target.epochs.try_apply_change(|old, new| {
            let imp = get_constant_imp(target.base + new);
            let replaced = if worker.rng.bool() {
                Some(objc::method_setImplementation(target.method, imp))
            } else {
                target.chain.base_class().replace_method(target.sel, imp)
            };
            ensure!(
                replaced.and_then(Imp::to_constant) == Some(target.base + old),
                "a replacement did not return the implementation that it replaced"
            );
            Ok(())
        })
    }
}

/// Pairs of methods that return 0 and 1, and are repeatedly exchanged.
pub struct Exchanges {
    pairs: [MethodPair; 4],
    lookup_paths: LookupPaths,
}

struct MethodPair {
    chain: ClassChain,
    sels: [Sel; 2],
    methods: [Method; 2],
    epochs: EpochChecker,
}

impl Exchanges {
    pub fn new(chain: fn(MethodKind) -> ClassChain, lookup_paths: LookupPaths) -> Self {
        let pairs = array::from_fn(|index| {
            let chain = chain([MethodKind::Instance, MethodKind::Class][index % 2]);
            let sels = ["left", "right"].map(|prefix| Sel::with_suffix(prefix, index / 2));
            MethodPair {
                methods: [0, 1].map(|method_index| {
                    chain
                        .base_class()
                        .define_method(sels[method_index], method_index)
                }),
                chain,
                sels,
                epochs: EpochChecker::new("exchange", 2),
            }
        });
        Self {
            pairs,
            lookup_paths,
        }
    }

    pub fn change_count(&self) -> usize {
        self.pairs
            .iter()
            .map(|pair| pair.epochs.change_count())
            .sum()
    }
}

impl Workload for Exchanges {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let pair = worker.choose_random(&self.pairs);
        let random_bits = worker.rng.u64(..);
        pair.epochs.check_reads(|sample_index| {
            let (receiver, method_index) = (
                pair.chain.select_receiver(sample_index / 2),
                sample_index % 2,
            );
            receiver.call_method(
                pair.sels[method_index],
                self.lookup_paths,
                random_bits >> sample_index,
            ) ^ method_index
        })
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let pair = worker.choose_random(&self.pairs);
        pair.epochs.try_apply_change(|_, _| {
            objc::method_exchangeImplementations(pair.methods[0], pair.methods[1]);
            Ok(())
        })
    }
}

/// The operation with which the writers of a [`Shuffle`] permute implementations.
#[derive(Clone, Copy)]
pub enum WriteMode {
    /// Exchange two methods.
    Exchange,
    /// Swap a method's IMP with the thread's uninstalled IMP.
    Set,
}

/// Unsynchronized writers permute implementations. Each must stay in exactly one method or slot.
pub struct Shuffle {
    chain: ClassChain,
    sels: [Sel; Self::METHOD_COUNT],
    methods: [Method; Self::METHOD_COUNT],
    uninstalled_imps: Vec<Mutex<Imp>>,
    mode: WriteMode,
}

impl Shuffle {
    const METHOD_COUNT: usize = 3;

    pub fn new(mode: WriteMode, threads: usize) -> Self {
        let chain = ClassChain::with_single_class(MethodKind::Instance);
        let sels = array::from_fn(|index| Sel::with_suffix("shuffled", index));
        let uninstalled_imps =
            (0..threads).map(|index| get_constant_imp(Self::METHOD_COUNT + index).into());
        Self {
            methods: array::from_fn(|index| chain.base_class().define_method(sels[index], index)),
            chain,
            sels,
            uninstalled_imps: uninstalled_imps.collect(),
            mode,
        }
    }

    fn imp_count(&self) -> usize {
        Self::METHOD_COUNT + self.uninstalled_imps.len()
    }
}

impl Workload for Shuffle {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let sel = *worker.choose_random(&self.sels);
        let result = self.chain.select_receiver(0).object.send(sel);
        ensure!(
            result < self.imp_count(),
            "a send ran a method that was never installed"
        );
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let [a, b] = [(); 2].map(|()| *worker.choose_random(&self.methods));
        match self.mode {
            WriteMode::Exchange => objc::method_exchangeImplementations(a, b),
            WriteMode::Set => {
                let mut slot = self.uninstalled_imps[worker.index].lock().unwrap();
                *slot = objc::method_setImplementation(a, *slot);
            }
        }
        Ok(())
    }

    fn check_invariants(&self) -> CheckResult {
        let installed = self
            .sels
            .map(|sel| Some(self.chain.select_receiver(0).object.send(sel)));
        let uninstalled_imps = self
            .uninstalled_imps
            .iter()
            .map(|slot| slot.lock().unwrap().to_constant());
        let present: Vec<_> = uninstalled_imps.chain(installed).collect();
        let lost = (0..self.imp_count()).filter(|&number| !present.contains(&Some(number)));
        let (lost, total) = (lost.count(), self.imp_count());
        ensure!(
            lost == 0,
            "racing writers lost {lost} of {total} implementations"
        );
        Ok(())
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[Evidence::Write]
    }
}
