//! `NSObject`, exceptions, forwarding, and key-value coding and observing.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;

use hotsend::foundation::{
    self, Keys, NSArray, NSDictionary, NSMutableData, NSNumber, NSRange, NSSet, NSString,
    Observing, describe, raise,
};
use hotsend::{Class, Defined, Dynamic, Error, Message, Object, Patch, Result, Retained};

use crate::support::{DropCounter, compile_and_load_plugin, expect_error_message};

static TOTAL_DEPENDENCIES: Message<(), Retained<NSSet>> =
    Message::new("keyPathsForValuesAffectingTotal");
static SET_AGE: Message<i64> = Message::new("setAge:");

fn define_person_class(name: &str) -> Defined<AtomicI64> {
    foundation::subclass::<AtomicI64>(name)
        .property(
            "age",
            |receiver| receiver.load(SeqCst),
            |receiver, age| receiver.store(age, SeqCst),
        )
        .getter("twin", |receiver| Retained::new(receiver.object()))
        .register()
        .unwrap()
}

/// Compiles `source` with Foundation, loads it, and returns its first class.
fn load_compiled_class(name: &str, source: &str) -> Class {
    compile_and_load_plugin(
        name,
        &format!("#import <Foundation/Foundation.h>\n{source}"),
    )
    .classes[0]
}

fn send_foreign(object: &Object, selector: &str, arguments: &[Dynamic]) -> Result<Dynamic> {
    // SAFETY: the methods are defined by Foundation or by the tests, and receive valid arguments.
    unsafe { object.send_dynamic_foreign(selector, arguments) }
}

fn describe_result(value: Result<Dynamic>) -> String {
    describe(value.unwrap().as_object().unwrap())
        .unwrap()
        .to_string()
}

type Changes = Arc<Mutex<Vec<(Int, Int)>>>;
type Int = Option<i128>;

fn record_changes(keys: Keys<'_>, path: &str) -> (Observing, Changes) {
    let changes = Changes::default();
    let recorded = changes.clone();
    let observer = move |old: Dynamic, new: Dynamic| {
        recorded.lock().unwrap().push((old.as_int(), new.as_int()))
    };
    (keys.observe(path, observer).unwrap(), changes)
}

