//! Calls, subclassing and exceptions between Rust and compiled Objective-C.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use hotsend::{Class, Error, Instance, Message, Patch, Retained, autoreleasepool};

use crate::support::{DropCounter, DropToken, compile_and_load_plugin, expect_error_message};

/// Declares messages for the methods that these tests compile.
macro_rules! declare_foreign_messages {
    ($($name:ident: $type:ty = $selector:literal;)+) => {$(
        // SAFETY: each test defines the methods that it sends, and they accept any argument values.
        static $name: $type = unsafe { Message::foreign($selector) };
    )+};
}

hotsend::plain_struct! {
    #[derive(Debug, PartialEq)]
    struct Big { a: i64, b: f64, c: i64 }
}
hotsend::plain_struct! {
    #[derive(Debug, PartialEq)]
    struct Small { x: f32, y: i32, z: f64 }
}

#[test]
fn objective_c_subclasses_a_rust_class() {
    hotsend::export_class!(static ACCOUNT = "Account");
    declare_foreign_messages! {
        DEPOSIT: Message<i64, i64> = "deposit:";
        RUN: Message<(), i64> = "run";
        NEW: Message<(), Retained> = "new";
    }
    let account = Class::define::<AtomicI64>("Account")
        .exported_as(&ACCOUNT)
        .default_state(|| 100.into())
        .method(&DEPOSIT, |receiver, amount| {
            receiver.fetch_add(amount, SeqCst) + amount
        })
        .register()
        .unwrap();
    let plugin = compile_and_load_plugin(
        "subclass",
        "
        RUST_CLASS(Account) - (long)deposit:(long)amount; @end
        @interface Bonus : Account { long bonus; } @end
        @implementation Bonus
        - (instancetype)init { self = [super init]; bonus = 5; return self; }
        - (long)deposit:(long)amount { return [super deposit:amount + bonus]; }
        + (long)run { return [[Account new] deposit:1] * 1000 + [[[Bonus alloc] init] deposit:1]; }
        @end",
    );
    let bonus = plugin.classes[0];
    assert_eq!(bonus.superclass(), Some(*account));
    assert_eq!(bonus.send(&RUN, ()).unwrap(), 101_106);

    let _patch = Patch::new()
        .wrap(account, &DEPOSIT, |_, next, amount| next.call(amount * 2))
        .commit()
        .unwrap();
    let object = bonus.send(&NEW, ()).unwrap();
    assert_eq!(object.send(&DEPOSIT, 1).unwrap(), 112);
    assert_eq!(
        object.cast::<Instance<AtomicI64>>().unwrap().load(SeqCst),
        112
    );
    assert!(
        expect_error_message(object.send(&Message::<i64, i64>::new("deposit:"), 1))
            .starts_with("-[Bonus deposit:] is not written in Rust")
    );
}

#[test]
fn rust_subclasses_and_wraps_a_compiled_class() {
    declare_foreign_messages! {
        SIDES: Message<(), i32> = "sides";
        DOUBLED: Message<(), i32> = "doubled";
        AS_FLOAT: Message<(), f32> = "sides";
    }
    let shape = compile_and_load_plugin(
        "superclass",
        "
        __attribute__((objc_root_class)) @interface Shape { Class isa; char sides; } @end
        @implementation Shape
        + (instancetype)alloc { return class_createInstance(self, 0); }
        - (instancetype)init { sides = 3; return self; }
        - (void)dealloc { object_dispose(self); }
        - (int)sides { return sides; }
        - (int)doubled { return 2 * [self sides]; }
        @end",
    )
    .classes[0];
    let drop_counter = DropCounter::default();
    // SAFETY: `Shape` supports `+alloc` and `-init`, is immutable after `-init`, and frees
    // instances with `object_dispose`.
    let star = unsafe { shape.foreign_subclass::<(i32, DropToken)>("Star") }
        .extend(&SIDES, |receiver, next, ()| Ok(next.call(())? + receiver.0));
    let object = star
        .register()
        .unwrap()
        .create((2, drop_counter.create_token()))
        .unwrap();
    assert_eq!(object.send(&DOUBLED, ()).unwrap(), 10);
    assert!(
        expect_error_message(AS_FLOAT.send_from(shape, object.object(), ()))
            .starts_with("-[Shape sides] has the signature i")
    );

    let safe_patch = Patch::new().replace(shape, &Message::<(), i32>::new("sides"), |_, ()| 0);
    assert!(
        expect_error_message(safe_patch.commit())
            .starts_with("-[Shape sides] is not written in Rust")
    );
    let patch = Patch::new()
        .wrap(shape, &SIDES, |_, next, ()| Ok(next.call(())? * 10))
        .commit()
        .unwrap();
    assert_eq!(object.send(&DOUBLED, ()).unwrap(), 64);
    patch.revert();
    assert_eq!(object.send(&DOUBLED, ()).unwrap(), 10);
    drop(object);
    assert_eq!(drop_counter.count(), 1);
}

