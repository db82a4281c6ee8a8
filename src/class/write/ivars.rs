//! Adding ivars, and setting their layout.

use std::ffi::{CStr, CString};

use crate::class::ivar::{ISA_SIZE, MAX_SIZE};
use crate::class::ivar_layout::{WORD, decode_layout, encode_layout, offset_to_word_index};
use crate::class::{Class, ClassError, Ivar, Ownership, RuntimeLockGuard, info};
use crate::sync::Relaxed;

impl RuntimeLockGuard {
    /// Adds `ivar` at its precomputed offset to `class`, which must have no instances.
    pub fn add_ivar_at_offset(&mut self, class: Class, ivar: Ivar) -> &'static Ivar {
        let layout = &class.data().instance_layout;
        layout
            .start
            .fetch_min(ivar.offset.max(ISA_SIZE) as u32, Relaxed);
        layout
            .end
            .fetch_max((ivar.offset + ivar.size) as u32, Relaxed);
        layout.align.fetch_max(ivar.align as u32, Relaxed);
        self.pad_instances(class, class.ivars_end());
        class.data().ivars.push(ivar)
    }

    /// Increases the instance size of `class`, which must have no instances, to at least `size`.
    pub fn pad_instances(&mut self, class: Class, size: usize) {
        class
            .header()
            .instance_size
            .fetch_max(size.next_multiple_of(class.instance_align()), Relaxed);
    }

    /// Appends `ivar` to `class` at the next aligned offset, ignoring `ivar.offset`.
    pub fn add_ivar(&mut self, class: Class, ivar: Ivar) -> Result<&'static Ivar, ClassError> {
        if class.is_meta() {
            return Err(ClassError::Metaclass(class.to_string()));
        }
        if class.has_flags(info::REGISTERED) || self.has_subclasses(class) {
            return Err(ClassError::LayoutFixed(class.to_string()));
        }
        if !ivar.name.is_empty() && class.find_own_ivar(&ivar.name).is_some() {
            let (class, ivar) = (class.to_string(), ivar.name.to_string_lossy().into());
            return Err(ClassError::DuplicateIvar { class, ivar });
        }
        // A root class may explicitly declare its implicit `isa`.
        let is_isa =
            class.superclass().is_none() && class.ivars().len() == 0 && ivar.name() == c"isa";
        let offset = if is_isa {
            Some(0)
        } else {
            class.ivars_end().checked_next_multiple_of(ivar.align)
        };
        let align = ivar.align.max(class.instance_align());
        let fits =
            |offset: &usize| offset.saturating_add(ivar.size).saturating_add(align) <= MAX_SIZE;
        let offset = offset
            .filter(fits)
            .ok_or_else(|| ClassError::TooLarge(class.to_string()))?;
        Ok(self.add_ivar_at_offset(class, Ivar { offset, ..ivar }))
    }

    /// Returns the layout string of the words of `class` that have `ownership`, or `None` if there
    /// are none. The string lives as long as the class.
    pub fn get_ivar_layout(&mut self, class: Class, ownership: Ownership) -> Option<&'static CStr> {
        let ivars = class.ivars().filter(|ivar| ivar.ownership() == ownership);
        let offsets = ivars.flat_map(|ivar| (ivar.offset..ivar.offset + ivar.size).step_by(WORD));
        let layout =
            encode_layout(offsets.filter_map(|offset| offset_to_word_index(class, offset)));
        let layout = CString::new(layout)
            .ok()
            .filter(|layout| !layout.is_empty())?;
        let interned_layouts = &class.data().instance_layout.layout_strings;
        let existing = interned_layouts
            .iter()
            .find(|existing| **existing == layout);
        Some(existing.unwrap_or_else(|| interned_layouts.push(layout)))
    }

    /// Sets `ownership` on the ivars that `layout` marks, and clears it from the others.
    /// Does nothing if `class` is registered, because it may have instances.
    pub fn set_ivar_layout(&mut self, class: Class, ownership: Ownership, layout: &CStr) {
        if class.has_flags(info::REGISTERED) {
            return;
        }
        let marked: Vec<_> = decode_layout(layout.to_bytes()).collect();
        for ivar in class.ivars() {
            let word = offset_to_word_index(class, ivar.offset).filter(|_| ivar.size >= WORD);
            if word.is_some_and(|word| marked.binary_search(&word).is_ok()) {
                ivar.ownership.set(ownership);
            } else if ivar.ownership() == ownership {
                ivar.ownership.set(Ownership::Unknown);
            }
        }
    }
}
