//! A sandbox that starts to deny `membarrier` after the runtime has relied on it.
//!
//! The denial changes process-wide state, so this test has its own executable.

use std::sync::Arc;

use hotsend::{Class, Message, Patch, Result};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};

/// Denies `membarrier` on the calling thread.
fn deny_membarrier() {
    let create_instruction = |code: u32, false_offset, operand| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: false_offset,
        k: operand,
    };
    let mut filter = [
        create_instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        create_instruction(BPF_JMP | BPF_JEQ | BPF_K, 1, libc::SYS_membarrier as u32),
        create_instruction(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        create_instruction(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: `program` points to a valid filter, which the kernel copies.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program),
            0
        );
    }
}

#[test]
fn revert_drops_closure_after_membarrier_is_denied() -> Result<()> {
    // qemu does not implement seccomp.
    if hotsend_sdk::detect_emulator().is_some() {
        return Ok(());
    }
    static VALUE: Message<(), i32> = Message::new("value");
    let class = Class::define::<()>("Sandboxed")
        .method(&VALUE, |_, ()| 1)
        .register()?;
    let (object, value) = (class.create(())?, Arc::new(2));
    for is_denied in [false, true, true] {
        let captured = value.clone();
        let patch = Patch::new()
            .replace(class, &VALUE, move |_, ()| *captured)
            .commit()?;
        assert_eq!(object.send(&VALUE, ())?, 2);
        if is_denied {
            deny_membarrier();
        }
        patch.revert().wait();
        assert_eq!(
            (object.send(&VALUE, ())?, Arc::strong_count(&value)),
            (1, 1)
        );
    }
    Ok(())
}
