//! Weak references racing the last release.

use std::sync::Mutex;
use std::{hint, mem};

use super::tracked::{ObjectTracker, check_alive};
use crate::context::{Worker, Workload};
use crate::event::{self, CheckResult, ensure};
use crate::objc::{self, Weak};

/// The kind of referent of a weak variable.
#[derive(Clone, Copy, PartialEq)]
pub enum ReferentKind {
    Object,
    Block,
}

/// Writers store new referents in shared weak variables, and release them immediately.
pub struct WeakLoads {
    tracker: &'static ObjectTracker,
    variables: [Weak; 2],
    referent_kind: ReferentKind,
}

impl WeakLoads {
    pub fn new(referent_kind: ReferentKind) -> Self {
        Self {
            tracker: ObjectTracker::new(),
            variables: Default::default(),
            referent_kind,
        }
    }
}

impl Workload for WeakLoads {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let Some(loaded) = worker.choose_random(&self.variables).load() else {
            return Ok(());
        };
        if self.referent_kind == ReferentKind::Object {
            return check_alive(&loaded, "a weak load");
        }
        // SAFETY: these variables refer only to blocks from `objc::create_block`.
        let alive = unsafe { objc::call_block(&loaded) } == 0;
        ensure!(alive, "a weak load returned a block that had been freed");
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let target = match self.referent_kind {
            ReferentKind::Object => self.tracker.create_object(),
            ReferentKind::Block => self.tracker.create_block(0),
        };
        worker.choose_random(&self.variables).store(Some(&target));
        let local_weak = Weak::from_object(&target);
        let is_loaded = local_weak.load().is_some_and(|loaded| *loaded == *target);
        ensure!(
            is_loaded,
            "a weak load did not return a target that was still alive"
        );
        (0..worker.rng.u8(..16)).for_each(|_| hint::spin_loop());
        drop(target);
        Ok(())
    }

    fn check_invariants(&self) -> CheckResult {
        let cleared = self
            .variables
            .iter()
            .all(|variable| variable.load().is_none());
        ensure!(cleared, "a weak variable outlived its target");
        self.tracker.check_live_count(0)
    }
}

/// Objects whose `-dealloc` creates new references to them, while other threads destroy their weak
/// variables.
pub struct DeallocRace {
    tracker: &'static ObjectTracker,
    shared_variables: Mutex<Vec<Weak>>,
}

impl DeallocRace {
    pub fn new() -> Self {
        Self {
            tracker: ObjectTracker::new(),
            shared_variables: Mutex::default(),
        }
    }

    fn swap_variables(&self, variables: Vec<Weak>) -> Vec<Weak> {
        mem::replace(&mut self.shared_variables.lock().unwrap(), variables)
    }
}

impl Workload for DeallocRace {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        for variable in self.swap_variables(Vec::new()) {
            if worker.rng.bool() {
                variable.store(None);
            }
            if let Some(loaded) = variable.load() {
                check_alive(&loaded, "a weak load")?;
            }
        }
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let object = self.tracker.create_with_callback(|deallocating| {
            drop(objc::objc_retain(deallocating));
            event::report_failure(check_nil(
                &Weak::from_object(deallocating),
                "stored in -dealloc",
            ));
        });
        let variable_count = if worker.rng.u16(..4096) == 0 {
            10_000
        } else {
            32
        };
        let variables = (0..variable_count)
            .map(|_| Weak::from_object(&object))
            .collect();
        let previous_variables = self.swap_variables(variables);
        drop(object);
        drop(previous_variables);

        let local_weak = Weak::from_object(&self.tracker.create_object());
        (0..2).try_for_each(|_| check_nil(&local_weak, "whose target was deallocated"))
    }

    fn check_invariants(&self) -> CheckResult {
        let variables = self.swap_variables(Vec::new());
        variables
            .iter()
            .try_for_each(|variable| check_nil(variable, "whose target was deallocated"))?;
        self.tracker.check_live_count(0)
    }
}

fn check_nil(variable: &Weak, description: &str) -> CheckResult {
    // A non-nil result is already deallocated, so releasing it would crash and hide the failure.
    let nil = variable.load().map(mem::forget).is_none();
    ensure!(nil, "a weak variable {description} did not read nil");
    Ok(())
}
