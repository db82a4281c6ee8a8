//! Edge cases in which safe code could break runtime invariants or waste resources.

use std::ffi::CString;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hotsend::encoding::MAX_DEPTH;
use hotsend::{Class, Dynamic, Instance, Message, Patch, Plain, Protocol, Retained};

use crate::support::{DropCounter, DropToken, compile_and_load_plugin, expect_error_message};

#[test]
fn register_rejects_reserved_class_and_selector_names() {
    for name in ["NSAutoreleasePool", "HotsendException"] {
        assert_eq!(
            expect_error_message(Class::define::<()>(name).register()),
            format!("invalid name {name:?}: reserved by the runtime")
        );
    }
    let reserved_message = Message::<(), CString>::new("retainWeakReference");
    let class =
        Class::define::<()>("WeaklyRetained").method(&reserved_message, |_, ()| CString::default());
    assert!(
        expect_error_message(class.register())
            .starts_with("retainWeakReference is sent by the runtime")
    );
}

#[test]
fn encoding_over_max_depth_matches_only_itself() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(transparent)]
    struct Deep(u64);
    // SAFETY: nested structs that contain one `u64` have the same C ABI as `u64`.
    unsafe impl Plain for Deep {
        fn encode(out: &mut String) {
            let depth = MAX_DEPTH + 1;
            out.extend(["{D=".repeat(depth), "Q".into(), "}".repeat(depth)]);
        }
        fn from_dynamic(value: &Dynamic) -> Option<Self> {
            Plain::from_dynamic(value).map(Deep)
        }
        fn into_dynamic(self) -> Dynamic {
            self.0.into()
        }
    }
    static DEEP: Message<(), Deep> = Message::new("deep");
    static AS_STRING: Message<(), CString> = Message::new("deep");
    static AS_OBJECT: Message<(), Retained> = Message::new("deep");
    let class = Class::define::<()>("Deep").class_method(&DEEP, |_, ()| Deep(64));
    let class = class.register().unwrap();
    assert_eq!(class.send(&DEEP, ()).unwrap(), Deep(64));
    assert!(expect_error_message(class.send(&AS_STRING, ())).contains("has the signature"));
    assert!(expect_error_message(class.send(&AS_OBJECT, ())).contains("has the signature"));
}

#[test]
#[expect(unused_macros, reason = "`plain_struct!` must not use it")]
fn plain_struct_ignores_shadowed_concat_macro() {
    macro_rules! concat {
        ($($any:tt)*) => {
            "@"
        };
    }
    hotsend::plain_struct! { struct Word { bits: u64 } }
    assert_eq!(Message::<(), Word>::new("word").types(), c"{Word=Q}@:");
}

#[test]
fn type_erased_result_is_not_left_in_autorelease_pool() {
    type Typed = Retained<Instance<DropToken>>;
    static TYPED: [Message<Typed, Typed>; 2] = [Message::new("plain:"), Message::new("boxed:")];
    static ERASED: [Message<Retained, Retained>; 2] =
        [Message::new("plain:"), Message::new("boxed:")];
    let drop_counter = DropCounter::default();
    let captured = drop_counter.clone();
    let class = Class::define::<DropToken>("Unpooled")
        .class_method(&TYPED[0], |_, object| Retained::new(object))
        .class_method(&TYPED[1], move |_, object| {
            let _ = &captured;
            Retained::new(object)
        });
    let class = class.register().unwrap();
    // Send each message twice, to also test the cached path.
    for (round, message) in (1..).zip(ERASED.iter().chain(&ERASED)) {
        let object = class.create(drop_counter.create_token()).unwrap();
        class.send(message, object.object()).unwrap();
        drop(object);
        assert_eq!(drop_counter.count(), round);
    }
}

#[test]
fn forwarded_compiled_method_autoreleases_into_caller_pool() {
    // SAFETY: the only `+lend:` that it reaches is compiled below, and accepts any object.
    static LEND: Message<Retained> = unsafe { Message::foreign("lend:") };
    let target = Class::define::<DropToken>("Lender").register().unwrap();
    let _plugin = compile_and_load_plugin(
        "lender",
        "RUST_CLASS(Lender) @end
         @implementation Lender (C) + (void)lend:(id)it { __autoreleasing id lent = it; (void)lent; } @end",
    );
    let proxy = Class::define::<()>("LenderProxy")
        .forwarder(move |_, _| Some(Retained::new(Class::object(*target))));
    let (proxy, drop_counter) = (
        proxy.register().unwrap().create(()).unwrap(),
        DropCounter::default(),
    );
    hotsend::autoreleasepool(|| {
        let object = target.create(drop_counter.create_token()).unwrap();
        proxy.send(&LEND, object.object()).unwrap();
        drop(object);
        assert_eq!(drop_counter.count(), 0);
    });
    assert_eq!(drop_counter.count(), 1);
}

#[test]
fn trivial_alloc_init_marker_skips_init_until_reverted() {
    static INIT: Message<(), Retained> = Message::new("init");
    // SAFETY: the root class's `+new` takes no arguments and returns an object at +1.
    static NEW: Message<(), Retained> = unsafe { Message::foreign("new") };
    // SAFETY: this marker is never sent, and skipping `-init` is safe for this class.
    static TRIVIAL: Message = unsafe { Message::foreign("_TrivialAllocInit") };
    static INIT_COUNT: AtomicUsize = AtomicUsize::new(0);
    let class = Class::define::<()>("Vouched").method(&INIT, |this, ()| {
        INIT_COUNT.fetch_add(1, SeqCst);
        Retained::new(this.object())
    });
    let class = class.register().unwrap();
    let inits_after_new = || {
        class
            .send(&NEW, ())
            .map(|_| INIT_COUNT.load(SeqCst))
            .unwrap()
    };
    assert_eq!(inits_after_new(), 1);
    let patch = Patch::new().add(class.class_side(), &TRIVIAL, |_, ()| ());
    let applied = patch.commit().unwrap();
    assert_eq!(inits_after_new(), 1);
    applied.revert();
    assert_eq!(inits_after_new(), 2);
}

#[test]
fn diamond_inherited_protocol_is_checked_once() {
    static NEEDED: Message = Message::new("needed");
    let bottom = Protocol::define("Diamond").required(&NEEDED).register();
    let top = (0..40).fold(bottom.unwrap(), |parent, level| {
        let define_protocol = |part| Protocol::define(&format!("Diamond{level}{part}"));
        let [left, right] =
            ["L", "R"].map(|part| define_protocol(part).adopt(parent).register().unwrap());
        define_protocol("")
            .adopt(left)
            .adopt(right)
            .register()
            .unwrap()
    });
    let class = || Class::define::<()>("Diamonds").adopt(top);
    assert!(expect_error_message(class().register()).ends_with("lacks -[Diamonds needed]"));
    let class = class().method(&NEEDED, |_, ()| ()).register().unwrap();
    assert_eq!(class.protocols().len(), 1);
}
