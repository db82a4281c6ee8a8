//! The trampoline that calls a Rust slow-path handler and then resumes the original call.

use std::arch::naked_asm;
use std::sync::atomic::AtomicU32;

/// Zero until [`slow_path_trampoline`] first runs. Then the processor state components that the OS
/// has enabled, with the top bit set if the processor can report which are currently in use.
static VECTOR_STATE: AtomicU32 = AtomicU32::new(0);
const XMM: u32 = 1 << 1;
const YMM: u32 = 1 << 2;
const ZMM: u32 = 1 << 6;

/// Applies `$move` to the eight vector argument registers, at the width selected by `ebx`.
#[rustfmt::skip]
macro_rules! transfer_vectors {
    ($move:ident, after_wide = $after:literal) => { concat!(
        "test bl, {zmm}\n jnz 6f\n",
        "test bl, {ymm}\n jz 7f\n",
        ".irp n, 0,1,2,3,4,5,6,7\n", $move!("vmovaps", "ymm"), "\n.endr\n", $after, "\n jmp 8f\n",
        "6:\n",
        ".irp n, 0,1,2,3,4,5,6,7\n", $move!("vmovaps", "zmm"), "\n.endr\n", $after, "\n jmp 8f\n",
        "7:\n",
        ".irp n, 0,1,2,3,4,5,6,7\n", $move!("movaps", "xmm"), "\n.endr\n",
        "8:",
    ) };
}

macro_rules! save_vector {
    ($op:literal, $register:literal) => {
        concat!($op, " [rsp + 64 + 64 * \\n], ", $register, "\\n")
    };
}

macro_rules! restore_vector {
    ($op:literal, $register:literal) => {
        concat!($op, " ", $register, "\\n, [rsp + 64 + 64 * \\n]")
    };
}

/// Saves every argument register, calls the handler in `r11` with the saved
/// [`Arguments`](super::super::Arguments) and `r10`, restores the registers, and jumps to the
/// address that the handler returned, with its second result word in `r10`. Exceptions can unwind
/// through it.
///
/// Vectors are saved at the width that is in use, since user code and libc's
/// `vzeroupper` destroy the upper halves. That is several times cheaper than `xsave`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn slow_path_trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx",
        ".cfi_offset rbx, -24",
        "sub rsp, 9 * 64",
        "and rsp, -64",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        "mov [rsp + 48], rax",

        "mov esi, [rip + {state}]",
        "test esi, esi",
        "jnz 3f",
        // Feature detection is in assembly, because Rust code could clobber the unsaved vectors.
        "mov esi, {xmm}",
        "mov eax, 1",
        "cpuid",
        "bt ecx, 27", // OSXSAVE
        "jnc 2f",
        "xor ecx, ecx",
        "xgetbv",
        "movzx esi, al",
        "mov eax, 0xd",
        "mov ecx, 1",
        "cpuid",
        "bt eax, 2", // XGETBV with ECX = 1
        "jnc 2f",
        "bts esi, 31",
        "2:",
        "mov [rip + {state}], esi",
        "3:",
        "mov ebx, esi",
        "test esi, esi",
        "jns 4f",
        "mov ecx, 1",
        "xgetbv",
        "mov ebx, eax",
        "4:",

        transfer_vectors!(save_vector, after_wide = "vzeroupper"),
        "mov rdi, rsp",
        "mov rsi, r10",
        "call r11",
        "mov r11, rax",
        "mov r10, rdx",
        transfer_vectors!(restore_vector, after_wide = ""),

        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "mov rdx, [rsp + 16]",
        "mov rcx, [rsp + 24]",
        "mov r8, [rsp + 32]",
        "mov r9, [rsp + 40]",
        "mov rax, [rsp + 48]",
        "mov rbx, [rbp - 8]",
        ".cfi_restore rbx",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "jmp r11",
        ".cfi_endproc",
        ".hidden {state}",
        state = sym VECTOR_STATE,
        xmm = const XMM,
        ymm = const YMM,
        zmm = const ZMM,
    )
}
