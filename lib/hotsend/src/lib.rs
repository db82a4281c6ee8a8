//! `libhotsend`: the C entry points and the Foundation of [`hotsend`], as a shared library.

extern crate hotsend;