#[test]
fn structs_and_stack_arguments_pass_between_rust_and_c() {
    type MixedArguments = (i8, Small, i64, i64, Big, f32, i64, u16, CString);
    declare_foreign_messages! {
        IN_RUST: Message<MixedArguments, Big> = "rust:::::::::";
        IN_C: Message<MixedArguments, Big> = "c:::::::::";
        FLIP: Message<Small, Small> = "flip:";
    }
    let bias = std::hint::black_box(1000);
    let class = Class::define::<()>("Crossing")
        .class_method(&IN_RUST, move |_, (a, small, b, c, big, d, e, f, text)| {
            Big {
                a: i64::from(a) + b + c + e + i64::from(f) + bias,
                b: small.z + big.b + f64::from(d + small.x),
                c: big.a * big.c + text.count_bytes() as i64 + i64::from(small.y),
            }
        })
        .register()
        .unwrap();
    let _plugin = compile_and_load_plugin("crossing", "
        typedef struct { long a; double b; long c; } Big;
        typedef struct { float x; int y; double z; } Small;
        #define MANY :(signed char)a :(Small)s :(long)b :(long)c :(Big)big :(float)d :(long)e :(unsigned short)f :(const char *)t
        RUST_CLASS(Crossing) + (Big)rust MANY; @end
        @implementation Crossing (C)
        + (Big)c MANY { return [self rust:a :s :b :c :big :d :e :f :t]; }
        + (Small)flip:(Small)s { return (Small){s.z, -s.y, s.x}; }
        @end");
    let small = Small {
        x: 0.5,
        y: 7,
        z: 2.0,
    };
    let arguments = (
        -1,
        small,
        2,
        3,
        Big { a: 4, b: 8.0, c: 5 },
        0.25,
        6,
        60_000,
        c"abc",
    );
    for _ in 0..2 {
        assert_eq!(
            class.send(&IN_C, arguments).unwrap(),
            Big {
                a: 61_010,
                b: 10.75,
                c: 30
            }
        );
        assert_eq!(
            class.send(&FLIP, small).unwrap(),
            Small {
                x: 2.0,
                y: -7,
                z: 0.5
            }
        );
    }
}

/// AArch64 passes each member in a register, even when x86-64 passes the struct in memory.
#[test]
fn homogeneous_float_structs_pass_between_rust_and_c() {
    hotsend::plain_struct! {
        #[derive(Debug, PartialEq)]
        struct Rect { x: f64, y: f64, w: f64, h: f64 }
    }
    hotsend::plain_struct! {
        #[derive(Debug, PartialEq)]
        struct Tint { r: f32, g: f32, b: f32, a: f32 }
    }
    declare_foreign_messages! {
        GROW: Message<(Rect, f64), Rect> = "grow:by:";
        GROW_TWICE: Message<Rect, Rect> = "growTwice:";
        MIX: Message<(Tint, Tint), Tint> = "mix:with:";
    }
    let rect = |x, y, w, h| Rect { x, y, w, h };
    let tint = |r, g, b, a| Tint { r, g, b, a };
    let sides = std::hint::black_box(2.0);
    let class = Class::define::<()>("Floating")
        .class_method(&GROW, move |_, (bounds, by)| {
            rect(
                bounds.x - by,
                bounds.y - by,
                bounds.w + sides * by,
                bounds.h + sides * by,
            )
        })
        .register()
        .unwrap();
    let _plugin = compile_and_load_plugin(
        "floating",
        "
        typedef struct { double x, y, w, h; } Rect;
        typedef struct { float r, g, b, a; } Tint;
        RUST_CLASS(Floating) + (Rect)grow:(Rect)it by:(double)by; @end
        @implementation Floating (C)
        + (Rect)growTwice:(Rect)it { return [self grow:[self grow:it by:1] by:2]; }
        + (Tint)mix:(Tint)p with:(Tint)q { return (Tint){p.r + q.r, p.g + q.g, p.b + q.b, p.a + q.a}; }
        @end",
    );
    for _ in 0..2 {
        let grown = class.send(&GROW_TWICE, rect(10.0, 20.0, 30.0, 40.0));
        assert_eq!(grown.unwrap(), rect(7.0, 17.0, 36.0, 46.0));
        let tints = (tint(1.0, 2.0, 3.0, 4.0), tint(10.0, 20.0, 30.0, 40.0));
        let mixed = class.send(&MIX, tints);
        assert_eq!(mixed.unwrap(), tint(11.0, 22.0, 33.0, 44.0));
    }
}

#[test]
fn reference_counting_follows_method_family() {
    type TrackedObject = Retained<Instance<DropToken>>;
    declare_foreign_messages! {
        PLAIN: Message<(), TrackedObject> = "another";
        OWNED: Message<(), TrackedObject> = "copyAgain";
        INIT: Message<(), TrackedObject> = "initAgain";
        RELAY: Message<(), TrackedObject> = "relay";
        NEW_RELAY: Message<(), TrackedObject> = "newRelay";
        INIT_RELAY: Message<(), TrackedObject> = "initRelay";
    }
    let drop_counter = DropCounter::default();
    let class = Class::define::<DropToken>("Counted").register().unwrap();
    let mut methods = Patch::new();
    for message in [&PLAIN, &OWNED, &INIT] {
        let drop_counter = drop_counter.clone();
        methods = methods.add(class, message, move |_, ()| {
            class.create(drop_counter.create_token())
        });
    }
    methods.commit().unwrap();
    let _plugin = compile_and_load_plugin(
        "counted",
        "
        RUST_CLASS(Counted) - (id)another; - (id)copyAgain; - (id)initAgain; @end
        @implementation Counted (C)
        - (id)relay { return [[[self another] copyAgain] initAgain]; }
        - (id)newRelay { return [self relay]; }
        - (id)initRelay { return self = [self initAgain]; }
        @end",
    );
    let first = class.create(drop_counter.create_token()).unwrap();
    for (message, temporaries) in [(&RELAY, 2), (&NEW_RELAY, 2), (&INIT_RELAY, 0)] {
        let before = drop_counter.count();
        let result = autoreleasepool(|| first.send(message, ()).unwrap());
        assert_eq!(drop_counter.count(), before + temporaries, "{message:?}");
        drop(result);
        assert_eq!(
            drop_counter.count(),
            before + temporaries + 1,
            "{message:?}"
        );
    }
}

#[test]
fn errors_panics_and_exceptions_convert_at_language_boundary() {
    declare_foreign_messages! {
        FAIL: Message<i32> = "fail:";
        THROW: Message<Option<Retained>, f64> = "throw:";
        THROW_BIG: Message<(), Big> = "throwBig";
        CATCH: Message<i32, CString> = "catch:";
        PASS: Message<i32> = "pass:";
    }
    let class = Class::define::<()>("Thrower")
        .method(&FAIL, |receiver, failure_mode| match failure_mode {
            0 => Err(Error::other("an error")),
            1 => panic!("a panic {failure_mode}"),
            _ => Err(Error::throw(receiver)),
        })
        .register()
        .unwrap();
    let _plugin = compile_and_load_plugin(
        "thrower",
        r#"
        RUST_CLASS(Thrower) - (void)fail:(int)how; @end
        RUST_CLASS(HotsendException) - (const char *)message; - (BOOL)isPanic; @end
        typedef struct { long a; double b; long c; } Big;
        @implementation Thrower (C)
        - (double)throw:(id)object { @throw object; }
        - (Big)throwBig { @throw self; }
        - (void)pass:(int)how { @try { [self fail:how]; } @finally { object_getClass(self); } }
        - (const char *)catch:(int)how {
          @try { [self fail:how]; }
          @catch (HotsendException *e) { return [e isPanic] == how ? [e message] : "the wrong kind"; }
          @catch (id other) { return other == self ? "itself" : "something else"; }
          return "nothing";
        }
        @end"#,
    );
    let object = class.create(()).unwrap();
    for _ in 0..2 {
        assert_eq!(
            object
                .send(&THROW, Some(object.object()))
                .unwrap_err()
                .exception(),
            Some(object.object())
        );
        assert_eq!(
            object.send(&THROW_BIG, ()).unwrap_err().exception(),
            Some(object.object())
        );
        assert_eq!(
            expect_error_message(object.send(&THROW, None)),
            "an exception was thrown: None"
        );
    }
    assert_eq!(
        [0, 1, 2].map(|failure_mode| object.send(&CATCH, failure_mode).unwrap()),
        [c"an error", c"a panic 1", c"itself"].map(CString::from)
    );
    assert_eq!(expect_error_message(object.send(&PASS, 0)), "an error");
    let panic = catch_unwind(AssertUnwindSafe(|| object.send(&PASS, 1))).unwrap_err();
    assert_eq!(panic.downcast_ref::<String>().unwrap(), "a panic 1");
}

#[test]
fn swizzle_calls_saved_imp_of_patched_method() {
    declare_foreign_messages! {
        DEPTH: Message<(), i64> = "depth";
        HOOK: Message<bool> = "hook:";
    }
    let one = std::hint::black_box(1);
    let class = Class::define::<()>("Hooked")
        .method(&DEPTH, move |_, ()| one)
        .register()
        .unwrap();
    let _plugin = compile_and_load_plugin("hooked", "
        static IMP original;
        static long hook(id self, SEL _cmd) { return ((long (*)(id, SEL))original)(self, _cmd) * 10 + 9; }
        RUST_CLASS(Hooked) @end
        @implementation Hooked (C)
        + (void)hook:(BOOL)on {
          if (on) original = class_getMethodImplementation(self, @selector(depth));
          class_replaceMethod(self, @selector(depth), on ? (IMP)hook : original, 0);
        }
        @end");
    let object = class.create(()).unwrap();
    let depth = || object.send(&DEPTH, ()).unwrap();
    let patch = Patch::new()
        .wrap(class, &DEPTH, |_, next, ()| Ok(next.call(())? * 10 + 2))
        .commit()
        .unwrap();
    class.send(&HOOK, true).unwrap();
    assert_eq!(depth(), 129);
    patch.revert().wait();
    assert_eq!(depth(), 19);
    class.send(&HOOK, false).unwrap();
    assert_eq!(depth(), 1);
}