#[test]
fn subclass_derives_description_equality_and_hash_from_state() {
    let class = foundation::subclass::<u8>("Suit")
        .described_by(|rank| format!("suit {rank}"))
        .compared_by_state()
        .register()
        .unwrap();
    let [one, same, other] = [1, 1, 2].map(|rank| class.create(rank).unwrap());
    assert_eq!(class.superclass(), Some(foundation::ns_object()));
    assert_eq!(describe(one.object()).unwrap().to_string(), "suit 1");
    assert!(foundation::equal(one.object(), same.object()).unwrap());
    assert!(!foundation::equal(one.object(), other.object()).unwrap());
    let hashes = [&one, &same].map(|instance| foundation::hash(instance.object()).unwrap());
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn errors_and_panics_convert_to_and_from_nsexception() {
    static FAIL: Message<i32> = Message::new("fail:");
    let failing =
        foundation::subclass::<()>("Failing").method(&FAIL, |_, failure_mode| match failure_mode {
            0 => Err(raise("Chosen", "a reason")),
            1 => Err(Error::other("an error")),
            _ => panic!("a panic"),
        });
    let object = failing.register().unwrap().create(()).unwrap();
    let catcher = load_compiled_class(
        "catcher",
        r#"@interface NSObject (Failing) - (void)fail:(int)how; @end
        @interface Catcher : NSObject @end
        @implementation Catcher
        + (id)try:(id)object how:(int)how {
          @try { [object fail:how]; }
          @catch (NSException *e) { return [NSString stringWithFormat:@"%@: %@", e.name, e.reason]; }
          return nil;
        }
        + (void)raise { [NSException raise:NSRangeException format:@"%d is too far", 9]; }
        @end"#,
    );
    let catch_failure = |failure_mode: i32| {
        describe_result(send_foreign(
            catcher.object(),
            "try:how:",
            &[object.clone().into(), failure_mode.into()],
        ))
    };
    assert_eq!(catch_failure(0), "Chosen: a reason");
    assert_eq!(catch_failure(1), "NSGenericException: an error");
    assert_eq!(catch_failure(2), "HotsendPanic: a panic");

    let error = send_foreign(catcher.object(), "raise", &[]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "an exception was thrown: NSRangeException: 9 is too far"
    );
    assert_eq!(error.name_and_reason().unwrap().0, "NSRangeException");
}

#[test]
fn rust_proxy_handles_methods_of_compiled_class() {
    let model = load_compiled_class(
        "model",
        r#"@interface Model : NSObject @end
        @implementation Model
        - (double)half:(int)n { return 0; }
        - (id)newLabel { return nil; }
        - (long)wrong { return 0; }
        + (id)use:(Model *)it { return [NSString stringWithFormat:@"%g %@", [it half:5], [it newLabel]]; }
        @end"#,
    );
    let class =
        foundation::subclass::<()>("StandIn").standing_in_for(model, |_, sel, arguments| {
            Ok(match arguments.first().and_then(Dynamic::as_float) {
                Some(n) => (n / 2.0).into(),
                None => NSString::new(&format!("made by {sel}")).into(),
            })
        });
    let object = Retained::erase(class.register().unwrap().create(()).unwrap());
    assert_eq!(
        describe_result(send_foreign(
            model.object(),
            "use:",
            &[object.clone().into()]
        )),
        "2.5 made by newLabel"
    );
    assert_eq!(
        send_foreign(&object, "half:", &[3.into()]).unwrap(),
        Dynamic::Float(1.5)
    );
    assert!(
        expect_error_message(send_foreign(&object, "wrong", &[])).contains("wrong must return `q`")
    );
    assert!(
        expect_error_message(send_foreign(&object, "absent", &[]))
            .contains("unrecognized selector")
    );
}

#[test]
fn safe_kvc_calls_only_rust_accessors() {
    let person = define_person_class("KeyedPerson").create(1.into()).unwrap();
    let keys = Keys::of(&*person);
    keys.set("twin.twin.age", 2.into()).unwrap();
    assert_eq!(keys.get("twin.age").unwrap(), Dynamic::Int(2));
    assert!(expect_error_message(keys.set("twin.age", 0.5.into())).contains("key path twin.age"));
    for path in ["twin.absent", "age.age", "autorelease", "twin.copy"] {
        assert!(expect_error_message(keys.get(path)).contains(&format!("key path {path}")));
        expect_error_message(keys.observe(path, |_, _| {}));
    }
    let plain = Class::define::<()>("NoNSObject")
        .register()
        .unwrap()
        .create(())
        .unwrap();
    assert!(
        expect_error_message(Keys::of(&*plain).observe("age", |_, _| {})).contains("an NSObject")
    );
}

#[test]
fn string_literal_state_cannot_be_forged() {
    drop(NSString::new("initializes the string classes"));
    for name in ["NSInlineString", "NSConstantString"] {
        assert!(Defined::<[usize; 2]>::of(Class::named(name).unwrap()).is_err());
    }
}

#[test]
fn observer_cannot_shrink_data_during_append() {
    let data = NSMutableData::new([1, 2]);
    let getter = Patch::new().getter(data.class(), "getLength", |_| 0_usize);
    let applied = getter.commit().unwrap();
    let observed = data.clone();
    let shrink_data = move |_, _| {
        let length = observed.bytes().len();
        if length > 2 {
            observed
                .replace(
                    NSRange {
                        location: 1,
                        length: length - 1,
                    },
                    &[],
                )
                .unwrap();
        }
    };
    let observing = Keys::of(&*data).observe("length", shrink_data).unwrap();
    data.append(&[7; 4096]).unwrap();
    assert_eq!(data.bytes()[..], [&[1, 2][..], &[7; 4096]].concat());
    drop(observing);
    applied.revert().wait();
}

#[test]
fn safe_observation_rejects_compiled_value_for_key_override() {
    let array = NSArray::new([] as [Retained; 0]);
    let getter = Patch::new().getter(array.class(), "elementKey", |_| 0_i64);
    let applied = getter.commit().unwrap();
    let owner_class = foundation::subclass::<()>("ArrayOwner")
        .getter("items", |_| NSArray::new([] as [Retained; 0]))
        .getter("total", |_| 0_i64)
        .register()
        .unwrap();
    let dependencies = Patch::new().add(owner_class.class_side(), &TOTAL_DEPENDENCIES, |_, ()| {
        NSSet::new([NSString::new("items.elementKey.next")])
    });
    dependencies.commit().unwrap().keep();
    let owner = owner_class.create(()).unwrap();
    let result = Keys::of(&*owner).observe("total", |_, _| {});
    assert!(expect_error_message(result).contains("valueForKey:"));
    applied.revert().wait();
}

#[test]
fn foreign_kvc_accesses_ivars_and_key_paths() {
    let class = load_compiled_class(
        "node",
        "@interface Node : NSObject { @public short _depth; NSRange _span; }
         @property Node *next; @property id label; @end
         @implementation Node @end",
    );
    let [first, second] = [(); 2].map(|()| send_foreign(class.object(), "new", &[]).unwrap());
    // SAFETY: `Node` has only synthesized accessors, and only this thread uses its instances.
    let keys = unsafe { Keys::foreign(first.as_object().unwrap()) };
    let (_observing, changes) = record_changes(keys, "next.depth");
    keys.set("next", second).unwrap();
    keys.set("next.depth", (-3).into()).unwrap();
    assert_eq!(
        *changes.lock().unwrap(),
        [(None, Some(0)), (Some(0), Some(-3))]
    );
    assert_eq!(
        keys.get("span").unwrap(),
        Dynamic::Struct(vec![0.into(), 0.into()])
    );
    assert!(
        expect_error_message(keys.set("next.depth", 40_000.into())).contains("key path next.depth")
    );

    let table = NSDictionary::new([(NSString::new("size"), NSNumber::new(7))]).unwrap();
    keys.set("label", table.into()).unwrap();
    assert_eq!(keys.get("label.size").unwrap(), Dynamic::Int(7));
}

#[test]
fn kvo_reports_changes_through_safe_messages_and_patches() {
    let class = define_person_class("PatchedPerson");
    let person = class.create(1.into()).unwrap();
    person.send(&SET_AGE, 2).unwrap();
    let (observing, changes) = record_changes(Keys::of(&*person), "age");
    person.send(&SET_AGE, 3).unwrap();
    let doubling = Patch::new().wrap(class, &SET_AGE, |_, next, age| next.call(2 * age));
    let doubling = doubling.commit().unwrap();
    person.send(&SET_AGE, 4).unwrap();
    doubling.revert().wait();
    person.send(&SET_AGE, 5).unwrap();
    drop(observing);
    person.send(&SET_AGE, 6).unwrap();
    let expected = [(2, 3), (3, 8), (8, 5)].map(|(old, new)| (Some(old), Some(new)));
    assert_eq!(*changes.lock().unwrap(), expected);
    assert_eq!(person.object().class(), *class);
}

#[test]
fn kvo_registration_racing_setters_loses_no_notification() {
    const ROUNDS: usize = 2000;
    let person = define_person_class("RacedPerson").create(0.into()).unwrap();
    let (drop_counter, notification_count) =
        (DropCounter::default(), Arc::new(AtomicUsize::new(0)));
    let (count, token) = (notification_count.clone(), drop_counter.create_token());
    let persistent_observer = Keys::of(&*person).observe("age", move |_, _| {
        count.fetch_add(1, SeqCst);
        token.drop_count();
    });
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..ROUNDS).for_each(|age| person.send(&SET_AGE, age as i64).unwrap()));
            scope.spawn(|| {
                for _ in 0..ROUNDS {
                    let token = drop_counter.create_token();
                    let observer = move |_, _| _ = token.drop_count();
                    drop(Keys::of(&*person).observe("age", observer).unwrap());
                }
            });
        }
    });
    assert_eq!(
        (notification_count.load(SeqCst), drop_counter.count()),
        (2 * ROUNDS, 2 * ROUNDS)
    );
    // Deallocating the object drops the remaining observer.
    drop(person);
    assert_eq!(drop_counter.count(), 2 * ROUNDS + 1);
    drop(persistent_observer.unwrap());
}
