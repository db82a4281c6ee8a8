//! Emits instructions.

use std::ffi::c_char;

use super::api::Ref;
use super::{Block, Call, Function, Module, Opcode, Signature, Type, Value, ffi};

const UNNAMED: *const c_char = c"".as_ptr();

/// The integer operations of `LLVMOpcode`.
#[derive(Clone, Copy)]
pub enum BinaryOp {
    Add = 8,
    Sub = 10,
    Mul = 12,
    ShiftRight = 21,
    And = 23,
    Xor = 25,
}

/// `LLVMIntPredicate`.
#[derive(Clone, Copy)]
pub enum Predicate {
    Equal = 32,
    NotEqual = 33,
    UnsignedLess = 36,
}

/// How a load or store is ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ordering {
    Plain = 0,
    /// Not atomic, but never merged with another access.
    Volatile = 1,
    Relaxed = 2,
    Acquire = 4,
    Release = 5,
}

/// How often a branch condition is true.
#[derive(Clone, Copy, Debug)]
pub enum Likelihood {
    Likely,
    Unknown,
    Unlikely,
}

/// An insertion point.
pub struct Builder<'m> {
    raw: Ref,
    pub module: &'m Module<'m>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        ffi!(self.module, LLVMDisposeBuilder(self.raw));
    }
}

impl<'m> Builder<'m> {
    fn new(module: &'m Module<'m>) -> Self {
        Builder {
            raw: ffi!(module, LLVMCreateBuilderInContext(module.context)),
            module,
        }
    }

    /// Inserts before `instruction`, with its debug location.
    pub fn from_instruction(instruction: Value<'m>) -> Self {
        let builder = Builder::new(instruction.module);
        ffi!(
            builder.module,
            LLVMPositionBuilderBefore(builder.raw, instruction.expect_instruction().raw)
        );
        builder
    }

    /// Inserts at the start of `block`, before any debug record.
    pub fn from_block_start(block: Block<'m>) -> Self {
        let (builder, first) = (
            Builder::new(block.module),
            block
                .instructions()
                .next()
                .expect("a block has a terminator"),
        );
        ffi!(
            block.module,
            LLVMPositionBuilderBeforeInstrAndDbgRecords(builder.raw, first.raw)
        );
        builder
    }

    /// Inserts at the end of `block`.
    pub fn from_block_end(block: Block<'m>) -> Self {
        let builder = Builder::new(block.module);
        builder.move_to(block);
        builder
    }

    pub fn move_to(&self, block: Block<'m>) {
        ffi!(self.module, LLVMPositionBuilderAtEnd(self.raw, block.raw));
    }

