//! Swizzling under senders that `hotsend cc` has optimized to guarded, inlined calls.
//!
//! A method that is replaced often is no longer inlined. So each round adds the compiled IMPs to
//! new classes, and disposes of those afterwards, which frees their slots in the guard tables.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Release};
use std::{mem, ptr};

use super::class_chain::{ClassChain, MethodKind};
use super::epochs::{EpochChecker, SAMPLE_COUNT};
use crate::context::SuiteContext;
use crate::event::{self, CheckResult, Failure, Verdict, ensure};
use crate::objc::{self, Class, Imp, Object, Sel};

/// The Objective-C source of [`StressRunner::sender_library`](crate::StressRunner::sender_library).
pub const SENDER_SOURCE: &str = include_str!("optimized.m");

/// The symbol that optimized code imports, and that a runtime with guards exports.
pub const GUARD_SYMBOL: &str = "hotsend_runtime_matching_cc_abi_version_1";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Exchange,
    Set,
    Override,
    Patch,
    Superclass,
}

type CollectSamples = unsafe extern "C" fn(&[&Object; 4], usize, *mut usize, usize) -> usize;
type DetectStaleSend = extern "C" fn(&Object, &AtomicBool, usize) -> usize;

/// The contents of the library that is compiled from `optimized.m`.
struct Senders {
    collect_samples: CollectSamples,
    detect_stale_send: DetectStaleSend,
    sels: [Sel; 2],
    /// The original IMPs of `sels`, then the swapped ones.
    imps: [[Imp; 2]; 2],
}

impl Senders {
    fn load(context: &SuiteContext) -> Self {
        objc::require_symbol(GUARD_SYMBOL);
        let path = context.sender_library.as_ref();
        let path = path.unwrap_or_else(|reason| event::skip_suite(reason));
        // SAFETY: the library is compiled from `optimized.m`, and only registers its classes.
        let library = unsafe { objc::open_library(path.as_ref()) };
        let library = library.unwrap_or_else(|message| event::abort_suite(&message));
        let [collect_samples, detect_stale_send] =
            [c"stress_collect_samples", c"stress_detect_stale_send"].map(|name| {
                // SAFETY: the handle is never closed, and `name` is a C string.
                let address = unsafe { libc::dlsym(library.as_ptr(), name.as_ptr()) };
                assert!(!address.is_null(), "the sender library lacks {name:?}");
                address
            });
        let sels = [c"optimizedLeft", c"optimizedRight"].map(Sel::from_name);
        let imps = [c"StressOriginal", c"StressSwapped"].map(|name| {
            let class = Class::find_by_name(name).unwrap_or_else(|| {
                event::skip_suite("the sender library was bound to another runtime")
            });
            sels.map(|sel| objc::class_getMethodImplementation(class, sel))
        });
        // SAFETY: `optimized.m` defines both functions with these signatures.
        unsafe {
            Self {
                collect_samples: mem::transmute::<*mut c_void, CollectSamples>(collect_samples),
                detect_stale_send: mem::transmute::<*mut c_void, DetectStaleSend>(
                    detect_stale_send,
                ),
                sels,
                imps,
            }
        }
    }

    /// Checks one batch of sends to `chain`, and returns the number that ran an inlined method.
    fn check_sends(
        &self,
        chain: &ClassChain,
        change: Change,
        epochs: &EpochChecker,
    ) -> CheckResult<usize> {
        let receivers = chain.0.map(|receiver| receiver.object);
        // These two changes affect only the first selector.
        let right_mask = usize::from(!matches!(change, Change::Set | Change::Override));
        let (mut samples, mut inlined_count) = ([0; SAMPLE_COUNT], 0);
        epochs.check_reads(|index| {
            if index == 0 {
                // SAFETY: `samples` has `SAMPLE_COUNT` elements.
                inlined_count = unsafe {
                    (self.collect_samples)(
                        &receivers,
                        right_mask,
                        samples.as_mut_ptr(),
                        SAMPLE_COUNT,
                    )
                };
            }
            samples[index]
        })?;
        Ok(inlined_count)
    }

