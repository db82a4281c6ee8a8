//! Key-value coding for dictionaries, arrays and sets.

use super::{
    SET_FOR_KEY, VALUE_FOR_KEY, VALUE_FOR_PATH, add_key_path_context, get_value, get_value_at_path,
    require_key, split_key_path,
};
use crate::foundation::boxing::{coerce_to_number, truncate_to_integer};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::recursion_limit::traverse_collection;
use crate::foundation::{
    NSArray, NSDictionary, NSMutableSet, NSNull, NSNumber, NSSet, NSString, Number, kvo,
};
use crate::{ClassBuilder, Error, Message, Object, ObjectType, Result, Retained};

// SAFETY: a compiled `setObject:forKey:` has this signature by convention.
static SET_OBJECT: Message<(Retained, Retained)> = unsafe { Message::foreign("setObject:forKey:") };
// SAFETY: a compiled `removeObjectForKey:` has this signature by convention.
static REMOVE_OBJECT: Message<Retained> = unsafe { Message::foreign("removeObjectForKey:") };
// SAFETY: a compiled `compare:` has this signature by convention.
static COMPARE: Message<Retained, isize> = unsafe { Message::foreign("compare:") };

pub fn unwrap_or_null(value: Option<Retained>) -> Retained {
    value.unwrap_or_else(|| Retained::new(NSNull::null().object()))
}

/// If `key` starts with `@`, returns the value of the rest of `key` on `collection` itself.
fn get_collection_property(
    collection: &Object,
    key: &NSString,
) -> Result<Option<Option<Retained>>> {
    let text = key.to_string();
    let property_name = text.strip_prefix('@');
    property_name
        .map(|key| get_value(collection, &NSString::new(key)))
        .transpose()
}

/// Applies a collection `operator` such as `@sum` to the values at `path`. Nil counts as zero for
/// `@avg` and is otherwise skipped.
fn apply_collection_operator(
    items: &[Retained],
    operator: &str,
    path: &str,
) -> Result<Option<Retained>> {
    let (path, mut values) = (NSString::new(path), Vec::new());
    for item in items {
        values.extend(item.send(&VALUE_FOR_PATH, &path)?);
    }
    let numbers = || {
        let number = |value: &Retained| {
            coerce_to_number(value)
                .ok_or_else(|| Error::from_type_mismatch("a number", value.class()))
        };
        values.iter().map(number).collect::<Result<Vec<_>>>()
    };
    let concatenate_arrays = || {
        let members = values.iter().map(|value| value.cast::<NSArray>()?.to_vec());
        members
            .collect::<Result<Vec<_>>>()
            .map(|arrays| arrays.concat())
    };
    let create_array = |members| Ok(Some(Retained::erase(NSArray::new::<Object>(members))));
    let find_extremum = |order| {
        let select_extremum = |best: Option<Retained>, next: &Retained| match best {
            Some(best) if next.send(&COMPARE, &best)? != order => Ok(Some(best)),
            _ => Ok(Some(next.clone())),
        };
        values.iter().try_fold(None, select_extremum)
    };
    match operator {
        "sum" => Ok(Some(Retained::erase(NSNumber::new(sum_numbers(
            &numbers()?
        ))))),
        "avg" if items.is_empty() => Ok(None),
        "avg" => {
            let mean = sum_numbers(&numbers()?).as_f64() / items.len() as f64;
            Ok(Some(Retained::erase(NSNumber::new(mean))))
        }
        "max" => find_extremum(1),
        "min" => find_extremum(-1),
        "unionOfObjects" => create_array(values),
        "unionOfArrays" => create_array(concatenate_arrays()?),
        "distinctUnionOfObjects" => create_array(remove_duplicates(values)?),
        "distinctUnionOfArrays" => create_array(remove_duplicates(concatenate_arrays()?)?),
        "distinctUnionOfSets" => {
            let members = values
                .iter()
                .map(|value| collect_set_members(value.cast()?));
            let members = members.collect::<Result<Vec<_>>>()?.concat();
            Ok(Some(Retained::erase(NSSet::new(members)?)))
        }
        _ => Err(create_invalid_argument_error(format_args!(
            "unknown collection operator @{operator}"
        ))),
    }
}

/// Removes duplicates from `values`, keeping the first occurrence of each.
fn remove_duplicates(values: Vec<Retained>) -> Result<Vec<Retained>> {
    let seen = NSMutableSet::new::<Object>([])?;
    let keep_if_new = |value: Retained| {
        seen.insert(&value)
            .map(|is_new| is_new.then_some(value))
            .transpose()
    };
    values.into_iter().filter_map(keep_if_new).collect()
}

