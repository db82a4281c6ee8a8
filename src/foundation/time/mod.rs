//! Dates, date formatters and time zones.

pub(super) mod date;
mod date_format;
mod time_zone;

use crate::Result;

pub(super) fn define_classes() -> Result<()> {
    date::define_class()?;
    date_format::define_class()?;
    time_zone::define_class()
}
