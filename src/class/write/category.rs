//! Categories: sets of members that are added to a class atomically.

use crate::class::{Class, CowCStr, Imp, Property, Protocol};
use crate::selector::Sel;

/// The members of either a class or its metaclass.
#[derive(Default)]
pub struct Members {
    pub methods: Vec<(Sel, Imp)>,
    /// Names with their attribute strings.
    pub properties: Vec<(CowCStr, CowCStr)>,
}

/// The members that a category or a class definition adds to a class.
#[derive(Default)]
pub struct Category {
    pub instance: Members,
    pub class: Members,
    pub protocols: Vec<&'static Protocol>,
}

impl Members {
    fn from_class(class: Class) -> Self {
        let copy_property = |property: &Property| {
            (
                property.name().to_owned().into(),
                property.attributes().to_owned().into(),
            )
        };
        Self {
            methods: class
                .methods()
                .map(|method| (method.sel(), method.expose_imp()))
                .collect(),
            properties: class.properties().map(copy_property).collect(),
        }
    }
}

impl Category {
    /// Copies the current members of `class`.
    pub(crate) fn from_class(class: Class) -> Self {
        Self {
            instance: Members::from_class(class),
            class: Members::from_class(class.meta()),
            protocols: class.protocols().collect(),
        }
    }

    pub(crate) fn zip_members_with_classes(&self, class: Class) -> [(Class, &Members); 2] {
        [(class, &self.instance), (class.meta(), &self.class)]
    }
}
