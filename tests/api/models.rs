//! Models, JSON and archives.

use std::ffi::CString;
use std::sync::{LazyLock, Mutex};

use hotsend::foundation::{
    self, Mapping, Model, NSDictionary, NSValue, describe, read_json, unarchive_values,
};
use hotsend::{Instance, Retained};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::compile_and_load_plugin;

/// [`create_sample_json`] archived with format version 1. It must stay readable.
const VERSION_1: &[u8] = include_bytes!("models/version-1.archive");

#[derive(Default)]
struct Member {
    uid: u64,
    name: CString,
    is_active: bool,
    mentor: Option<Retained<Instance<Mutex<Member>>>>,
}

static MEMBERS: LazyLock<Model<Instance<Mutex<Member>>>> = LazyLock::new(|| {
    macro_rules! add_properties {
        ($class:expr, $($name:literal $field:ident: $type:ty = $own:expr),+) => {
            $class$(.property::<$type, _, _>(
                $name,
                |receiver| receiver.lock().unwrap().$field.to_owned(),
                |receiver, value| receiver.lock().unwrap().$field = $own(value),
            ))+
        };
    }
    let class = add_properties!(
        foundation::subclass::<Mutex<Member>>("Member").default_state(Mutex::default),
        "uid" uid: u64 = u64::from,
        "name" name: CString = CString::from,
        "active" is_active: bool = bool::from,
        "mentor" mentor: Option<Retained<Instance<Mutex<Member>>>> = |mentor: Option<&_>| mentor.map(Retained::new)
    );
    let mapping = Mapping::new().key("uid", "id").holds_own_kind("mentor");
    Model::new(
        class
            .model(mapping.reject_unknown_keys())
            .register()
            .unwrap(),
    )
});

static RECORDS: LazyLock<Model> = LazyLock::new(|| {
    let class = compile_and_load_plugin("record", include_str!("models/record.m")).classes[0];
    // SAFETY: `Record` has only synthesized methods, and tests do not share instances.
    unsafe { Model::foreign(class) }
});

fn record_to_json(record: &Retained) -> Value {
    serde_json::from_str(&RECORDS.write_json(record).unwrap()).unwrap()
}

fn create_sample_json() -> Value {
    let leaf = json!({"id": 0, "tiny": 0, "count": 0, "ratio": 0.0, "flag": false, "span": [0, 0]});
    json!({
        "id": u64::MAX, "tiny": -128, "count": i64::MIN, "ratio": 0.1, "flag": true, "span": [2, 3],
        "text": "你好, and more", "blob": "AAEC", "children": [leaf],
        "anything": {"list": [null, 1.5, "short"]},
    })
}

#[test]
fn rust_model_round_trips_json_archive_and_dictionary() {
    let json =
        r#"{"id": "18", "name": 7, "active": null, "mentor": {"name": "老师", "active": 1}}"#;
    let member = MEMBERS.read_json(json).unwrap();
    assert_eq!(member.lock().unwrap().uid, 18);
    let expected_json =
        r#"{"id":18,"name":"7","active":false,"mentor":{"id":0,"name":"老师","active":true}}"#;
    let archived = MEMBERS
        .unarchive(MEMBERS.archive(&member).unwrap())
        .unwrap();
    let dictionary = MEMBERS.write_dictionary(&archived).unwrap();
    let copy = MEMBERS.read_dictionary(&dictionary).unwrap();
    assert_eq!(MEMBERS.write_json(&copy).unwrap(), expected_json);

    let description = describe(copy.object()).unwrap().to_string();
    assert_eq!(description, MEMBERS.describe(&copy).unwrap());
    assert!(
        description.contains("> {\n    uid = 18;\n    name = \"7\";\n"),
        "{description}"
    );
    assert!(
        description.ends_with("        mentor = nil;\n    };\n}"),
        "{description}"
    );
}

