//! Modules, with their types, constants and globals.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::{iter, ptr, slice};

use super::api::{Api, Ref};
use super::{Function, Library, Linkage, Value, define_handle, ffi};
use crate::Error;

/// A module and the context that owns it.
pub struct Module<'l> {
    pub(super) api: &'l Api,
    pub(super) context: Ref,
    pub(super) raw: Ref,
    diagnostics: Box<Diagnostics<'l>>,
}

/// The state of the diagnostic handler, without which LLVM exits the process on an error.
struct Diagnostics<'l> {
    api: &'l Api,
    last_message: RefCell<String>,
}

unsafe extern "C" fn record_diagnostic(info: Ref, diagnostics: Ref) {
    // SAFETY: `Module::link` registered this pointer, and the module disposes of its context first.
    let diagnostics = unsafe { &*diagnostics.cast::<Diagnostics<'_>>() };
    let message = ffi!(diagnostics, LLVMGetDiagInfoDescription(info));
    // SAFETY: LLVM allocated `message` for the caller.
    diagnostics
        .last_message
        .replace(unsafe { take_message(message, diagnostics.api.LLVMDisposeMessage) });
}

/// # Safety
///
/// `message` is a C string that `dispose` frees.
unsafe fn take_message(message: *mut c_char, dispose: unsafe extern "C" fn(*mut c_char)) -> String {
    // SAFETY: `message` is a C string, and is not used after `dispose`.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        dispose(message);
        text
    }
}

pub(super) fn to_c_string(name: &str) -> CString {
    CString::new(name).expect("a symbol name contains no NUL")
}

impl<'l> Module<'l> {
    /// Parses `inputs`, and links them into one module.
    pub fn link(library: &'l Library, inputs: &[&[u8]]) -> Result<Self, Error> {
        let api = &library.api;
        let mut module = Module {
            api,
            context: ffi!(library, LLVMContextCreate()),
            raw: ptr::null_mut(),
            diagnostics: Box::new(Diagnostics {
                api,
                last_message: RefCell::default(),
            }),
        };
        let diagnostics = ptr::from_ref(&*module.diagnostics).cast_mut().cast();
        ffi!(
            module,
            LLVMContextSetDiagnosticHandler(module.context, record_diagnostic, diagnostics)
        );
        for (index, input) in inputs.iter().enumerate() {
            let buffer = ffi!(
                module,
                LLVMCreateMemoryBufferWithMemoryRangeCopy(
                    input.as_ptr(),
                    input.len(),
                    c"".as_ptr()
                )
            );
            let mut parsed = ptr::null_mut();
            let has_failed = ffi!(
                module,
                LLVMParseBitcodeInContext2(module.context, buffer, &mut parsed)
            ) != 0;
            ffi!(module, LLVMDisposeMemoryBuffer(buffer));
            if has_failed {
                return Err(Error::InvalidBitcode(
                    index,
                    module.diagnostics.last_message.take(),
                ));
            } else if index == 0 {
                module.raw = parsed;
            } else if ffi!(module, LLVMLinkModules2(module.raw, parsed)) != 0 {
                return Err(Error::Link(index, module.diagnostics.last_message.take()));
            }
        }
        if inputs.is_empty() {
            Err(Error::NoInput)
        } else {
            Ok(module)
        }
    }

    pub fn write_bitcode(&self) -> Vec<u8> {
        let buffer = ffi!(self, LLVMWriteBitcodeToMemoryBuffer(self.raw));
        let (start, len) = (
            ffi!(self, LLVMGetBufferStart(buffer)),
            ffi!(self, LLVMGetBufferSize(buffer)),
        );
        // SAFETY: `buffer` owns `len` bytes at `start`.
        let bitcode = unsafe { slice::from_raw_parts(start, len) }.to_vec();
        ffi!(self, LLVMDisposeMemoryBuffer(buffer));
        bitcode
    }

    pub fn verify(&self) -> Result<(), Error> {
        const RETURN_STATUS: u32 = 2;
        let mut message = ptr::null_mut();
        let is_valid = ffi!(
            self,
            LLVMVerifyModule(self.raw, RETURN_STATUS, &mut message)
        ) == 0;
        // SAFETY: LLVM allocates `message` whatever the result.
        is_valid.ok_or(Error::InvalidIr(unsafe {
            take_message(message, self.api.LLVMDisposeMessage)
        }))
    }

