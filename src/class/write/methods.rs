//! Adding, replacing and exchanging methods, and attaching categories.

use crate::class::{Category, Class, Imp, Method, Mutation, RuntimeLockGuard, info};
use crate::selector::Sel;
use crate::sync::{Buffer, Relaxed};

impl RuntimeLockGuard {
    fn insert_method(
        &mut self,
        class: Class,
        sel: Sel,
        imp: Imp,
        present: bool,
    ) -> &'static Method {
        let method = self.allocate_method(class, sel, imp, present);
        class.data().methods.insert(method);
        method
    }

    fn allocate_method(
        &mut self,
        class: Class,
        sel: Sel,
        imp: Imp,
        present: bool,
    ) -> &'static Method {
        let method = class.data().method_list.allocate_method(class);
        method.set_signature(sel);
        method
            .imp_seqcount
            .end_write_with_value(imp.address() as u64);
        for buffer in [Buffer::Primary, Buffer::Staged] {
            method.write_imp(buffer, imp);
            method.is_present.set(buffer, present);
        }
        method
    }

    /// Copies `method`, which is about to be overridden, and returns the mutation that adds the
    /// copy to the method list (*shadowed-method*).
    pub(crate) fn preserve_overridden_method(&mut self, method: &Method) -> Mutation {
        let copy = self.allocate_method(method.owner(), method.sel(), method.expose_imp(), false);
        copy.is_overridden.store(true, Relaxed);
        Mutation::AddOverridden(copy)
    }

    /// Adds `methods` to `class`, which must be unregistered and inaccessible to other threads.
    /// Of several methods with the same name, only the first is added.
    pub fn add_initial_methods(&mut self, class: Class, methods: &[(Sel, Imp)]) {
        assert!(
            !class.has_flags(info::REGISTERED),
            "cannot add initial methods to the registered class {class}"
        );
        class.data().methods.reserve(methods.len());
        for &(sel, imp) in methods {
            if class.find_method_entry(sel.interned()).is_none() {
                self.insert_method(class, sel, imp, true);
            }
        }
    }

    /// Returns the mutation that sets `imp` as the own method of `class` for `sel`. An existing
    /// method keeps its signature.
    pub fn prepare_method_definition(&mut self, class: Class, sel: Sel, imp: Imp) -> Mutation {
        let method = class.find_method_entry(sel.interned());
        let method = method.unwrap_or_else(|| self.insert_method(class, sel, imp, false));
        if method.is_present.get(Buffer::Primary) {
            return Mutation::Replace(method, imp);
        }
        method.set_signature(sel);
        Mutation::Add(method, imp)
    }

    /// Adds a method. Returns `false` if `class` already has its own method for `sel`.
    pub fn add_method(&mut self, class: Class, sel: Sel, imp: Imp) -> bool {
        let mutation = self.prepare_method_definition(class, sel, imp);
        let is_new = matches!(mutation, Mutation::Add(..));
        if is_new {
            self.commit(&[mutation]);
        }
        is_new
    }

    /// Adds a method, or replaces the class's own method and returns its previous IMP.
    pub fn replace_method(&mut self, class: Class, sel: Sel, imp: Imp) -> Option<Imp> {
        match self.prepare_method_definition(class, sel, imp) {
            Mutation::Replace(method, _) => Some(self.set_imp(method, imp)),
            mutation => {
                self.commit(&[mutation]);
                None
            }
        }
    }

    /// Sets the IMP of `method` to `imp`, and returns the previous IMP.
    pub fn set_imp(&mut self, method: &'static Method, imp: Imp) -> Imp {
        let old_imp = method.expose_imp();
        self.commit(&[Mutation::Replace(method, imp)]);
        old_imp
    }

    /// Swaps the IMPs of two methods.
    pub fn exchange_imps(&mut self, first: &'static Method, second: &'static Method) {
        self.commit(&[
            Mutation::Replace(first, second.expose_imp()),
            Mutation::Replace(second, first.expose_imp()),
        ]);
    }

    /// Returns the mutations that add the properties and protocols of `category` to `class`.
    fn prepare_declarations(&mut self, class: Class, category: &Category) -> Vec<Mutation> {
        let mut mutations = Vec::new();
        for (class, members) in category.zip_members_with_classes(class) {
            for (name, attributes) in &members.properties {
                let membership =
                    self.get_or_create_property_membership(class, name.clone(), attributes.clone());
                mutations.extend(self.add_reference(class, membership));
            }
        }
        for protocol in &category.protocols {
            let membership = self.get_or_create_protocol_membership(class, protocol);
            mutations.extend(self.add_reference(class, membership));
        }
        mutations
    }

    /// Adds the members of `definition` to `class`, which no other thread can access yet.
    pub fn add_initial_members(&mut self, class: Class, definition: &Category) {
        for (class, members) in definition.zip_members_with_classes(class) {
            self.add_initial_methods(class, &members.methods);
        }
        let mutations = self.prepare_declarations(class, definition);
        if !mutations.is_empty() {
            self.commit(&mutations);
        }
    }

    /// Attaches `category` to `class`. Its methods replace the class's own of the same names.
    pub fn attach_category(&mut self, class: Class, category: &Category) {
        let mut mutations = self.prepare_declarations(class, category);
        for (class, members) in category.zip_members_with_classes(class) {
            for &(sel, imp) in &members.methods {
                let mutation = self.prepare_method_definition(class, sel, imp);
                if let Mutation::Replace(method, _) = mutation {
                    mutations.push(self.preserve_overridden_method(method));
                    method.set_signature(sel);
                }
                mutations.push(mutation);
            }
        }
        self.commit(&mutations);
    }
}
