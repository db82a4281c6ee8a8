//! Parsers for type encodings and property attributes.

pub(crate) use crate::encoding::{
    Float, Integer, Kind, Qualifier, Type, attributes, skip_frame_offset,
};
