//! Zero-initialized thread-local storage, for the fast paths.
//!
//! It has no destructor, so it is also accessible during thread startup and exit (P7).
//!
//! One initial-exec access moves all thread-locals of a library into glibc's small static reserve,
//! so only libraries that enable `initial-exec-tls` use that model. In an executable the linker
//! relaxes `thread_local!` to the local-exec model.

/// Returns the address of the calling thread's copy of `$symbol`, in the initial-exec TLS model.
#[cfg(target_arch = "x86_64")]
#[allow(unused_macros, reason = "other platforms use `thread_local!`")]
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let address: *const ();
        std::arch::asm!(
            "mov {0}, qword ptr fs:[0]",
            concat!("add {0}, qword ptr [rip + ", $symbol, "@GOTTPOFF]"),
            out(reg) address,
            options(pure, nomem, nostack),
        );
        address
    }};
}

/// Returns the address of the calling thread's copy of `$symbol`, in the initial-exec TLS model.
#[cfg(target_arch = "aarch64")]
#[allow(unused_macros, reason = "other platforms use `thread_local!`")]
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let (thread, offset): (*const (), usize);
        std::arch::asm!(
            "mrs {0}, tpidr_el0",
            concat!("adrp {1}, :gottprel:", $symbol),
            concat!("ldr {1}, [{1}, :gottprel_lo12:", $symbol, "]"),
            out(reg) thread,
            out(reg) offset,
            options(pure, nomem, nostack, preserves_flags),
        );
        thread.wrapping_byte_add(offset)
    }};
}

/// Defines a function that runs a closure on the calling thread's copy of the state.
///
/// # Safety
///
/// The all-zero bit pattern must be a valid `$state`, whose alignment must be at most a word.
macro_rules! zeroed_thread_local {
    (unsafe $visibility:vis fn $with:ident($state:ty) = $symbol:literal) => {
        cfg_select! {
            all(feature = "initial-exec-tls", target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64"), not(loom), not(miri)) => {
                // In a shared library `thread_local!` calls `__tls_get_addr`. This uses the
                // initial-exec TLS model, which stable Rust can select only in assembly.
                std::arch::global_asm!(
                    concat!(".pushsection .tbss.", $symbol, ", \"awT\", @nobits"),
                    concat!(".globl ", $symbol),
                    concat!(".hidden ", $symbol),
                    concat!(".type ", $symbol, ", @tls_object"),
                    ".balign 8",
                    concat!($symbol, ": .zero {size}"),
                    ".popsection",
                    size = const size_of::<$state>(),
                );

                #[inline(always)]
                $visibility fn $with<R>(body: impl FnOnce(&$state) -> R) -> R {
                    // SAFETY: `$symbol` is this thread's zero-initialized `$state`, and its
                    // address is constant for the thread's lifetime.
                    body(unsafe { &*$crate::sync::static_tls::thread_local_address!($symbol).cast() })
                }
            }
            _ => {
                #[inline(always)]
                $visibility fn $with<R>(body: impl FnOnce(&$state) -> R) -> R {
                    $crate::sync::thread_local! {
                        // SAFETY: the macro's contract requires all zeros to be a valid `$state`.
                        static STATE: $state = const { unsafe { std::mem::zeroed() } };
                    }
                    STATE.with(body)
                }
            }
        }
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[allow(unused_imports, reason = "other platforms use `thread_local!`")]
pub(crate) use thread_local_address;
pub(crate) use zeroed_thread_local;