    /// Runs `pipeline`, which has the syntax of `opt -passes`.
    pub fn run_passes(&mut self, pipeline: &str, should_vectorize: bool) -> Result<(), Error> {
        const DEFAULT_LEVEL: u32 = 2;
        let (triple, mut target, mut message) =
            (self.triple().as_ptr(), ptr::null_mut(), ptr::null_mut());
        if ffi!(
            self,
            LLVMGetTargetFromTriple(triple, &mut target, &mut message)
        ) != 0
        {
            // SAFETY: LLVM allocates `message` on failure.
            return Err(Error::Passes(unsafe {
                take_message(message, self.api.LLVMDisposeMessage)
            }));
        }
        // Each function's attributes select its CPU and features.
        let machine = ffi!(
            self,
            LLVMCreateTargetMachine(
                target,
                triple,
                c"".as_ptr(),
                c"".as_ptr(),
                DEFAULT_LEVEL,
                0,
                0
            )
        );
        let (options, enabled) = (
            ffi!(self, LLVMCreatePassBuilderOptions()),
            should_vectorize.into(),
        );
        ffi!(
            self,
            LLVMPassBuilderOptionsSetLoopInterleaving(options, enabled)
        );
        ffi!(
            self,
            LLVMPassBuilderOptionsSetLoopVectorization(options, enabled)
        );
        ffi!(
            self,
            LLVMPassBuilderOptionsSetSLPVectorization(options, enabled)
        );
        ffi!(
            self,
            LLVMPassBuilderOptionsSetLoopUnrolling(options, enabled)
        );
        let error = ffi!(
            self,
            LLVMRunPasses(self.raw, to_c_string(pipeline).as_ptr(), machine, options)
        );
        ffi!(self, LLVMDisposePassBuilderOptions(options));
        ffi!(self, LLVMDisposeTargetMachine(machine));
        if error.is_null() {
            return Ok(());
        }
        let message = ffi!(self, LLVMGetErrorMessage(error));
        // SAFETY: LLVM allocated `message` for the caller.
        Err(Error::Passes(unsafe {
            take_message(message, self.api.LLVMDisposeErrorMessage)
        }))
    }

    pub fn triple(&self) -> &CStr {
        let triple = ffi!(self, LLVMGetTarget(self.raw));
        // SAFETY: the module owns the C string `triple`, and nothing changes it.
        unsafe { CStr::from_ptr(triple) }
    }

