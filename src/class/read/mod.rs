//! The read side: method lookup and its caches. Readers never wait for a writer (P1).

pub mod cache;
pub mod flags;
pub mod initialize;
mod lookup;
pub mod validated;
