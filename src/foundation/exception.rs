//! `NSException`, and the reporting of uncaught exceptions.

use std::ffi::VaList;
use std::fmt::Display;

use super::declare::intern_protocol;
use super::keyed_coding::{KeyedCoder, adopt_secure_coding};
use super::object::{ALLOC, COPY, NS_OBJECT, Zone, describe_to_string, retain_as_shared};
use super::{NSDictionary, NSString};
use crate::ext::diagnostics::log_warning;
use crate::ext::exception;
use crate::ext::export::VaListExt;
use crate::ext::hooks::{Hook, UNCAUGHT, UncaughtHandler};
use crate::ext::object::{self, Id};
use crate::{Class, Error, ErrorKind, Instance, Message, Object, Result, Retained, Sel, Shared};

constants! {
    NSGenericException = c"NSGenericException";
    NSInternalInconsistencyException = c"NSInternalInconsistencyException";
    NSInvalidArgumentException = c"NSInvalidArgumentException";
    NSRangeException = c"NSRangeException";
}

class!(static NS_EXCEPTION: ExceptionState = "NSException");

// SAFETY: a compiled `initWithName:reason:userInfo:` has this signature by convention.
static INIT: Message<(NullableObject, NullableObject, NullableObject), NullableObject> =
    unsafe { Message::foreign("initWithName:reason:userInfo:") };
static HANDLER: Hook<UncaughtHandler> = Hook::new_null();

type NullableObject = Option<Retained>;
type Exception = Instance<ExceptionState>;

#[derive(Default)]
struct ExceptionState {
    name: Option<Shared>,
    reason: Option<Shared>,
    user_info: Option<Shared>,
}

impl ExceptionState {
    fn new(name: &str, reason: &str) -> ExceptionState {
        let [name, reason] =
            [name, reason].map(|text| Some(retain_as_shared(&NSString::new(text))));
        ExceptionState {
            name,
            reason,
            user_info: None,
        }
    }

    fn from_error(error: &Error) -> ExceptionState {
        let (name, reason) = (error.name_and_reason())
            .unwrap_or_else(|| ("NSGenericException".into(), error.to_string()));
        ExceptionState::new(&name, &reason)
    }

    fn from_objects(
        name: Option<&Object>,
        reason: Option<&Object>,
        info: Option<&Object>,
    ) -> Result<ExceptionState> {
        Ok(ExceptionState {
            name: copy_to_shared(name)?,
            reason: copy_to_shared(reason)?,
            user_info: copy_to_shared(info)?,
        })
    }
}

pub fn get_exception_class() -> Class {
    NS_EXCEPTION.class()
}

/// Sets the name and the reason of `exception`, which wraps `error`, or a panic if that is `None`.
pub fn init_exception(exception: &Object, error: Option<&Error>, reason: &str) -> Result<()> {
    let state = match error {
        Some(error) => ExceptionState::from_error(error),
        None => ExceptionState::new("HotsendPanic", reason),
    };
    NS_EXCEPTION.get().init_state(exception, state).map(drop)
}

pub fn copy_to_shared(object: Option<&Object>) -> Result<Option<Shared>> {
    object
        .map(|object| Ok(retain_as_shared(&*object.send(&COPY, ())?)))
        .transpose()
}

pub fn retain_shared_object(shared: &Option<Shared>) -> Option<Retained> {
    shared.as_deref().map(Retained::new)
}

/// An exception whose `NSException` object is created only when a compiled caller needs it.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {reason}")]
struct LazyException {
    name: String,
    reason: String,
}

/// Returns an error that a compiled caller receives as an `NSException` with `name` and `reason`.
#[cold]
pub fn raise(name: &str, reason: impl Display) -> Error {
    Error::other(LazyException {
        name: name.into(),
        reason: reason.to_string(),
    })
}

/// Returns an error that is thrown as `NSInvalidArgumentException`.
pub fn create_invalid_argument_error(reason: impl Display) -> Error {
    raise("NSInvalidArgumentException", reason)
}

impl Error {
    /// Returns the name and the reason, if this error is an `NSException` or is thrown as a direct
    /// instance of that class.
    pub fn name_and_reason(&self) -> Option<(String, String)> {
        match self.kind() {
            ErrorKind::Other(error) => {
                let LazyException { name, reason } = error.downcast_ref()?;
                Some((name.clone(), reason.clone()))
            }
            ErrorKind::Exception(thrown) => get_name_and_reason(thrown.as_deref()?),
            ErrorKind::Unrecognized(_)
            | ErrorKind::WrongType { .. }
            | ErrorKind::BadArguments { .. }
            | ErrorKind::NoState { .. } => {
                Some(("NSInvalidArgumentException".into(), self.to_string()))
            }
            _ => None,
        }
    }
}

pub fn get_name_and_reason(thrown: &Object) -> Option<(String, String)> {
    let exception = thrown.cast::<Exception>().ok()?;
    let to_string = |field: &Option<Shared>| Some(NSString::of(field.as_deref()?)?.to_string());
    let [name, reason] = [&exception.name, &exception.reason].map(to_string);
    Some((name.unwrap_or_default(), reason.unwrap_or_default()))
}

/// Creates the `NSException` for an `error` from [`raise`]. Returns `None` for any other error.
pub fn create_ns_exception(error: &Error) -> Option<Retained> {
    let ErrorKind::Other(error) = error.kind() else {
        return None;
    };
    let LazyException { name, reason } = error.downcast_ref()?;
    let exception = NS_EXCEPTION.get().create(ExceptionState::new(name, reason));
    exception.ok().map(Retained::erase)
}

