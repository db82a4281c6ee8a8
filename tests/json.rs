//! JSON results that must not depend on the features of serde_json, which any crate in a build can
//! enable. `make test-json-features` runs these with the features that change its behaviour.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use hotsend::foundation::{self, Mapping, Model, read_json, write_json};

fn reformat_json(json: &str) -> Result<String, String> {
    read_json(json.as_bytes())
        .and_then(|value| write_json(&value))
        .map_err(|error| error.to_string())
}

#[test]
fn numbers_round_trip() {
    let json = r#"{"b":[1.5,-0.0,1e-300,18446744073709551615],"a":-2}"#;
    assert_eq!(reformat_json(json).unwrap(), json);
    assert_eq!(
        reformat_json("[-0,100000000000000000000]").unwrap(),
        "[0,1e+20]"
    );
}

#[test]
fn unrepresentable_numbers_are_errors() {
    let error = reformat_json("[0.5,100000000000000000001]").unwrap_err();
    assert!(
        error.starts_with("[1]: the integer 100000000000000000001"),
        "{error}"
    );
    assert!(
        reformat_json("[1e999]")
            .unwrap_err()
            .contains("number out of range")
    );
}

#[test]
fn private_keys_of_serde_json_are_ordinary_keys() {
    for name in ["Number", "RawValue"] {
        let json = format!(r#"{{"$serde_json::private::{name}":"1.5"}}"#);
        assert_eq!(reformat_json(&json).unwrap(), json);
    }
}

#[test]
fn rust_u8_property_is_a_number() {
    let class = foundation::subclass::<AtomicU8>("Gauge")
        .default_state(AtomicU8::default)
        .property(
            "level",
            |gauge| gauge.load(Relaxed),
            |gauge, level: u8| gauge.store(level, Relaxed),
        )
        .model(Mapping::new());
    let gauges = Model::new(class.register().unwrap());
    let gauge = gauges
        .read_json(r#"{"unknown": [2.5], "level": 1.0}"#)
        .unwrap();
    assert_eq!(gauges.write_json(&gauge).unwrap(), r#"{"level":1}"#);
}
