//! `+isValidJSONObject:`, in time that is linear in the number of distinct objects.

use rustc_hash::FxHashMap;

use super::write::{check_finite, require_string_key};
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::coding::tree_walk::TreeWalk;
use crate::foundation::coding::{CodingResult, DataError, with_exact_text};
use crate::foundation::recursion_limit::MAX_TREE_DEPTH;
use crate::foundation::{NSNull, NSNumber, NSString};
use crate::{Object, Retained};

/// The number of nesting levels in each validated object, which is retained so that its address
/// is not reused.
type Heights = FxHashMap<usize, (usize, Retained)>;

/// Returns `true` if `value` can be serialized as JSON.
pub fn is_serializable(value: &Object) -> bool {
    measure_height(value, &TreeWalk::new(), &mut Heights::default())
        .is_ok_and(|height| height <= MAX_TREE_DEPTH)
}

fn measure_height(value: &Object, walk: &TreeWalk, heights: &mut Heights) -> CodingResult<usize> {
    if let Some(number) = NSNumber::of(value) {
        return check_finite(number).map(|()| 0);
    } else if let Some(string) = NSString::of(value) {
        return with_exact_text(string, |_| 0);
    } else if NSNull::of(value).is_some() {
        return Ok(0);
    } else if let Some(&(height, _)) = heights.get(&value.id().0.addr()) {
        return Ok(height);
    }
    let kind = Collection::from_class(value.class())
        .filter(|kind| kind.collection_type != CollectionType::Set)
        .ok_or_else(|| DataError::from_unexpected_type("a JSON-compatible value", value))?;
    let height = walk.visit_members(value, || {
        let mut max_height = 0;
        for (index, member) in kind.copy_members(value)?.iter().enumerate() {
            if kind.collection_type.is_key(index) {
                require_string_key(member)?;
            }
            max_height = max_height.max(measure_height(member, walk, heights)?);
        }
        Ok(max_height + 1)
    })?;
    heights.insert(value.id().0.addr(), (height, Retained::new(value)));
    Ok(height)
}
