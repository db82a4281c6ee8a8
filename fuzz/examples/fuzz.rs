//! Runs the target that `FUZZ_TARGET` names under libFuzzer; see `make fuzz`.

#![no_main]

use std::sync::OnceLock;
use std::{env, fs};

use hotsend_fuzz::{TARGETS, Target};

static SELECTED_TARGET: OnceLock<&Target> = OnceLock::new();

/// Selects the target and writes its seeds to the corpus directory, which is the last argument.
fn select_target() {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let target = TARGETS
        .iter()
        .find(|target| target.name == name)
        .expect("FUZZ_TARGET must be the name of a fuzz target");
    let corpus = env::args()
        .next_back()
        .expect("argv contains at least the program name");
    if fs::metadata(&corpus).is_ok_and(|metadata| metadata.is_dir()) {
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(format!("{corpus}/seed-{index}"), seed)
                .expect("the corpus directory must be writable");
        }
    }
    SELECTED_TARGET.get_or_init(|| target);
}

libfuzzer_sys::fuzz_target!(init: select_target(), |input: &[u8]| {
    (SELECTED_TARGET.get().expect("the target is selected during initialization").run)(input);
});
