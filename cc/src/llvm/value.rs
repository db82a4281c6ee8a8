//! Values: constants, globals, instructions and metadata.

use std::ffi::CStr;
use std::{iter, slice};

use super::api::Ref;
use super::module::to_c_string;
use super::{Block, Call, Function, Type, define_handle, ffi};

define_handle! {
    /// An LLVM value.
    Value
}

/// `LLVMOpcode`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode(pub(super) u32);

impl Opcode {
    pub const RET: Opcode = Opcode(1);
    pub const BR: Opcode = Opcode(2);
    pub const SWITCH: Opcode = Opcode(3);
    pub const INVOKE: Opcode = Opcode(5);
    pub const UNREACHABLE: Opcode = Opcode(7);
    pub const ALLOCA: Opcode = Opcode(26);
    pub const LOAD: Opcode = Opcode(27);
    pub const STORE: Opcode = Opcode(28);
    pub const SIGN_EXTEND: Opcode = Opcode(32);
    pub const PTR_TO_INT: Opcode = Opcode(39);
    pub const INT_TO_PTR: Opcode = Opcode(40);
    pub const ICMP: Opcode = Opcode(42);
    pub const PHI: Opcode = Opcode(44);
    pub const CALL: Opcode = Opcode(45);
    pub const FENCE: Opcode = Opcode(55);
    pub const COMPARE_EXCHANGE: Opcode = Opcode(56);
    pub const ATOMIC_RMW: Opcode = Opcode(57);
    pub const LANDING_PAD: Opcode = Opcode(59);

    pub fn is_binary(self) -> bool {
        (8..=25).contains(&self.0)
    }

    pub fn is_cast(self) -> bool {
        (30..=41).contains(&self.0)
    }
}

/// The linkage of a global or function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    External = 0,
    /// `linkonce_odr hidden` in its own COMDAT: the linker keeps one copy for each image.
    PerImage = 3,
    Appending = 7,
    Internal = 8,
    Private = 9,
}

/// The values of `LLVMValueKind`.
mod kind {
    pub const FUNCTION: u32 = 5;
    pub const GLOBAL_VARIABLE: u32 = 8;
    pub const CONSTANT_EXPRESSION: u32 = 10;
    pub const CONSTANT_INT: u32 = 18;
    pub const INSTRUCTION: u32 = 24;
}

impl<'m> Value<'m> {
    fn kind(self) -> u32 {
        ffi!(self.module, LLVMGetValueKind(self.raw))
    }

