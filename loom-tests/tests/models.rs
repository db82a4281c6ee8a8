//! Runs each model as a test.

use libtest_mimic::{Arguments, Trial};

fn main() {
    let trial = |model: loom_tests::Model| {
        Trial::test(model.name, move || {
            (model.run)();
            Ok(())
        })
    };
    let trials = loom_tests::list_models().into_iter().map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
