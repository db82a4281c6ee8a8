//! Class definition and message sends.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex};

use hotsend::{Class, Defined, Error, Instance, Message, Patch, Protocol, Retained, Sel};

use crate::support::{DropCounter, DropToken, expect_error_message};

static VALUE: Message<(), i64> = Message::new("value");
static ADD: Message<i64, i64> = Message::new("add:");

fn define_counter_class(name: &str) -> Defined<AtomicI64> {
    fn add_amount(receiver: &Instance<AtomicI64>, amount: i64) -> i64 {
        receiver.fetch_add(amount, SeqCst) + amount
    }
    Class::define::<AtomicI64>(name)
        .method(&VALUE, |receiver, ()| receiver.load(SeqCst))
        .method(&ADD, add_amount)
        .register()
        .unwrap()
}

#[test]
fn instances_have_independent_state() {
    let class = define_counter_class("OwnState");
    let [first, second] = [1, 20].map(|start| class.create(start.into()).unwrap());
    assert_eq!(first.send(&ADD, 2).unwrap(), 3);
    assert_eq!(second.send(&VALUE, ()).unwrap(), 20);
    assert_eq!(Class::named("OwnState").unwrap(), *class);
    assert_eq!(class.ancestors().collect::<Vec<_>>(), [Class::root()]);
}

#[test]
fn subclasses_add_state_and_call_super() {
    let base = define_counter_class("Stepped");
    let subclass = base
        .subclass::<i64>("SteppedSub")
        .extend(&ADD, |receiver, next, amount| {
            next.call(amount * **receiver)
        })
        .method(&VALUE, |receiver, ()| Ok(-receiver.send_super(&VALUE, ())?))
        .register()
        .unwrap();
    let object = subclass.with(AtomicI64::new(1)).create(10).unwrap();
    assert_eq!(object.send(&ADD, 2).unwrap(), 21);
    assert_eq!(object.send(&VALUE, ()).unwrap(), -21);
    assert_eq!(VALUE.send_from(*base, object.object(), ()).unwrap(), 21);
    assert_eq!(
        object
            .object()
            .cast::<Instance<AtomicI64>>()
            .unwrap()
            .load(SeqCst),
        21
    );

    assert!(
        expect_error_message(subclass.create(1).unwrap().send(&VALUE, ()))
            .starts_with("an instance of SteppedSub has no ")
    );
    assert_eq!(
        expect_error_message(subclass.with(0.5).create(1)),
        "expected the state of a superclass of SteppedSub, found f64"
    );
    assert!(
        expect_error_message(VALUE.send_from(
            *subclass,
            base.create(0.into()).unwrap().object(),
            ()
        ))
        .starts_with("expected an instance of SteppedSub")
    );
}

