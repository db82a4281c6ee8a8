//! The signatures of the functions in LLVM's C API. Enumerations are `u32`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem;
use std::ptr::NonNull;

/// Any of the API's opaque pointer types.
pub type Ref = *mut c_void;
type Bool = c_int;
type Str = *const c_char;

macro_rules! define_api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)+) => {
        #[allow(non_snake_case, reason = "the names are the C API's")]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)+
        }

        impl Api {
            /// Returns `None` if a function is missing.
            ///
            /// # Safety
            ///
            /// `find_symbol` returns the addresses of a `libLLVM` that is never unloaded.
            #[allow(clippy::missing_transmute_annotations, reason = "each field has the type")]
            pub unsafe fn resolve(find_symbol: impl Fn(&CStr) -> Option<NonNull<c_void>>) -> Option<Api> {
                let find = |name: &str| find_symbol(CStr::from_bytes_with_nul(name.as_bytes()).ok()?);
                // SAFETY: the C API keeps the signature of a function for as long as its name.
                unsafe {
                    Some(Api { $($name: mem::transmute(find(concat!(stringify!($name), "\0"))?),)+ })
                }
            }
        }
    };
}

define_api! {
    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoDescription(Ref) -> *mut c_char;
    LLVMDisposeMessage(*mut c_char);
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Str) -> Ref;
    LLVMDisposeMemoryBuffer(Ref);
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMParseBitcodeInContext2(Ref, Ref, *mut Ref) -> Bool;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMLinkModules2(Ref, Ref) -> Bool;
    LLVMVerifyModule(Ref, u32, *mut *mut c_char) -> Bool;
    LLVMGetTarget(Ref) -> Str;
    LLVMGetTargetFromTriple(Str, *mut Ref, *mut *mut c_char) -> Bool;
    LLVMCreateTargetMachine(Ref, Str, Str, Str, u32, u32, u32) -> Ref;
    LLVMDisposeTargetMachine(Ref);
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMDisposePassBuilderOptions(Ref);
    LLVMPassBuilderOptionsSetLoopInterleaving(Ref, Bool);
    LLVMPassBuilderOptionsSetLoopVectorization(Ref, Bool);
    LLVMPassBuilderOptionsSetSLPVectorization(Ref, Bool);
    LLVMPassBuilderOptionsSetLoopUnrolling(Ref, Bool);
    LLVMRunPasses(Ref, Str, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> *mut c_char;
    LLVMDisposeErrorMessage(*mut c_char);
    LLVMGetModuleDataLayout(Ref) -> Ref;
    LLVMABISizeOfType(Ref, Ref) -> u64;
    LLVMVoidTypeInContext(Ref) -> Ref;
    LLVMIntTypeInContext(Ref, u32) -> Ref;
    LLVMPointerTypeInContext(Ref, u32) -> Ref;
    LLVMArrayType2(Ref, u64) -> Ref;
    LLVMStructTypeInContext(Ref, *const Ref, u32, Bool) -> Ref;
    LLVMFunctionType(Ref, *const Ref, u32, Bool) -> Ref;
    LLVMGetTypeKind(Ref) -> u32;
    LLVMIsFunctionVarArg(Ref) -> Bool;
    LLVMGetReturnType(Ref) -> Ref;
    LLVMCountParamTypes(Ref) -> u32;
    LLVMGetParamTypes(Ref, *mut Ref);
    LLVMTypeOf(Ref) -> Ref;
    LLVMGetValueKind(Ref) -> u32;
    LLVMGetValueName2(Ref, *mut usize) -> *const u8;
    LLVMSetValueName2(Ref, *const u8, usize);
    LLVMIsConstant(Ref) -> Bool;
    LLVMIsNull(Ref) -> Bool;
    LLVMIsAUser(Ref) -> Ref;
    LLVMIsAGlobalObject(Ref) -> Ref;
    LLVMIsAMDNode(Ref) -> Ref;
    LLVMIsAConstantDataSequential(Ref) -> Ref;
    LLVMGetNumOperands(Ref) -> i32;
    LLVMGetOperand(Ref, u32) -> Ref;
    LLVMSetOperand(Ref, u32, Ref);
    LLVMGetFirstUse(Ref) -> Ref;
    LLVMGetNextUse(Ref) -> Ref;
    LLVMGetUser(Ref) -> Ref;
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMConstNull(Ref) -> Ref;
    LLVMConstInt(Ref, u64, Bool) -> Ref;
    LLVMConstIntGetZExtValue(Ref) -> u64;
    LLVMConstStructInContext(Ref, *const Ref, u32, Bool) -> Ref;
    LLVMConstArray2(Ref, *const Ref, u64) -> Ref;
    LLVMConstPtrToInt(Ref, Ref) -> Ref;
    LLVMConstSub(Ref, Ref) -> Ref;
    LLVMConstTrunc(Ref, Ref) -> Ref;
    LLVMGetConstOpcode(Ref) -> u32;
    LLVMGetAsString(Ref, *mut usize) -> *const u8;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMGetNamedGlobal(Ref, Str) -> Ref;
    LLVMAddGlobal(Ref, Ref, Str) -> Ref;
    LLVMDeleteGlobal(Ref);
    LLVMGetInitializer(Ref) -> Ref;
    LLVMSetInitializer(Ref, Ref);
    LLVMSetGlobalConstant(Ref, Bool);
    LLVMGlobalGetValueType(Ref) -> Ref;
    LLVMIsDeclaration(Ref) -> Bool;
    LLVMGetLinkage(Ref) -> u32;
    LLVMSetLinkage(Ref, u32);
    LLVMSetVisibility(Ref, u32);
    LLVMGetSection(Ref) -> Str;
    LLVMSetSection(Ref, Str);
    LLVMSetAlignment(Ref, u32);
    LLVMGetOrInsertComdat(Ref, Str) -> Ref;
    LLVMSetComdat(Ref, Ref);
    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetNamedFunction(Ref, Str) -> Ref;
    LLVMAddFunction(Ref, Str, Ref) -> Ref;
    LLVMCountParams(Ref) -> u32;
    LLVMGetParam(Ref, u32) -> Ref;
    LLVMSetFunctionCallConv(Ref, u32);
    LLVMGetFunctionCallConv(Ref) -> u32;
    LLVMGetSubprogram(Ref) -> Ref;
    LLVMGetEnumAttributeKindForName(*const u8, usize) -> u32;
    LLVMCreateEnumAttribute(Ref, u32, u64) -> Ref;
    LLVMCreateStringAttribute(Ref, *const u8, u32, *const u8, u32) -> Ref;
    LLVMGetEnumAttributeAtIndex(Ref, u32, u32) -> Ref;
    LLVMGetStringAttributeAtIndex(Ref, u32, *const u8, u32) -> Ref;
    LLVMAddAttributeAtIndex(Ref, u32, Ref);
    LLVMGetCallSiteEnumAttribute(Ref, u32, u32) -> Ref;
    LLVMAddCallSiteAttribute(Ref, u32, Ref);
    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMAppendBasicBlockInContext(Ref, Ref, Str) -> Ref;
    LLVMGetBasicBlockParent(Ref) -> Ref;
    LLVMGetBasicBlockTerminator(Ref) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMGetPreviousInstruction(Ref) -> Ref;
    LLVMGetInstructionParent(Ref) -> Ref;
    LLVMGetInstructionOpcode(Ref) -> u32;
    LLVMInstructionEraseFromParent(Ref);
    LLVMInstructionGetDebugLoc(Ref) -> Ref;
    LLVMGetNumSuccessors(Ref) -> u32;
    LLVMGetSuccessor(Ref, u32) -> Ref;
    LLVMGetIncomingBlock(Ref, u32) -> Ref;
    LLVMAddIncoming(Ref, *const Ref, *const Ref, u32);
    LLVMGetICmpPredicate(Ref) -> u32;
    LLVMGetOrdering(Ref) -> u32;
    LLVMSetOrdering(Ref, u32);
    LLVMGetVolatile(Ref) -> Bool;
    LLVMSetVolatile(Ref, Bool);
    LLVMGetNumArgOperands(Ref) -> u32;
    LLVMGetCalledFunctionType(Ref) -> Ref;
    LLVMGetInstructionCallConv(Ref) -> u32;
    LLVMSetInstructionCallConv(Ref, u32);
    LLVMGetTailCallKind(Ref) -> u32;
    LLVMSetTailCallKind(Ref, u32);
    LLVMGetNumOperandBundles(Ref) -> u32;
    LLVMCreateOperandBundle(*const u8, usize, *const Ref, u32) -> Ref;
    LLVMDisposeOperandBundle(Ref);
    LLVMGetMDKindIDInContext(Ref, *const u8, u32) -> u32;
    LLVMGetMetadata(Ref, u32) -> Ref;
    LLVMSetMetadata(Ref, u32, Ref);
    LLVMGetMDString(Ref, *mut u32) -> *const u8;
    LLVMMDStringInContext2(Ref, *const u8, usize) -> Ref;
    LLVMMDNodeInContext2(Ref, *const Ref, usize) -> Ref;
    LLVMMetadataAsValue(Ref, Ref) -> Ref;
    LLVMValueAsMetadata(Ref) -> Ref;
    LLVMCreateBuilderInContext(Ref) -> Ref;
    LLVMDisposeBuilder(Ref);
    LLVMPositionBuilderBefore(Ref, Ref);
    LLVMPositionBuilderBeforeInstrAndDbgRecords(Ref, Ref);
    LLVMPositionBuilderAtEnd(Ref, Ref);
    LLVMGetInsertBlock(Ref) -> Ref;
    LLVMBuildRet(Ref, Ref) -> Ref;
    LLVMBuildRetVoid(Ref) -> Ref;
    LLVMBuildBr(Ref, Ref) -> Ref;
    LLVMBuildCondBr(Ref, Ref, Ref, Ref) -> Ref;
    LLVMBuildPhi(Ref, Ref, Str) -> Ref;
    LLVMBuildSelect(Ref, Ref, Ref, Ref, Str) -> Ref;
    LLVMBuildBinOp(Ref, u32, Ref, Ref, Str) -> Ref;
    LLVMBuildCast(Ref, u32, Ref, Ref, Str) -> Ref;
    LLVMBuildIntCast2(Ref, Ref, Ref, Bool, Str) -> Ref;
    LLVMBuildICmp(Ref, u32, Ref, Ref, Str) -> Ref;
    LLVMBuildAlloca(Ref, Ref, Str) -> Ref;
    LLVMBuildGEP2(Ref, Ref, Ref, *const Ref, u32, Str) -> Ref;
    LLVMBuildLoad2(Ref, Ref, Ref, Str) -> Ref;
    LLVMBuildStore(Ref, Ref, Ref) -> Ref;
    LLVMBuildAtomicRMW(Ref, u32, Ref, Ref, u32, Bool) -> Ref;
    LLVMBuildAtomicCmpXchg(Ref, Ref, Ref, Ref, u32, u32, Bool) -> Ref;
    LLVMBuildExtractValue(Ref, Ref, u32, Str) -> Ref;
    LLVMBuildCallWithOperandBundles(Ref, Ref, Ref, *const Ref, u32, *const Ref, u32, Str) -> Ref;
    LLVMBuildInvoke2(Ref, Ref, Ref, *const Ref, u32, Ref, Ref, Str) -> Ref;
}
