//! Recognizes the machine code between a call and the next call that uses its result.

/// Returns `true` if `code` is what optimizing compilers emit, which implies [`is_single_call`].
#[inline(always)]
pub fn is_optimized_call(code: &[u8]) -> bool {
    let prefix = match cfg!(target_arch = "x86_64") {
        // `mov rdi, rax`, and the opcode of `call rel32`.
        true => [0x48, 0x89, 0xc7, 0xe8],
        // `mov x29, x29`, which marks the call on AArch64.
        false => 0xaa1d_03fd_u32.to_le_bytes(),
    };
    code.len() == 8 && code[..4] == prefix
}

/// Returns `true` if executing `code` from its start performs exactly one call, which is its last
/// instruction. May return `false` for such code if it does more than move values.
#[inline]
pub fn is_single_call(code: &[u8]) -> bool {
    if cfg!(target_arch = "x86_64") {
        decode_x86_64(code).is_some()
    } else {
        cfg!(target_arch = "aarch64") && decode_aarch64(code).is_some()
    }
}

#[inline]
fn decode_x86_64(mut code: &[u8]) -> Option<()> {
    loop {
        let length = match *code {
            // `call rel32`, its relaxed form, `call [rip + disp32]` and `call reg`.
            [0xe8, _, _, _, _]
            | [0x67, 0xe8, _, _, _, _]
            | [0xff, 0x15, _, _, _, _]
            | [0xff, 0xd0..=0xd7]
            | [0x41, 0xff, 0xd0..=0xd7] => return Some(()),
            // A 64-bit `mov`, to or from a register.
            [0x48..=0x4f, 0x89 | 0x8b, mod_rm, next_byte, ..] => {
                let (mode, base) = (mod_rm >> 6, mod_rm & 7);
                let has_sib = mode != 3 && base == 4;
                let displacement_size = match (mode, if has_sib { next_byte & 7 } else { base }) {
                    (1, _) => 1,
                    (2, _) | (0, 5) => 4,
                    _ => 0,
                };
                3 + usize::from(has_sib) + displacement_size
            }
            // `add rsp, imm8`, which pops stack arguments.
            [0x48, 0x83, 0xc4, ..] => 4,
            // A forward `jmp`, which unoptimized code has after an `invoke`.
            [0xeb, offset @ 0..0x80, ..] => 2 + usize::from(offset),
            [0xe9, offset, 0, 0, 0, ..] => 5 + usize::from(offset),
            _ => return None,
        };
        code = code.get(length..)?;
    }
}

#[inline]
fn decode_aarch64(code: &[u8]) -> Option<()> {
    const NOP: u32 = 0xd503_201f;
    // The last instruction precedes a return address, so it is a call.
    let (_, mut instructions) = code.as_chunks().0.split_last()?;
    while let Some(&bytes) = instructions.first() {
        let instruction = u32::from_le_bytes(bytes);
        let length = match (instruction >> 26, instruction & ((1 << 26) - 1)) {
            // `b`. A backward offset is out of range.
            (0b000101, offset @ 1..) => offset as usize,
            // The other branches and system instructions.
            (opcode, _) if opcode & 7 == 0b101 && instruction != NOP => return None,
            _ => 1,
        };
        instructions = instructions.get(length..)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn x86_64_accepts_moves_and_rejects_another_call() {
        let (call, move_result) = ([0xe8, 1, 2, 3, 4], [0x48, 0x89, 0xc7]);
        let spill = [0x48, 0x89, 0x44, 0x24, 8];
        let reload = [0x48, 0x8b, 0xbd, 0, 0xff, 0xff, 0xff];
        let accepts = |parts: &[&[u8]]| decode_x86_64(&parts.concat()).is_some();
        assert!(accepts(&[&move_result, &[0xff, 0x15, 1, 2, 3, 4]]));
        assert!(accepts(&[&spill, &[0xeb, 5], &call, &reload, &call]));
        assert!(!accepts(&[&move_result, &call, &move_result, &call]));
        assert!(!accepts(&[&[0xff, 0xd3], &move_result, &[0xff, 0xd5]]));
        assert!(!accepts(&[&[0x74, 0], &move_result, &call]));
        assert!(!accepts(&[&[0xeb, 9], &move_result, &call]));
    }

    #[test]
    fn aarch64_accepts_moves_and_rejects_another_call() {
        let (call, marker, skip_one) = (0x9400_0010_u32, 0xaa1d_03fd, 0x1400_0002);
        let accepts = |instructions: &[u32]| {
            let code = instructions.iter().flat_map(|word| word.to_le_bytes());
            decode_aarch64(&Vec::from_iter(code)).is_some()
        };
        assert!(accepts(&[marker, call]));
        assert!(accepts(&[skip_one, call, marker, call]));
        assert!(!accepts(&[call, marker, call]));
        assert!(!accepts(&[0xd63f_0100, call]));
        assert!(!accepts(&[0x17ff_ffff, call]));
    }
}
