//! Argument lists and their conversion to and from the C ABI.

use super::value::{Family, ValueKind};
use super::{Dynamic, Result, Returned, Value, boundary};
use crate::class::{Id, Imp};

/// The arguments of a message: `()`, one [`Value`], or a tuple of up to twelve.
///
/// # Safety
///
/// This trait must not be implemented outside this crate.
pub unsafe trait Arguments: Sized + 'static {
    /// The arguments as they are passed, with objects and strings borrowed.
    type Refs<'a>: Copy;
    #[doc(hidden)]
    const VALUE_KINDS: &'static [ValueKind];
    /// Whether the C ABI is guaranteed to pass all arguments in registers, after `self` and `_cmd`.
    #[doc(hidden)]
    const IN_REGISTERS: bool;

    #[doc(hidden)]
    fn encode(out: &mut String);
    #[doc(hidden)]
    fn as_args(&self) -> Self::Refs<'_>;
    /// Converts `values`. The error describes the wrong count or the invalid argument.
    #[doc(hidden)]
    fn from_dynamic(values: &[Dynamic]) -> Result<Self, String>;
    /// Calls `imp`, which must have this signature, with the C ABI.
    #[doc(hidden)]
    unsafe fn call_c<T>(imp: Imp, receiver: Id, cmd: usize, arguments: Self::Refs<'_>) -> T;
    /// Calls `imp`, the invoke function of `block`, which must have this signature.
    #[doc(hidden)]
    unsafe fn call_block<T>(imp: Imp, block: Id, arguments: Self::Refs<'_>) -> T;
    /// Returns a C entry point with this signature that calls handler `H`.
    #[doc(hidden)]
    fn get_c_entry<R: Returned, H: Handler<Self, R>>() -> Imp;
}

/// The body of a C entry point.
pub trait Handler<A: Arguments, R> {
    /// Returns the method family for a call whose `_cmd` argument is `cmd`.
    unsafe fn get_family(cmd: usize) -> Family;
    unsafe fn handle_call(receiver: Id, cmd: usize, arguments: A::Refs<'_>) -> Result<R>;
}

/// Returns an upper bound on the number of registers that a value of `size` bytes occupies.
const fn count_registers(size: usize) -> usize {
    if size <= 16 { size.div_ceil(8) } else { 1 << 8 }
}

fn convert_argument<V: Value>(value: &Dynamic, argument_number: usize) -> Result<V, String> {
    V::from_dynamic(value)
        .ok_or_else(|| format_type_error(value, argument_number, std::any::type_name::<V>()))
}

#[cold]
fn format_type_error(value: &Dynamic, argument_number: usize, expected: &str) -> String {
    format!("argument {argument_number} must be {expected}, not {value:?}")
}

#[cold]
fn format_count_error(expected: usize, actual: usize) -> String {
    format!("expected {expected} arguments, found {actual}")
}

/// Implements `Arguments`. One parenthesized type is not a tuple, so a single argument is
/// unwrapped.
macro_rules! impl_arguments {
    ($($name:ident: $type:ident),*) => {
        #[allow(unused_parens, unused_variables, unused_mut, unused_unsafe, clippy::unused_unit, clippy::double_parens, clippy::needless_question_mark, clippy::too_many_arguments, clippy::extra_unused_lifetimes)]
        // SAFETY: each argument is encoded and passed by its own `Value` implementation.
        unsafe impl<$($type: Value),*> Arguments for ($($type),*) {
            type Refs<'a> = ($($type::Ref<'a>),*);
            const VALUE_KINDS: &'static [ValueKind] = &[$(<$type as Value>::VALUE_KIND),*];
            const IN_REGISTERS: bool = 0 $(+ count_registers(size_of::<<$type as Value>::Abi>()))* <= 4;

            fn encode(out: &mut String) {
                $(<$type as Value>::encode(out);)*
            }

            fn as_args(&self) -> Self::Refs<'_> {
                let ($($name),*) = self;
                ($(Value::as_arg($name)),*)
            }

            fn from_dynamic(values: &[Dynamic]) -> Result<Self, String> {
                let [$($name),*] = values else {
                    return Err(format_count_error(Self::VALUE_KINDS.len(), values.len()));
                };
                let mut numbers = 1_usize..;
                Ok(($(convert_argument::<$type>($name, numbers.next().unwrap_or_default())?),*))
            }

            #[inline]
            unsafe fn call_c<T>(imp: Imp, receiver: Id, cmd: usize, ($($name),*): Self::Refs<'_>) -> T {
                // SAFETY: the caller guarantees that `imp` has this signature.
                unsafe {
                    let code: unsafe extern "C-unwind" fn(Id, usize $(, <$type as Value>::Abi)*) -> T = imp.cast();
                    code(receiver, cmd $(, $type::lower($name))*)
                }
            }

            #[inline]
            unsafe fn call_block<T>(imp: Imp, block: Id, ($($name),*): Self::Refs<'_>) -> T {
                // SAFETY: the caller guarantees that `imp` has this block signature.
                unsafe {
                    let code: unsafe extern "C-unwind" fn(Id $(, <$type as Value>::Abi)*) -> T = imp.cast();
                    code(block $(, $type::lower($name))*)
                }
            }

            fn get_c_entry<R: Returned, H: Handler<Self, R>>() -> Imp {
                /// Generic only in the signature, unlike `enter_from_c`.
                #[inline(always)]
                unsafe fn lift_arguments<'a $(, $type: Value)*>($($name: <$type as Value>::Abi),*) -> Result<($($type::Ref<'a>),*)> {
                    // SAFETY: the caller guarantees that the arguments are valid for `'a`.
                    unsafe { Ok(($($type::lift($name)?),*)) }
                }

                unsafe extern "C-unwind" fn enter_from_c<R: Returned, H: Handler<($($type),*), R> $(, $type: Value)*>(
                    receiver: Id, cmd: usize $(, $name: <$type as Value>::Abi)*
                ) -> R::Abi {
                    // SAFETY: the C caller must pass a live `receiver` and valid arguments.
                    unsafe {
                        boundary::call_from_c(receiver, H::get_family(cmd), move || match lift_arguments::<$($type),*>($($name),*) {
                            Ok(arguments) => H::handle_call(receiver, cmd, arguments),
                            Err(error) => Err(error),
                        })
                    }
                }
                Imp::from_function(enter_from_c::<R, H $(, $type)*> as *const ())
            }
        }
    };
}

macro_rules! impl_arguments_up_to {
    () => { impl_arguments!(); };
    ($name:ident: $type:ident $(, $names:ident: $types:ident)*) => {
        impl_arguments!($name: $type $(, $names: $types)*);
        impl_arguments_up_to!($($names: $types),*);
    };
}

impl_arguments_up_to!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, i: I, j: J, k: K, l: L, m: M);
