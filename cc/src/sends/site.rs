//! Recognizes the sends in clang's output.

use crate::arc;
use crate::llvm::{Builder, Call, Function, Ordering, Signature, Value};
use crate::metadata::read_selector_name;

/// Clang attaches this to each send: the selector's name, the name of the class or superclass if it
/// is known, and whether the receiver is a class.
const SEND_METADATA: &str = "GNUObjCMessageSend";
pub const LOOKUP_SUPER: &str = "objc_msg_lookup_super";
/// The offset of the class in `struct objc_super`.
pub const SUPER_CLASS_OFFSET: i64 = 8;

/// Returns `true` if `call` calls one of the routines that send to an object.
pub fn is_message_send(call: Call<'_>) -> bool {
    ["objc_msgSend", "objc_msgSend_stret", "objc_msgSend_fpret"]
        .iter()
        .any(|name| call.calls(name))
}

/// Returns the index of the selector argument, if `call` is a send or a lookup for one.
pub fn find_selector_index(call: Call<'_>) -> Option<usize> {
    let is_send = is_message_send(call) || call.find_metadata(SEND_METADATA).is_some();
    let is_lookup = call.callee().has_name_prefix("objc_msg_lookup");
    (is_send || is_lookup).then(|| call.signature().receiver_index() + 1)
}

/// Returns the call of `objc_msg_lookup_super` whose result `call` calls.
pub fn find_super_lookup(call: Call<'_>) -> Option<Call<'_>> {
    call.callee()
        .as_call()
        .filter(|lookup| lookup.calls(LOOKUP_SUPER))
}

/// The way in which a send finds its method.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SendKind<'m> {
    /// Through this variant of `objc_msgSend`.
    Object(Function<'m>),
    Super,
}

/// The properties of a send that its slow path depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SendShape<'m> {
    pub kind: SendKind<'m>,
    /// The signature of the method.
    pub signature: Signature<'m>,
    /// Whether ARC retains the result.
    pub retains_result: bool,
}

/// A send of a constant selector.
pub struct SendSite<'m> {
    pub call: Call<'m>,
    pub shape: SendShape<'m>,
    pub selector: Value<'m>,
    pub selector_name: String,
    /// Whether another send in the function has the same receiver, which is not `super`.
    pub is_receiver_reused: bool,
}

impl<'m> SendSite<'m> {
    /// Returns `None` unless `call` is a send that a direct call can replace.
    pub fn parse(call: Call<'m>) -> Option<Self> {
        let kind = match find_super_lookup(call) {
            Some(lookup) => (lookup.users().len() == 1).then_some(SendKind::Super)?,
            None => SendKind::Object(
                call.callee()
                    .as_function()
                    .filter(|_| is_message_send(call))?,
            ),
        };
        let (signature, retains_result) = (call.signature(), arc::retains_result(call));
        let is_replaceable = !signature.is_variadic
            && SendSite::is_replaceable(call)
            && call.bundle_count() == u32::from(retains_result)
            && !signature
                .parameters
                .iter()
                .chain([&signature.result])
                .any(|parameter| parameter.is_wide_vector());
        let &[receiver, selector] = call
            .arguments()
            .get(signature.receiver_index()..)?
            .first_chunk()?;
        let is_other_send = |other: Call<'m>| {
            other != call && is_message_send(other) && other.operand(0) == Some(receiver)
        };
        let is_receiver_reused = kind != SendKind::Super
            && !receiver.is_constant()
            && receiver
                .users()
                .into_iter()
                .filter_map(Value::as_call)
                .any(is_other_send);
        (is_replaceable && receiver.value_type() == selector.value_type()).then_some(SendSite {
            call,
            shape: SendShape {
                kind,
                signature,
                retains_result,
            },
            selector,
            selector_name: read_selector_name(selector)?,
            is_receiver_reused,
        })
    }

    /// Returns the current operand, which changes if an earlier send is replaced.
    pub fn receiver(&self) -> Value<'m> {
        self.call.arguments()[self.shape.signature.receiver_index()]
    }

    /// Returns `true` if a call of a method can be inlined in the position of `call`. In a function
    /// with debug information, that needs a location.
    pub fn is_replaceable(call: Call<'m>) -> bool {
        !call.is_must_tail()
            && (call.has_debug_location() || !call.block().function().has_debug_info())
    }

    /// Returns the name of the class at which a send to `super` starts, and whether the receiver
    /// is a class.
    pub fn read_superclass(&self) -> Option<(String, bool)> {
        let metadata = self.call.find_metadata(SEND_METADATA)?;
        Some((
            metadata.operand(1)?.read_string()?,
            metadata.operand(2)?.as_int()? != 0,
        ))
    }

    /// Returns `true` for `[super init]` in an instance method.
    pub fn is_super_init(&self) -> bool {
        let (shape, pointer) = (&self.shape, self.selector.value_type());
        shape.kind == SendKind::Super
            && self.selector_name == "init"
            && shape.signature == Signature::new(pointer, &[pointer; 2])
            && !shape.retains_result
            && self.read_superclass().is_some_and(|(_, is_meta)| !is_meta)
    }

    /// Calls `function` instead. For a send to `super`, the class is an additional last argument.
    pub fn replace(self, function: Function<'m>) {
        let (mut arguments, lookup) = (self.call.arguments(), find_super_lookup(self.call));
        if let Some(lookup) = lookup {
            let builder = Builder::from_instruction(*lookup);
            arguments.push(builder.load_pointer(
                builder.emit_offset_address(lookup.arguments()[0], SUPER_CLASS_OFFSET),
                Ordering::Plain,
            ));
        }
        // SAFETY: `self` is consumed, and its call was the only user of `lookup`.
        unsafe {
            self.call.replace(function, &arguments);
            lookup.inspect(|lookup| lookup.erase());
        }
    }
}
