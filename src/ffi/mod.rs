//! Calls and closures for signatures that are known only at run time.

mod library;
mod lower;
mod slot;

use std::ffi::{CStr, CString, c_void};
use std::ptr::{self, NonNull};

use once_cell::race::OnceBox;

use crate::class::Imp;
use crate::encoding::{self, Kind, Signature, Type};
use crate::selector::{Sel, hash_string};
use crate::sync::{AppendOnlyList, Trie};
use library::{Cif, load_library};
use lower::LoweredSignature;
pub use slot::{SizeMismatch, Slot};

/// The maximum total size in bytes of a call's arguments and result, which are on the stack.
const MAX_FRAME_SIZE: usize = 1 << 20;

/// The reason that a signature cannot be called.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the signature {0:?}: {1}")]
    Encoding(CString, encoding::Error),
    #[error("the signature {0:?} takes more than {MAX_FRAME_SIZE} bytes")]
    TooLarge(CString),
    #[error("a value of type `{0}` cannot be passed by its encoding alone")]
    Unsupported(String),
    #[error(
        "argument {index} of the signature {types:?} has {size} bytes, which its encoding \
         {encoding:?} does not describe, so its calling convention is unknown"
    )]
    AmbiguousLayout {
        types: CString,
        index: usize,
        encoding: CString,
        size: usize,
    },
    #[error("calls by signature need libffi 3.4 or later (Debian's libffi8): {0}")]
    Library(String),
}

/// Loads libffi before its first use. A failure is reported at that first use.
pub fn preload_library() {
    let _ = load_library();
}

/// A signature with its frame layout. Like a selector, it is interned and never freed, unless it
/// belongs to an [`OwnedInterface`].
pub struct CallInterface {
    pub types: &'static CStr,
    pub result: Slot,
    pub arguments: Box<[Slot]>,
    pub frame_size: usize,
    lowered: OnceBox<Result<LoweredSignature, Error>>,
}

static INTERFACES_BY_HASH: Trie<AppendOnlyList<CallInterface>> = Trie::new();

/// A [`CallInterface`] that is freed when dropped.
pub struct OwnedInterface(NonNull<CallInterface>);

// SAFETY: it owns a `CallInterface`, which is `Send`.
unsafe impl Send for OwnedInterface {}
// SAFETY: it owns a `CallInterface`, which is `Sync`.
unsafe impl Sync for OwnedInterface {}

impl OwnedInterface {
    pub fn new(types: &CStr) -> Result<Self, Error> {
        CallInterface::new(types).map(|interface| Self(Box::into_non_null(Box::new(interface))))
    }

    /// # Safety
    ///
    /// Neither the result nor a reference that is copied from it is used after `self` is dropped.
    pub unsafe fn get(&self) -> &'static CallInterface {
        // SAFETY: only `drop` frees the interface.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for OwnedInterface {
    fn drop(&mut self) {
        // SAFETY: `new` leaked the interface and its `types`, and no user of `get` remains.
        unsafe {
            let types = ptr::from_ref(Box::from_non_null(self.0).types);
            drop(Box::from_raw(types.cast_mut()));
        }
    }
}

