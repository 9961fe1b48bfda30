//! x86-64, where a call pushes its return address, and a function's frame pointer is right below that.

use std::ffi::c_void;

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand, RegSpec};

use super::{Code, Interrupted, Registers, Step};
use crate::Peek;

pub const IS_KNOWN: bool = true;
/// Words from the call stub's frame pointer to its `JavaCallWrapper`.
pub const CALL_WRAPPER: isize = -6;
/// Words from an interpreted frame's pointer to its bytecode pointer, from JDK 9 on.
pub const BYTECODE_POINTER: isize = -8;
/// The kinds of relocation that make an import's slot.
pub const GLOB_DAT: u32 = 6;
pub const JUMP_SLOT: u32 = 7;

impl Interrupted {
    /// # Safety
    /// `context` is the third argument of a signal handler.
    pub unsafe fn from_context(context: *const c_void) -> Self {
        // SAFETY: the caller's promise.
        let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
        let get = |index: i32| registers[index as usize] as usize;
        let at = Registers {
            pc: get(libc::REG_RIP),
            sp: get(libc::REG_RSP),
            fp: get(libc::REG_RBP),
        };
        Self { at, link: None }
    }
}

pub fn store(at: Registers, context: &mut libc::ucontext_t) {
    for (index, value) in [
        (libc::REG_RIP, at.pc),
        (libc::REG_RSP, at.sp),
        (libc::REG_RBP, at.fp),
    ] {
        context.uc_mcontext.gregs[index as usize] = value as i64;
    }
}

/// A return address as it was before it was stored.
#[inline(always)]
pub fn plain(address: usize) -> usize {
    address
}

/// The caller of code that has no frame at the moment. `top` is the word at its stack pointer.
pub fn frameless_caller(_: &Peek, here: Interrupted, top: Option<usize>) -> Option<Registers> {
    Some(Registers {
        pc: top?,
        sp: here.at.sp + 8,
        fp: here.at.fp,
    })
}

/// The stack pointer of the generated code to which a native function will return.
pub fn caller_sp(_: &Peek, callee: Registers, _return_address: usize) -> Option<usize> {
    callee.fp.checked_add(16)
}

/// Where C1's code goes on once a stub has returned to its slow path at `address`.
pub fn after_slow_path(peek: &Peek, address: usize) -> Option<usize> {
    Some(jump_target(address, peek.bytes(address)?).unwrap_or(address))
}

/// Where the jump at `address` leads, looking past any padding before it.
fn jump_target(address: usize, code: [u8; 16]) -> Option<usize> {
    const POST_CALL_NOP: [u8; 4] = [0x0f, 0x1f, 0x84, 0x00];
    let padding = if code.starts_with(&POST_CALL_NOP) {
        8
    } else {
        code.iter()
            .take(8)
            .take_while(|&&byte| byte == 0x90)
            .count()
    };
    let (length, distance) = match code[padding..] {
        [0xeb, near, ..] => (2, isize::from(near as i8)),
        [0xe9, a, b, c, d, ..] => (5, i32::from_le_bytes([a, b, c, d]) as isize),
        _ => return None,
    };
    (address + padding + length).checked_add_signed(distance)
}

/// What the instruction at `at` does, and where the next one is.
pub fn step(code: &impl Code, at: usize) -> Option<(Step, usize)> {
    let bytes: [u8; 15] = code.bytes(at);
    let instruction = InstDecoder::default().decode_slice(&bytes).ok()?;
    let next = at + instruction.len().to_const() as usize;
    let target = || match instruction.operand(0) {
        Operand::ImmediateI8 { imm } => next.checked_add_signed(imm.into()),
        Operand::ImmediateI32 { imm } => next.checked_add_signed(imm as isize),
        _ => None,
    };
    let step = match instruction.opcode() {
        Opcode::CALL if target().is_some_and(|target| code.has_frame(target)) => {
            Step::Safepoint(next)
        }
        Opcode::TEST if is_poll(&instruction) => Step::Safepoint(at),
        Opcode::JMP => Step::Jump(target()?),
        opcode if opcode.is_jcc() => Step::Branch(target()?),
        Opcode::CMPXCHG | Opcode::RETURN | Opcode::HLT | Opcode::INT | Opcode::UD2 => Step::End,
        // The frame ends here, and the poll that follows has no debug information.
        Opcode::POP if instruction.operand(0) == register(RegSpec::rbp()) => Step::End,
        _ => Step::Next,
    };
    Some((step, next))
}

fn register(reg: RegSpec) -> Operand {
    Operand::Register { reg }
}

/// A read of the polling page, whose address is in a register or, on JDK 8, in the instruction.
fn is_poll(test: &Instruction) -> bool {
    let is_page = match test.operand(0) {
        Operand::MemDeref { base } => base != RegSpec::rsp(),
        Operand::Disp { base, .. } => base == RegSpec::rip(),
        _ => false,
    };
    is_page && test.operand(1) == register(RegSpec::eax())
}

/// Whether a `lock cmpxchg` begins at `at`, which may be any address.
pub fn is_exchange(code: &impl Code, at: usize) -> bool {
    code.byte(at) == Some(0xf0) && matches!(code.bytes(at + 1), [0x40..=0x4f, 0x0f, 0xb1])
}

#[cfg(test)]
mod tests {
    use super::jump_target;

    fn target(bytes: &[u8]) -> Option<usize> {
        let mut code = [0xcc; 16];
        code[..bytes.len()].copy_from_slice(bytes);
        jump_target(0x1000, code)
    }

    #[test]
    fn jumps_are_followed_past_padding() {
        assert_eq!(target(&[0xeb, 0xf0]), Some(0x0ff2));
        assert_eq!(target(&[0x90, 0xe9, 0x00, 0x01, 0, 0]), Some(0x1106));
        assert_eq!(
            target(&[0x0f, 0x1f, 0x84, 0, 1, 2, 3, 4, 0xeb, 0x10]),
            Some(0x101a)
        );
        assert_eq!(target(&[0xc3]), None);
    }
}
