//! hotsend's patch API, from `<objc/hotsend.h>`.

use std::array;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::class_chain::{ClassChain, LookupPaths, MethodKind};
use super::epochs::EpochChecker;
use crate::context::{Worker, Workload};
use crate::event::{CheckResult, ensure};
use crate::objc::{self, Imp, Object, Patch, Sel, get_constant_imp};

/// A patch that is alternately committed and reverted, so that reads return 1 and 0.
struct PatchToggle {
    patch: Mutex<Patch>,
    epochs: EpochChecker,
}

impl PatchToggle {
    fn new(patch: Patch) -> Self {
        let epochs = EpochChecker::new("commit or revert", 2);
        Self {
            patch: patch.into(),
            epochs,
        }
    }

    fn toggle_patch(&self) -> CheckResult {
        self.epochs.try_apply_change(|_, next_value| {
            let patch = &mut self.patch.lock().unwrap();
            let succeeded = match next_value {
                1 => objc::hotsend_patch_commit(patch.as_handle()),
                _ => objc::hotsend_patch_revert(patch.as_handle()),
            };
            ensure!(succeeded, "committing or reverting a valid patch failed");
            Ok(())
        })
    }
}

/// One patch that replaces both own and inherited methods of unrelated classes.
pub struct Patching {
    chains: [ClassChain; 2],
    sels: [Sel; 2],
    toggle: PatchToggle,
}

impl Patching {
    pub fn new() -> Self {
        let sels = [0, 1].map(|index| Sel::with_suffix("patched", index));
        let mut patch = objc::hotsend_patch_create();
        let chains = [MethodKind::Instance, MethodKind::Class].map(|kind| {
            let root = objc::Class::new(None);
            kind.create_receiver(root).class.define_method(sels[0], 0);
            let chain = ClassChain::with_parent(Some(root), kind);
            chain.base_class().define_method(sels[1], 0);
            for sel in sels {
                let (patch, class) = (patch.as_handle(), chain.base_class());
                // SAFETY: `hotsend_patch_replace` accepts a null `types`.
                unsafe {
                    objc::hotsend_patch_replace(patch, class, sel, get_constant_imp(1), ptr::null())
                };
            }
            chain
        });
        Self {
            chains,
            sels,
            toggle: PatchToggle::new(patch),
        }
    }
}

impl Workload for Patching {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let random_bits = worker.rng.u64(..);
        self.toggle.epochs.check_reads(|sample_index| {
            let receiver = self.chains[sample_index / 2 % 2].select_receiver(sample_index / 4);
            receiver.call_method(
                self.sels[sample_index % 2],
                LookupPaths::All,
                random_bits >> sample_index,
            )
        })
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        self.toggle.toggle_patch()
    }
}

/// Each wrapper increments a different byte of the return value.
const WRAPPERS: [Imp; 3] = [
    Imp(call_next_and_count::<0>),
    Imp(call_next_and_count::<1>),
    Imp(call_next_and_count::<2>),
];

/// The return value of the original method. The wrappers' bytes are zero in it.
const ORIGINAL_RESULT: usize = 7;

/// Each wrapper's next IMP. The runtime stores it before it publishes the wrapper.
static NEXT_IMPS: [AtomicPtr<()>; WRAPPERS.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

extern "C-unwind" fn call_next_and_count<const INDEX: usize>(receiver: &Object, sel: Sel) -> usize {
    // SAFETY: the runtime has stored an IMP for `sel` in `NEXT_IMPS[INDEX]`, which stays callable.
    let next_imp = unsafe { Imp::from_ptr(NEXT_IMPS[INDEX].load(Relaxed)) };
    next_imp.0(receiver, sel) + (1 << (8 * (INDEX + 1)))
}

/// Hooks on one inherited method, applied and reverted in any order. At most one per process.
pub struct Hooks {
    chain: ClassChain,
    sel: Sel,
    toggles: [PatchToggle; WRAPPERS.len()],
}

impl Hooks {
    pub fn new() -> Self {
        let (root, sel) = (objc::Class::new(None), Sel::from_name(c"hooked"));
        root.define_method(sel, ORIGINAL_RESULT);
        let chain = ClassChain::with_parent(Some(root), MethodKind::Instance);
        let toggles = array::from_fn(|index| {
            let mut patch = objc::hotsend_patch_create();
            let (class, imp, next_imp) = (chain.base_class(), WRAPPERS[index], &NEXT_IMPS[index]);
            // SAFETY: `hotsend_patch_wrap` accepts a null `types`, and `next_imp` is a static.
            unsafe {
                objc::hotsend_patch_wrap(patch.as_handle(), class, sel, imp, ptr::null(), next_imp)
            };
            PatchToggle::new(patch)
        });
        Self {
            chain,
            sel,
            toggles,
        }
    }

    /// Sends the hooked selector. Returns the original result, then each wrapper's call count.
    fn send_hooked_selector(&self, receiver_index: usize) -> [u8; 8] {
        (self
            .chain
            .select_receiver(receiver_index)
            .object
            .send(self.sel) as u64)
            .to_le_bytes()
    }
}

impl Workload for Hooks {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let reached =
            usize::from(self.send_hooked_selector(worker.rng.usize(..))[0]) == ORIGINAL_RESULT;
        ensure!(
            reached,
            "a chain of hooks did not reach the original method"
        );
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        worker.choose_random(&self.toggles).toggle_patch()
    }

    fn check_invariants(&self) -> CheckResult {
        for (toggle, call_count) in self.toggles.iter().zip(&self.send_hooked_selector(3)[1..]) {
            let expected = toggle.epochs.change_count() % 2;
            ensure!(
                usize::from(*call_count) == expected,
                "a hook ran {call_count} times; expected {expected}"
            );
        }
        Ok(())
    }
}
