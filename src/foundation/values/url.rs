//! `NSURL`.

use oxiri::IriRef;

use crate::foundation::declare::intern_protocol;
use crate::foundation::keyed_coding::{
    KeyedCoder, adopt_secure_coding, create_invalid_value_error,
};
use crate::foundation::object::{ALLOC, NS_OBJECT, Zone};
use crate::foundation::subclass::has_equal_state;
use crate::foundation::{NSNumber, NSString};
use crate::{Class, Instance, Message, Object, Result, Retained};

class!(static NS_URL: IriRef<String> = "NSURL");

// SAFETY: a compiled `initWithString:` has this signature by convention.
static INIT_WITH_STRING: Message<Option<Retained>, Option<Retained>> =
    unsafe { Message::foreign("initWithString:") };

type Url = Instance<IriRef<String>>;
type OptionalString = Option<Retained<NSString>>;

fn parse_host_and_port(url: &Url) -> Option<(&str, Option<u32>)> {
    let address = url.authority()?.rsplit('@').next()?;
    let parts = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
    let (host, port) = parts.unwrap_or((address, ""));
    (!host.is_empty()).then(|| (host.trim_matches(['[', ']']), port.parse().ok()))
}

/// Returns the percent-decoded path of `url`, without a trailing slash unless it is the root.
fn decode_path(url: &Url) -> Retained<NSString> {
    let path = url.path();
    let path = path
        .strip_suffix('/')
        .filter(|trimmed| !trimmed.is_empty())
        .unwrap_or(path);
    NSString::new(&percent_encoding::percent_decode_str(path).decode_utf8_lossy())
}

pub fn define_class() -> Result<()> {
    NS_URL.define_class(NS_OBJECT.class(), |class| {
        methods! { adopt_secure_coding(class).adopt(intern_protocol(c"NSCopying"));
            "+URLWithString:" (class: Class, text: Option<Retained>) -> Option<Retained> {
                class.send(&ALLOC, ())?.send(&INIT_WITH_STRING, text)?
            }
            "-initWithString:" (receiver: &Object, text: OptionalString) -> Option<Retained<Url>> {
                let url = text.and_then(|text| IriRef::parse(text.to_string()).ok());
                url.map(|url| NS_URL.get().init_state(receiver, url)).transpose()?.map(Retained::new)
            }
            "-encodeWithCoder:" (receiver: &Url, coder: Retained) { KeyedCoder(coder).encode_string("NS.relative", receiver.as_str())? }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Url> {
                let url = IriRef::parse(KeyedCoder(coder).decode_string("NS.relative")?);
                Retained::new(NS_URL.get().init_state(receiver, url.map_err(|_| create_invalid_value_error("NS.relative", "a URL"))?)?)
            }
            "-absoluteString" (receiver: &Url) -> Retained<NSString> { NSString::new(receiver.as_str()) }
            "-description" (receiver: &Url) -> Retained<NSString> { NSString::new(receiver.as_str()) }
            "-scheme" (receiver: &Url) -> OptionalString { receiver.scheme().map(NSString::new) }
            "-host" (receiver: &Url) -> OptionalString { parse_host_and_port(receiver).map(|host_and_port| NSString::new(host_and_port.0)) }
            "-port" (receiver: &Url) -> Option<Retained<NSNumber>> { parse_host_and_port(receiver).and_then(|host_and_port| host_and_port.1).map(NSNumber::new) }
            "-path" (receiver: &Url) -> Retained<NSString> { decode_path(receiver) }
            "-query" (receiver: &Url) -> OptionalString { receiver.query().map(NSString::new) }
            "-fragment" (receiver: &Url) -> OptionalString { receiver.fragment().map(NSString::new) }
            "-isEqual:" (receiver: &Url, other: Option<Retained>) -> bool { has_equal_state(receiver, other) }
            "-hash" (receiver: &Url) -> usize { NSString::new(receiver.as_str()).hash_code() }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
        }
    })
}
