//! Functions, basic blocks, calls and their attributes.

use std::ops::Deref;
use std::{iter, ptr};

use super::api::Ref;
use super::module::to_c_string;
use super::{Linkage, Module, Opcode, Type, Value, define_handle, ffi};

/// The attribute index of a function itself. Zero is its result, and parameters start at one.
const FUNCTION_INDEX: u32 = u32::MAX;

impl Module<'_> {
    fn get_attribute_kind(&self, name: &str) -> u32 {
        let kind = ffi!(
            self,
            LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len())
        );
        assert_ne!(kind, 0, "LLVM has no attribute `{name}`");
        kind
    }

    fn create_attribute(&self, name: &str) -> Ref {
        ffi!(
            self,
            LLVMCreateEnumAttribute(self.context, self.get_attribute_kind(name), 0)
        )
    }

    /// Adds a function without a body. LLVM appends a suffix to a `name` that is in use.
    pub fn add_function<'m>(
        &'m self,
        name: &str,
        signature: &Signature<'m>,
        linkage: Linkage,
    ) -> Function<'m> {
        let raw = ffi!(
            self,
            LLVMAddFunction(
                self.raw,
                to_c_string(name).as_ptr(),
                signature.to_raw_type()
            )
        );
        for &(index, attribute) in &signature.attributes {
            ffi!(self, LLVMAddAttributeAtIndex(raw, index, attribute));
        }
        ffi!(
            self,
            LLVMSetFunctionCallConv(raw, signature.calling_convention)
        );
        let function = Function(Value::new(self, raw));
        function.set_linkage(linkage);
        function
    }
}

/// Everything that a caller and a callee must agree on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature<'m> {
    pub result: Type<'m>,
    pub parameters: Vec<Type<'m>>,
    pub is_variadic: bool,
    /// Whether the first parameter is the address of the result.
    pub has_result_buffer: bool,
    pub(super) calling_convention: u32,
    /// The attributes that affect the calling convention, with their indices.
    pub(super) attributes: Vec<(u32, Ref)>,
}

impl<'m> Signature<'m> {
    pub fn new(result: Type<'m>, parameters: &[Type<'m>]) -> Self {
        Signature {
            result,
            parameters: parameters.to_vec(),
            is_variadic: false,
            has_result_buffer: false,
            calling_convention: 0,
            attributes: Vec::new(),
        }
    }

    /// Selects `preserve_mostcc`, under which the callee saves the general-purpose registers.
    pub fn with_preserved_registers(self) -> Self {
        Signature {
            calling_convention: 14,
            ..self
        }
    }

    /// Selects `preserve_allcc`, under which the callee also saves the vector registers.
    pub fn with_all_registers_preserved(self) -> Self {
        Signature {
            calling_convention: 15,
            ..self
        }
    }

    fn read(
        module: &'m Module<'m>,
        function_type: Ref,
        calling_convention: u32,
        find_attribute: impl Fn(u32, u32) -> Ref,
    ) -> Self {
        let mut parameters =
            vec![ptr::null_mut(); ffi!(module, LLVMCountParamTypes(function_type)) as usize];
        ffi!(
            module,
            LLVMGetParamTypes(function_type, parameters.as_mut_ptr())
        );
        let [sret, byval, align, others @ ..] = [
            "sret",
            "byval",
            "align",
            "zeroext",
            "signext",
            "inreg",
            "alignstack",
        ]
        .map(|name| module.get_attribute_kind(name));
        let mut attributes = Vec::new();
        for index in 0..=parameters.len() as u32 {
            let by_value_align = (!find_attribute(index, byval).is_null()).then_some(align);
            let kinds = [sret, byval]
                .into_iter()
                .chain(others)
                .chain(by_value_align);
            attributes.extend(
                kinds
                    .map(|kind| (index, find_attribute(index, kind)))
                    .filter(|(_, raw)| !raw.is_null()),
            );
        }
        Signature {
            result: Type::new(module, ffi!(module, LLVMGetReturnType(function_type))),
            parameters: parameters
                .into_iter()
                .map(|raw| Type::new(module, raw))
                .collect(),
            is_variadic: ffi!(module, LLVMIsFunctionVarArg(function_type)) != 0,
            has_result_buffer: !find_attribute(1, sret).is_null(),
            calling_convention,
            attributes,
        }
    }

    pub(super) fn to_raw_type(&self) -> Ref {
        let parameters: Vec<_> = self
            .parameters
            .iter()
            .map(|parameter| parameter.raw)
            .collect();
        ffi!(
            self.result.module,
            LLVMFunctionType(
                self.result.raw,
                parameters.as_ptr(),
                parameters.len() as u32,
                self.is_variadic.into()
            )
        )
    }

    /// Returns the index of a method's `self` parameter. `_cmd` follows it.
    pub fn receiver_index(&self) -> usize {
        self.has_result_buffer.into()
    }
}