#[test]
fn inherited_states_are_aligned_and_dropped_once() {
    #[repr(align(256))]
    struct OverAligned(#[expect(dead_code)] DropToken);
    let drop_counter = DropCounter::default();
    let default_counter = drop_counter.clone();
    let base = Class::define::<DropToken>("Dropped")
        .default_state(move || default_counter.create_token())
        .register()
        .unwrap();
    let subclass = base
        .subclass::<DropToken>("DroppedTwice")
        .register()
        .unwrap();
    let aligned_class = subclass
        .subclass::<OverAligned>("DroppedWide")
        .register()
        .unwrap();

    drop(
        subclass
            .with(drop_counter.create_token())
            .create(drop_counter.create_token())
            .unwrap(),
    );
    assert_eq!(drop_counter.count(), 2);
    let object = aligned_class
        .with(drop_counter.create_token())
        .create(OverAligned(drop_counter.create_token()))
        .unwrap();
    assert!(std::ptr::from_ref::<OverAligned>(&object).is_aligned());
    drop(object);
    assert_eq!(
        drop_counter.count(),
        4,
        "an unused default state must not be constructed"
    );
}

#[test]
fn class_methods_receive_the_receiver_class() {
    static WHO: Message<(), Class> = Message::new("who");
    let initialized = Arc::new(Mutex::new(Vec::new()));
    let log = initialized.clone();
    let base = Class::define::<()>("Who")
        .class_method(&WHO, |class, ()| class)
        .initializer(move |class| log.lock().unwrap().push(class.to_string()))
        .register()
        .unwrap();
    let subclass = base.subclass::<()>("WhoSub").register().unwrap();
    assert!(initialized.lock().unwrap().is_empty());
    assert_eq!(
        [subclass, base].map(|class| class.send(&WHO, ()).unwrap()),
        [*subclass, *base]
    );
    assert_eq!(*initialized.lock().unwrap(), ["Who", "WhoSub"]);
    assert_eq!(
        expect_error_message(base.create(()).unwrap().send(&WHO, ())),
        "-[Who who]: unrecognized selector"
    );
}

#[test]
fn failed_registration_creates_no_class() {
    static AS_STRING: Message<(), CString> = Message::new("value");
    let (base, drop_counter) = (define_counter_class("Taken"), DropCounter::default());
    assert_eq!(
        expect_error_message(Class::define::<()>("Taken").register()),
        "a class named Taken already exists"
    );
    assert_eq!(
        expect_error_message(Class::define::<()>("").register()),
        "invalid name \"\": the name is empty"
    );

    let token = drop_counter.create_token();
    let mismatched = base
        .subclass::<()>("Wrong")
        .method(&AS_STRING, move |_, ()| {
            CString::new(token.drop_count().to_string()).unwrap()
        });
    assert_eq!(
        expect_error_message(mismatched.register()),
        "-[Wrong value] has the signature q@:, not r*@:"
    );
    assert_eq!(
        expect_error_message(Class::named("Wrong")),
        "no class is named Wrong"
    );
    assert_eq!(drop_counter.count(), 1);
    base.subclass::<()>("Wrong").register().unwrap();

    let reserved =
        Class::define::<()>("Reserved").method(&Message::<()>::new("dealloc"), |_, ()| ());
    assert_eq!(
        expect_error_message(reserved.register()),
        "dealloc is sent by the runtime itself, so safe code cannot define it"
    );
}

#[test]
fn send_rejects_mismatched_signature() {
    static UNSIGNED: Message<u64, u64> = Message::new("add:");
    static FLOAT: Message<f64, i64> = Message::new("add:");
    static RELEASE: Message = Message::new("release");
    let class = define_counter_class("Checked");
    let object = class.create(0.into()).unwrap();
    assert_eq!(object.send(&UNSIGNED, 2).unwrap(), 2);
    assert_eq!(
        expect_error_message(object.send(&FLOAT, 2.0)),
        "-[Checked add:] has the signature q@:q, not q@:d"
    );
    assert!(
        expect_error_message(object.send(&RELEASE, ()))
            .starts_with("-[HotsendObject release] is not written in Rust")
    );

    let factor = object.send(&VALUE, ()).unwrap();
    let _patch = Patch::new()
        .wrap(class, &ADD, move |_, next, amount| {
            next.call(amount * factor)
        })
        .commit()
        .unwrap();
    assert_eq!(object.send(&UNSIGNED, 5).unwrap(), 12);
    assert_eq!(
        expect_error_message(object.send(&FLOAT, 2.0)),
        "-[Checked add:] has the signature q@:q, not q@:d"
    );
}

#[test]
fn send_rejects_pointer_as_string_and_wrong_object_type() {
    static TEXT: Message<CString, usize> = Message::new("measure:");
    static POINTER: Message<*const u8, usize> = Message::new("measure:");
    static TYPED: Message<Retained<Instance<String>>, usize> = Message::new("take:");
    static UNTYPED: Message<Option<Retained>, usize> = Message::new("take:");
    let class = Class::define::<String>("Strict")
        .method(&TEXT, |_, text| text.count_bytes())
        .method(&TYPED, |_, other| other.len())
        .register()
        .unwrap();
    let object = class.create("four".into()).unwrap();
    assert_eq!(object.send(&TEXT, c"three").unwrap(), 5);
    assert!(
        expect_error_message(object.send(&POINTER, std::ptr::dangling()))
            .contains("has the signature")
    );
    assert_eq!(object.send(&UNTYPED, Some(object.object())).unwrap(), 4);
    assert!(
        expect_error_message(object.send(&UNTYPED, Some(class.object())))
            .starts_with("expected an object with a alloc::string::String")
    );
    assert!(expect_error_message(object.send(&UNTYPED, None)).ends_with("found nil"));
}

#[test]
fn errors_and_panics_propagate_unchanged_to_rust_caller() {
    static FAIL: Message<bool, i64> = Message::new("fail:");
    static FAIL_BY_C: Message<bool, u64> = Message::new("fail:");
    let class = Class::define::<()>("Fails").method(&FAIL, |_, panic| {
        if panic {
            panic!("intentional panic")
        } else {
            Err(Error::other("custom error"))
        }
    });
    let object = class.register().unwrap().create(()).unwrap();
    assert_eq!(
        expect_error_message(object.send(&FAIL, false)),
        "custom error"
    );
    assert_eq!(
        expect_error_message(object.send(&FAIL_BY_C, false)),
        "custom error"
    );
    for send in [&(|| drop(object.send(&FAIL, true))) as &dyn Fn(), &|| {
        drop(object.send(&FAIL_BY_C, true))
    }] {
        assert_eq!(
            catch_unwind(AssertUnwindSafe(send))
                .unwrap_err()
                .downcast_ref(),
            Some(&"intentional panic")
        );
    }
}

#[test]
fn reflection_lists_properties_and_protocols() {
    let protocol = Protocol::define("Counting")
        .required(&VALUE)
        .optional(&ADD)
        .register()
        .unwrap();
    assert_eq!(
        expect_error_message(Protocol::define("Counting").register()),
        "a protocol named Counting already exists"
    );
    assert_eq!(
        expect_error_message(Class::define::<()>("Lacking").adopt(protocol).register()),
        "Lacking adopts Counting but lacks -[Lacking value]"
    );

    let class = Class::define::<AtomicI64>("Reflected")
        .property::<i64, _, _>(
            "value",
            |receiver| receiver.load(SeqCst),
            |receiver, value| receiver.store(value, SeqCst),
        )
        .getter::<bool, _>("isZero", |receiver| receiver.load(SeqCst) == 0)
        .adopt(protocol)
        .register()
        .unwrap();
    let object = class.create(0.into()).unwrap();
    object.send(&Message::<i64>::new("setValue:"), 8).unwrap();
    assert_eq!(object.send(&VALUE, ()).unwrap(), 8);
    assert!(
        object
            .object()
            .conforms_to(Protocol::find("Counting").unwrap())
    );
    assert_eq!(
        format!("{:?}", class.methods().collect::<Vec<_>>()),
        "[-[Reflected value], -[Reflected setValue:], -[Reflected isZero]]"
    );
    let attributes: Vec<_> = class
        .properties()
        .map(|property| (property.name(), property.attributes()))
        .collect();
    assert_eq!(attributes, [(c"value", c"Tq"), (c"isZero", c"TC,R")]);
    assert!(Class::all().any(|listed| listed == *class));
}

#[test]
fn category_revert_removes_properties_and_protocols() {
    let class = define_counter_class("Categorised");
    let protocol = Protocol::define("Doubling")
        .required(&Message::<(), i64>::new("twice"))
        .register()
        .unwrap();
    let category = Patch::new()
        .getter::<_, i64, _>(class, "twice", |receiver| receiver.load(SeqCst) * 2)
        .adopt(class, protocol)
        .commit()
        .unwrap();
    let second_adoption = Patch::new().adopt(class, protocol).commit().unwrap();
    assert!(class.property(c"twice").is_some());
    category.revert();
    assert!(class.property(c"twice").is_none() && class.conforms_to(protocol));
    second_adoption.revert();
    assert!(!class.conforms_to(protocol));
}

#[test]
fn resolver_runs_before_forwarder() {
    static LAZY: Message<(), i64> = Message::new("lazy");
    let resolver_calls = Arc::new(AtomicUsize::new(0));
    let count = resolver_calls.clone();
    let proxy = Class::define::<Retained<Instance<AtomicI64>>>("Proxy")
        .resolver(move |class, sel| {
            count.fetch_add(1, SeqCst);
            if sel == LAZY.sel() {
                Patch::new().add(class, &LAZY, |_, ()| 5).commit().map(drop)
            } else {
                Ok(())
            }
        })
        .forwarder(|receiver, _| Some(Retained::erase((**receiver).clone())))
        .register()
        .unwrap();
    let object = proxy
        .create(define_counter_class("Proxied").create(3.into()).unwrap())
        .unwrap();
    assert_eq!([(); 2].map(|()| object.send(&LAZY, ()).unwrap()), [5, 5]);
    assert_eq!(resolver_calls.load(SeqCst), 1);
    assert_eq!(proxy.send(&LAZY, ()).unwrap(), 5);
    assert_eq!(object.send(&ADD, 1).unwrap(), 4);
    assert_eq!(
        expect_error_message(object.send(&Message::<()>::new("nowhere"), ())),
        "-[Proxied nowhere]: unrecognized selector"
    );
    assert!(!object.object().responds_to(Sel::named("add:").unwrap()));
}

#[test]
fn forwarding_cycle_returns_error() {
    let class = Class::define::<()>("Circle").forwarder(|receiver, _| {
        Ok(Some(Retained::erase(
            Defined::<()>::of(receiver.object().class())?.create(())?,
        )))
    });
    let object = class.register().unwrap().create(()).unwrap();
    assert_eq!(
        expect_error_message(object.send(&VALUE, ())),
        "-[Circle value]: forwardingTargetForSelector: chain exceeded 100000 hops (probable cycle)"
    );
}

#[test]
fn shared_message_dispatches_to_many_classes() {
    let define_class = |index: i64| {
        Class::define::<()>(&format!("Many{index}"))
            .method(&VALUE, move |_, ()| index)
            .register()
            .unwrap()
    };
    let objects: Vec<_> = (0..100)
        .map(|index| define_class(index).create(()).unwrap())
        .collect();
    for _ in 0..2 {
        assert!(
            objects
                .iter()
                .map(|object| object.send(&VALUE, ()).unwrap())
                .eq(0..100)
        );
    }
}
