//! Queries for the members of a class: its methods, ivars, properties and protocols.

use std::ffi::CStr;
use std::ptr;

use crate::class::{Class, Ivar, ListEntry, Method, Property, Protocol};
use crate::selector::{InternedSelector, Sel};
use crate::sync::{AppendOnlyList, Relaxed};

impl Class {
    /// Returns this class's `Method` for `name`, even if it is marked absent.
    #[inline]
    pub(crate) fn find_method_entry(self, name: &InternedSelector) -> Option<&'static Method> {
        let match_name =
            |method: &'static Method| ptr::eq(method.sel().interned(), name).then_some(method);
        self.data().methods.find(name.key_hash(), match_name)
    }

    /// Returns the method that this class itself defines for `sel`, ignoring inherited ones.
    pub fn own_method(self, sel: Sel) -> Option<&'static Method> {
        let name = sel.interned();
        name.seqcount.read(|buffer| {
            self.find_method_entry(name)
                .filter(|method| method.is_present.get(buffer))
        })
    }

    /// Returns the class's own methods, in the order in which they were first added.
    pub fn methods(self) -> impl ExactSizeIterator<Item = &'static Method> + Clone {
        let mut methods = self
            .data()
            .method_list
            .collect_methods(&self.data().members_seqcount);
        methods.retain(|method| !method.is_overridden.load(Relaxed));
        methods.into_iter()
    }

    /// Returns [`Class::methods`], followed by the methods that categories overrode, newest first.
    /// Programs use the last method with a given name to call a class's original implementation.
    pub fn methods_and_overridden(self) -> Vec<&'static Method> {
        let mut methods = self
            .data()
            .method_list
            .collect_methods(&self.data().members_seqcount);
        let overridden: Vec<_> = methods
            .extract_if(.., |method| method.is_overridden.load(Relaxed))
            .collect();
        methods.extend(overridden.into_iter().rev());
        methods
    }

    /// Returns the size of an instance in bytes.
    #[inline]
    pub fn instance_size(self) -> usize {
        self.header().instance_size.load(Relaxed)
    }

    /// Returns the required alignment of an instance in bytes.
    #[inline]
    pub fn instance_align(self) -> usize {
        self.data().instance_layout.align.load(Relaxed) as usize
    }

    /// Returns the lowest offset that the class's own ivars may use.
    pub(crate) fn ivars_start(self) -> usize {
        self.data().instance_layout.start.load(Relaxed) as usize
    }

    /// Returns the end offset of the last ivar. A subclass may use the padding after it.
    pub(crate) fn ivars_end(self) -> usize {
        self.data().instance_layout.end.load(Relaxed) as usize
    }

    /// Returns the first class in the superclass chain that declares ivars, starting at `self`.
    pub(crate) fn find_nearest_class_with_ivars(self) -> Option<Class> {
        self.find_in_superclass_chain(|class| class.data().ivars.iter().next().map(|_| class))
    }

    /// Returns the class's own ivars, in declaration order.
    pub fn ivars(self) -> impl ExactSizeIterator<Item = &'static Ivar> + Clone {
        self.data().ivars.to_vec().into_iter()
    }

    pub(super) fn find_own_ivar(self, name: &CStr) -> Option<&'static Ivar> {
        self.data().ivars.iter().find(|ivar| ivar.name() == name)
    }

    /// Returns the ivar called `name` in the class or its nearest ancestor that has one.
    pub fn ivar(self, name: &CStr) -> Option<&'static Ivar> {
        self.find_in_superclass_chain(|class| class.find_own_ivar(name))
    }

    /// Returns the class's own properties, oldest first. A metaclass has the class properties.
    pub fn properties(self) -> impl ExactSizeIterator<Item = &'static Property> + Clone {
        self.collect_members(&self.data().properties).into_iter()
    }

    pub(super) fn find_own_property(self, name: &CStr) -> Option<&'static Property> {
        self.find_member(&self.data().properties, |property| property.name() == name)
    }

    /// Returns the property called `name` in the class or its nearest ancestor that has one.
    pub fn property(self, name: &CStr) -> Option<&'static Property> {
        self.find_in_superclass_chain(|class| class.find_own_property(name))
    }

    /// Returns the protocols that the class itself adopts directly.
    pub fn protocols(self) -> impl ExactSizeIterator<Item = &'static Protocol> + Clone {
        self.collect_members(&self.data().protocols)
            .into_iter()
            .copied()
    }

    /// Returns `true` if the class itself adopts `protocol`, directly or through another protocol.
    pub fn adopts(self, protocol: &Protocol) -> bool {
        self.find_member(&self.data().protocols, |adopted| {
            adopted.conforms_to(protocol)
        })
        .is_some()
    }

    /// Returns `true` if the class or an ancestor adopts `protocol`.
    pub fn conforms_to(self, protocol: &Protocol) -> bool {
        self.find_in_superclass_chain(|class| class.adopts(protocol).then_some(()))
            .is_some()
    }

    /// Returns the present members of `list`, which belongs to this class, oldest first.
    fn collect_members<T>(self, list: &'static AppendOnlyList<ListEntry<T>>) -> Vec<&'static T> {
        self.data().members_seqcount.read(|buffer| {
            let members = list.to_vec().into_iter();
            members
                .filter(|member| member.membership.is_present.get(buffer))
                .map(|member| &member.value)
                .collect()
        })
    }

    /// Returns the newest present member of this class's `list` that satisfies `predicate`.
    fn find_member<T>(
        self,
        list: &'static AppendOnlyList<ListEntry<T>>,
        predicate: impl Fn(&T) -> bool,
    ) -> Option<&'static T> {
        let find = |buffer| {
            list.iter()
                .find(|member| member.membership.is_present.get(buffer) && predicate(&member.value))
        };
        self.data()
            .members_seqcount
            .read(find)
            .map(|member| &member.value)
    }
}