    pub fn void_type(&self) -> Type<'_> {
        Type::new(self, ffi!(self, LLVMVoidTypeInContext(self.context)))
    }

    pub fn int_type(&self, bits: u32) -> Type<'_> {
        Type::new(self, ffi!(self, LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn pointer_type(&self) -> Type<'_> {
        Type::new(self, ffi!(self, LLVMPointerTypeInContext(self.context, 0)))
    }

    pub fn struct_type(&self, fields: &[Type<'_>]) -> Type<'_> {
        let fields: Vec<_> = fields.iter().map(|field| field.raw).collect();
        Type::new(
            self,
            ffi!(
                self,
                LLVMStructTypeInContext(self.context, fields.as_ptr(), fields.len() as u32, 0)
            ),
        )
    }

    pub fn const_int(&self, bits: u32, value: u64) -> Value<'_> {
        self.int_type(bits).const_int(value)
    }

    pub fn const_struct(&self, fields: &[Value<'_>]) -> Value<'_> {
        let fields = to_raw_constants(fields);
        Value::new(
            self,
            ffi!(
                self,
                LLVMConstStructInContext(self.context, fields.as_ptr(), fields.len() as u32, 0)
            ),
        )
    }

    /// Returns the constant `target - base` as an `i32`, which needs no dynamic relocation.
    pub fn const_relative_offset(&self, target: Value<'_>, base: Value<'_>) -> Value<'_> {
        assert!(target.is_constant() && base.is_constant());
        let [target, base] = [target, base]
            .map(|value| ffi!(self, LLVMConstPtrToInt(value.raw, self.int_type(64).raw)));
        Value::new(
            self,
            ffi!(
                self,
                LLVMConstTrunc(
                    ffi!(self, LLVMConstSub(target, base)),
                    self.int_type(32).raw
                )
            ),
        )
    }

    pub fn globals(&self) -> impl Iterator<Item = Value<'_>> {
        iter::successors(
            Value::from_nullable(self, ffi!(self, LLVMGetFirstGlobal(self.raw))),
            |global| Value::from_nullable(self, ffi!(self, LLVMGetNextGlobal(global.raw))),
        )
    }

    pub fn find_global(&self, name: &str) -> Option<Value<'_>> {
        Value::from_nullable(
            self,
            ffi!(
                self,
                LLVMGetNamedGlobal(self.raw, to_c_string(name).as_ptr())
            ),
        )
    }

    /// Adds a variable without an initializer. LLVM appends a suffix to a `name` that is in use.
    pub fn add_global(&self, name: &str, value_type: Type<'_>, linkage: Linkage) -> Value<'_> {
        let global = Value::new(
            self,
            ffi!(
                self,
                LLVMAddGlobal(self.raw, value_type.raw, to_c_string(name).as_ptr())
            ),
        );
        global.set_linkage(linkage);
        global
    }

    /// Returns the functions that have a body.
    pub fn defined_functions(&self) -> Vec<Function<'_>> {
        self.functions()
            .filter(|function| !function.is_declaration())
            .collect()
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let wrap = |raw| Value::from_nullable(self, raw)?.as_function();
        iter::successors(
            wrap(ffi!(self, LLVMGetFirstFunction(self.raw))),
            move |function| wrap(ffi!(self, LLVMGetNextFunction(function.raw))),
        )
    }

    pub fn find_function(&self, name: &str) -> Option<Function<'_>> {
        Value::from_nullable(
            self,
            ffi!(
                self,
                LLVMGetNamedFunction(self.raw, to_c_string(name).as_ptr())
            ),
        )?
        .as_function()
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        ffi!(self, LLVMContextDispose(self.context));
    }
}

fn to_raw_constants(values: &[Value<'_>]) -> Vec<Ref> {
    assert!(values.iter().all(|value| value.is_constant()));
    values.iter().map(|value| value.raw).collect()
}

define_handle! {
    /// An LLVM type.
    Type
}

impl<'m> Type<'m> {
    pub fn const_null(self) -> Value<'m> {
        Value::new(self.module, ffi!(self.module, LLVMConstNull(self.raw)))
    }

    pub fn const_int(self, value: u64) -> Value<'m> {
        const INTEGER_KIND: u32 = 8;
        assert_eq!(ffi!(self.module, LLVMGetTypeKind(self.raw)), INTEGER_KIND);
        Value::new(
            self.module,
            ffi!(self.module, LLVMConstInt(self.raw, value, 0)),
        )
    }

    pub fn const_array(self, elements: &[Value<'m>]) -> Value<'m> {
        let elements = to_raw_constants(elements);
        Value::new(
            self.module,
            ffi!(
                self.module,
                LLVMConstArray2(self.raw, elements.as_ptr(), elements.len() as u64)
            ),
        )
    }

    pub fn to_array_type(self, len: usize) -> Type<'m> {
        Type::new(
            self.module,
            ffi!(self.module, LLVMArrayType2(self.raw, len as u64)),
        )
    }

    pub fn is_void(self) -> bool {
        self == self.module.void_type()
    }

    /// Returns `true` for a vector whose calling convention depends on the CPU features.
    pub fn is_wide_vector(self) -> bool {
        const VECTOR_KIND: u32 = 13;
        const SCALABLE_VECTOR_KIND: u32 = 17;
        let module = self.module;
        match ffi!(module, LLVMGetTypeKind(self.raw)) {
            VECTOR_KIND => {
                ffi!(
                    module,
                    LLVMABISizeOfType(ffi!(module, LLVMGetModuleDataLayout(module.raw)), self.raw)
                ) > 16
            }
            kind => kind == SCALABLE_VECTOR_KIND,
        }
    }
}