/// Returns the sum of `numbers`, which is exact if all are integers and the sum fits in an `i64`.
fn sum_numbers(numbers: &[Number]) -> Number {
    let exact = |&number| {
        truncate_to_integer(number)
            .filter(|_| !matches!(number, Number::Float(_) | Number::Double(_)))
    };
    let total = numbers.iter().map(exact).sum::<Option<i128>>();
    match total.map(i64::try_from) {
        Some(Ok(total)) => Number::Int(total),
        _ => Number::Double(numbers.iter().copied().map(Number::as_f64).sum()),
    }
}

fn collect_set_members(set: &NSSet) -> Result<Vec<Retained>> {
    Ok(set.members()?.keys().cloned().collect())
}

/// Returns the value of `key` for each of `members`, which belong to `collection`.
fn get_member_values(
    collection: &Object,
    members: &[Retained],
    key: &NSString,
) -> Result<Vec<Option<Retained>>> {
    traverse_collection(collection, || {
        members
            .iter()
            .map(|member| member.send(&VALUE_FOR_KEY, key))
            .collect()
    })
}

fn set_member_values(
    collection: &Object,
    members: &[Retained],
    key: Option<&NSString>,
    value: Option<&Object>,
) -> Result<()> {
    traverse_collection(collection, || {
        members
            .iter()
            .try_for_each(|member| member.send(&SET_FOR_KEY, (value, require_key(key)?)))
    })
}

/// Implements `valueForKeyPath:` for an array or a set.
fn get_collection_value_at_path(
    collection: &Object,
    path: Option<&NSString>,
    collect_members: impl FnOnce() -> Result<Vec<Retained>>,
) -> Result<Option<Retained>> {
    let path = require_key(path)?;
    let text = path.to_string();
    match text
        .strip_prefix('@')
        .map(split_key_path)
        .transpose()?
        .flatten()
    {
        Some(("count", _)) => get_value(collection, &NSString::new("count")),
        Some((operator, rest)) => traverse_collection(collection, || {
            apply_collection_operator(&collect_members()?, operator, rest)
        })
        .map_err(|error| add_key_path_context(&text, error)),
        None => get_value_at_path(collection, path),
    }
}

pub fn add_array_methods<T: Send + Sync + 'static>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    methods! { class;
        "-valueForKey:" (receiver: &NSArray, key: Option<Retained<NSString>>) -> Option<Retained> {
            let key = require_key(key)?;
            if let Some(value) = get_collection_property(receiver, key)? {
                return Ok(value);
            }
            let values = get_member_values(receiver, &receiver.to_vec()?, key)?;
            Some(Retained::erase(NSArray::new(values.into_iter().map(unwrap_or_null))))
        }
        "-valueForKeyPath:" (receiver: &NSArray, path: Option<Retained<NSString>>) -> Option<Retained> {
            get_collection_value_at_path(receiver, path, || receiver.to_vec())?
        }
        "-setValue:forKey:" (receiver: &NSArray, value: Option<Retained>, key: Option<Retained<NSString>>) {
            set_member_values(receiver, &receiver.to_vec()?, key, value)?
        }
    }
}

pub fn add_set_methods<T: Send + Sync + 'static>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    methods! { class;
        "-valueForKey:" (receiver: &NSSet, key: Option<Retained<NSString>>) -> Option<Retained> {
            let key = require_key(key)?;
            if let Some(value) = get_collection_property(receiver, key)? {
                return Ok(value);
            }
            let values = get_member_values(receiver, &collect_set_members(receiver)?, key)?;
            Some(Retained::erase(NSSet::new(values.into_iter().flatten())?))
        }
        "-valueForKeyPath:" (receiver: &NSSet, path: Option<Retained<NSString>>) -> Option<Retained> {
            get_collection_value_at_path(receiver, path, || collect_set_members(receiver))?
        }
        "-setValue:forKey:" (receiver: &NSSet, value: Option<Retained>, key: Option<Retained<NSString>>) {
            set_member_values(receiver, &collect_set_members(receiver)?, key, value)?
        }
    }
}

pub fn add_dictionary_methods<T: Send + Sync + 'static>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    methods! { class;
        "-valueForKey:" (receiver: &NSDictionary, key: Option<Retained<NSString>>) -> Option<Retained> {
            let key = require_key(key)?;
            get_collection_property(receiver, key)?.map_or_else(|| receiver.get(key), Ok)?
        }
    }
}

pub fn add_mutable_dictionary_methods<T: Send + Sync + 'static>(
    class: ClassBuilder<T>,
) -> ClassBuilder<T> {
    methods! { class;
        "-setValue:forKey:" (receiver: &NSDictionary, value: Option<Retained>, key: Option<Retained<NSString>>) {
            let key = require_key(key)?;
            kvo::with_automatic_notification(receiver, key, || match value {
                Some(value) => receiver.send(&SET_OBJECT, (value, key)),
                None => receiver.send(&REMOVE_OBJECT, key),
            })?
        }
    }
}