impl CallInterface {
    /// Returns the interface for `types`, if it is already interned.
    pub fn find_interned(types: &CStr) -> Option<&'static CallInterface> {
        let candidates = INTERFACES_BY_HASH.get(hash_string(types) as usize)?;
        candidates.iter().find(|interface| interface.types == types)
    }

    pub fn from_types(types: &CStr) -> Result<&'static CallInterface, Error> {
        if let Some(interface) = CallInterface::find_interned(types) {
            return Ok(interface);
        }
        let interface = CallInterface::new(types)?;
        Ok(INTERFACES_BY_HASH
            .get_or_insert_with(hash_string(types) as usize, AppendOnlyList::new)
            .push(interface))
    }

    /// Validates `types`, and creates an interface that refers to a leaked copy of it.
    fn new(types: &CStr) -> Result<CallInterface, Error> {
        let encoding_error = |cause| Error::Encoding(types.into(), cause);
        let signature = Signature::parse(types.to_bytes()).map_err(encoding_error)?;
        let mut value_types = signature.arguments().chain([signature.return_type()]);
        let size = value_types.try_fold(0, |sum: usize, ty| {
            Ok(sum.saturating_add(ty.layout().map_err(encoding_error)?.size()))
        })?;
        let declared_sizes = signature.compute_declared_sizes().unwrap_or_default();
        if size.max(declared_sizes.iter().sum()) > MAX_FRAME_SIZE {
            return Err(Error::TooLarge(types.into()));
        }
        let types = Box::leak(types.into());
        Ok(CallInterface::compute_layout(types, &declared_sizes))
    }

    /// Returns the interface of a typed selector, such as a method's.
    #[inline]
    pub fn from_sel(sel: Sel) -> Result<&'static CallInterface, Error> {
        static BY_SEL: Trie<&CallInterface> = Trie::new();
        match BY_SEL.get(sel.address()) {
            Some(interface) => Ok(interface),
            None => CallInterface::from_types(sel.types().unwrap_or_default())
                .map(|interface| *BY_SEL.get_or_insert_with(sel.address(), || interface)),
        }
    }

    fn compute_layout(types: &'static CStr, declared_sizes: &[usize]) -> CallInterface {
        let mut frame_size = 0;
        let mut allocate_slot = |ty: Type<'static>, declared_size| {
            let slot = Slot::new(ty, declared_size, frame_size);
            // A value may be copied with its encoded size, and libffi copies whole registers.
            let capacity = ty.layout().map_or(0, |layout| layout.size()).max(slot.size);
            frame_size += capacity.max(1).next_multiple_of(size_of::<FrameUnit>());
            slot
        };
        let signature = Signature::parse(types.to_bytes()).expect("`new` validated the signature");
        CallInterface {
            types,
            result: allocate_slot(signature.return_type(), None),
            arguments: (signature.arguments().enumerate())
                .map(|(index, ty)| allocate_slot(ty, declared_sizes.get(index).copied()))
                .collect(),
            frame_size,
            lowered: OnceBox::new(),
        }
    }

    #[inline]
    fn get_or_lower(&self) -> Result<&LoweredSignature, Error> {
        // Called outside the `OnceBox`, because a load failure may be transient.
        load_library()?;
        let lowered = self
            .lowered
            .get_or_init(|| Box::new(LoweredSignature::new(self)));
        lowered.as_ref().map_err(Error::clone)
    }

    /// Returns `true` if the caller passes a buffer for the result, as for `objc_msgSend_stret`.
    pub fn returns_in_memory(&self) -> Result<bool, Error> {
        Ok(self.get_or_lower()?.returns_in_memory)
    }

    /// Creates an IMP with this signature that passes each call to `handler`. It is never freed.
    pub fn create_imp<H: Handler>(&'static self, handler: H) -> Result<Imp, Error> {
        unsafe extern "C-unwind" fn dispatch_to_handler<H: Handler>(
            _: &Cif,
            result: *mut u8,
            values: *const *const u8,
            context: *const c_void,
        ) {
            // SAFETY: `create_imp` leaked `context`, and libffi passes one value for each part.
            unsafe {
                let (interface, handler) = &*context.cast::<(&CallInterface, H)>();
                let parts = interface.get_or_lower().unwrap_unchecked().parts.iter();
                let frame = Frame::new(interface);
                for (index, part) in parts.enumerate() {
                    let destination = frame.base_ptr().add(part.offset);
                    ptr::copy_nonoverlapping(*values.add(index), destination, part.size);
                }
                handler.handle_call(frame, ReturnBuffer(result, &interface.result));
            }
        }

        let cif = &self.get_or_lower()?.cif;
        let context = Box::into_raw(Box::new((self, handler)));
        // SAFETY: `dispatch_to_handler::<H>` expects this type of `context`, and neither `context`
        // nor `cif` is ever freed.
        let imp = unsafe {
            load_library()?.create_closure(cif, dispatch_to_handler::<H>, context.cast())
        }?;
        INTERFACES_BY_IMP.get_or_insert_with(imp.address(), || self);
        Ok(imp)
    }

    /// Returns the interface for which [`CallInterface::create_imp`] created `imp`, if any.
    #[inline]
    pub fn from_imp(imp: Imp) -> Option<&'static CallInterface> {
        INTERFACES_BY_IMP.get(imp.address()).copied()
    }
}

static INTERFACES_BY_IMP: Trie<&CallInterface> = Trie::new();

/// Handles the calls to an IMP from [`CallInterface::create_imp`].
pub trait Handler: Send + Sync + 'static {
    /// # Safety
    ///
    /// `frame` contains the arguments of a call.
    unsafe fn handle_call(&self, frame: Frame, return_buffer: ReturnBuffer);
}

