//! Images that are loaded while the program runs.

use std::array;
use std::sync::Mutex;

use super::churn::Churn;
use super::class_chain::{ClassChain, MethodKind};
use super::epochs::EpochChecker;
use super::unlocked::CallbackBlocker;
use crate::context::{SuiteContext, run_on_new_thread};
use crate::event::{self, CheckResult, ensure};
use crate::objc::{Callback, Class, Image, Object, Sel, generate_unique_name, get_constant_imp};

/// One thread attaches categories that each override two instance methods and two class methods,
/// while the others send all four to subclasses.
pub fn race_category_loads(context: &SuiteContext) -> CheckResult {
    const CATEGORY_COUNT: usize = 15;
    let names = [c"first", c"second"];
    let sels = names.map(Sel::from_name);
    context.run_rounds(500, || {
        let (class, name) = Class::register_with_unique_name(None);
        for sel in sels {
            class.define_method(sel, 0);
            class.metaclass().define_method(sel, 0);
        }
        let chains = [MethodKind::Instance, MethodKind::Class]
            .map(|kind| ClassChain::with_parent(Some(class), kind));
        let epochs = EpochChecker::new("category", CATEGORY_COUNT + 1);
        let check_reads = || {
            epochs.check_reads(|sample_index| {
                chains[sample_index / 2 % 2]
                    .select_receiver(sample_index / 4)
                    .object
                    .send(sels[sample_index % 2])
            })
        };
        check_reads()?;
        context.race_single_writer(
            || {
                (0..CATEGORY_COUNT).try_for_each(|_| {
                    epochs.try_apply_change(|_, number| {
                        Image::with_category(&name, &names, get_constant_imp(number)).load();
                        Ok(())
                    })?;
                    check_reads()
                })
            },
            |_| check_reads(),
        );
        Ok(())
    })
}

/// Every thread opens a plug-in whose `+load` opens another, and registers selectors.
pub fn race_nested_dlopen(context: &SuiteContext) -> CheckResult {
    Image::select_loader().require_address();
    context.run_rounds(Image::MAX_CLASSES / 2 / context.settings.threads, || {
        let loaded = Mutex::new(Vec::new());
        let record_load = |class: &Object| {
            loaded.lock().unwrap().push(class.isa());
            Sel::from_name(&generate_unique_name("duringLoad"));
        };
        let inner = Callback::new(|class| {
            record_load(class);
            0
        });
        let outer = Callback::new(|class| {
            record_load(class);
            Image::with_class(&generate_unique_name("Inner"), inner.imp()).load_via_dlopen();
            0
        });
        context.race_threads(|_| {
            let name = generate_unique_name("Outer");
            let _: [Sel; 8] =
                array::from_fn(|_| Sel::from_name(&generate_unique_name("besideLoad")));
            Image::with_class(&name, outer.imp()).load_via_dlopen();
            let meta = Class::find_by_name(&name).map(Class::metaclass);
            let load_count = loaded
                .lock()
                .unwrap()
                .iter()
                .filter(|&&metaclass| Some(metaclass) == meta)
                .count();
            ensure!(
                load_count == 1,
                "+load had run {load_count} times when dlopen returned; expected 1"
            );
            Ok(())
        });
        let (load_count, class_count) =
            (loaded.lock().unwrap().len(), 2 * context.settings.threads);
        ensure!(
            load_count == class_count,
            "{class_count} classes were loaded, and +load ran {load_count} times"
        );
        Ok(())
    })
}

/// Blocks a `dlopen` inside `+load` while an existing thread and a new one perform lookups.
pub fn probe_blocked_dlopen(context: &SuiteContext) -> CheckResult {
    Image::select_loader().require_address();
    context.run_rounds(500, || {
        let (churn, blocker) = (
            Churn::new(),
            CallbackBlocker::new(context, "a dlopen on another thread"),
        );
        let load = Callback::new_void(|| blocker.block_callback());
        blocker.run_scenario(
            || Image::with_class(&generate_unique_name("Held"), load.imp()).load_via_dlopen(),
            "a lookup",
            || {
                event::report_failure(churn.check_lookups(1));
                run_on_new_thread(|| event::report_failure(churn.check_lookups(2)));
            },
        );
        Ok(())
    })
}