/// Returns the error that throws an instance of `class`, with a reason formatted from `format`.
///
/// # Safety
///
/// `arguments` match the conversions in `format`.
unsafe fn format_exception(
    class: Class,
    name: Option<&Object>,
    format: Option<&Object>,
    arguments: &mut VaList,
) -> Error {
    let mut create_exception = || {
        // SAFETY: the caller guarantees that `arguments` match `format`.
        let reason =
            format.map(|format| unsafe { super::format_string(format.cast()?, arguments) });
        let reason = reason.transpose()?.map(Retained::erase);
        class
            .send(&ALLOC, ())?
            .send(&INIT, (name, reason.as_deref(), None))
    };
    create_exception().map_or_else(
        |error| error,
        |exception| ErrorKind::Exception(exception.as_deref().map(retain_as_shared)).into(),
    )
}

unsafe extern "C-unwind" fn throw_receiver(receiver: Id, _: Sel) {
    // SAFETY: `receiver` is live, and the autorelease pool keeps it alive for the handler even if
    // the unwound frames release it.
    unsafe { exception::throw(object::autorelease(object::retain(receiver))) }
}

unsafe extern "C-unwind" fn report_uncaught_exception(thrown: Id) {
    // SAFETY: `NSSetUncaughtExceptionHandler` requires a valid handler, and the throwing code
    // keeps `thrown` alive.
    let object = unsafe {
        if let Some(handler) = HANDLER.replace(None) {
            handler(thrown);
        }
        Object::from_id(thrown)
    };
    if let Some((name, reason)) = object.and_then(get_name_and_reason) {
        log_warning(format_args!(
            "*** Terminating app due to uncaught exception '{name}', reason: '{reason}'"
        ));
    } else if let Some(Ok(text)) = object.map(describe_to_string) {
        log_warning(format_args!("*** Terminating app due to uncaught {text}"));
    }
}

#[unsafe(no_mangle)]
extern "C" fn NSSetUncaughtExceptionHandler(handler: Option<UncaughtHandler>) {
    HANDLER.replace(handler);
}

#[unsafe(no_mangle)]
extern "C" fn NSGetUncaughtExceptionHandler() -> Option<UncaughtHandler> {
    HANDLER.get()
}

pub fn define_class() -> Result<()> {
    UNCAUGHT.replace(Some(report_uncaught_exception));
    NS_EXCEPTION.define_class(NS_OBJECT.class(), |class| {
        let class = adopt_secure_coding(class).default_state(ExceptionState::default).adopt(intern_protocol(c"NSCopying"));
        // SAFETY: `throw_receiver` has the signature `v@:`.
        let class = unsafe { class.add_raw_methods(&[(c"-raise", c"v@:", throw_receiver as _)]) };
        methods! { class;
            "+exceptionWithName:reason:userInfo:" (
                class: Class, name: Option<Retained>, reason: Option<Retained>, info: Option<Retained>
            ) -> Option<Retained> {
                class.send(&ALLOC, ())?.send(&INIT, (name, reason, info))?
            }
            "-initWithName:reason:userInfo:" (
                receiver: &Object, name: Option<Retained>, reason: Option<Retained>, info: Option<Retained>
            ) -> Retained<Exception> {
                Retained::new(NS_EXCEPTION.get().init_state(receiver, ExceptionState::from_objects(name, reason, info)?)?)
            }
            "+raise:format:" (class: Class, ..list) {
                // SAFETY: the sender passes a name, a format and arguments that match the format.
                unsafe {
                    let name = list.read_argument::<Option<Retained>>()?;
                    let format = list.read_argument::<Option<Retained>>()?;
                    Err(format_exception(class, name, format, list))?
                }
            }
            "+raise:format:arguments:" (
                class: Class, name: Option<Retained>, format: Option<Retained>, list: *mut VaList
            ) {
                // SAFETY: the sender passes a valid `va_list` that matches `format`.
                Err(unsafe { format_exception(class, name, format, &mut *list) })?
            }
            "-encodeWithCoder:" (receiver: &Exception, coder: Retained) {
                let coder = KeyedCoder(coder);
                coder.encode_object("NS.name", receiver.name.as_deref())?;
                coder.encode_object("NS.reason", receiver.reason.as_deref())?;
                coder.encode_object("NS.userinfo", receiver.user_info.as_deref())?
            }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Exception> {
                let coder = KeyedCoder(coder);
                let name = coder.decode_object::<NSString>("NS.name")?.map(Retained::erase);
                let reason = coder.decode_object::<NSString>("NS.reason")?.map(Retained::erase);
                let info = coder.decode_object::<NSDictionary>("NS.userinfo")?.map(Retained::erase);
                let state = ExceptionState::from_objects(name.as_deref(), reason.as_deref(), info.as_deref())?;
                Retained::new(NS_EXCEPTION.get().init_state(receiver, state)?)
            }
            "-name" (receiver: &Exception) -> Option<Retained> { retain_shared_object(&receiver.name) }
            "-reason" (receiver: &Exception) -> Option<Retained> { retain_shared_object(&receiver.reason) }
            "-userInfo" (receiver: &Exception) -> Option<Retained> { retain_shared_object(&receiver.user_info) }
            "-description" (receiver: &Exception) -> Retained {
                let text = retain_shared_object(&receiver.reason).or_else(|| retain_shared_object(&receiver.name));
                text.unwrap_or_else(|| Retained::erase(NSString::new("NSException")))
            }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
        }
    })
}
