//! Variadic methods, and the argument types that [`VaList::next_arg`] cannot read.
//!
//! Rust has no `long double`, so the code that reads or passes one uses the layout of `va_list`
//! that the platform's ABI specifies.

use std::ffi::{VaList, c_void};
use std::{mem, ptr};

use super::export::{ExportedMethod, Receiver};
use super::value::Family;
use super::{Result, Returned, Value, boundary};
use crate::class::{Id, Imp};

cfg_select! {
    target_arch = "x86_64" => {
        /// The System V `va_list`.
        #[repr(C)]
        struct RawVaList {
            integer_offset: u32,
            float_offset: u32,
            stack: *const u128,
            registers: *const u8,
        }

        impl RawVaList {
            /// A list whose register arguments have all been read.
            const EXHAUSTED: Self = Self {
                integer_offset: 6 * 8,
                float_offset: 6 * 8 + 8 * 16,
                stack: ptr::null(),
                registers: ptr::null(),
            };

            /// A `long double` is always passed on the stack.
            fn take_long_double_register(&mut self) -> Option<*const u128> {
                None
            }
        }
    }
    target_arch = "aarch64" => {
        /// The AAPCS64 `va_list`.
        #[repr(C)]
        struct RawVaList {
            stack: *const u128,
            integers_end: *const u8,
            floats_end: *const u128,
            integer_offset: i32,
            float_offset: i32,
        }

        impl RawVaList {
            /// A list whose register arguments have all been read.
            const EXHAUSTED: Self = Self {
                stack: ptr::null(),
                integers_end: ptr::null(),
                floats_end: ptr::null(),
                integer_offset: 0,
                float_offset: 0,
            };

            /// Returns the save address of the next vector register, or `None` if none remains.
            fn take_long_double_register(&mut self) -> Option<*const u128> {
                let offset = self.float_offset;
                (offset < 0).then(|| {
                    self.float_offset += 16;
                    self.floats_end.wrapping_byte_offset(offset as isize)
                })
            }
        }
    }
}

/// Additional operations on a [`VaList`].
pub trait VaListExt<'list> {
    /// Creates a list with one scalar argument of any type, stored at the start of `bits`.
    fn from_single_argument(bits: &'list u128) -> Self;

    /// Reads the next argument: an object, a pointer, or an integer of at most eight bytes.
    ///
    /// # Safety
    ///
    /// The next argument exists, and its low bytes are a valid `V`.
    unsafe fn read_argument<'a, V: Value>(&mut self) -> Result<V::Ref<'a>>;

    /// Reads the bits of the next argument.
    ///
    /// # Safety
    ///
    /// The next argument exists and is a `long double`.
    unsafe fn read_long_double(&mut self) -> u128;
}

impl<'list> VaListExt<'list> for VaList<'list> {
    fn from_single_argument(bits: &'list u128) -> Self {
        let list = RawVaList {
            stack: bits,
            ..RawVaList::EXHAUSTED
        };
        // SAFETY: both types have the layout of `va_list`, and `bits` outlives the result.
        unsafe { mem::transmute(list) }
    }

    unsafe fn read_argument<'a, V: Value>(&mut self) -> Result<V::Ref<'a>> {
        const { assert!(size_of::<V::Abi>() <= 8 && cfg!(target_endian = "little")) };
        // SAFETY: both ABIs pass every such argument in a pointer-sized slot, and the caller
        // guarantees that the next slot starts with a valid `V`.
        unsafe { V::lift(mem::transmute_copy(&self.next_arg::<*mut c_void>())) }
    }

    unsafe fn read_long_double(&mut self) -> u128 {
        // SAFETY: both types have the layout of `va_list`.
        let list = unsafe { &mut *ptr::from_mut(self).cast::<RawVaList>() };
        let address = list.take_long_double_register().unwrap_or_else(|| {
            let address = list.stack.map_addr(|address| address.next_multiple_of(16));
            list.stack = address.wrapping_add(1);
            address
        });
        // SAFETY: the caller guarantees that the next argument exists and is a `long double`.
        unsafe { address.read_unaligned() }
    }
}

impl ExportedMethod {
    /// Like [`ExportedMethod::new`], but the body reads its arguments from a `VaList`. The
    /// type encoding declares one object argument per colon in `name`.
    pub const fn new_variadic<X: Receiver, R: Returned, const FAMILY: u8, F>(
        name: &'static str,
        _: F,
    ) -> Self
    where
        F: for<'a> Fn(X::This<'a>, &'a mut VaList) -> Result<R> + Copy + 'static,
    {
        unsafe extern "C-unwind" fn enter_variadic_method<
            X: Receiver,
            R: Returned,
            const FAMILY: u8,
            F,
        >(
            receiver: Id,
            _selector: *const c_void,
            mut arguments: ...
        ) -> R::Abi
        where
            F: for<'a> Fn(X::This<'a>, &'a mut VaList) -> Result<R> + 'static,
        {
            // SAFETY: `receiver` has this method, so it is an instance or class of the kind of `X`.
            // `new_variadic` received a value of the zero-sized type `F`.
            unsafe {
                boundary::call_from_c(receiver, Family::ALL[FAMILY as usize], || {
                    mem::conjure_zst::<F>()(X::receiver_from_id(receiver)?, &mut arguments)
                })
            }
        }

        assert!(size_of::<F>() == 0, "the body must capture nothing");
        Self {
            name,
            is_receiver_valid: X::is_valid_for_class,
            encode_result: R::encode,
            arguments: None,
            get_imp: || Imp::from_function(enter_variadic_method::<X, R, FAMILY, F> as *const ()),
        }
    }
}