/// A function declaration or definition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function<'m>(pub(super) Value<'m>);

impl<'m> Deref for Function<'m> {
    type Target = Value<'m>;

    fn deref(&self) -> &Value<'m> {
        &self.0
    }
}

impl<'m> Function<'m> {
    pub fn signature(self) -> Signature<'m> {
        let (module, raw) = (self.module, self.raw);
        Signature::read(
            module,
            ffi!(module, LLVMGlobalGetValueType(raw)),
            ffi!(module, LLVMGetFunctionCallConv(raw)),
            |index, kind| ffi!(module, LLVMGetEnumAttributeAtIndex(raw, index, kind)),
        )
    }

    pub fn parameters(self) -> Vec<Value<'m>> {
        (0..ffi!(self.module, LLVMCountParams(self.raw)))
            .map(|index| {
                Value::new(
                    self.module,
                    ffi!(self.module, LLVMGetParam(self.raw, index)),
                )
            })
            .collect()
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        let module = self.module;
        iter::successors(
            Block::from_nullable(module, ffi!(module, LLVMGetFirstBasicBlock(self.raw))),
            move |block| {
                Block::from_nullable(module, ffi!(module, LLVMGetNextBasicBlock(block.raw)))
            },
        )
    }

    pub fn append_block(self) -> Block<'m> {
        Block::new(
            self.module,
            ffi!(
                self.module,
                LLVMAppendBasicBlockInContext(self.module.context, self.raw, c"".as_ptr())
            ),
        )
    }

    /// Returns the direct calls of this function.
    pub fn collect_callers(self) -> Vec<Call<'m>> {
        let calls = self.users().into_iter().filter_map(Value::as_call);
        let mut calls: Vec<_> = calls.filter(|call| call.callee() == *self).collect();
        calls.dedup();
        calls
    }

    /// Returns `true` if the function has a use other than a direct call.
    pub fn is_address_taken(self) -> bool {
        let is_direct_call =
            |call: Call<'m>| call.callee() == *self && !call.arguments().contains(&self);
        !self
            .users()
            .into_iter()
            .all(|user| user.as_call().is_some_and(is_direct_call))
    }

    pub fn has_debug_info(self) -> bool {
        !ffi!(self.module, LLVMGetSubprogram(self.raw)).is_null()
    }

    pub fn has_attribute(self, name: &str) -> bool {
        !ffi!(
            self.module,
            LLVMGetEnumAttributeAtIndex(
                self.raw,
                FUNCTION_INDEX,
                self.module.get_attribute_kind(name)
            )
        )
        .is_null()
    }

    /// Adds function attributes. One that has an integer value gets zero: `memory` is `memory(none)`.
    pub fn add_attributes(self, names: &[&str]) {
        for name in names {
            ffi!(
                self.module,
                LLVMAddAttributeAtIndex(
                    self.raw,
                    FUNCTION_INDEX,
                    self.module.create_attribute(name)
                )
            );
        }
    }

    /// Copies the attributes of `source` that select unwind tables and hardening.
    pub fn copy_code_generation_attributes(self, source: Function<'m>) {
        const KEYS: [&str; 6] = [
            "frame-pointer",
            "branch-target-enforcement",
            "branch-protection-pauth-lr",
            "guarded-control-stack",
            "sign-return-address",
            "sign-return-address-key",
        ];
        let module = self.module;
        let unwind_table = ffi!(
            module,
            LLVMGetEnumAttributeAtIndex(
                source.raw,
                FUNCTION_INDEX,
                module.get_attribute_kind("uwtable")
            )
        );
        let strings = KEYS.map(|key| {
            ffi!(
                module,
                LLVMGetStringAttributeAtIndex(
                    source.raw,
                    FUNCTION_INDEX,
                    key.as_ptr(),
                    key.len() as u32
                )
            )
        });
        for attribute in strings
            .into_iter()
            .chain([unwind_table])
            .filter(|raw| !raw.is_null())
        {
            ffi!(
                module,
                LLVMAddAttributeAtIndex(self.raw, FUNCTION_INDEX, attribute)
            );
        }
    }
}

