//! `NSError`.

use super::declare::{Literal, intern_protocol};
use super::exception::{copy_to_shared, retain_shared_object};
use super::keyed_coding::{KeyedCoder, adopt_secure_coding};
use super::object::{ALLOC, HASH, IS_EQUAL, NS_OBJECT, Zone, describe_to_string};
use super::{NSDictionary, NSString};
use crate::{Class, Instance, Message, Object, Result, Retained, Shared};

constants! {
    NSCocoaErrorDomain = c"NSCocoaErrorDomain";
    NSPOSIXErrorDomain = c"NSPOSIXErrorDomain";
    NSDebugDescriptionErrorKey = c"NSDebugDescription";
    NSLocalizedDescriptionKey = c"NSLocalizedDescription";
    NSLocalizedFailureReasonErrorKey = c"NSLocalizedFailureReason";
    NSLocalizedRecoverySuggestionErrorKey = c"NSLocalizedRecoverySuggestion";
    NSUnderlyingErrorKey = c"NSUnderlyingError";
}

class!(static NS_ERROR: ErrorState = "NSError");

// SAFETY: a compiled `initWithDomain:code:userInfo:` has this signature by convention.
static INIT: Message<(Option<Retained>, isize, Option<Retained>), Option<Retained>> =
    unsafe { Message::foreign("initWithDomain:code:userInfo:") };
// SAFETY: a compiled `localizedDescription` has this signature by convention.
static LOCALIZED_DESCRIPTION: Message<(), Retained> =
    unsafe { Message::foreign("localizedDescription") };

type Error = Instance<ErrorState>;

#[derive(Default)]
struct ErrorState {
    domain: Option<Shared>,
    code: isize,
    user_info: Option<Shared>,
}

impl ErrorState {
    fn new(domain: Option<&Object>, code: isize, user_info: Option<&Object>) -> Result<ErrorState> {
        Ok(ErrorState {
            domain: copy_to_shared(domain)?,
            code,
            user_info: copy_to_shared(user_info)?,
        })
    }

    fn get_user_info_value(&self, key: &'static Literal) -> Result<Option<Retained>> {
        let info = self.user_info.as_deref();
        info.map_or(Ok(None), |info| {
            info.cast::<NSDictionary>()?.get(key.object())
        })
    }

    fn user_info_or_empty(&self) -> Result<Retained> {
        retain_shared_object(&self.user_info).map_or_else(
            || NSDictionary::new::<Object, Object>([]).map(Retained::erase),
            Ok,
        )
    }
}

fn describe_nullable(object: Option<&Object>) -> Result<String> {
    object.map_or(Ok("(null)".into()), describe_to_string)
}

fn are_equal(object: Option<&Object>, other: Option<&Object>) -> Result<bool> {
    object.map_or(Ok(other.is_none()), |object| object.send(&IS_EQUAL, other))
}

/// Creates an `NSError` whose `-localizedDescription` is `description`.
pub fn create_error(domain: &str, code: isize, description: &str) -> Result<Retained> {
    let key = Retained::new(NSLocalizedDescriptionKey.object());
    let info = NSDictionary::new([(key, NSString::new(description))])?;
    let state = ErrorState::new(Some(&NSString::new(domain)), code, Some(&info))?;
    NS_ERROR.get().create(state).map(Retained::erase)
}

pub fn define_class() -> Result<()> {
    NS_ERROR.define_class(NS_OBJECT.class(), |class| {
        methods! { adopt_secure_coding(class).default_state(ErrorState::default).adopt(intern_protocol(c"NSCopying"));
            "+errorWithDomain:code:userInfo:" (
                class: Class, domain: Option<Retained>, code: isize, info: Option<Retained>
            ) -> Option<Retained> {
                class.send(&ALLOC, ())?.send(&INIT, (domain, code, info))?
            }
            "-initWithDomain:code:userInfo:" (
                receiver: &Object, domain: Option<Retained>, code: isize, info: Option<Retained>
            ) -> Retained<Error> {
                Retained::new(NS_ERROR.get().init_state(receiver, ErrorState::new(domain, code, info)?)?)
            }
            "-encodeWithCoder:" (receiver: &Error, coder: Retained) {
                let coder = KeyedCoder(coder);
                coder.encode_object("NSDomain", receiver.domain.as_deref())?;
                coder.encode_integer("NSCode", receiver.code as i64)?;
                coder.encode_object("NSUserInfo", receiver.user_info.as_deref())?
            }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Error> {
                let coder = KeyedCoder(coder);
                let domain = coder.decode_object::<NSString>("NSDomain")?.map(Retained::erase);
                let info = coder.decode_object::<NSDictionary>("NSUserInfo")?.map(Retained::erase);
                let state = ErrorState::new(domain.as_deref(), coder.decode_integer("NSCode")? as isize, info.as_deref())?;
                Retained::new(NS_ERROR.get().init_state(receiver, state)?)
            }
            "-domain" (receiver: &Error) -> Option<Retained> { retain_shared_object(&receiver.domain) }
            "-code" (receiver: &Error) -> isize { receiver.code }
            "-userInfo" (receiver: &Error) -> Retained { receiver.user_info_or_empty()? }
            "-localizedFailureReason" (receiver: &Error) -> Option<Retained> {
                receiver.get_user_info_value(NSLocalizedFailureReasonErrorKey)?
            }
            "-localizedRecoverySuggestion" (receiver: &Error) -> Option<Retained> {
                receiver.get_user_info_value(NSLocalizedRecoverySuggestionErrorKey)?
            }
            "-localizedDescription" (receiver: &Error) -> Retained {
                if let Some(description) = receiver.get_user_info_value(NSLocalizedDescriptionKey)? {
                    return Ok(description);
                }
                let detail = match receiver.get_user_info_value(NSLocalizedFailureReasonErrorKey)? {
                    Some(reason) => describe_nullable(Some(&reason))?,
                    None => format!("({} error {}.)", describe_nullable(receiver.domain.as_deref())?, receiver.code),
                };
                Retained::erase(NSString::new(&format!("The operation couldn’t be completed. {detail}")))
            }
            "-description" (receiver: &Error) -> Retained<NSString> {
                let (domain, code) = (describe_nullable(receiver.domain.as_deref())?, receiver.code);
                let summary = describe_nullable(Some(&*receiver.object().send(&LOCALIZED_DESCRIPTION, ())?))?;
                let mut text = format!("Error Domain={domain} Code={code} \"{summary}\"");
                if let Some(info) = receiver.user_info.as_deref() {
                    text = format!("{text} UserInfo={}", describe_nullable(Some(info))?);
                }
                NSString::new(&text)
            }
            "-hash" (receiver: &Error) -> usize {
                let domain = receiver.domain.as_deref().map_or(Ok(0), |domain| domain.send(&HASH, ()))?;
                domain ^ receiver.code as usize
            }
            "-isEqual:" (receiver: &Error, other: Option<Retained>) -> bool {
                let Some(Ok(other)) = other.map(Object::cast::<Error>) else { return Ok(false) };
                receiver.code == other.code
                    && are_equal(receiver.domain.as_deref(), other.domain.as_deref())?
                    && are_equal(Some(&*receiver.user_info_or_empty()?), Some(&*other.user_info_or_empty()?))?
            }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
        }
    })
}
