//! Declared properties.

use std::ffi::CStr;
use std::{fmt, ptr};

use super::CowCStr;
use crate::sync::{Acquire, AppendOnlyList, AtomicPtr, Release};

/// A declared property of a class or protocol.
pub struct Property {
    pub(super) name: CowCStr,
    /// Points into `replaced_attributes`, or is null while `initial_attributes` is current.
    current_attributes: AtomicPtr<CowCStr>,
    initial_attributes: CowCStr,
    /// Later values of the attributes. Callers may keep pointers to them, so none is dropped.
    replaced_attributes: AppendOnlyList<CowCStr>,
}

impl Property {
    pub(crate) fn new(name: CowCStr, attributes: CowCStr) -> Self {
        Self {
            name,
            current_attributes: AtomicPtr::new(ptr::null_mut()),
            initial_attributes: attributes,
            replaced_attributes: AppendOnlyList::new(),
        }
    }

    /// Returns the property's name.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// Returns the attribute string, such as `T@"NSString",C,N,V_name`.
    pub fn attributes(&self) -> &CStr {
        // SAFETY: the pointer is null or into `replaced_attributes`, which lives as long as `self`.
        // ORDERING: Acquire pairs with the Release in `set_attributes`.
        unsafe { self.current_attributes.load(Acquire).as_ref() }
            .unwrap_or(&self.initial_attributes)
    }

    pub(super) fn set_attributes(&self, attributes: CowCStr) {
        let existing = self
            .replaced_attributes
            .iter()
            .find(|text| **text == attributes);
        let text = existing.unwrap_or_else(|| self.replaced_attributes.push(attributes));
        // ORDERING: Release pairs with the Acquire in `attributes`.
        self.current_attributes
            .store(ptr::from_ref(text).cast_mut(), Release);
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Property")
            .field(&self.name())
            .field(&self.attributes())
            .finish()
    }
}
