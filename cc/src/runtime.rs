//! Declares the runtime's symbols in a module, and defines the helper functions of generated code.
//!
//! The C API cannot split a block. So a rewrite that needs control flow replaces an instruction
//! with a call of an [`Helper::Inline`] function, and LLVM's inliner expands it. The inliner also
//! converts calls to invokes, and assigns debug locations.

use crate::layout;
use crate::llvm::{
    BinaryOp, Builder, Function, Linkage, Module, Opcode, Ordering, Predicate, Signature, Value,
};

const _: () = {
    let tested_bits =
        layout::INFO_REF_COUNT_MASK | layout::INFO_FLAGS_COMPUTED | layout::INFO_DEFAULT_INIT;
    assert!(
        tested_bits & !(0xffff_ffff << 16) == 0,
        "`emit_matches_info` loads only bits 16 to 47"
    );
};

/// A supported CPU architecture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cpu {
    X86_64,
    Aarch64,
}

impl Cpu {
    pub fn from_module(module: &Module<'_>) -> Option<Cpu> {
        let triple = module.triple().to_str().ok()?;
        let is_64_bit_linux = triple.contains("-linux") && !triple.ends_with("32");
        match triple.split('-').next().filter(|_| is_64_bit_linux)? {
            "x86_64" => Some(Cpu::X86_64),
            "aarch64" => Some(Cpu::Aarch64),
            _ => None,
        }
    }
}

/// How a helper function is emitted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Helper {
    /// Expanded at every call.
    Inline,
    /// Out of line, with one copy for each image. The name must identify the code.
    Shared,
    /// Out of line, rarely called, and private to the module.
    Cold,
}

/// The runtime's interface, as seen from one module.
pub struct Runtime<'m> {
    pub module: &'m Module<'m>,
    pub cpu: Cpu,
    /// A function that has the command line's code generation attributes.
    attribute_source: Option<Function<'m>>,
}

