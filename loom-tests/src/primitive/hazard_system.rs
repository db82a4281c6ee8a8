//! Loom replacement for `sync::hazard::system`. A light fence paired with a heavy fence is
//! equivalent to two `SeqCst` fences, so both are modelled as one.

use std::cell::Cell;

use super::HazardRecord;
use crate::sync::{SeqCst, fence};

loom::thread_local! {
    static CURRENT: Cell<Option<&'static HazardRecord>> = Cell::new(None);
}

pub fn initialize() {}

pub fn get_current_record() -> Option<&'static HazardRecord> {
    CURRENT.with(Cell::get)
}

pub fn set_current_record(record: &'static HazardRecord) {
    CURRENT.with(|current| current.set(Some(record)));
}

pub fn is_light_fence_sufficient() -> bool {
    true
}

pub fn issue_light_fence() {
    fence(SeqCst);
}

pub fn issue_heavy_fence() {
    fence(SeqCst);
}
