//! Reads the classes and categories that a module defines.
//!
//! The result only predicts which method a send runs. A guard checks each prediction at run time.

use std::iter;

use rustc_hash::FxHashMap;

use crate::llvm::{Function, Linkage, Module, Value};

/// The field indices of clang's structs.
mod field {
    pub const CLASS_METACLASS: usize = 0;
    pub const CLASS_SUPERCLASS: usize = 1;
    pub const CLASS_NAME: usize = 2;
    pub const CLASS_METHODS: usize = 7;
    pub const CATEGORY_CLASS_NAME: usize = 1;
    pub const CATEGORY_METHODS: usize = 2;
    pub const CATEGORY_CLASS_METHODS: usize = 3;
    pub const LIST_ENTRIES: usize = 3;
}

/// A class or metaclass in a [`ClassHierarchy`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClassId {
    /// Classes are numbered in the order of their definitions.
    pub index: usize,
    pub is_meta: bool,
}

/// A method implementation.
#[derive(Clone, Copy)]
pub struct Method<'m> {
    pub owner: ClassId,
    pub function: Function<'m>,
    /// The typed selector record.
    pub selector: Value<'m>,
}

#[derive(Default)]
struct ClassInfo {
    superclass: Option<usize>,
    subclasses: Vec<usize>,
    is_defined: bool,
}

/// The classes that a module defines, extends or inherits from, and their methods.
#[derive(Default)]
pub struct ClassHierarchy<'m> {
    classes: Vec<ClassInfo>,
    indices: FxHashMap<String, usize>,
    /// For each selector name, its implementations. A category's follow those that they override.
    methods: FxHashMap<String, Vec<Method<'m>>>,
}

/// Returns the name of the selector record `record`.
pub fn read_selector_name(record: Value<'_>) -> Option<String> {
    record
        .is_in_section(c"__objc_selectors")
        .then(|| record.initializer()?.operand(0)?.read_string())?
}

impl<'m> ClassHierarchy<'m> {
    pub fn read(module: &'m Module<'m>) -> Self {
        let mut hierarchy = ClassHierarchy::default();
        let read_section = |section| {
            module
                .globals()
                .filter(move |global| global.is_in_section(section))
                .filter_map(Value::initializer)
        };
        // A section's placeholder entry has no fields, and is skipped.
        read_section(c"__objc_classes").for_each(|class| _ = hierarchy.read_class(class));
        read_section(c"__objc_cats").for_each(|category| _ = hierarchy.read_category(category));
        hierarchy
    }

    fn intern_class(&mut self, name: String) -> usize {
        *self.indices.entry(name).or_insert_with(|| {
            self.classes.push(ClassInfo::default());
            self.classes.len() - 1
        })
    }

    fn read_class(&mut self, class: Value<'m>) -> Option<()> {
        let class = class.initializer()?;
        let index = self.intern_class(class.operand(field::CLASS_NAME)?.read_string()?);
        self.classes[index].is_defined = true;
        if let Some(name) = class
            .operand(field::CLASS_SUPERCLASS)?
            .name()
            .strip_prefix("._OBJC_CLASS_")
        {
            let superclass = self.intern_class(name.into());
            // Files that were compiled against different headers can declare a cycle.
            if self
                .iter_ancestors(superclass)
                .all(|ancestor| ancestor != index)
            {
                self.classes[index].superclass = Some(superclass);
                self.classes[superclass].subclasses.push(index);
            }
        }
        let metaclass = class.operand(field::CLASS_METACLASS)?.initializer()?;
        self.read_methods(index, false, class.operand(field::CLASS_METHODS)?);
        self.read_methods(index, true, metaclass.operand(field::CLASS_METHODS)?);
        Some(())
    }

    fn read_category(&mut self, category: Value<'m>) -> Option<()> {
        let index = self.intern_class(
            category
                .operand(field::CATEGORY_CLASS_NAME)?
                .read_string()?,
        );
        self.read_methods(index, false, category.operand(field::CATEGORY_METHODS)?);
        self.read_methods(
            index,
            true,
            category.operand(field::CATEGORY_CLASS_METHODS)?,
        );
        Some(())
    }

    fn read_methods(&mut self, index: usize, is_meta: bool, list: Value<'m>) {
        let entries = list
            .initializer()
            .and_then(|list| list.operand(field::LIST_ENTRIES));
        for entry in entries.into_iter().flat_map(Value::operands) {
            // A direct method is not internal, and has no `_cmd` parameter.
            if let Some(function) = entry.operand(0).and_then(Value::as_function)
                && function.has_linkage(Linkage::Internal)
                && let Some(selector) = entry.operand(1)
                && let Some(name) = read_selector_name(selector)
            {
                let owner = ClassId { index, is_meta };
                self.methods.entry(name).or_default().push(Method {
                    owner,
                    function,
                    selector,
                });
            }
        }
    }

    /// Returns every method, in an order that is the same in each run.
    pub fn iter_methods(&self) -> impl Iterator<Item = &Method<'m>> {
        self.methods.values().flatten()
    }

    pub fn find_implementations(&self, selector_name: &str) -> &[Method<'m>] {
        self.methods.get(selector_name).map_or(&[], Vec::as_slice)
    }

    pub fn find_class(&self, name: &str, is_meta: bool) -> Option<ClassId> {
        self.indices
            .get(name)
            .map(|&index| ClassId { index, is_meta })
    }

    /// Returns `false` for a class that the module only extends or inherits from.
    pub fn is_defined(&self, class: ClassId) -> bool {
        self.classes[class.index].is_defined
    }

    fn iter_ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(index), |&index| self.classes[index].superclass)
    }

    /// Returns `root` and its descendants.
    pub fn collect_subtree(&self, root: ClassId) -> Vec<ClassId> {
        let mut classes = vec![root];
        let mut visited_count = 0;
        while let Some(&class) = classes.get(visited_count) {
            classes.extend(
                self.classes[class.index]
                    .subclasses
                    .iter()
                    .map(|&index| ClassId { index, ..root }),
            );
            visited_count += 1;
        }
        classes
    }

    /// Returns the index of the element of `implementations` that `class` defines or inherits.
    pub fn resolve(&self, class: ClassId, implementations: &[Method<'m>]) -> Option<usize> {
        self.iter_ancestors(class.index).find_map(|index| {
            implementations
                .iter()
                .rposition(|method| method.owner == ClassId { index, ..class })
        })
    }
}
