//! Reads a to-many property through its collection accessors.

use crate::ext::exception::catch_exception;
use crate::ext::object::Id;
use crate::ext::send::send_raw;
use crate::foundation::{NSArray, NSSet, require_non_nil};
use crate::{Class, Message, Object, Result, Retained, Sel};

// SAFETY: a compiled `nextObject` has this signature by convention.
static NEXT_OBJECT: Message<(), Option<Retained>> = unsafe { Message::foreign("nextObject") };

/// The accessors of a to-many property.
#[derive(Clone, Copy)]
pub enum ToManyAccessors {
    /// `countOf<Key>` and `objectIn<Key>AtIndex:`.
    Indexed { count: Sel, object_at_index: Sel },
    /// `enumeratorOf<Key>`, of a class that also has `countOf<Key>` and `memberOf<Key>:`.
    Unordered { enumerator: Sel },
}

impl ToManyAccessors {
    /// Returns the accessors that `class` has for the key whose capitalized name is `name`.
    pub fn find(class: Class, name: &str) -> Option<Self> {
        let find_method = |prefix, suffix| {
            let name = std::ffi::CString::new([prefix, name, suffix].concat()).ok()?;
            Sel::find(&name).filter(|&sel| class.responds_to(sel))
        };
        let count = find_method("countOf", "")?;
        if let Some(object_at_index) = find_method("objectIn", "AtIndex:") {
            return Some(Self::Indexed {
                count,
                object_at_index,
            });
        }
        find_method("memberOf", ":")?;
        find_method("enumeratorOf", "").map(|enumerator| Self::Unordered { enumerator })
    }

    /// Returns an array or a set of the current members of the property of `object`.
    pub fn collect_members(self, object: &Object) -> Result<Retained> {
        let retain_result = |result: Option<Id>| {
            // SAFETY: each caller passes the result of the send that it just made.
            let result = result.and_then(|result| unsafe { Object::from_id(result) });
            require_non_nil(result, "the result of a collection accessor").map(Retained::new)
        };
        // SAFETY: `object` is live, and key-value coding specifies the signature of each accessor.
        unsafe {
            match self {
                Self::Indexed {
                    count,
                    object_at_index,
                } => {
                    let count = catch_exception(|| send_raw::<usize>(object.id(), count, ()))?;
                    let get_member = |index: usize| {
                        retain_result(catch_exception(|| {
                            send_raw(object.id(), object_at_index, (index,))
                        })?)
                    };
                    let members: Result<Vec<_>> = (0..count.unwrap_or(0)).map(get_member).collect();
                    Ok(Retained::erase(NSArray::new(members?)))
                }
                Self::Unordered { enumerator } => {
                    let enumerator =
                        retain_result(catch_exception(|| send_raw(object.id(), enumerator, ()))?)?;
                    let members: Result<Vec<_>> =
                        std::iter::from_fn(|| enumerator.send(&NEXT_OBJECT, ()).transpose())
                            .collect();
                    Ok(Retained::erase(NSSet::new(members?)?))
                }
            }
        }
    }
}