    /// Races `change` with sends to new classes. Returns `true` if it invalidated inlined sends.
    fn run_round(&self, context: &SuiteContext, change: Change) -> CheckResult<bool> {
        let root = Class::new(None);
        let parents = self.imps.map(|imps| {
            let parent = Class::new(Some(root));
            (0..2).for_each(|index| _ = parent.add_method(self.sels[index], imps[index]));
            parent
        });
        let chain = ClassChain::with_parent(Some(parents[0]), MethodKind::Instance);
        let (child, epochs) = (chain.base_class(), EpochChecker::new(change.name(), 2));
        let [left, right] = self.sels.map(|sel| {
            objc::class_getInstanceMethod(parents[0], sel)
                .unwrap_or_else(|| event::abort_suite("an added method was not found"))
        });
        let patch = (change == Change::Patch).then(|| {
            let mut patch = objc::hotsend_patch_create();
            for (sel, imp) in self.sels.into_iter().zip(self.imps[1]) {
                // SAFETY: `hotsend_patch_replace` accepts a null `types`.
                unsafe {
                    objc::hotsend_patch_replace(
                        patch.as_handle(),
                        parents[0],
                        sel,
                        imp,
                        ptr::null(),
                    )
                };
            }
            Mutex::new(patch)
        });
        // A change that fails is detected as a stale send.
        let apply_change = |new_value: usize| match change {
            Change::Exchange => objc::method_exchangeImplementations(left, right),
            Change::Set => _ = objc::method_setImplementation(left, self.imps[new_value][0]),
            Change::Override => _ = child.replace_method(self.sels[0], self.imps[new_value][0]),
            Change::Superclass => _ = objc::class_setSuperclass(child, parents[new_value]),
            Change::Patch => {
                let mut patch = patch.as_ref().unwrap().lock().unwrap();
                [objc::hotsend_patch_revert, objc::hotsend_patch_commit][new_value](
                    patch.as_handle(),
                );
            }
        };
        let check_sends = || self.check_sends(&chain, change, &epochs);
        // The first batch fills the IMP caches and the guards.
        check_sends()?;
        let was_inlined = check_sends()? > 0;

        let is_swapped = AtomicBool::new(false);
        context.race_single_writer(
            || {
                // An odd count leaves the swapped methods installed.
                for _ in 0..3 {
                    epochs.try_apply_change(|_, new_value| {
                        apply_change(new_value);
                        Ok(())
                    })?;
                    check_sends()?;
                }
                // ORDERING: pairs with the acquire load in `stress_detect_stale_send`.
                is_swapped.store(true, Release);
                Ok(())
            },
            |worker| {
                let receiver = chain.select_receiver(worker.index).object;
                ensure!(
                    worker.rng.bool() || (self.detect_stale_send)(receiver, &is_swapped, 1024) == 0,
                    "a send in a loop ran a stale method after the {} had returned",
                    change.name()
                );
                check_sends().map(drop)
            },
        );

        apply_change(0);
        // SAFETY: the race has ended, and nothing uses these classes or their instances again.
        unsafe {
            for receiver in chain.0.into_iter().rev() {
                receiver.class.dispose_with_instance(Some(receiver.object));
            }
            for class in [parents[0], parents[1], root] {
                class.dispose_with_instance(None);
            }
        }
        Ok(was_inlined)
    }
}

impl Change {
    const ALL: [Self; 5] = [
        Self::Exchange,
        Self::Set,
        Self::Override,
        Self::Patch,
        Self::Superclass,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Exchange => "exchange",
            Self::Set => "replacement",
            Self::Override => "override",
            Self::Patch => "commit or revert",
            Self::Superclass => "superclass change",
        }
    }
}

/// One thread applies each kind of change, while the others run the optimized senders.
pub fn race_changes_with_optimized_sends(context: &SuiteContext) -> CheckResult {
    let senders = Senders::load(context);
    let mut unchecked_changes = Change::ALL.to_vec();
    context.run_rounds(1000, || {
        Change::ALL.into_iter().try_for_each(|change| {
            if senders.run_round(context, change)? {
                unchecked_changes.retain(|&unchecked| unchecked != change);
            }
            Ok(())
        })
    })?;
    unchecked_changes.first().map_or(Ok(()), |change| {
        let message = format!(
            "no send ran an inlined method before any {}; use the clang and the runtime of `hotsend cc`",
            change.name()
        );
        Err(Failure::new(Verdict::Inconclusive, message))
    })
}
