//! `-hash` and `-isEqual:`, with a fast path that sends no message for the most common keys.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use rustc_hash::FxHashMap;

use super::original_methods::OriginalMethods;
use super::{NSNumber, NSString};
use crate::ext::object::Id;
use crate::foundation::object::{HASH, IS_EQUAL, NS_OBJECT};
use crate::foundation::recursion_limit::{self, RecursionState};
use crate::{Object, ObjectType, Result, Retained};

/// An immutable object that can be hashed and compared without running user code.
#[derive(Clone, Copy)]
pub enum BuiltinKey<'a> {
    String(&'a NSString),
    Number(&'a NSNumber),
}

impl<'a> BuiltinKey<'a> {
    #[inline]
    pub fn from_object(object: &'a Object) -> Option<Self> {
        NSString::from_immutable_object(object)
            .map(Self::String)
            .or_else(|| NSNumber::from_tagged_object(object).map(Self::Number))
    }

    #[inline]
    pub fn hash(self) -> usize {
        match self {
            Self::String(string) => string.hash_code(),
            Self::Number(number) => number.get().hash_code(),
        }
    }

    /// Compares with `other`. Returns `None` if that would run the primitives of a subclass.
    #[inline]
    pub fn try_equals(self, other: &Object) -> Option<bool> {
        match self {
            Self::String(string) => NSString::of(other).map_or(Some(false), |other| {
                (!other.has_custom_getters()).then(|| string == other)
            }),
            Self::Number(number) => NSNumber::of(other).map_or(Some(false), |other| {
                Some(number.get() == other.get_stored_number()?.0)
            }),
        }
    }
}

/// Returns the `-hash` of `object`.
#[inline]
pub fn hash(object: &Object) -> Result<usize> {
    BuiltinKey::from_object(object)
        .map_or_else(|| object.send(&HASH, ()), |builtin| Ok(builtin.hash()))
}

/// Returns `true` if `object` and `other` are identical, or equal according to `-isEqual:`.
#[inline]
pub fn equal(object: &Object, other: &Object) -> Result<bool> {
    if object == other {
        return Ok(true);
    }
    BuiltinKey::from_object(object)
        .and_then(|builtin| builtin.try_equals(other))
        .map_or_else(|| object.send(&IS_EQUAL, Some(other)), Ok)
}

/// `-[NSObject isEqual:]`.
static IDENTITY_COMPARISON: OriginalMethods = OriginalMethods::new();

fn compares_by_identity(object: &Object) -> bool {
    let method = object.isa().method(IS_EQUAL.sel());
    method.is_some_and(|method| NS_OBJECT.is_exact_class(method.owner()))
        && IDENTITY_COMPARISON.are_current()
}

/// Returns the index of the first of `objects` that equals `target`.
pub(super) fn find_equal(objects: &[Retained], target: &Object) -> Result<Option<usize>> {
    let builtin = BuiltinKey::from_object(target);
    if builtin.is_none() && compares_by_identity(target) {
        return Ok(objects.iter().position(|object| **object == *target));
    }
    for (index, object) in objects.iter().enumerate() {
        if *target == **object
            || builtin
                .and_then(|builtin| builtin.try_equals(object))
                .map_or_else(|| target.send(&IS_EQUAL, Some(object)), Ok)?
        {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Memoized results for one outermost collection comparison. Collections may share
/// subcollections, so the number of paths can far exceed the number of objects.
#[derive(Default)]
struct EqualityCache {
    comparison_count: Cell<usize>,
    results: RefCell<FxHashMap<[Id; 2], CachedResult>>,
}

/// A result and the two objects, retained so that their addresses cannot be reused.
type CachedResult = (bool, [Retained; 2]);

/// Implements `-isEqual:` for a collection. Calls `compare` if `other` is a distinct object and
/// the result is not cached.
pub(super) fn are_collections_equal<C: ObjectType>(
    collection: &C,
    other: Option<&C>,
    compare: impl FnOnce(&C) -> Result<bool>,
) -> Result<bool> {
    /// A result is cached if computing it took more than this many collection comparisons.
    const CACHE_THRESHOLD: usize = 32;
    thread_local! {
        static EQUALITY_CACHE: RecursionState<EqualityCache> = const { RecursionState::new() };
    }

    let Some(other) = other else { return Ok(false) };
    let pair = [collection, other].map(C::object);
    let ids = pair.map(Object::id);
    let compare_cached = |cache: &EqualityCache| -> Result<bool> {
        if let Some(&(is_equal, _)) = cache.results.borrow().get(&ids) {
            return Ok(is_equal);
        }
        let count_before = cache
            .comparison_count
            .replace(cache.comparison_count.get() + 1);
        let is_equal = recursion_limit::traverse_collection(pair[0], || compare(other))?;
        if cache.comparison_count.get() - count_before > CACHE_THRESHOLD {
            let entry = (is_equal, pair.map(Retained::new));
            let _replaced = cache.results.borrow_mut().insert(ids, entry);
        }
        Ok(is_equal)
    };
    Ok(ids[0] == ids[1] || EQUALITY_CACHE.with(|cache| cache.with_state(compare_cached))?)
}

/// Returns `true` if all of `results` are `Ok(true)`. Stops at the first `false` or error.
pub(super) fn try_all(mut results: impl Iterator<Item = Result<bool>>) -> Result<bool> {
    (results.find(|result| !matches!(result, Ok(true)))).unwrap_or(Ok(true))
}

static HASH_SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Initializes the statics at startup, because a `fork` could interrupt lazy initialization.
pub(super) fn initialize_statics() {
    IDENTITY_COMPARISON.record(&[NS_OBJECT.class()], &[IS_EQUAL.sel()]);
    LazyLock::force(&HASH_SEED);
}

/// Hashes `value` with a random per-process seed, so that input cannot force collisions.
#[inline]
pub(super) fn compute_seeded_hash(value: impl Hash) -> u64 {
    HASH_SEED.hash_one(value)
}
