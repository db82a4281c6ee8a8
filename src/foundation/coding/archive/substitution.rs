//! The objects and class names that an archiver writes in place of the actual ones.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Archiver;
use super::overrides::{self, CLASS_FALLBACKS};
use crate::foundation::NSString;
use crate::foundation::coding::CodingResult;
use crate::{Class, Message, Object, Retained};

// SAFETY: a compiled `archiver:willEncodeObject:` has this signature by convention.
static WILL_ENCODE: Message<(Retained, Retained), Option<Retained>> =
    unsafe { Message::foreign("archiver:willEncodeObject:") };
// SAFETY: a compiled `archiver:willReplaceObject:withObject:` has this signature by convention.
static WILL_REPLACE: Message<(Retained, Retained, Option<Retained>)> =
    unsafe { Message::foreign("archiver:willReplaceObject:withObject:") };
// SAFETY: a compiled `archiver:didEncodeObject:` has this signature by convention.
static DID_ENCODE: Message<(Retained, Retained)> =
    unsafe { Message::foreign("archiver:didEncodeObject:") };
// SAFETY: a compiled `classNameForClass:` has this signature by convention.
static CLASS_NAME: Message<Class, Option<Retained<NSString>>> =
    unsafe { Message::foreign("classNameForClass:") };

/// Caches that make the archiver send each message once. None is borrowed while user code runs.
#[derive(Default)]
pub struct Substitutions {
    has_overrides: RefCell<FxHashMap<Class, bool>>,
    /// Maps an object's address to that object and its replacement.
    replacements: RefCell<FxHashMap<usize, (Retained, Option<Retained>)>>,
    /// The addresses of the replacements that the delegate is told about.
    reported: RefCell<FxHashSet<usize>>,
}

impl Substitutions {
    #[inline]
    pub fn has_overrides(&self, object: &Object) -> bool {
        let class = object.isa();
        *(self.has_overrides.borrow_mut().entry(class))
            .or_insert_with(|| overrides::has_encoding_overrides(class))
    }

    /// Returns the replacement of the object at `address`, if it has been determined.
    pub fn find_replacement(&self, address: usize) -> Option<Option<Retained>> {
        Some(self.replacements.borrow().get(&address)?.1.clone())
    }
}

impl Archiver {
    /// Returns `false` if `object` is certain to be encoded as itself, with no delegate to notify.
    #[inline]
    pub(super) fn may_replace(&self, object: &Object) -> bool {
        self.has_delegate() || self.substitutions.has_overrides(object)
    }

    /// Returns the object to encode for `object`, as it and then the delegate choose.
    #[inline(never)]
    pub(super) fn resolve_replacement(&self, object: &Object) -> CodingResult<Option<Retained>> {
        let (address, coder) = (object.id().0.addr(), self.coder());
        if let Some(replacement) = self.substitutions.find_replacement(address) {
            return Ok(replacement);
        }
        let mut replacement = overrides::get_replacement(object, Some(coder))?;
        if let Some(candidate) = &replacement
            && let Some(choice) = self.send_to_delegate(&WILL_ENCODE, (coder, candidate))?
        {
            replacement = choice;
        }
        if replacement.as_deref() != Some(object) {
            self.send_to_delegate(&WILL_REPLACE, (coder, object, replacement.as_deref()))?;
            self.redirect_references(object, replacement.as_deref())?;
        }
        let entry = (Retained::new(object), replacement.clone());
        let _replaced = (self.substitutions.replacements.borrow_mut()).insert(address, entry);
        Ok(replacement)
    }

    /// Calls `write` for `replacement`, and notifies the delegate after the first call.
    pub(super) fn write_and_notify(
        &self,
        replacement: &Object,
        write: impl FnOnce() -> CodingResult<()>,
    ) -> CodingResult<()> {
        let is_first = self.has_delegate()
            && (self.substitutions.reported.borrow_mut()).insert(replacement.id().0.addr());
        write()?;
        if is_first {
            self.send_to_delegate(&DID_ENCODE, (self.coder(), replacement))?;
        }
        Ok(())
    }

    /// Returns the name under which instances of `class` are archived.
    pub(super) fn resolve_class_name(&self, class: Class) -> CodingResult<String> {
        let name = match self.coder().send(&CLASS_NAME, class)? {
            None => self.coder().class().send(&CLASS_NAME, class)?,
            name => name,
        };
        Ok(name.map_or_else(|| class.to_string(), |name| name.to_string()))
    }
}

/// Returns the names of the classes to decode if `class` does not exist, separated by spaces.
pub fn list_class_fallbacks(class: Class) -> CodingResult<String> {
    if !class.meta().responds_to(CLASS_FALLBACKS.sel()) {
        return Ok(String::new());
    }
    let Some(names) = class.send(&CLASS_FALLBACKS, ())? else {
        return Ok(String::new());
    };
    let names = names.to_vec::<NSString>()?;
    Ok(Vec::from_iter(names.iter().map(|name| name.to_string())).join(" "))
}
