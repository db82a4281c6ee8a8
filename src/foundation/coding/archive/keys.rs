//! Maps each key to the location of its item. An object's keys shadow those of enclosing objects.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::format::{Archive, Input, Item, TOP};
use crate::foundation::coding::CodingResult;

/// The number of the record that contains a key, and the byte offset of the key's item.
type ItemLocation = Option<(usize, usize)>;

/// A scoped key table. Each method must be passed the archive that was passed to `new`.
pub struct KeyTable {
    /// The names are untrusted, so the hash is seeded.
    indices: HashMap<Box<str>, usize>,
    /// Indexed by name index.
    locations: Box<[Cell<ItemLocation>]>,
    /// Undo stack of shadowed entries: the name index and its previous location.
    shadowed: RefCell<Vec<(usize, ItemLocation)>>,
    current_record: Cell<usize>,
}

impl KeyTable {
    pub fn new(archive: &Archive) -> Self {
        Self {
            indices: archive.names.iter().cloned().zip(0..).collect(),
            locations: archive.names.iter().map(|_| Cell::new(None)).collect(),
            shadowed: RefCell::default(),
            current_record: Cell::new(TOP),
        }
    }

    /// Returns the number of the record whose keys are in scope.
    #[inline]
    pub fn current_record(&self) -> usize {
        self.current_record.get()
    }

    /// Brings the keys of record `number` into scope.
    #[inline]
    pub fn enter_scope(
        &self,
        archive: &Archive,
        number: usize,
        mut pairs: Input<'_>,
    ) -> CodingResult<()> {
        let mut shadowed = self.shadowed.borrow_mut();
        self.current_record.set(number);
        while !pairs.0.is_empty() {
            let name = archive.read_name_index(&mut pairs)?;
            let offset = pairs.0.as_ptr().addr() - archive.bytes.as_ptr().addr();
            pairs
                .read_item()
                .map_err(|error| error.with_path_prefix(&*archive.names[name]))?;
            shadowed.push((name, self.locations[name].replace(Some((number, offset)))));
        }
        Ok(())
    }

    /// Runs `operation` with the keys of record `number` in scope.
    #[inline]
    pub fn with_scope<T>(
        &self,
        archive: &Archive,
        number: usize,
        pairs: Input<'_>,
        operation: impl FnOnce() -> CodingResult<T>,
    ) -> CodingResult<T> {
        let (outer, shadowed_count) = (self.current_record(), self.shadowed.borrow().len());
        let result = self
            .enter_scope(archive, number, pairs)
            .and_then(|()| operation());
        for (name, location) in self.shadowed.borrow_mut().drain(shadowed_count..).rev() {
            self.locations[name].set(location);
        }
        self.current_record.set(outer);
        result
    }

    /// Returns the item of record `number`, which must be in scope and not shadowed, for `key`.
    #[inline]
    pub fn get_item<'a>(
        &self,
        archive: &'a Archive,
        number: usize,
        key: &str,
    ) -> Option<CodingResult<Item<'a>>> {
        let (record, offset) = self.locations[*self.indices.get(key)?].get()?;
        (record == number).then(|| Input(&archive.bytes[offset..]).read_item())
    }
}
