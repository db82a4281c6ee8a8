//! Traversing and modifying the class hierarchy.

use std::iter;

use crate::class::hierarchy::{compute_metaclass_superclass, iter_siblings};
use crate::class::ivar::ISA_SIZE;
use crate::class::{Class, ClassError, Mutation, RuntimeLockGuard, info, initialize};
use crate::sync::{Buffer, Relaxed, Release};

impl RuntimeLockGuard {
    /// Returns `root` and all its descendants, in preorder.
    pub(crate) fn subclass_tree(&self, root: Class) -> impl Iterator<Item = Class> {
        iter::successors(Some(root), move |&class| {
            class.data().links.first_subclass.get().or_else(|| {
                let mut ancestors = class
                    .superclass_chain(Buffer::Primary)
                    .take_while(|&class| class != root);
                ancestors.find_map(|class| class.data().links.next_sibling.get())
            })
        })
    }

    /// Returns every class and metaclass, including unregistered ones.
    pub(crate) fn iter_all_classes(&self) -> impl Iterator<Item = Class> {
        iter_siblings(self.0.first_root).flat_map(|root| self.subclass_tree(root))
    }

    pub(crate) fn has_subclasses(&self, class: Class) -> bool {
        self.iter_subclasses(class).next().is_some()
    }

    /// Returns the direct subclasses of `class`, except a root class's metaclass.
    pub(crate) fn iter_subclasses(&self, class: Class) -> impl Iterator<Item = Class> {
        iter_siblings(class.data().links.first_subclass.get())
            .filter(|subclass| !subclass.is_meta())
    }

    fn set_first_subclass(&mut self, parent: Option<Class>, first: Option<Class>) {
        match parent {
            Some(parent) => parent.data().links.first_subclass.set(first),
            None => self.0.first_root = first,
        }
    }

    /// Inserts `class` into the subclass list of its superclass.
    pub(crate) fn attach_subclass(&mut self, class: Class) {
        let next = class
            .load_superclass(Buffer::Primary)
            .map_or(self.0.first_root, |parent| {
                parent.data().links.first_subclass.get()
            });
        class.data().links.previous_sibling.set(None);
        class.data().links.next_sibling.set(next);
        if let Some(next) = next {
            next.data().links.previous_sibling.set(Some(class));
        }
        self.set_first_subclass(class.load_superclass(Buffer::Primary), Some(class));
    }

    /// Removes `class` from the subclass list of `parent`.
    pub(crate) fn detach_subclass(&mut self, class: Class, parent: Option<Class>) {
        let (previous, next) = (
            class.data().links.previous_sibling.get(),
            class.data().links.next_sibling.get(),
        );
        match previous {
            Some(previous) => previous.data().links.next_sibling.set(next),
            None => self.set_first_subclass(parent, next),
        }
        if let Some(next) = next {
            next.data().links.previous_sibling.set(previous);
        }
    }

    /// Sets the superclass of `class` to `superclass`, updates its metaclass to match, and
    /// returns the previous superclass.
    pub fn set_superclass(
        &mut self,
        class: Class,
        superclass: Option<Class>,
    ) -> Result<Option<Class>, ClassError> {
        if let Some(meta) = iter::once(class)
            .chain(superclass)
            .find(|class| class.is_meta())
        {
            return Err(ClassError::Metaclass(meta.to_string()));
        }
        if let Some(superclass) = superclass {
            let names = || (class.to_string(), superclass.to_string());
            if superclass.is_subclass_of(class) {
                let (class, superclass) = names();
                return Err(ClassError::Cycle { class, superclass });
            }
            if !self
                .subclass_tree(class)
                .all(|descendant| is_layout_compatible(descendant, superclass))
            {
                let (class, superclass) = names();
                return Err(ClassError::LayoutConflict { class, superclass });
            }
            self.subclass_tree(class)
                .for_each(|descendant| reserve_superclass_ivars(descendant, superclass));
        }

        let (meta, old_superclass) = (class.meta(), class.load_superclass(Buffer::Primary));
        self.commit(&[
            Mutation::SetSuperclass(class, superclass),
            Mutation::SetSuperclass(meta, Some(compute_metaclass_superclass(class, superclass))),
        ]);
        self.detach_subclass(class, old_superclass);
        self.detach_subclass(
            meta,
            Some(compute_metaclass_superclass(class, old_superclass)),
        );
        self.attach_subclass(class);
        self.attach_subclass(meta);

        let root_meta = class
            .superclass_chain(Buffer::Primary)
            .last()
            .map(Class::meta);
        for meta in self.subclass_tree(meta) {
            // ORDERING: Release pairs with the Acquire in `Id::isa`.
            meta.header().isa.store(Class::as_ptr(root_meta), Release);
        }
        Ok(old_superclass)
    }

    /// Returns every registered class, superclasses first.
    pub fn collect_registered_classes(&self) -> Vec<Class> {
        self.iter_all_classes()
            .filter(|class| class.has_flags(info::REGISTERED) && !class.is_meta())
            .collect()
    }

    /// Marks other threads' `+initialize` calls as done, as if they had thrown. Called in the
    /// child of a `fork`, where those calls can never finish.
    pub fn abandon_other_initializers(&self, waiters: &mut Vec<(usize, Class)>) {
        waiters.clear();
        initialize::abandon_other_threads(self.iter_all_classes());
    }
}

/// Returns `true` if the ivars of `superclass` fit before those of `class`.
fn is_layout_compatible(class: Class, superclass: Class) -> bool {
    let same_ivars = superclass.find_nearest_class_with_ivars()
        == class
            .superclass()
            .and_then(Class::find_nearest_class_with_ivars);
    (same_ivars || superclass.ivars_end() <= class.ivars_start())
        && superclass.instance_align() <= class.instance_align().max(2 * ISA_SIZE)
}

/// Prevents later ivars from using padding that the ivars of a new `ancestor` occupy.
fn reserve_superclass_ivars(class: Class, ancestor: Class) {
    let end = ancestor.ivars_end() as u32;
    class.data().instance_layout.end.fetch_max(end, Relaxed);
}
