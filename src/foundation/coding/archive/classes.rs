//! Finds the class for an archived name, and enforces the classes that secure decoding allows.

use std::cell::{Cell, RefCell};

use super::coder::{find_value_class, is_keyed_value_class};
use super::coder_state::check_coding_method;
use super::format::{Item, format_fallbacks_key};
use super::overrides::{CLASS_FOR_UNARCHIVER, inherits_method};
use super::{DECODE, Unarchiver};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::object::NS_OBJECT;
use crate::foundation::{NSArray, NSString};
use crate::{Class, Message, Retained};

// SAFETY: a compiled `classForClassName:` has this signature by convention.
static CLASS_FOR_NAME: Message<Retained, Option<Class>> =
    unsafe { Message::foreign("classForClassName:") };
// SAFETY: a compiled `unarchiver:cannotDecodeObjectOfClassName:originalClasses:` has this signature by convention.
static CANNOT_DECODE: Message<(Retained, Retained, Retained), Option<Class>> =
    unsafe { Message::foreign("unarchiver:cannotDecodeObjectOfClassName:originalClasses:") };

/// A class that can be decoded, and whether it is or inherits from a natively encoded class.
pub type ValidatedClass = (Class, bool);

/// A stack of classes, of which those from `start` are allowed now.
#[derive(Default)]
pub struct AllowedClasses {
    stack: RefCell<Vec<Class>>,
    start: Cell<usize>,
}

impl AllowedClasses {
    /// Runs `operation` with `classes` allowed, and with the current ones if `inherits_outer`.
    #[inline]
    pub fn with_classes<T>(
        &self,
        classes: &[Class],
        inherits_outer: bool,
        operation: impl FnOnce() -> T,
    ) -> T {
        let outer = self.start.get()..self.stack.borrow().len();
        if !inherits_outer {
            self.start.set(outer.end);
        }
        for class in classes {
            let mut stack = self.stack.borrow_mut();
            // Without duplicates, a check does not get slower with the depth.
            if !inherits_outer || !stack[outer.start..].contains(class) {
                stack.push(*class);
            }
        }
        let result = operation();
        self.stack.borrow_mut().truncate(outer.end);
        self.start.set(outer.start);
        result
    }

    fn is_empty(&self) -> bool {
        self.stack.borrow().len() == self.start.get()
    }

    /// `is_value_subclass` is `true` if `class` is or inherits from a natively encoded class.
    #[inline]
    fn check_class(&self, class: Class, is_value_subclass: bool) -> CodingResult<()> {
        let allowed = &self.stack.borrow()[self.start.get()..];
        // Allowing `NSArray` does not allow the code of its subclasses to run.
        let allows = |&ancestor: &Class| {
            class.is_subclass_of(ancestor)
                && (!is_value_subclass
                    || find_value_class(ancestor).is_some_and(|base| base != ancestor))
        };
        (allowed.iter().rev().any(allows) || is_keyed_value_class(class)).ok_or_else(|| {
            let allowed = format_class_names(allowed);
            DataError::new(format_args!(
                "the class {class} is not allowed here, only {allowed}"
            ))
        })
    }
}

impl Unarchiver {
    /// Returns the class to instantiate for the name at `index`, if it is allowed.
    #[inline]
    pub(super) fn get_allowed_class(&self, index: usize) -> CodingResult<Class> {
        let cached = self.classes[index].get();
        let (class, is_value_subclass) = match cached {
            Some(entry) => entry,
            None => {
                let class = self.resolve_class(&self.archive.names[index])?;
                (class, find_value_class(class).is_some())
            }
        };
        if self.is_secure.get() {
            self.allowed_classes.check_class(class, is_value_subclass)?;
        }
        if cached.is_none() {
            check_coding_method(class, DECODE.sel())?;
            self.check_secure_coding(class)?;
            self.classes[index].set(Some((class, is_value_subclass)));
        }
        Ok(class)
    }

    /// Returns the class that the unarchiver's or the global table has for `name`.
    fn find_mapped_class(&self, name: &NSString) -> CodingResult<Option<Class>> {
        Ok(match self.coder().send(&CLASS_FOR_NAME, name)? {
            None => self.coder().class().send(&CLASS_FOR_NAME, name)?,
            class => class,
        })
    }

    #[cold]
    fn resolve_class(&self, name: &str) -> CodingResult<Class> {
        let fallbacks = match self
            .get_top_level_item(&format_fallbacks_key(name))
            .transpose()?
        {
            Some(Item::Text(names)) => names,
            _ => "",
        };
        let candidates = || [name].into_iter().chain(fallbacks.split_whitespace());
        for candidate in candidates() {
            if let Some(class) = self.find_mapped_class(&NSString::new(candidate))? {
                return Ok(class);
            } else if let Ok(class) = Class::named(candidate) {
                return self.find_substitute_class(class);
            }
        }
        let (name_object, all_names) = (
            NSString::new(name),
            NSArray::new(candidates().map(NSString::new)),
        );
        let class =
            self.send_to_delegate(&CANNOT_DECODE, (self.coder(), &name_object, &all_names))?;
        Ok(class.flatten().map_or_else(|| Class::named(name), Ok)?)
    }

    /// Returns the result of `+classForKeyedUnarchiver`.
    fn find_substitute_class(&self, class: Class) -> CodingResult<Class> {
        let sel = CLASS_FOR_UNARCHIVER.sel();
        // `class` has not been checked yet, and any message would run its `+initialize`.
        let is_skipped = self.is_secure.get()
            && (self.allowed_classes.is_empty()
                || inherits_method(class.meta(), NS_OBJECT.class().meta(), sel));
        if is_skipped || class.meta().method(sel).is_none() {
            return Ok(class);
        }
        Ok(class.send(&CLASS_FOR_UNARCHIVER, ())?.unwrap_or(class))
    }
}

pub fn format_class_names(classes: &[Class]) -> String {
    let mut names = Vec::from_iter(classes.iter().map(Class::to_string));
    names.sort();
    names.dedup();
    if names.is_empty() {
        "Foundation's values".into()
    } else {
        names.join(" or ")
    }
}
