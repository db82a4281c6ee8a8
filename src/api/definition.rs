//! The part of a [`ClassBuilder`](super::ClassBuilder) that does not depend on the state type, and
//! is therefore compiled once.

use std::any::TypeId;
use std::ffi::{CStr, CString};
use std::mem;

use super::error::to_c_name;
use super::instance::{ErasedFactory, Factory, StateDescriptor, StateType};
use super::{ClassSymbol, Error, ErrorKind, Patch, Result, Retired};
use crate::class::patch::{self, Action, Body, Step};
use crate::class::{Class, ClassError, Imp, Ivar, Ownership, Protocol, RuntimeLockGuard, info};
use crate::object::ivar::RUST_STATE_IVAR;
use crate::process;
use crate::selector::Sel;

/// A class that is not registered yet.
pub struct ClassDefinition {
    pub(super) name: CString,
    pub(super) superclass: Option<Class>,
    pub(super) is_foreign: bool,
    pub(super) state_type: StateType,
    /// Whether instances reserve space for the state.
    pub(super) has_state: bool,
    /// The byte offset of the state in an instance.
    pub(super) offset: usize,
    /// The members, which target a placeholder class and its metaclass until registration.
    pub(super) members: Patch,
    pub(super) default: Option<ErasedFactory>,
    pub(super) symbol: Option<&'static ClassSymbol>,
}

impl ClassDefinition {
    pub(super) fn new(name: &str, superclass: Option<Class>, state_type: StateType) -> Self {
        let ivars_end = superclass.map_or(size_of::<Class>(), Class::ivars_end);
        let (name, members) = match to_c_name(name) {
            Ok(name) => (name, Patch::new()),
            Err(error) => (CString::default(), Patch::new().record_error(error)),
        };
        // The state `()` has an implicit default.
        let default = (state_type.id == TypeId::of::<()>())
            .then(|| Box::new(Box::new(|| ()) as Factory<()>) as ErasedFactory);
        Self {
            name,
            superclass,
            is_foreign: false,
            has_state: superclass.is_some(),
            offset: ivars_end.next_multiple_of(state_type.layout.align()),
            state_type,
            members,
            default,
            symbol: None,
        }
    }

    /// Records an error if the runtime looks up a class of this name and calls its methods unchecked.
    pub fn reject_reserved_name(&mut self) {
        let name = self.name.to_string_lossy();
        if name.starts_with("Hotsend") || name == "NSAutoreleasePool" {
            let (name, reason) = (name.into(), "reserved by the runtime");
            let error = ErrorKind::BadName { name, reason };
            self.members.first_error.get_or_insert(error.into());
        }
    }

    pub fn get_instance_target(&self) -> (Class, usize) {
        (process::get_object_class(), self.offset)
    }

    pub fn get_metaclass_target() -> (Class, usize) {
        (process::get_object_class().meta(), 0)
    }

    pub fn adopt(&mut self, protocol: &'static Protocol) {
        self.members = mem::take(&mut self.members).adopt(process::get_object_class(), protocol);
    }

    /// Adds a method that safe messages cannot call. `name` must start with `-` or `+`.
    ///
    /// # Safety
    ///
    /// `imp` must have the signature that `types` encodes.
    pub unsafe fn add_raw_method(&mut self, name: &CStr, types: &CStr, imp: Imp) {
        let (class, _) = if name.to_bytes().starts_with(b"+") {
            Self::get_metaclass_target()
        } else {
            self.get_instance_target()
        };
        let sel = Sel::register(&name[1..]).with_types(types);
        self.members.changes.steps.push(Step {
            class,
            sel,
            action: Action::Add,
            body: Body::Code(imp),
            allows_foreign: true,
        });
    }

