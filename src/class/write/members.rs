//! Adding properties and protocols to classes, and building protocols.

use std::ptr;

use crate::class::{
    Class, CowCStr, Description, ListEntry, Membership, Mutation, Property, Protocol, Requirement,
    RuntimeLockGuard,
};
use crate::sync::{Relaxed, Release};

impl RuntimeLockGuard {
    /// Increments the reference count. If it was zero, returns the mutation that adds the member.
    pub(crate) fn add_reference(
        &mut self,
        class: Class,
        membership: &'static Membership,
    ) -> Option<Mutation> {
        (membership.ref_count.fetch_add(1, Relaxed) == 0).then_some(Mutation::SetMembership(
            class,
            &membership.is_present,
            true,
        ))
    }

    /// Decrements the reference count. At zero, returns the mutation that removes the member.
    pub(crate) fn remove_reference(
        &mut self,
        class: Class,
        membership: &'static Membership,
    ) -> Option<Mutation> {
        (membership.ref_count.fetch_sub(1, Relaxed) == 1).then_some(Mutation::SetMembership(
            class,
            &membership.is_present,
            false,
        ))
    }

    /// Adds a member permanently. Returns `true` if it was absent.
    pub(crate) fn add_permanent_member(
        &mut self,
        class: Class,
        membership: &'static Membership,
    ) -> bool {
        self.add_reference(class, membership)
            .map(|mutation| self.commit(&[mutation]))
            .is_some()
    }

    /// Returns the membership of the property of `class` called `name`. If there is none, reuses
    /// or creates an absent entry with `attributes`.
    pub(crate) fn get_or_create_property_membership(
        &mut self,
        class: Class,
        name: CowCStr,
        attributes: CowCStr,
    ) -> &'static Membership {
        let list = &class.data().properties;
        let entries_with_name = || list.iter().filter(|entry| *entry.value.name == *name);
        let existing = entries_with_name().find(|entry| entry.membership.is_referenced());
        let existing = existing
            .or_else(|| entries_with_name().find(|entry| *entry.value.attributes() == *attributes));
        &existing
            .unwrap_or_else(|| list.push(ListEntry::new(Property::new(name, attributes))))
            .membership
    }

    /// Adds a property. Returns `false` if `class` already has one called `name`.
    pub fn add_property(&mut self, class: Class, name: CowCStr, attributes: CowCStr) -> bool {
        let membership = self.get_or_create_property_membership(class, name, attributes);
        !membership.is_referenced() && self.add_permanent_member(class, membership)
    }

    /// Adds a property, or replaces the attributes of the class's own property called `name`.
    pub fn replace_property(&mut self, class: Class, name: CowCStr, attributes: CowCStr) {
        match class.find_own_property(&name) {
            Some(property) => property.set_attributes(attributes),
            None => drop(self.add_property(class, name, attributes)),
        }
    }

    /// Returns the protocol called `name`, and `true` if this call created it. A new protocol
    /// is empty and unregistered.
    pub fn intern_protocol(&mut self, name: CowCStr) -> (&'static Protocol, bool) {
        if let Some(protocol) = Protocol::find_including_unregistered(&name) {
            return (protocol, false);
        }
        (Protocol::create(name), true)
    }

    /// Registers `protocol`, so that lookups by name return it.
    pub fn register_protocol(&mut self, protocol: &Protocol) {
        // ORDERING: Release pairs with the Acquire in `is_registered`.
        protocol.registered.store(true, Release);
    }

    /// Adds `adopted` to the protocols that `protocol` adopts, unless that would create a cycle.
    pub fn add_adopted_protocol(&mut self, protocol: &Protocol, adopted: &'static Protocol) {
        if !adopted.conforms_to(protocol)
            && !protocol
                .adopted
                .iter()
                .any(|&existing| ptr::eq(existing, adopted))
        {
            protocol.adopted.push(adopted);
        }
    }

    pub fn add_protocol_method(
        &mut self,
        protocol: &Protocol,
        requirement: Requirement,
        method: Description,
    ) {
        protocol.methods.push((requirement, method));
    }

    pub fn add_protocol_property(
        &mut self,
        protocol: &Protocol,
        requirement: Requirement,
        property: Property,
    ) {
        protocol.properties.push((requirement, property));
    }

    pub(crate) fn get_or_create_protocol_membership(
        &mut self,
        class: Class,
        protocol: &'static Protocol,
    ) -> &'static Membership {
        let list = &class.data().protocols;
        let existing = list.iter().find(|entry| ptr::eq(entry.value, protocol));
        &existing
            .unwrap_or_else(|| list.push(ListEntry::new(protocol)))
            .membership
    }

    /// Adds `protocol` to `class`. Returns `false` if the class already adopts it.
    pub fn add_protocol(&mut self, class: Class, protocol: &'static Protocol) -> bool {
        !class.adopts(protocol) && {
            let membership = self.get_or_create_protocol_membership(class, protocol);
            self.add_permanent_member(class, membership)
        }
    }
}