    pub fn block(&self) -> Block<'m> {
        Block::new(self.module, ffi!(self.module, LLVMGetInsertBlock(self.raw)))
    }

    /// Adds an empty block to the current function.
    pub fn append_block(&self) -> Block<'m> {
        self.block().function().append_block()
    }

    fn wrap(&self, raw: Ref) -> Value<'m> {
        Value::new(self.module, raw)
    }

    /// Returns `value` from the function. A call of a `void` function returns nothing.
    pub fn ret(&self, value: Value<'m>) {
        if value.value_type().is_void() {
            self.ret_void();
        } else {
            ffi!(self.module, LLVMBuildRet(self.raw, value.raw));
        }
    }

    pub fn ret_void(&self) {
        ffi!(self.module, LLVMBuildRetVoid(self.raw));
    }

    pub fn jump(&self, target: Block<'m>) {
        ffi!(self.module, LLVMBuildBr(self.raw, target.raw));
    }

    /// Continues in a new block if `condition` is true, and otherwise branches to `otherwise`.
    pub fn continue_if(&self, condition: Value<'m>, likelihood: Likelihood, otherwise: Block<'m>) {
        let next = self.append_block();
        let branch = self.wrap(ffi!(
            self.module,
            LLVMBuildCondBr(self.raw, condition.raw, next.raw, otherwise.raw)
        ));
        self.move_to(next);
        // These are the weights of `__builtin_expect`.
        let weights = match likelihood {
            Likelihood::Likely => [2000, 1],
            Likelihood::Unknown => return,
            Likelihood::Unlikely => [1, 2000],
        };
        branch.set_metadata(
            "prof",
            Some("branch_weights"),
            &weights.map(|weight| self.module.const_int(32, weight)),
        );
    }

    /// Emits a branch to the code that `emit_body` emits and terminates, and continues after it.
    pub fn exit_if(&self, condition: Value<'m>, likelihood: Likelihood, emit_body: impl FnOnce()) {
        let otherwise = self.append_block();
        self.continue_if(condition, likelihood, otherwise);
        emit_body();
        self.move_to(otherwise);
    }

    pub fn emit_phi(&self, value_type: Type<'m>) -> Value<'m> {
        self.wrap(ffi!(
            self.module,
            LLVMBuildPhi(self.raw, value_type.raw, UNNAMED)
        ))
    }

    pub fn select(
        &self,
        condition: Value<'m>,
        if_true: Value<'m>,
        if_false: Value<'m>,
    ) -> Value<'m> {
        self.wrap(ffi!(
            self.module,
            LLVMBuildSelect(self.raw, condition.raw, if_true.raw, if_false.raw, UNNAMED)
        ))
    }

    pub fn emit_binary(&self, operation: BinaryOp, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        self.emit_binary_with_opcode(Opcode(operation as u32), left, right)
    }

    pub fn emit_binary_with_opcode(
        &self,
        opcode: Opcode,
        left: Value<'m>,
        right: Value<'m>,
    ) -> Value<'m> {
        assert!(opcode.is_binary() && left.value_type() == right.value_type());
        self.wrap(ffi!(
            self.module,
            LLVMBuildBinOp(self.raw, opcode.0, left.raw, right.raw, UNNAMED)
        ))
    }

    pub fn emit_binary_const(&self, operation: BinaryOp, left: Value<'m>, right: u64) -> Value<'m> {
        self.emit_binary(operation, left, left.value_type().const_int(right))
    }

    pub fn compare(&self, predicate: Predicate, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        assert!(left.value_type() == right.value_type());
        self.wrap(ffi!(
            self.module,
            LLVMBuildICmp(self.raw, predicate as u32, left.raw, right.raw, UNNAMED)
        ))
    }

    pub fn compare_const(&self, predicate: Predicate, left: Value<'m>, right: u64) -> Value<'m> {
        self.compare(predicate, left, left.value_type().const_int(right))
    }

    pub fn is_zero(&self, value: Value<'m>) -> Value<'m> {
        self.compare(Predicate::Equal, value, value.value_type().const_null())
    }

    pub fn is_nonzero(&self, value: Value<'m>) -> Value<'m> {
        self.compare(Predicate::NotEqual, value, value.value_type().const_null())
    }

    pub fn cast(&self, opcode: Opcode, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        assert!(opcode.is_cast());
        self.wrap(ffi!(
            self.module,
            LLVMBuildCast(self.raw, opcode.0, value.raw, to.raw, UNNAMED)
        ))
    }

    pub fn to_address(&self, pointer: Value<'m>) -> Value<'m> {
        self.cast(Opcode::PTR_TO_INT, pointer, self.module.int_type(64))
    }

    /// Truncates or zero-extends the integer `value`.
    pub fn resize(&self, value: Value<'m>, bits: u32) -> Value<'m> {
        self.wrap(ffi!(
            self.module,
            LLVMBuildIntCast2(
                self.raw,
                value.raw,
                self.module.int_type(bits).raw,
                0,
                UNNAMED
            )
        ))
    }

    /// Adds a stack slot to the entry block, which must have an instruction.
    pub fn emit_entry_alloca(&self, value_type: Type<'m>) -> Value<'m> {
        let entry = self
            .block()
            .function()
            .blocks()
            .next()
            .expect("the function has the current block");
        let builder = Builder::from_instruction(entry.first_insertion_point());
        self.wrap(ffi!(
            self.module,
            LLVMBuildAlloca(builder.raw, value_type.raw, UNNAMED)
        ))
    }

    /// Returns `base + index * size_of(element)`. `index` is signed.
    pub fn emit_element_address(
        &self,
        element: Type<'m>,
        base: Value<'m>,
        index: Value<'m>,
    ) -> Value<'m> {
        self.wrap(ffi!(
            self.module,
            LLVMBuildGEP2(self.raw, element.raw, base.raw, &index.raw, 1, UNNAMED)
        ))
    }

    pub fn emit_offset_address(&self, base: Value<'m>, bytes: i64) -> Value<'m> {
        self.emit_element_address(
            self.module.int_type(8),
            base,
            self.module.const_int(64, bytes as u64),
        )
    }

    fn set_ordering(&self, access: Ref, ordering: Ordering) -> Value<'m> {
        match ordering {
            Ordering::Volatile => ffi!(self.module, LLVMSetVolatile(access, 1)),
            _ => ffi!(self.module, LLVMSetOrdering(access, ordering as u32)),
        }
        self.wrap(access)
    }

    pub fn load(&self, value_type: Type<'m>, address: Value<'m>, ordering: Ordering) -> Value<'m> {
        self.set_ordering(
            ffi!(
                self.module,
                LLVMBuildLoad2(self.raw, value_type.raw, address.raw, UNNAMED)
            ),
            ordering,
        )
    }

    /// Loads an integer of `bits` bits from `offset` bytes after `base`.
    pub fn load_int(
        &self,
        bits: u32,
        base: Value<'m>,
        offset: i64,
        ordering: Ordering,
    ) -> Value<'m> {
        self.load(
            self.module.int_type(bits),
            self.emit_offset_address(base, offset),
            ordering,
        )
    }

    pub fn load_pointer(&self, address: Value<'m>, ordering: Ordering) -> Value<'m> {
        self.load(self.module.pointer_type(), address, ordering)
    }

    pub fn store(&self, value: Value<'m>, address: Value<'m>, ordering: Ordering) {
        self.set_ordering(
            ffi!(
                self.module,
                LLVMBuildStore(self.raw, value.raw, address.raw)
            ),
            ordering,
        );
    }

    /// Emits a relaxed `atomicrmw add`.
    pub fn fetch_add(&self, address: Value<'m>, value: Value<'m>) {
        ffi!(
            self.module,
            LLVMBuildAtomicRMW(
                self.raw,
                1,
                address.raw,
                value.raw,
                Ordering::Relaxed as u32,
                0
            )
        );
    }

    /// Emits a `cmpxchg` with Release ordering, and returns whether it succeeded.
    pub fn compare_exchange(
        &self,
        address: Value<'m>,
        expected: Value<'m>,
        new: Value<'m>,
    ) -> Value<'m> {
        let [success, failure] =
            [Ordering::Release, Ordering::Relaxed].map(|ordering| ordering as u32);
        let pair = ffi!(
            self.module,
            LLVMBuildAtomicCmpXchg(
                self.raw,
                address.raw,
                expected.raw,
                new.raw,
                success,
                failure,
                0
            )
        );
        self.wrap(ffi!(
            self.module,
            LLVMBuildExtractValue(self.raw, pair, 1, UNNAMED)
        ))
    }

    pub fn call(&self, callee: Function<'m>, arguments: &[Value<'m>]) -> Call<'m> {
        self.call_pointer(&callee.signature(), *callee, arguments, None)
    }

    /// Calls `callee` as `signature`. The backend calls `attached` on the result immediately after.
    pub fn call_pointer(
        &self,
        signature: &Signature<'m>,
        callee: Value<'m>,
        arguments: &[Value<'m>],
        attached: Option<Function<'m>>,
    ) -> Call<'m> {
        const TAG: &str = "clang.arc.attachedcall";
        let (module, arguments) = (self.module, to_raw_arguments(signature, arguments));
        let bundle = attached.map(|function| {
            ffi!(
                module,
                LLVMCreateOperandBundle(TAG.as_ptr(), TAG.len(), &function.raw, 1)
            )
        });
        let bundles = bundle.as_slice();
        let call = ffi!(
            module,
            LLVMBuildCallWithOperandBundles(
                self.raw,
                signature.to_raw_type(),
                callee.raw,
                arguments.as_ptr(),
                arguments.len() as u32,
                bundles.as_ptr(),
                bundles.len() as u32,
                UNNAMED
            )
        );
        if let Some(bundle) = bundle {
            ffi!(module, LLVMDisposeOperandBundle(bundle));
        }
        self.apply_signature(call, signature)
    }

    /// Calls `callee`, as an `invoke` with the same destinations if `original` is one.
    pub fn call_like(
        &self,
        original: Call<'m>,
        callee: Function<'m>,
        arguments: &[Value<'m>],
    ) -> Call<'m> {
        if original.has_opcode(Opcode::CALL) {
            return self.call(callee, arguments);
        }
        let (signature, successors) = (callee.signature(), original.block().successors());
        let arguments = to_raw_arguments(&signature, arguments);
        let invoke = ffi!(
            self.module,
            LLVMBuildInvoke2(
                self.raw,
                signature.to_raw_type(),
                callee.raw,
                arguments.as_ptr(),
                arguments.len() as u32,
                successors[0].raw,
                successors[1].raw,
                UNNAMED
            )
        );
        self.apply_signature(invoke, &signature)
    }

    fn apply_signature(&self, call: Ref, signature: &Signature<'m>) -> Call<'m> {
        for &(index, attribute) in &signature.attributes {
            ffi!(
                self.module,
                LLVMAddCallSiteAttribute(call, index, attribute)
            );
        }
        ffi!(
            self.module,
            LLVMSetInstructionCallConv(call, signature.calling_convention)
        );
        Call(self.wrap(call))
    }
}

fn to_raw_arguments<'m>(signature: &Signature<'m>, arguments: &[Value<'m>]) -> Vec<Ref> {
    assert!(
        arguments
            .iter()
            .map(|argument| argument.value_type())
            .eq(signature.parameters.iter().copied())
    );
    arguments.iter().map(|argument| argument.raw).collect()
}

impl<'m> Call<'m> {
    /// Replaces this instruction with a call of `callee` that has no operand bundle.
    ///
    /// # Safety
    ///
    /// No copy of this handle is used afterwards.
    pub unsafe fn replace(self, callee: Function<'m>, arguments: &[Value<'m>]) -> Call<'m> {
        let replacement = Builder::from_instruction(*self).call_like(self, callee, arguments);
        self.replace_uses_with(*replacement);
        // SAFETY: the caller uses no copy of `self` afterwards.
        unsafe { self.erase() };
        replacement
    }
}
