//! Tests of the Rust API of the value classes.

use std::collections::{BTreeMap, VecDeque};

use hotsend::foundation::{
    NSArray, NSData, NSDictionary, NSMutableArray, NSMutableData, NSMutableDictionary,
    NSMutableSet, NSMutableString, NSNull, NSNumber, NSRange, NSString, NSValue, Number, equal,
    hash,
};
use hotsend::{Object, Result, Retained};
use proptest::prelude::*;

fn unbox_i64(object: Retained) -> i64 {
    object.cast::<NSNumber>().unwrap().get().as_i64()
}

fn assert_equal_with_same_hash(object: &Object, other: &Object) {
    assert!(equal(object, other).unwrap() && equal(other, object).unwrap());
    assert_eq!(hash(object).unwrap(), hash(other).unwrap());
}

proptest! {
    #[test]
    fn nsstring_round_trips_utf8(text in "[\0-\x7f]{0,12}|.{0,12}") {
        let string = NSString::new(&text);
        let units: Vec<_> = text.encode_utf16().collect();
        prop_assert_eq!((string.to_string(), string.len()), (text.clone(), units.len()));
        prop_assert!(*string == *text);
        assert_equal_with_same_hash(&string, &NSString::from_utf16(&units).unwrap());
        assert_equal_with_same_hash(&string, &NSMutableString::new(&text));
    }

    #[test]
    fn mutable_string_replace_uses_utf16_indices(old in "[aé🌍]{0,6}", new in "[b世]{0,3}", start in 0..14_usize, length in 0..4_usize) {
        let string = NSMutableString::new(&old);
        let mut units = string.to_utf16();
        let is_in_bounds = start + length <= units.len();
        prop_assert_eq!(string.replace(start..start + length, &NSString::new(&new)).is_ok(), is_in_bounds);
        if is_in_bounds {
            units.splice(start..start + length, new.encode_utf16());
        }
        assert_equal_with_same_hash(&string, &NSString::from_utf16(&units).unwrap());
    }

    #[test]
    fn nsnumber_round_trips_integers_and_floats(bits: u64, shift in 0..64_u32) {
        prop_assert_eq!(NSNumber::new(bits >> shift).get().as_u64(), bits >> shift);
        prop_assert_eq!(NSNumber::new(bits as i64 >> shift).get().as_i64(), bits as i64 >> shift);
        let float = f64::from_bits(bits);
        let number = NSNumber::new(float);
        prop_assert_eq!(number.get().as_f64().to_bits(), bits);
        prop_assert_eq!(Number::Double(number.to_string().parse()?), number.get());

        let integral_float = (bits as i64 >> shift) as f64;
        assert_equal_with_same_hash(&NSNumber::new(integral_float), &NSNumber::new(integral_float as i64));
    }

    #[test]
    fn mutable_array_operations_match_vec_deque(steps in prop::collection::vec((0..5_u8, 0..3_usize), 0..80)) {
        let (array, mut model) = (NSMutableArray::empty(), VecDeque::new());
        for ((kind, index), value) in steps.into_iter().zip(0_i64..) {
            match kind {
                0 | 1 if index <= model.len() => {
                    array.insert(index, &NSNumber::new(value))?;
                    model.insert(index, value);
                }
                0 | 1 => prop_assert!(array.insert(index, NSNull::null()).is_err()),
                2 => prop_assert_eq!(array.pop()?.map(unbox_i64), model.pop_back()),
                _ => prop_assert_eq!(array.remove(index).ok().map(unbox_i64), model.remove(index)),
            }
            prop_assert_eq!(&model, &Vec::from_iter(array.items()?.iter().cloned().map(unbox_i64)));
        }
    }

    #[test]
    fn mutable_dictionary_operations_match_btree_map(steps in prop::collection::vec(("(a long prefix|é)?[ab]{0,2}", any::<Option<i64>>()), 0..60)) {
        let (dictionary, mut model) = (NSMutableDictionary::empty(), BTreeMap::new());
        for (name, value) in steps {
            let key = NSString::new(&name);
            let (old, expected) = match value {
                Some(value) => (dictionary.insert(&key, &NSNumber::new(value))?, model.insert(name, value)),
                None => (dictionary.remove(&key)?, model.remove(&name)),
            };
            prop_assert_eq!(old.map(unbox_i64), expected);
        }
        let numbers = model.into_iter().map(|(name, value)| (name, NSNumber::new(value).get()));
        let actual: BTreeMap<_, Retained<NSNumber>> = dictionary.to_map()?;
        prop_assert!(actual.into_iter().map(|(name, value)| (name, value.get())).eq(numbers));
    }
}

#[test]
fn view_is_unaffected_by_later_mutation() -> Result<()> {
    let array = NSMutableArray::new([NSString::new("longer than a pointer")]);
    let snapshot = array.items()?;
    array.replace(0, NSNull::null())?;
    assert!(*snapshot[0].cast::<NSString>()? == *"longer than a pointer");

    let data = NSMutableData::new(*b"ab");
    let snapshot = data.bytes();
    data.append(&snapshot)?;
    assert_eq!(*snapshot, b"ab");
    assert_equal_with_same_hash(&data, &NSData::new("abab"));
    Ok(())
}

#[test]
fn conversion_to_wrong_type_returns_error() -> Result<()> {
    let array: Retained<NSArray> = [NSNull::null()].into_iter().map(Retained::new).collect();
    let error = array.to_vec::<NSString>().unwrap_err();
    assert_eq!(error.to_string(), "expected an NSString, found NSNull");

    let value = NSValue::from_bytes(&7_i32.to_ne_bytes(), c"i")?;
    assert_eq!(value.to_plain::<i32>()?, 7);
    assert!(value.to_plain::<NSRange>().is_err() && value.to_plain::<f32>().is_err());
    assert!(NSValue::from_bytes(&[0; 3], c"i").is_err());
    Ok(())
}

#[test]
fn set_insert_keeps_existing_equal_member() -> Result<()> {
    let set = NSMutableSet::new([NSNumber::new(1)])?;
    assert!(!set.insert(&NSNumber::new(1.0))? && set.insert(&NSNumber::new(1.5))?);
    assert_eq!(
        Retained::cast::<NSNumber>(set.remove(&NSNumber::new(true))?.unwrap())?.objc_type(),
        c"i"
    );
    Ok(())
}

#[test]
fn deep_nesting_does_not_overflow_stack() -> Result<()> {
    let create_nested = |depth| {
        (0..depth).try_fold(Retained::erase(NSString::new("core")), |inner, _| {
            NSDictionary::new([(NSString::new("key"), inner)]).map(Retained::erase)
        })
    };
    assert_equal_with_same_hash(&*create_nested(256)?, &*create_nested(256)?);
    assert!(format!("{:?}", create_nested(256)?.cast::<NSDictionary>()?).contains("key = core;"));
    let error = equal(&*create_nested(50_000)?, &*create_nested(50_000)?).unwrap_err();
    assert!(
        error.to_string().contains("collections are nested"),
        "{error}"
    );
    Ok(())
}
