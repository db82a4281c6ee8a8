//! Plug-ins, whose categories are applied as one patch.

use std::fs;
use std::sync::Barrier;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::thread;
use std::time::Duration;

use hotsend::{Class, Defined, Message};
use hotsend_sdk::Language;

use crate::support::{
    compile_and_load_plugin, compile_plugin, compile_plugin_with_language, expect_error_message,
    try_load_plugin,
};

// SAFETY: these tests define every `+version` that it reaches, and each returns a constant.
static VERSION: Message<(), i64> = unsafe { Message::foreign("version") };
static LOADED: Message = Message::new("loaded");

/// Defines a class whose `+version` is 1. Returns it with a counter of `+loaded` calls.
fn define_host_class(name: &str) -> (Defined<()>, &'static AtomicI64) {
    let load_count: &AtomicI64 = Box::leak(Box::default());
    let class = Class::define(name)
        .class_method(&VERSION, |_, ()| 1)
        .class_method(&LOADED, move |_, ()| _ = load_count.fetch_add(1, SeqCst));
    (class.register().unwrap(), load_count)
}

fn generate_category_source(class: &str, version_method: &str) -> String {
    format!(
        "RUST_CLASS({class}) + (void)loaded; @end
             @implementation {class} (Fix) + (void)load {{ [self loaded]; }} {version_method} @end\n"
    )
}

fn send_version(class: Defined<()>) -> i64 {
    class.send(&VERSION, ()).unwrap()
}

#[test]
fn plugin_reload_reapplies_categories_without_rerunning_load() {
    let (class, load_count) = define_host_class("Again");
    let library = compile_plugin(
        "again",
        &generate_category_source("Again", "+ (long)version { return 2; }"),
    );
    for _ in 0..2 {
        let plugin = try_load_plugin(&library).unwrap();
        assert_eq!((send_version(class), load_count.load(SeqCst)), (2, 1));
        plugin.patch.revert();
        assert_eq!(send_version(class), 1);
    }
}

#[test]
fn replaced_file_at_same_path_loads_as_new_plugin() {
    let (class, _) = define_host_class("Rebuilt");
    let path = compile_plugin("rebuilt", "").with_file_name("rebuilt-in-use.so");
    for number in 2..6 {
        fs::rename(
            compile_plugin(
                "rebuilt",
                &generate_category_source(
                    "Rebuilt",
                    &format!("+ (long)version {{ return {number}; }}"),
                ),
            ),
            &path,
        )
        .unwrap();
        try_load_plugin(&path).unwrap();
        assert_eq!(send_version(class), number);
    }
}

#[test]
fn rejected_plugin_changes_no_class() {
    let (class, load_count) = define_host_class("Picky");
    let valid_category = generate_category_source("Picky", "+ (long)version { return 2; }");
    let helper = "__attribute__((objc_root_class)) @interface PickyHelper @end
                  @implementation PickyHelper + (void)hello {} @end
                  __attribute__((constructor)) static void greet(void) { [PickyHelper hello]; }";
    let late = compile_plugin(
        "late",
        &format!(
            "{valid_category}{helper}{}",
            generate_category_source("PickyLate", "")
        ),
    );
    for (library, reason) in [
        (
            compile_plugin(
                "signature",
                &generate_category_source("Picky", "+ (double)version { return 2; }"),
            ),
            "+[Picky version] has the signature q@:, not d",
        ),
        (
            compile_plugin(
                "duplicate",
                &format!(
                    "{valid_category} RUST_CLASS(HotsendObject) @end @implementation HotsendObject @end"
                ),
            ),
            "a class named HotsendObject already exists",
        ),
        (
            late.clone(),
            "it has a category of PickyLate, and no class has that name",
        ),
        (
            compile_plugin_with_language(Language::C, "plain", ""),
            "it has no Objective-C",
        ),
        (late.with_extension("m"), "invalid ELF header"),
        (late.with_extension("absent"), "No such file"),
    ] {
        let message = expect_error_message(try_load_plugin(&library));
        assert!(
            message.starts_with(&format!("cannot load the plug-in {}: ", library.display()))
                && message.contains(reason),
            "{message}"
        );
        assert_eq!((send_version(class), load_count.load(SeqCst)), (1, 0));
        assert!(Class::all().all(|class| class.name() != c"PickyHelper"));
    }

    define_host_class("PickyLate");
    assert_eq!(
        try_load_plugin(&late).unwrap().classes,
        [Class::named("PickyHelper").unwrap()]
    );
    assert_eq!((send_version(class), load_count.load(SeqCst)), (2, 1));
}

#[test]
fn plugin_categories_apply_atomically() {
    let ((first, _), (second, _)) = (
        define_host_class("Together"),
        define_host_class("TogetherToo"),
    );
    let source = ["Together", "TogetherToo"]
        .map(|class| generate_category_source(class, "+ (long)version { return 2; }"))
        .concat();
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for (one, other) in [(first, second), (second, first)] {
            let is_done = &is_done;
            scope.spawn(move || {
                while !is_done.load(SeqCst) {
                    assert!(send_version(one) <= send_version(other));
                }
            });
        }
        let loaded =
            std::panic::catch_unwind(|| drop(compile_and_load_plugin("together", &source)));
        is_done.store(true, SeqCst);
        loaded.unwrap();
    });
    assert_eq!((send_version(first), send_version(second)), (2, 2));
}

fn generate_throwing_category_source(class: &str) -> String {
    format!(
        "RUST_CLASS({class}) @end
         @implementation {class} (Bad) + (void)load {{ @throw self; }} + (long)version {{ return 2; }} @end"
    )
}

#[test]
fn throwing_load_reverts_patch_and_releases_lock() {
    let (class, _) = define_host_class("Throws");
    let library = compile_plugin("throws", &generate_throwing_category_source("Throws"));
    for _ in 0..2 {
        // On a new thread each time, since the dynamic linker's lock is recursive.
        let result = thread::scope(|scope| {
            scope
                .spawn(|| expect_error_message(try_load_plugin(&library)))
                .join()
        });
        assert!(
            result
                .unwrap()
                .ends_with("+load methods threw an exception")
        );
        assert_eq!(send_version(class), 1);
    }
}

#[test]
fn register_succeeds_when_deferred_load_throws() {
    let library = compile_plugin("awaits", &generate_throwing_category_source("Awaited"));
    let path = std::ffi::CString::new(library.to_str().unwrap()).unwrap();
    // SAFETY: `path` is a valid C string, and the library's constructors are sound.
    assert!(!unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) }.is_null());
    assert_eq!(send_version(define_host_class("Awaited").0), 2);
}

#[test]
fn wait_blocks_while_plugin_method_runs() {
    static BARRIER: Barrier = Barrier::new(2);
    static PAUSE: Message = Message::new("pause");
    let class = Class::define::<()>("Paused")
        .class_method(&VERSION, |_, ()| 1)
        .class_method(&PAUSE, |_, ()| _ = [BARRIER.wait(), BARRIER.wait()])
        .register()
        .unwrap();
    let source = "RUST_CLASS(Paused) + (void)pause; @end
                  @implementation Paused (Fix) + (long)version { [self pause]; return 2; } @end";
    let plugin = try_load_plugin(&compile_plugin("paused", source)).unwrap();
    let caller = thread::spawn(move || send_version(class));
    BARRIER.wait();
    let retired = plugin.patch.revert();
    assert_eq!(send_version(class), 1);
    assert!(!retired.wait_timeout(Duration::from_millis(10)));
    BARRIER.wait();
    retired.wait();
    assert_eq!(caller.join().unwrap(), 2);
}