    pub(super) fn wrap(self, raw: Ref) -> Option<Value<'m>> {
        Value::from_nullable(self.module, raw)
    }

    pub fn value_type(self) -> Type<'m> {
        Type::new(self.module, ffi!(self.module, LLVMTypeOf(self.raw)))
    }

    /// Returns a copy of the name, which [`Value::set_name`] would invalidate.
    pub fn name(self) -> String {
        self.with_name(|name| String::from_utf8_lossy(name).into_owned())
    }

    pub fn has_name(self, expected: &str) -> bool {
        self.with_name(|name| name == expected.as_bytes())
    }

    pub fn has_name_prefix(self, prefix: &str) -> bool {
        self.with_name(|name| name.starts_with(prefix.as_bytes()))
    }

    fn with_name<R>(self, read: impl FnOnce(&[u8]) -> R) -> R {
        let mut len = 0;
        let start = ffi!(self.module, LLVMGetValueName2(self.raw, &mut len));
        if len == 0 {
            return read(&[]);
        }
        // SAFETY: a nonempty name has `len` bytes at `start`, and `read` does not rename the value.
        read(unsafe { slice::from_raw_parts(start, len) })
    }

    pub fn set_name(self, name: &str) {
        ffi!(
            self.module,
            LLVMSetValueName2(self.raw, name.as_ptr(), name.len())
        );
    }

    pub fn is_constant(self) -> bool {
        ffi!(self.module, LLVMIsConstant(self.raw)) != 0
    }

    pub fn is_null(self) -> bool {
        ffi!(self.module, LLVMIsNull(self.raw)) != 0
    }

    /// Returns the value of an integer constant of at most 64 bits.
    pub fn as_int(self) -> Option<u64> {
        (self.kind() == kind::CONSTANT_INT)
            .then(|| ffi!(self.module, LLVMConstIntGetZExtValue(self.raw)))
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        (self.kind() == kind::FUNCTION).then_some(Function(self))
    }

    pub fn as_call(self) -> Option<Call<'m>> {
        matches!(self.opcode()?, Opcode::CALL | Opcode::INVOKE).then_some(Call(self))
    }

    /// Returns the text of a metadata string, or of a global that holds a C string.
    pub fn read_string(self) -> Option<String> {
        let (start, len) = if let Some(array) = self.initializer() {
            let mut len = 0;
            let array = self.wrap(ffi!(self.module, LLVMIsAConstantDataSequential(array.raw)))?;
            (
                ffi!(self.module, LLVMGetAsString(array.raw, &mut len)),
                len - 1,
            )
        } else {
            let mut len = 0;
            (
                ffi!(self.module, LLVMGetMDString(self.raw, &mut len)),
                len as usize,
            )
        };
        // SAFETY: the context owns `len` bytes at a non-null `start`.
        let bytes = (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, len) })?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    /// Returns the number of operands of an instruction, constant or metadata node.
    pub fn operand_count(self) -> usize {
        let has_operands = !ffi!(self.module, LLVMIsAUser(self.raw)).is_null()
            || !ffi!(self.module, LLVMIsAMDNode(self.raw)).is_null();
        if has_operands {
            ffi!(self.module, LLVMGetNumOperands(self.raw)) as usize
        } else {
            0
        }
    }

    pub fn operand(self, index: usize) -> Option<Value<'m>> {
        (index < self.operand_count())
            .then(|| self.wrap(ffi!(self.module, LLVMGetOperand(self.raw, index as u32))))?
    }

    pub fn operands(self) -> impl Iterator<Item = Value<'m>> {
        (0..self.operand_count()).filter_map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: usize, value: Value<'m>) {
        assert!(index < self.expect_instruction().operand_count());
        ffi!(
            self.module,
            LLVMSetOperand(self.raw, index as u32, value.raw)
        );
    }

    /// Returns the user of each use, so a user may appear more than once.
    pub fn users(self) -> Vec<Value<'m>> {
        let non_null = |raw: Ref| (!raw.is_null()).then_some(raw);
        iter::successors(
            non_null(ffi!(self.module, LLVMGetFirstUse(self.raw))),
            |&raw| non_null(ffi!(self.module, LLVMGetNextUse(raw))),
        )
        .map(|raw| Value::new(self.module, ffi!(self.module, LLVMGetUser(raw))))
        .collect()
    }

    pub fn replace_uses_with(self, replacement: Value<'m>) {
        assert!(self.value_type() == replacement.value_type());
        ffi!(
            self.module,
            LLVMReplaceAllUsesWith(self.raw, replacement.raw)
        );
    }

    /// Deletes an instruction or a global variable that has no uses.
    ///
    /// # Safety
    ///
    /// No copy of this handle is used afterwards.
    pub unsafe fn erase(self) {
        assert!(self.users().is_empty());
        if self.kind() == kind::GLOBAL_VARIABLE {
            ffi!(self.module, LLVMDeleteGlobal(self.raw));
        } else {
            ffi!(
                self.module,
                LLVMInstructionEraseFromParent(self.expect_instruction().raw)
            );
        }
    }
}

/// Globals and functions.
impl<'m> Value<'m> {
    fn expect_global(self) -> Ref {
        assert!(!ffi!(self.module, LLVMIsAGlobalObject(self.raw)).is_null());
        self.raw
    }

    pub fn initializer(self) -> Option<Value<'m>> {
        (self.kind() == kind::GLOBAL_VARIABLE)
            .then(|| self.wrap(ffi!(self.module, LLVMGetInitializer(self.raw))))?
    }

    pub fn set_initializer(self, initializer: Value<'m>, is_constant: bool) {
        assert!(self.kind() == kind::GLOBAL_VARIABLE && initializer.is_constant());
        ffi!(self.module, LLVMSetInitializer(self.raw, initializer.raw));
        ffi!(
            self.module,
            LLVMSetGlobalConstant(self.raw, is_constant.into())
        );
    }

    pub fn is_declaration(self) -> bool {
        ffi!(self.module, LLVMIsDeclaration(self.expect_global())) != 0
    }

    pub fn has_linkage(self, linkage: Linkage) -> bool {
        ffi!(self.module, LLVMGetLinkage(self.expect_global())) == linkage as u32
    }

    pub(super) fn set_linkage(self, linkage: Linkage) {
        const HIDDEN: u32 = 1;
        let module = self.module;
        ffi!(module, LLVMSetLinkage(self.expect_global(), linkage as u32));
        if linkage == Linkage::PerImage {
            ffi!(module, LLVMSetVisibility(self.raw, HIDDEN));
            let comdat = ffi!(
                module,
                LLVMGetOrInsertComdat(module.raw, to_c_string(&self.name()).as_ptr())
            );
            ffi!(module, LLVMSetComdat(self.raw, comdat));
        }
    }

    pub fn is_in_section(self, expected: &CStr) -> bool {
        self.kind() == kind::GLOBAL_VARIABLE && {
            let section = ffi!(self.module, LLVMGetSection(self.raw));
            // SAFETY: a non-null `section` is a C string that the context owns.
            !section.is_null() && unsafe { CStr::from_ptr(section) } == expected
        }
    }

    pub fn set_section(self, section: &CStr) {
        ffi!(
            self.module,
            LLVMSetSection(self.expect_global(), section.as_ptr())
        );
    }

    pub fn set_alignment(self, bytes: u32) {
        let raw = if self.has_opcode(Opcode::LOAD) {
            self.raw
        } else {
            self.expect_global()
        };
        ffi!(self.module, LLVMSetAlignment(raw, bytes));
    }
}