impl<'m> Runtime<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Runtime {
            module,
            cpu: Cpu::from_module(module).expect("`is_supported` checked the target"),
            attribute_source: module
                .functions()
                .find(|function| function.has_attribute("uwtable")),
        }
    }

    /// Returns the signature with `parameter_count` pointers, and a pointer or no result.
    pub fn pointer_signature(&self, parameter_count: usize, has_result: bool) -> Signature<'m> {
        let pointer = self.module.pointer_type();
        Signature::new(
            if has_result {
                pointer
            } else {
                self.module.void_type()
            },
            &vec![pointer; parameter_count],
        )
    }

    /// Returns the external function `name`, declaring it with `signature` if necessary.
    pub fn declare(&self, name: &str, signature: &Signature<'m>) -> Function<'m> {
        self.module
            .find_function(name)
            .unwrap_or_else(|| self.module.add_function(name, signature, Linkage::External))
    }

    /// Calls the external function `name`, whose parameters are pointers. The program may have
    /// declared it with another type.
    pub fn call(
        &self,
        builder: &Builder<'m>,
        name: &str,
        arguments: &[Value<'m>],
        has_result: bool,
    ) -> crate::llvm::Call<'m> {
        let signature = self.pointer_signature(arguments.len(), has_result);
        builder.call_pointer(&signature, *self.declare(name, &signature), arguments, None)
    }

    /// Adds a function that has no body yet.
    pub fn add_helper(&self, name: &str, signature: &Signature<'m>, kind: Helper) -> Function<'m> {
        let (linkage, attributes): (_, &[_]) = match kind {
            Helper::Inline => (Linkage::Internal, &["alwaysinline"]),
            Helper::Shared => (Linkage::PerImage, &["noinline"]),
            Helper::Cold => (Linkage::Internal, &["noinline", "cold"]),
        };
        let function = self.module.add_function(name, signature, linkage);
        function.add_attributes(attributes);
        self.copy_attributes(function);
        function
    }

    /// Copies the unwind table and hardening attributes of the module's functions to `function`.
    pub fn copy_attributes(&self, function: Function<'m>) {
        if let Some(source) = self.attribute_source {
            function.copy_code_generation_attributes(source);
        }
    }

    /// Adds a function whose body `emit_body` emits, given the parameters.
    pub fn define(
        &self,
        name: &str,
        signature: &Signature<'m>,
        kind: Helper,
        emit_body: impl FnOnce(&Builder<'m>, &[Value<'m>]),
    ) -> Function<'m> {
        let function = self.add_helper(name, signature, kind);
        emit_body(
            &Builder::from_block_end(function.append_block()),
            &function.parameters(),
        );
        function
    }

    /// Like [`Runtime::define`], but returns the function `name` if it exists.
    pub fn get_or_define(
        &self,
        name: &str,
        signature: &Signature<'m>,
        kind: Helper,
        emit_body: impl FnOnce(&Builder<'m>, &[Value<'m>]),
    ) -> Function<'m> {
        self.module
            .find_function(name)
            .unwrap_or_else(|| self.define(name, signature, kind, emit_body))
    }

    fn declare_byte(&self, name: &str) -> Value<'m> {
        let module = self.module;
        module
            .find_global(name)
            .unwrap_or_else(|| module.add_global(name, module.int_type(8), Linkage::External))
    }

    /// Adds a data relocation against the version symbol, which even a lazily bound image resolves
    /// when it is loaded.
    pub fn import_version_symbol(&self) {
        let (module, pointer) = (self.module, self.module.pointer_type());
        let reference = module.add_global(
            concat!(layout::version_symbol!(), ".reference"),
            pointer,
            Linkage::PerImage,
        );
        reference.set_initializer(self.declare_byte(layout::version_symbol!()), true);

        // `llvm.used` also protects it from the linker's `--gc-sections`.
        let mut used = vec![reference];
        if let Some(list) = module.find_global("llvm.used") {
            used.extend(list.initializer().into_iter().flat_map(Value::operands));
            // SAFETY: `list` is the only handle to the global.
            unsafe { list.erase() };
        }
        let list = module.add_global(
            "llvm.used",
            pointer.to_array_type(used.len()),
            Linkage::Appending,
        );
        list.set_initializer(pointer.const_array(&used), false);
        list.set_section(c"llvm.metadata");
    }

    /// Lets LLVM reuse loaded ivar offsets. They change only before their class has instances.
    pub fn mark_ivar_offsets_invariant(&self) {
        let offsets = self
            .module
            .globals()
            .filter(|global| global.has_name_prefix("__objc_ivar_offset_"));
        for load in offsets
            .flat_map(Value::users)
            .filter(|user| user.has_opcode(Opcode::LOAD))
        {
            load.set_metadata("invariant.load", None, &[]);
        }
    }

    /// Routes calls of the runtime through the GOT, which avoids the PLT's jump.
    pub fn bypass_plt(&self) {
        let declarations: Vec<_> = self
            .module
            .functions()
            .filter(|function| function.is_declaration())
            .collect();
        for function in declarations {
            // The backend lowers each ARC intrinsic to the function with the matching name.
            if let Some(operation) = function
                .name()
                .strip_prefix("llvm.objc.")
                .filter(|name| !name.contains('.'))
            {
                self.declare(&format!("objc_{operation}"), &function.signature())
                    .add_attributes(&["nonlazybind"]);
            } else if function.has_name_prefix("objc_") {
                function.add_attributes(&["nonlazybind"]);
            }
        }
    }

    /// The ordering of a load that must be an acquire in hardware. Every x86-64 load is, and LLVM
    /// keeps relaxed loads in order, but optimizes the plain accesses around them better.
    pub fn acquire_ordering(&self) -> Ordering {
        match self.cpu {
            Cpu::X86_64 => Ordering::Relaxed,
            Cpu::Aarch64 => Ordering::Acquire,
        }
    }

    /// Emits a test that `object` is neither nil nor tagged. Nil minus one word is negative,
    /// so one mask tests both.
    pub fn emit_is_in_memory(&self, builder: &Builder<'m>, object: Value<'m>) -> Value<'m> {
        let address =
            builder.to_address(builder.emit_offset_address(object, layout::REF_COUNT_OFFSET));
        builder.is_zero(builder.emit_binary_const(
            BinaryOp::And,
            address,
            1 << 63 | layout::TAG_MASK,
        ))
    }

    /// Emits a load of the `isa` of `object`. A loop repeats it, and so sees a change of class.
    pub fn emit_load_isa(&self, builder: &Builder<'m>, object: Value<'m>) -> Value<'m> {
        builder.load_pointer(object, self.acquire_ordering())
    }

    /// Emits a test that `class.info & mask == expected`.
    pub fn emit_matches_info(
        &self,
        builder: &Builder<'m>,
        class: Value<'m>,
        mask: u64,
        expected: u64,
    ) -> Value<'m> {
        let (bits, shift) = match self.cpu {
            // The constants for these four bytes fit in immediate operands. An unaligned load
            // within a word is atomic on x86-64.
            Cpu::X86_64 => {
                let bits = builder.load_int(32, class, layout::INFO_OFFSET + 2, Ordering::Volatile);
                bits.set_alignment(2);
                (bits, 16)
            }
            Cpu::Aarch64 => (
                builder.load_int(64, class, layout::INFO_OFFSET, Ordering::Acquire),
                0,
            ),
        };
        builder.compare_const(
            Predicate::Equal,
            builder.emit_binary_const(BinaryOp::And, bits, mask >> shift),
            expected >> shift,
        )
    }

    /// Emits a test that the process has one thread. Only glibc reports that.
    pub fn emit_is_single_threaded(&self, builder: &Builder<'m>) -> Value<'m> {
        if !self.module.triple().to_bytes().ends_with(b"-gnu") {
            return self.module.const_int(1, 0);
        }
        builder.is_nonzero(builder.load_int(
            8,
            self.declare_byte("__libc_single_threaded"),
            0,
            Ordering::Plain,
        ))
    }
}