/// The buffer to which a [`Handler`] writes its result.
pub struct ReturnBuffer(*mut u8, &'static Slot);

impl ReturnBuffer {
    /// Copies the result from `frame`, which must have the same interface.
    pub fn write_result(self, frame: &Frame) {
        let ReturnBuffer(destination, slot) = self;
        assert!(ptr::eq(slot, &frame.interface.result));
        // SAFETY: libffi's buffer fits the result, and a small integer must be widened to a word.
        unsafe {
            match slot.kind {
                _ if slot.may_be_wide_enum() => {
                    ptr::copy_nonoverlapping(frame.result_ptr(), destination, size_of::<u64>());
                }
                Kind::Integer(encoding::Integer { size: ..8, .. }) | Kind::Bool => {
                    let word = read_integer(slot.kind, frame.result_ptr()) as u64;
                    destination.cast::<u64>().write(word);
                }
                _ => ptr::copy_nonoverlapping(frame.result_ptr(), destination, slot.size),
            }
        }
    }
}

/// Reads a [`Kind::Integer`] or a [`Kind::Bool`] from `source`.
///
/// # Safety
///
/// `source` points to an initialized value of type `kind`.
#[inline]
pub unsafe fn read_integer(kind: Kind<'_>, source: *const u8) -> i128 {
    let encoding::Integer { size, signed } = match kind {
        Kind::Integer(integer) => integer,
        _ => encoding::Integer {
            size: 1,
            signed: false,
        },
    };
    // SAFETY: `source` is valid for reading `size` bytes.
    unsafe {
        match (size, signed) {
            (1, true) => source.cast::<i8>().read().into(),
            (1, false) => source.read().into(),
            (2, true) => source.cast::<i16>().read_unaligned().into(),
            (2, false) => source.cast::<u16>().read_unaligned().into(),
            (4, true) => source.cast::<i32>().read_unaligned().into(),
            (4, false) => source.cast::<u32>().read_unaligned().into(),
            (8, true) => source.cast::<i64>().read_unaligned().into(),
            (8, false) => source.cast::<u64>().read_unaligned().into(),
            _ => source.cast::<i128>().read_unaligned(),
        }
    }
}

/// Writes `value` as an integer of type `kind`. Returns `false`, without writing, if it is out of
/// range.
///
/// # Safety
///
/// `destination` is valid for writing a value of type `kind`.
#[inline]
#[must_use]
pub unsafe fn write_integer(kind: Kind<'_>, value: i128, destination: *mut u8) -> bool {
    const { assert!(cfg!(target_endian = "little")) };
    let bytes = value.to_le_bytes();
    let (size, is_valid) = match kind {
        Kind::Integer(integer) => (integer.size, integer.signed || value >= 0),
        _ => (1, matches!(value, 0 | 1)),
    };
    // SAFETY: no integer is wider than `i128`, and `destination` is valid for `size` bytes.
    unsafe {
        let fits = is_valid && read_integer(kind, bytes.as_ptr()) == value;
        if fits {
            ptr::copy_nonoverlapping(bytes.as_ptr(), destination, size);
        }
        fits
    }
}

/// The allocation unit of a frame, aligned for any value.
type FrameUnit = std::cell::Cell<u128>;

/// The arguments and the result of one call, initially zeroed.
pub struct Frame {
    pub interface: &'static CallInterface,
    units: smallvec::SmallVec<FrameUnit, 8>,
}

impl Frame {
    #[inline]
    pub fn new(interface: &'static CallInterface) -> Frame {
        let units = std::iter::repeat_n(
            FrameUnit::new(0),
            interface.frame_size / size_of::<FrameUnit>(),
        )
        .collect();
        Frame { interface, units }
    }

    #[inline]
    fn base_ptr(&self) -> *mut u8 {
        self.units.as_ptr().cast_mut().cast()
    }

    /// Returns the address of the result, which is valid until the frame is moved.
    #[inline]
    pub fn result_ptr(&self) -> *mut u8 {
        self.base_ptr()
    }

    /// Sign-extends a result that was written as an `int`, because the caller may read it as a
    /// 64-bit enum.
    pub fn extend_result(&self) {
        if self.interface.result.may_be_wide_enum() {
            let (unit, bits) = (&self.units[0], self.units[0].get());
            unit.set(i128::from(bits as i32).cast_unsigned());
        }
    }

    /// Returns the address of argument `index`, which is valid until the frame is moved.
    #[inline]
    pub fn argument_ptr(&self, index: usize) -> *mut u8 {
        let offset = self.interface.arguments[index].offset;
        self.base_ptr().wrapping_add(offset)
    }

    /// Calls `imp` with the frame's arguments, and stores the result. Exceptions propagate.
    ///
    /// # Safety
    ///
    /// `imp` has the frame's signature, and the arguments are valid for it.
    #[inline]
    pub unsafe fn call(&self, imp: Imp) -> Result<(), Error> {
        let lowered = self.interface.get_or_lower()?;
        let part_address = |part: &lower::ArgumentPart| self.base_ptr().wrapping_add(part.offset);
        // libffi may overwrite this list.
        let mut values: smallvec::SmallVec<_, 8> = lowered.parts.iter().map(part_address).collect();
        // SAFETY: `imp` has the signature in `lowered.cif`, and `values` points to its arguments.
        unsafe {
            (load_library()?.call)(&lowered.cif, imp, self.result_ptr(), values.as_mut_ptr())
        };
        Ok(())
    }
}