#[test]
fn decoding_errors_include_cause_and_key_path() {
    for (json, path, cause) in [
        (
            r#"[{}, {"mentor": {"id": true, "uid": 1}}]"#,
            "[1].mentor.uid",
            "Member has no such key",
        ),
        (
            r#"[{"name": "a\u0000"}]"#,
            "[0].name",
            "expected a string with no NUL",
        ),
        (r#"[{"mentor": 5}]"#, "[0].mentor", "expected a Member"),
        (
            r#"[{"mentor": {"id": 1"#,
            "[0].mentor",
            "the JSON is truncated",
        ),
    ] {
        let error = MEMBERS.read_json_array(json).err().unwrap();
        assert!(
            error.key_path() == path && error.cause().starts_with(cause),
            "{error}"
        );
    }
    let error = MEMBERS.unarchive(VERSION_1).err().unwrap();
    assert!(error.cause().contains("Record"), "{error}");
}

#[test]
fn archive_round_trips_reference_cycle() {
    let member = MEMBERS.read_json("{}").unwrap();
    member.lock().unwrap().mentor = Some(member.clone());
    let copy = MEMBERS
        .unarchive(MEMBERS.archive(&member).unwrap())
        .unwrap();
    for member in [member, copy] {
        assert!(member.lock().unwrap().mentor.take().unwrap() == member);
    }
}

#[test]
fn unarchive_reads_version_1_fixture() {
    assert_eq!(
        record_to_json(&RECORDS.unarchive(VERSION_1).unwrap()),
        create_sample_json()
    );
}

/// Builds an archive whose root is record 1, with `name` as the only name besides `root`.
fn build_archive(name: &str, kind: u8, body: &[u8]) -> Vec<u8> {
    let length_prefixed = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
    let parts: [&[u8]; _] = [
        b"\x89HSA\r\n\x01\x02\x04root",
        &length_prefixed(name.as_bytes()),
        &[2, 1, kind],
        &length_prefixed(body),
        &[0, 0, 3, 0, 10, 1],
    ];
    parts.concat()
}

#[test]
fn unarchive_values_rejects_class_name_records() {
    assert!(unarchive_values(&build_archive("", 10, &[])).is_ok());
    // Instantiating a class by name could run a subclass's code from outside Foundation.
    let error = unarchive_values(&build_archive("NSMutableArray", 1, &[1])).unwrap_err();
    assert!(error.cause().contains("NSMutableArray"), "{error}");
}

#[test]
fn unarchive_reads_huge_zero_sized_array_without_iterating() {
    let types = b"[1000000[1000000[1000000[0i]]]]";
    let body = [&[types.len() as u8], &types[..]].concat();
    let value = unarchive_values(&build_archive("", 2, &body)).unwrap();
    assert!(value.cast::<NSValue>().unwrap().bytes().is_empty());
}

#[test]
fn unarchive_never_panics_on_single_byte_corruption() {
    let mut error_count = 0;
    for offset in 0..VERSION_1.len() {
        for byte in [0, 1, 2, 10, 11, 12, 0x7f, 0xff] {
            let mut archive = VERSION_1.to_vec();
            archive[offset] = byte;
            error_count += usize::from(RECORDS.unarchive(&archive).is_err());
        }
    }
    assert!(error_count > VERSION_1.len());
}

fn generate_finite_float() -> impl Strategy<Value = f64> + Clone {
    any::<u64>()
        .prop_map(f64::from_bits)
        .prop_filter("JSON supports only finite numbers", |number| {
            number.is_finite()
        })
}

fn generate_string() -> impl Strategy<Value = String> + Clone {
    prop::collection::vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

fn generate_json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map_into(),
        any::<i64>().prop_map_into(),
        any::<u64>().prop_map_into(),
        generate_finite_float().prop_map_into(),
        generate_string().prop_map_into(),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map_into(),
            prop::collection::vec((generate_string(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn generate_record() -> impl Strategy<Value = Value> {
    let numbers = any::<(u64, i8, i64, bool, [u64; 2])>();
    let flat = (
        numbers,
        generate_finite_float(),
        generate_string(),
        generate_json_value(),
    )
        .prop_map(|(numbers, ratio, text, anything)| {
            let (id, tiny, count, flag, span) = numbers;
            json!({
                "id": id, "tiny": tiny, "count": count, "ratio": ratio, "flag": flag, "span": span,
                "text": text, "anything": [anything],
            })
        });
    let flat = flat.boxed();
    flat.clone().prop_recursive(3, 8, 3, move |inner| {
        (flat.clone(), prop::collection::vec(inner, 0..3)).prop_map(|(mut record, children)| {
            record["children"] = children.into();
            record
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(128) })]

    #[test]
    fn random_models_round_trip_json_and_dictionaries(expected in generate_record()) {
        let text = format!("{expected:#}");
        prop_assert_eq!(record_to_json(&RECORDS.read_json(&text)?), expected.clone());
        let dictionary = read_json(text.as_bytes())?;
        prop_assert_eq!(record_to_json(&RECORDS.read_dictionary(dictionary.cast::<NSDictionary>()?)?), expected);
    }

    #[test]
    fn random_models_round_trip_archives(expected in generate_record()) {
        let archive = RECORDS.archive(&*RECORDS.read_json(expected.to_string())?)?;
        prop_assert_eq!(record_to_json(&RECORDS.unarchive(archive)?), expected);
    }
}
