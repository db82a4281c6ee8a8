//! All bounded-memory workloads in one process, for soak testing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::associations::{Associations, ClassChanges, Reassociations, ShortLivedObjects};
use super::class_chain::{ClassChain, LookupPaths};
use super::classes::{BlockMethods, ClassListing, Disposals, Reparenting};
use super::objects::{Exceptions, Monitors, Pools, Properties, Structs};
use super::patches::{Hooks, Patching};
use super::swizzle::{Exchanges, Replacements, Shuffle, WriteMode};
use super::tracked::ObjectTracker;
use super::weak::{DeallocRace, ReferentKind, WeakLoads};
use crate::context::{SuiteContext, Worker, Workload};
use crate::event::CheckResult;
use crate::evidence::Evidence;
use crate::objc::Class;

pub struct MixedWorkload<'a> {
    context: &'a SuiteContext,
    workloads: Vec<Box<dyn Workload>>,
    /// Two bits per workload, which its first read and its first write set. It publishes no data.
    completed_mask: AtomicU64,
}

impl<'a> MixedWorkload<'a> {
    pub fn new(context: &'a SuiteContext) -> Self {
        let threads = context.settings.threads;
        let workloads: Vec<Box<dyn Workload>> = vec![
            Box::new(Replacements::new(LookupPaths::All)),
            Box::new(Exchanges::new(ClassChain::with_new_root, LookupPaths::All)),
            Box::new(Shuffle::new(WriteMode::Exchange, threads)),
            Box::new(Shuffle::new(WriteMode::Set, threads)),
            Box::new(Reparenting::new()),
            Box::new(Patching::new()),
            Box::new(Hooks::new()),
            Box::new(Disposals::new(threads)),
            Box::new(ClassListing::new(threads)),
            Box::new(BlockMethods::new(threads)),
            Box::new(WeakLoads::new(ReferentKind::Object)),
            Box::new(WeakLoads::new(ReferentKind::Block)),
            Box::new(DeallocRace::new()),
            Box::new(Associations::new()),
            Box::new(Reassociations(ObjectTracker::new())),
            Box::new(ClassChanges::new()),
            Box::new(ShortLivedObjects(ObjectTracker::new())),
            Box::new(Pools(ObjectTracker::new())),
            Box::new(Monitors::new(Class::new(None))),
            Box::new(Properties::new()),
            Box::new(Structs::default()),
            Box::new(Exceptions::new(threads)),
        ];
        Self {
            context,
            workloads,
            completed_mask: AtomicU64::new(0),
        }
    }

    /// Reads from or writes to a random workload.
    fn run_random_step(&self, worker: &mut Worker, is_write: bool) -> CheckResult {
        let index = worker.rng.usize(..self.workloads.len());
        if is_write {
            self.workloads[index].write(worker)?;
        } else {
            self.workloads[index].read(worker)?;
        }
        let bit = 1 << (2 * index + usize::from(is_write));
        if self.completed_mask.load(Relaxed) & bit == 0 {
            let completed_mask = self.completed_mask.fetch_or(bit, Relaxed) | bit;
            if completed_mask.count_ones() as usize == 2 * self.workloads.len() {
                self.context.evidence.record(Evidence::EveryWorkload);
            }
        }
        Ok(())
    }
}

impl Workload for MixedWorkload<'_> {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        self.run_random_step(worker, false)
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        self.run_random_step(worker, true)
    }

    fn check_invariants(&self) -> CheckResult {
        self.workloads
            .iter()
            .try_for_each(|workload| workload.check_invariants())
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[Evidence::EveryWorkload]
    }
}