define_handle! {
    /// A basic block.
    Block
}

impl<'m> Block<'m> {
    pub fn function(self) -> Function<'m> {
        Function(Value::new(
            self.module,
            ffi!(self.module, LLVMGetBasicBlockParent(self.raw)),
        ))
    }

    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        let first = Value::from_nullable(
            self.module,
            ffi!(self.module, LLVMGetFirstInstruction(self.raw)),
        );
        iter::successors(first, |instruction| instruction.next_instruction())
    }

    /// Returns the first instruction that is neither a phi nor a landing pad.
    pub fn first_insertion_point(self) -> Value<'m> {
        self.instructions()
            .find(|instruction| {
                !instruction.has_opcode(Opcode::PHI) && !instruction.has_opcode(Opcode::LANDING_PAD)
            })
            .expect("a block has a terminator")
    }

    pub fn terminator(self) -> Value<'m> {
        Value::new(
            self.module,
            ffi!(self.module, LLVMGetBasicBlockTerminator(self.raw)),
        )
    }

    pub fn successors(self) -> Vec<Block<'m>> {
        let (module, terminator) = (self.module, self.terminator().raw);
        (0..ffi!(module, LLVMGetNumSuccessors(terminator)))
            .map(|index| Block::new(module, ffi!(module, LLVMGetSuccessor(terminator, index))))
            .collect()
    }
}

/// A `call` or `invoke` instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Call<'m>(pub(super) Value<'m>);

impl<'m> Deref for Call<'m> {
    type Target = Value<'m>;

    fn deref(&self) -> &Value<'m> {
        &self.0
    }
}

impl<'m> Call<'m> {
    pub fn callee(self) -> Value<'m> {
        self.operand(self.operand_count() - 1)
            .expect("the last operand is the callee")
    }

    pub fn set_callee(self, callee: Value<'m>) {
        self.set_operand(self.operand_count() - 1, callee);
    }

    /// Returns `true` if this is a direct call of the function `name`.
    pub fn calls(self, name: &str) -> bool {
        self.callee()
            .as_function()
            .is_some_and(|callee| callee.has_name(name))
    }

    pub fn arguments(self) -> Vec<Value<'m>> {
        self.operands()
            .take(ffi!(self.module, LLVMGetNumArgOperands(self.raw)) as usize)
            .collect()
    }

    pub fn signature(self) -> Signature<'m> {
        let (module, raw) = (self.module, self.raw);
        Signature::read(
            module,
            ffi!(module, LLVMGetCalledFunctionType(raw)),
            ffi!(module, LLVMGetInstructionCallConv(raw)),
            |index, kind| ffi!(module, LLVMGetCallSiteEnumAttribute(raw, index, kind)),
        )
    }

    pub fn bundle_count(self) -> u32 {
        ffi!(self.module, LLVMGetNumOperandBundles(self.raw))
    }

    pub fn is_must_tail(self) -> bool {
        self.has_opcode(Opcode::CALL) && ffi!(self.module, LLVMGetTailCallKind(self.raw)) == 2
    }

    /// Allows a tail call. The callee must not access the caller's stack.
    pub fn set_tail(self) {
        assert!(self.has_opcode(Opcode::CALL));
        ffi!(self.module, LLVMSetTailCallKind(self.raw, 1));
    }

    pub fn add_attribute(self, name: &str) {
        ffi!(
            self.module,
            LLVMAddCallSiteAttribute(self.raw, FUNCTION_INDEX, self.module.create_attribute(name))
        );
    }

    pub fn add_string_attribute(self, key: &str, value: &str) {
        let module = self.module;
        let attribute = ffi!(
            module,
            LLVMCreateStringAttribute(
                module.context,
                key.as_ptr(),
                key.len() as u32,
                value.as_ptr(),
                value.len() as u32
            )
        );
        ffi!(
            module,
            LLVMAddCallSiteAttribute(self.raw, FUNCTION_INDEX, attribute)
        );
    }
}
