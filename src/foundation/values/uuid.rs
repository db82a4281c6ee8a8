//! `NSUUID`.

use std::io;

use uuid::{Builder, Uuid};

use crate::foundation::declare::intern_protocol;
use crate::foundation::keyed_coding::{
    KeyedCoder, adopt_secure_coding, create_invalid_value_error,
};
use crate::foundation::object::{ALLOC, INIT, NS_OBJECT, Zone};
use crate::foundation::subclass::has_equal_state;
use crate::foundation::{NSString, raise};
use crate::{Class, Instance, Object, Result, Retained};

class!(static NS_UUID: Uuid = "NSUUID");

type Receiver = Instance<Uuid>;

fn generate_random_uuid() -> Result<Uuid> {
    let mut bytes = [0; 16];
    // SAFETY: `bytes` is valid for writes of `bytes.len()` bytes.
    if unsafe { libc::getentropy(bytes.as_mut_ptr().cast(), bytes.len()) } != 0 {
        let error = io::Error::last_os_error();
        return Err(raise(
            "NSGenericException",
            format_args!("getentropy failed: {error}"),
        ));
    }
    Ok(Builder::from_random_bytes(bytes).into_uuid())
}

fn format_uuid(uuid: &Uuid) -> Retained<NSString> {
    NSString::new(&format!("{uuid:X}"))
}

pub fn define_class() -> Result<()> {
    NS_UUID.define_class(NS_OBJECT.class(), |class| {
        methods! { adopt_secure_coding(class).adopt(intern_protocol(c"NSCopying"));
            "+UUID" (class: Class) -> Retained { class.send(&ALLOC, ())?.send(&INIT, ())? }
            "-init" (receiver: &Object) -> Retained<Receiver> { Retained::new(NS_UUID.get().init_state(receiver, generate_random_uuid()?)?) }
            "-encodeWithCoder:" (receiver: &Receiver, coder: Retained) { KeyedCoder(coder).encode_object("NS.uuid", Some(&format_uuid(receiver)))? }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Receiver> {
                let uuid = Uuid::try_parse(&KeyedCoder(coder).decode_string("NS.uuid")?);
                Retained::new(NS_UUID.get().init_state(receiver, uuid.map_err(|_| create_invalid_value_error("NS.uuid", "a UUID"))?)?)
            }
            "-UUIDString" (receiver: &Receiver) -> Retained<NSString> { format_uuid(receiver) }
            "-description" (receiver: &Receiver) -> Retained<NSString> { format_uuid(receiver) }
            "-isEqual:" (receiver: &Receiver, other: Option<Retained>) -> bool { has_equal_state(receiver, other) }
            "-hash" (receiver: &Receiver) -> usize { receiver.as_u128() as usize }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
        }
    })
}
