//! `libobjc`: the C entry points of [`hotsend`], as a shared and a static library.

extern crate hotsend;
