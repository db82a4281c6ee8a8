//! `NSDate`.

use std::time::{SystemTime, UNIX_EPOCH};

use super::date_format;
use crate::foundation::declare::intern_protocol;
use crate::foundation::keyed_coding::adopt_secure_coding;
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::foundation::subclass::has_equal_state;
use crate::foundation::{NSString, require_non_nil};
use crate::{Class, Defined, Instance, Message, Object, Result, Retained};

class!(static NS_DATE: Timestamp = "NSDate");

// SAFETY: a compiled `encodeDouble:forKey:` has this signature by convention.
static ENCODE: Message<(f64, Retained)> = unsafe { Message::foreign("encodeDouble:forKey:") };
// SAFETY: a compiled `decodeDoubleForKey:` has this signature by convention.
static DECODE: Message<Retained, f64> = unsafe { Message::foreign("decodeDoubleForKey:") };
const KEY: &str = "NS.time";

pub type Date = Instance<Timestamp>;
pub type OptionalDate = Option<Retained<Date>>;

/// Seconds since 2001-01-01 00:00:00 UTC.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Timestamp(pub f64);

impl Timestamp {
    const UNIX_EPOCH_OFFSET: f64 = 978_307_200.0;
    pub const DISTANT_FUTURE: Timestamp = Timestamp(63_113_904_000.0);
    const DISTANT_PAST: Timestamp = Timestamp(-63_114_076_800.0);

    pub fn now() -> Timestamp {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH);
        Timestamp::from_unix(since_1970.unwrap_or_default().as_secs_f64())
    }

    pub fn from_unix(seconds: f64) -> Timestamp {
        Timestamp(seconds - Self::UNIX_EPOCH_OFFSET)
    }

    pub fn to_unix(self) -> f64 {
        self.0 + Self::UNIX_EPOCH_OFFSET
    }

    pub fn add_seconds(self, seconds: f64) -> Timestamp {
        Timestamp(self.0 + seconds)
    }

    pub fn from_date(date: Option<&Date>) -> Result<Timestamp> {
        require_non_nil(date, "the date").map(|date| **date)
    }

    pub fn to_date(self) -> Result<Retained<Date>> {
        NS_DATE.get().create(self)
    }

    fn create_instance(class: Class, timestamp: Timestamp) -> Result<Retained> {
        if NS_DATE.is_exact_class(class) {
            return timestamp.to_date().map(Retained::erase);
        }
        Defined::of(class)?.create(timestamp).map(Retained::erase)
    }

    fn initialize_instance(receiver: &Object, timestamp: Timestamp) -> Result<Retained> {
        Ok(Retained::new(
            NS_DATE.get().init_state(receiver, timestamp)?.object(),
        ))
    }
}

functions! {
    fn CFAbsoluteTimeGetCurrent() -> f64 { Timestamp::now().0 }
}

pub fn define_class() -> Result<()> {
    NS_DATE.define_class(NS_OBJECT.class(), |class| {
        let class = constructors! { adopt_secure_coding(class).adopt(intern_protocol(c"NSCopying")), Timestamp;
            "+date" "-init" () { Timestamp::now() }
            "+dateWithTimeIntervalSinceNow:" "-initWithTimeIntervalSinceNow:" (seconds: f64) { Timestamp::now().add_seconds(seconds) }
            "+dateWithTimeIntervalSince1970:" "-initWithTimeIntervalSince1970:" (seconds: f64) { Timestamp::from_unix(seconds) }
            "+dateWithTimeIntervalSinceReferenceDate:" "-initWithTimeIntervalSinceReferenceDate:" (seconds: f64) { Timestamp(seconds) }
        };
        methods! { class;
            "+distantFuture" (_: Class) -> Retained<Date> { Timestamp::DISTANT_FUTURE.to_date()? }
            "+distantPast" (_: Class) -> Retained<Date> { Timestamp::DISTANT_PAST.to_date()? }
            "+timeIntervalSinceReferenceDate" (_: Class) -> f64 { Timestamp::now().0 }
            "-timeIntervalSinceReferenceDate" (receiver: &Date) -> f64 { receiver.0 }
            "-timeIntervalSince1970" (receiver: &Date) -> f64 { receiver.to_unix() }
            "-timeIntervalSinceNow" (receiver: &Date) -> f64 { receiver.0 - Timestamp::now().0 }
            "-timeIntervalSinceDate:" (receiver: &Date, other: OptionalDate) -> f64 { receiver.0 - Timestamp::from_date(other)?.0 }
            "-dateByAddingTimeInterval:" (receiver: &Date, seconds: f64) -> Retained<Date> { receiver.add_seconds(seconds).to_date()? }
            "-compare:" (receiver: &Date, other: OptionalDate) -> isize {
                receiver.0.partial_cmp(&Timestamp::from_date(other)?.0).map_or(0, |order| order as isize)
            }
            "-isEqual:" (receiver: &Date, other: Option<Retained>) -> bool { has_equal_state(receiver, other) }
            "-isEqualToDate:" (receiver: &Date, other: Option<Retained>) -> bool { has_equal_state(receiver, other) }
            // Adding 0.0 normalizes -0.0 to 0.0, so that equal dates have equal hashes.
            "-hash" (receiver: &Date) -> usize { (receiver.0 + 0.0).to_bits() as usize }
            "-description" (receiver: &Date) -> Retained<NSString> { NSString::new(&date_format::format_utc(**receiver)?) }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
            "-encodeWithCoder:" (receiver: &Date, coder: Retained) { coder.send(&ENCODE, (receiver.0, &NSString::new(KEY)))? }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained {
                Timestamp::initialize_instance(receiver, Timestamp(coder.send(&DECODE, &NSString::new(KEY))?))?
            }
        }
    })
}
