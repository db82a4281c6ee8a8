//! The headers that shards store for objects that the runtime did not allocate.
//!
//! - *detached-on-demand*: an object without a header has one reference and no side record.
//! - *detached-dealloc*: `-dealloc` may free the memory without notifying the runtime, and another
//!   thread may then reuse the address. So during `-dealloc` only the deallocating thread finds the
//!   header, and that thread removes it afterwards.

use std::ptr;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::header::Header;
use super::shard::Shard;
use crate::class::Id;
use crate::sync::current_thread_id;

/// Not the ID of any thread.
const ALL_THREADS: usize = 0;

/// The detached headers of one shard, keyed by object and by the thread that can find them.
pub struct HeaderTable(FxHashMap<(Id, usize), Box<Header>>);

impl HeaderTable {
    pub const fn new() -> HeaderTable {
        HeaderTable(FxHashMap::with_hasher(FxBuildHasher))
    }

    fn get(&self, object: Id) -> Option<&Header> {
        let get = |thread_id| self.0.get(&(object, thread_id)).map(Box::as_ref);
        get(ALL_THREADS).or_else(|| get(current_thread_id()))
    }

    pub fn contains(&self, object: Id) -> bool {
        self.get(object).is_some()
    }
}

/// Returns the detached header of `object`, if any.
///
/// # Safety
///
/// `object` outlives `'a`.
#[cold]
pub(super) unsafe fn find<'a>(object: Id) -> Option<&'a Header> {
    let header = ptr::from_ref(Shard::from_address(object).lock().headers.get(object)?);
    // SAFETY: the boxed header is not moved or freed until `object` is destroyed.
    Some(unsafe { &*header })
}

/// Like [`find`], but creates the header if it is missing (*detached-on-demand*).
#[cold]
pub(super) unsafe fn get_or_create<'a>(object: Id) -> &'a Header {
    let headers = &mut Shard::from_address(object).lock().headers;
    let header = match headers.get(object) {
        Some(header) => ptr::from_ref(header),
        None => {
            let entry = headers.0.entry((object, ALL_THREADS));
            ptr::from_ref::<Header>(entry.or_insert_with(|| Box::new(Header::new(0))))
        }
    };
    // SAFETY: the boxed header is not moved or freed until `object` is destroyed.
    unsafe { &*header }
}

/// Removes the header that [`find`] returns. The caller must have destructed it.
pub(super) fn remove(object: Id) {
    let headers = &mut Shard::from_address(object).lock().headers.0;
    (headers.remove(&(object, ALL_THREADS)))
        .or_else(|| headers.remove(&(object, current_thread_id())));
}

/// Hides the header of `object` from other threads (*detached-dealloc*).
pub(super) fn begin_dealloc(object: Id) {
    let headers = &mut Shard::from_address(object).lock().headers.0;
    let key = (object, current_thread_id());
    if !headers.contains_key(&key)
        && let Some(header) = headers.remove(&(object, ALL_THREADS))
    {
        headers.insert(key, header);
    }
}

/// Removes and returns the header that [`begin_dealloc`] hid, unless it was destructed since.
pub(super) fn end_dealloc(object: Id) -> Option<Box<Header>> {
    let headers = &mut Shard::from_address(object).lock().headers.0;
    headers.remove(&(object, current_thread_id()))
}
