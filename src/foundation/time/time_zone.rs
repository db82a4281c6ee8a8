//! `NSTimeZone`.

use std::path::{Component, Path};
use std::sync::Arc;
use std::{env, fs};

use jiff::tz::{Offset, TimeZone};

use crate::ext::thread::without_cancellation;
use crate::foundation::declare::intern_protocol;
use crate::foundation::keyed_coding::{
    KeyedCoder, adopt_secure_coding, create_invalid_value_error,
};
use crate::foundation::object::{self, NS_OBJECT};
use crate::foundation::subclass::has_equal_state;
use crate::foundation::{NSData, NSString};
use crate::{Class, Instance, Object, Result, Retained};

class!(static NS_TIME_ZONE: Zone = "NSTimeZone");

pub type OptionalTimeZone = Option<Retained<Instance<Zone>>>;

const DATABASE_DIRECTORIES: [&str; 3] = ["/usr/share/zoneinfo", "/share/zoneinfo", "/etc/zoneinfo"];

/// The data that defines a zone. An archive stores it, so a decoded zone has the same rules on
/// every system.
#[derive(Clone, PartialEq)]
enum Source {
    /// Seconds from GMT.
    Offset(i32),
    /// The zone's name is a POSIX `TZ` string.
    Posix,
    Tzif(Arc<[u8]>),
}

#[derive(Clone)]
pub struct Zone {
    name: Arc<str>,
    source: Source,
    pub rules: TimeZone,
}

impl PartialEq for Zone {
    fn eq(&self, other: &Zone) -> bool {
        self.name == other.name && self.source == other.source
    }
}

impl Zone {
    fn new(name: &str, source: Source) -> Option<Zone> {
        let rules = match &source {
            Source::Offset(seconds) => TimeZone::fixed(Offset::from_seconds(*seconds).ok()?),
            Source::Posix => TimeZone::posix(name).ok()?,
            Source::Tzif(data) => TimeZone::tzif(name, data).ok()?,
        };
        Some(Zone {
            name: name.into(),
            source,
            rules,
        })
    }

    fn create_gmt() -> Zone {
        Zone {
            name: "GMT".into(),
            source: Source::Offset(0),
            rules: TimeZone::UTC,
        }
    }

    fn from_offset(seconds: i64) -> Option<Zone> {
        let name = match i32::try_from(seconds).ok()? {
            0 => return Some(Zone::create_gmt()),
            seconds => format!("GMT{}", format_offset(seconds)),
        };
        Zone::new(&name, Source::Offset(seconds as i32))
    }

    fn encode(&self, coder: KeyedCoder<'_>) -> Result<()> {
        coder.encode_string("NS.name", &self.name)?;
        match &self.source {
            Source::Offset(seconds) => coder.encode_integer("NS.offset", (*seconds).into()),
            Source::Posix => Ok(()),
            Source::Tzif(data) => coder.encode_object("NS.data", Some(&NSData::new(&data[..]))),
        }
    }

    fn decode(coder: KeyedCoder<'_>) -> Result<Zone> {
        let name = coder.decode_string("NS.name")?;
        let zone = match coder.decode_object::<NSData>("NS.data")? {
            Some(data) => Zone::new(&name, Source::Tzif(data.bytes()[..].into())),
            None if coder.contains_key("NS.offset")? => {
                Zone::from_offset(coder.decode_integer("NS.offset")?)
            }
            None => Zone::new(&name, Source::Posix),
        };
        zone.ok_or_else(|| create_invalid_value_error("NS.name", "a time zone with valid rules"))
    }
}

/// Formats a UTC offset as `+0530`, or as `-045602` if it is not a whole number of minutes.
pub fn format_offset(seconds: i32) -> String {
    let (sign, magnitude) = (if seconds < 0 { '-' } else { '+' }, seconds.unsigned_abs());
    let text = format!("{sign}{:02}{:02}", magnitude / 3600, magnitude / 60 % 60);
    match magnitude % 60 {
        0 => text,
        remainder => format!("{text}{remainder:02}"),
    }
}

/// Reads the TZif file at `path`, which is absolute or relative to the time zone database.
///
/// jiff's own database caches zones under a lock, which a `fork` can leave held (P7).
fn read_zone_file(path: &str) -> Option<Zone> {
    let read_from =
        |directory| without_cancellation(|| fs::read(Path::new(directory).join(path))).ok();
    let data = DATABASE_DIRECTORIES.into_iter().find_map(read_from)?;
    Zone::new(path, Source::Tzif(data.into()))
}

/// Returns the local time zone. Like the C library, reads `TZ` and falls back to UTC.
pub fn load_local_zone() -> Zone {
    let zone = match env::var("TZ").as_deref() {
        Ok("localtime") | Err(_) => read_zone_file("/etc/localtime"),
        Ok(name) => read_zone_file(name.strip_prefix(':').unwrap_or(name))
            .or_else(|| Zone::new(name.trim_ascii(), Source::Posix)),
    };
    zone.unwrap_or_else(Zone::create_gmt)
}

fn load_zone_by_name(name: &str) -> Option<Zone> {
    // `name` is untrusted: a path outside the time zone database could name an unbounded file.
    let is_inside_database = Path::new(name)
        .components()
        .all(|component| matches!(component, Component::Normal(_)));
    match name {
        "UTC" | "GMT" => Some(Zone::create_gmt()),
        _ => is_inside_database.then(|| read_zone_file(name))?,
    }
}

pub fn create_zone_object(zone: Option<Zone>) -> Result<OptionalTimeZone> {
    zone.map(|zone| NS_TIME_ZONE.get().create(zone)).transpose()
}

pub fn define_class() -> Result<()> {
    NS_TIME_ZONE.define_class(NS_OBJECT.class(), |class| {
        methods! { adopt_secure_coding(class).adopt(intern_protocol(c"NSCopying"));
            "+localTimeZone" (_: Class) -> OptionalTimeZone { create_zone_object(Some(load_local_zone()))? }
            "+systemTimeZone" (_: Class) -> OptionalTimeZone { create_zone_object(Some(load_local_zone()))? }
            "+timeZoneForSecondsFromGMT:" (_: Class, seconds: isize) -> OptionalTimeZone {
                create_zone_object(Zone::from_offset(seconds as i64))?
            }
            "+timeZoneWithName:" (_: Class, name: Option<Retained<NSString>>) -> OptionalTimeZone {
                create_zone_object(name.and_then(|name| name.with_str(load_zone_by_name)))?
            }
            "-name" (receiver: &Instance<Zone>) -> Retained<NSString> { NSString::new(&receiver.name) }
            "-description" (receiver: &Instance<Zone>) -> Retained<NSString> { NSString::new(&receiver.name) }
            "-isEqual:" (receiver: &Instance<Zone>, other: Option<Retained>) -> bool { has_equal_state(receiver, other) }
            "-isEqualToTimeZone:" (receiver: &Instance<Zone>, other: Option<Retained>) -> bool { has_equal_state(receiver, other) }
            "-hash" (receiver: &Instance<Zone>) -> usize { NSString::new(&receiver.name).hash_code() }
            "-copyWithZone:" (receiver: &Object, _: object::Zone) -> Retained { Retained::new(receiver) }
            "-encodeWithCoder:" (receiver: &Instance<Zone>, coder: Retained) { receiver.encode(KeyedCoder(coder))? }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Instance<Zone>> {
                Retained::new(NS_TIME_ZONE.get().init_state(receiver, Zone::decode(KeyedCoder(coder))?)?)
            }
        }
    })
}