    /// Creates and registers the class atomically. On error, no class is created.
    pub fn register(mut self) -> Result<Class> {
        if let Some(destructor) = self.state_type.destructor {
            // SAFETY: `destructor` has the signature `v@:`.
            unsafe {
                self.add_raw_method(
                    c"-.cxx_destruct",
                    c"v@:",
                    Imp::from_function(destructor as *const ()),
                )
            };
        }
        // Closures are dropped only after the lock is released (P5).
        let mut patch = mem::take(&mut self.members).into_changes()?;
        let mut writer = process::lock_runtime();
        let mut class = writer.allocate_class(&self.name, self.superclass, 0)?;
        set_owner_class(&mut patch, class);
        let validation = self
            .validate_definition(&writer, &patch)
            .and_then(|()| self.add_state_ivar(&mut writer, class));
        if validation.is_err() || self.symbol.is_some() {
            // Retarget the members so that they do not point to the freed class.
            set_owner_class(&mut patch, process::get_object_class());
            // SAFETY: `class` is unregistered, so no other thread has a pointer to it.
            unsafe { writer.dispose_class(class) }
                .expect("an unregistered, unpatched class is disposable");
        }
        validation?;
        if let Some(symbol) = self.symbol {
            class = writer.link_exported(&symbol.record, self.name.clone().into(), self.superclass);
            set_owner_class(&mut patch, class);
            self.add_state_ivar(&mut writer, class)
                .expect("the same ivar was added to the temporary class");
        }

        // Handles to the class are `Copy` and `'static`, so it must never be disposed.
        class.clear_flags(info::DISPOSABLE);
        if self.has_state {
            let descriptor = StateDescriptor {
                type_id: self.state_type.id,
                offset: self.offset,
                is_foreign: self.is_foreign,
                default: self.default.take(),
            };
            descriptor.register_for_class(class);
        }
        let unlinked = writer.apply_permanently(patch);
        #[cfg(feature = "c-exports")]
        let pending_load_calls = crate::load::attach_deferred_categories(&mut writer, class);
        writer.register_class(class);
        drop(writer);
        Retired::new(unlinked);
        #[cfg(feature = "c-exports")]
        if let Err(error) =
            super::boundary::catch_exception(|| pending_load_calls.run_load_methods())
        {
            // Only warn: the class is registered, and an `Err` would imply that it is not.
            crate::diagnostics::log_warning(format_args!(
                "a +load deferred until {class} was registered failed: {error}"
            ));
        }
        Ok(class)
    }

    fn validate_definition(&self, writer: &RuntimeLockGuard, patch: &patch::Patch) -> Result<()> {
        if let Some(symbol) = self.symbol {
            if symbol.name().as_bytes() != self.name.as_bytes() {
                return Err(Error::from_type_mismatch(
                    format_args!("the symbol of {:?}", self.name),
                    format_args!("that of {:?}", symbol.name()),
                ));
            }
            if Class::from_header(&symbol.record.header).is_some() {
                return Err(ClassError::NameTaken(symbol.name().into()).into());
            }
        }
        super::patch::validate_changes(writer, patch)
    }

    fn add_state_ivar(&self, writer: &mut RuntimeLockGuard, class: Class) -> Result<()> {
        let (size, align) = (
            self.state_type.layout.size(),
            self.state_type.layout.align(),
        );
        let (name, types, size, align) = match self.superclass {
            Some(_) if !self.has_state => return Ok(()),
            Some(_) => (RUST_STATE_IVAR, format!("[{size}C]"), size, align),
            None => (c"isa", "#".into(), size_of::<Class>(), align_of::<Class>()),
        };
        let types = CString::new(types)
            .expect("type encodings contain no NUL byte")
            .into();
        let ivar = Ivar {
            name: name.into(),
            types,
            offset: 0,
            size,
            align,
            ownership: Ownership::Unknown.into(),
        };
        let offset = writer.add_ivar(class, ivar)?.offset();
        if self.has_state && offset != self.offset {
            return Err(ClassError::LayoutFixed(self.name.to_string_lossy().into()).into());
        }
        Ok(())
    }
}

/// Retargets every member of `patch` to `class` or its metaclass.
fn set_owner_class(patch: &mut patch::Patch, class: Class) {
    let steps = patch.steps.iter_mut().map(|step| &mut step.class);
    let properties = patch.properties.iter_mut().map(|property| &mut property.0);
    for owner in steps
        .chain(properties)
        .chain(patch.protocols.iter_mut().map(|protocol| &mut protocol.0))
    {
        *owner = if owner.is_meta() { class.meta() } else { class };
    }
}