/// Instructions.
impl<'m> Value<'m> {
    pub(super) fn expect_instruction(self) -> Self {
        assert_eq!(self.kind(), kind::INSTRUCTION);
        self
    }

    /// Returns the opcode of an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        (self.kind() == kind::INSTRUCTION)
            .then(|| Opcode(ffi!(self.module, LLVMGetInstructionOpcode(self.raw))))
    }

    /// Returns the opcode of a constant expression.
    pub fn constant_opcode(self) -> Option<Opcode> {
        (self.kind() == kind::CONSTANT_EXPRESSION)
            .then(|| Opcode(ffi!(self.module, LLVMGetConstOpcode(self.raw))))
    }

    pub fn has_opcode(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// Returns `true` for an `icmp eq` or `icmp ne`.
    pub fn is_equality_comparison(self) -> bool {
        self.has_opcode(Opcode::ICMP)
            && matches!(ffi!(self.module, LLVMGetICmpPredicate(self.raw)), 32 | 33)
    }

    pub fn is_atomic_or_volatile_store(self) -> bool {
        self.has_opcode(Opcode::STORE)
            && (ffi!(self.module, LLVMGetOrdering(self.raw)) != 0
                || ffi!(self.module, LLVMGetVolatile(self.raw)) != 0)
    }

    pub fn block(self) -> Block<'m> {
        Block::new(
            self.module,
            ffi!(
                self.module,
                LLVMGetInstructionParent(self.expect_instruction().raw)
            ),
        )
    }

    pub fn next_instruction(self) -> Option<Value<'m>> {
        self.wrap(ffi!(
            self.module,
            LLVMGetNextInstruction(self.expect_instruction().raw)
        ))
    }

    pub fn previous_instruction(self) -> Option<Value<'m>> {
        self.wrap(ffi!(
            self.module,
            LLVMGetPreviousInstruction(self.expect_instruction().raw)
        ))
    }

    pub fn has_debug_location(self) -> bool {
        !ffi!(
            self.module,
            LLVMInstructionGetDebugLoc(self.expect_instruction().raw)
        )
        .is_null()
    }

    pub fn is_phi_of(self, block: Block<'m>) -> bool {
        self.has_opcode(Opcode::PHI) && self.block() == block
    }

    /// Returns the predecessor for operand `index` of a phi.
    pub fn incoming_block(self, index: usize) -> Block<'m> {
        assert!(self.has_opcode(Opcode::PHI) && index < self.operand_count());
        Block::new(
            self.module,
            ffi!(self.module, LLVMGetIncomingBlock(self.raw, index as u32)),
        )
    }

    /// Returns the operand of a phi for `predecessor`.
    pub fn find_incoming_value(self, predecessor: Block<'m>) -> Option<Value<'m>> {
        self.operand(
            (0..self.operand_count()).find(|&index| self.incoming_block(index) == predecessor)?,
        )
    }

    pub fn add_incoming(self, value: Value<'m>, predecessor: Block<'m>) {
        assert!(self.has_opcode(Opcode::PHI));
        ffi!(
            self.module,
            LLVMAddIncoming(self.raw, &value.raw, &predecessor.raw, 1)
        );
    }

    fn get_metadata_kind(self, name: &str) -> u32 {
        ffi!(
            self.module,
            LLVMGetMDKindIDInContext(self.module.context, name.as_ptr(), name.len() as u32)
        )
    }

    pub fn find_metadata(self, name: &str) -> Option<Value<'m>> {
        self.wrap(ffi!(
            self.module,
            LLVMGetMetadata(self.expect_instruction().raw, self.get_metadata_kind(name))
        ))
    }

    /// Attaches the node `!{!"tag", values...}` as the metadata `name`.
    pub fn set_metadata(self, name: &str, tag: Option<&str>, values: &[Value<'m>]) {
        let module = self.module;
        let tag = tag.map(|tag| {
            ffi!(
                module,
                LLVMMDStringInContext2(module.context, tag.as_ptr(), tag.len())
            )
        });
        let values = values
            .iter()
            .map(|value| ffi!(module, LLVMValueAsMetadata(value.raw)));
        let operands: Vec<_> = tag.into_iter().chain(values).collect();
        let node = ffi!(
            module,
            LLVMMDNodeInContext2(module.context, operands.as_ptr(), operands.len())
        );
        let node = ffi!(module, LLVMMetadataAsValue(module.context, node));
        ffi!(
            module,
            LLVMSetMetadata(
                self.expect_instruction().raw,
                self.get_metadata_kind(name),
                node
            )
        );
    }
}
