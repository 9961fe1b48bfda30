//! arm64, where a call leaves its return address in a register, a stored one may be signed, and a
//! native function may keep its frame record anywhere in its frame.

use std::ffi::c_void;

use super::{Code, Interrupted, Registers, Step};
use crate::Peek;

pub const IS_KNOWN: bool = true;
/// Words from the call stub's frame pointer to its `JavaCallWrapper`.
pub const CALL_WRAPPER: isize = -8;
/// Words from an interpreted frame's pointer to its bytecode pointer, from JDK 9 on.
pub const BYTECODE_POINTER: isize = -9;
/// The kinds of relocation that make an import's slot.
pub const GLOB_DAT: u32 = 1025;
pub const JUMP_SLOT: u32 = 1026;

const FP: usize = 29;
const LINK: usize = 30;
/// A function's prologue is looked for this far before its call, a piece at a time.
const LONGEST_FUNCTION: usize = 8 << 10;
const PIECE: usize = 512;

/// The instructions whose bits under the mask have this value.
#[derive(Clone, Copy)]
struct Form {
    mask: u32,
    value: u32,
}

const fn form(mask: u32, value: u32) -> Form {
    Form { mask, value }
}

const JUMP: Form = form(0xfc00_0000, 0x1400_0000);
const CALL: Form = form(0xfc00_0000, 0x9400_0000);
/// `b.cond`, and `cbz` or `cbnz`.
const BRANCHES: [Form; 2] = [
    form(0xff00_0010, 0x5400_0000),
    form(0x7e00_0000, 0x3400_0000),
];
const BRANCH_ON_BIT: Form = form(0x7e00_0000, 0x3600_0000);
/// `ldr wzr, [xN]`.
const POLL: Form = form(0xffff_fc1f, 0xb940_001f);
/// `cas`, and `ldxr` or `ldaxr`, of 64 bits.
const EXCHANGES: [Form; 2] = [
    form(0xffa0_7c00, 0xc8a0_7c00),
    form(0xffff_7c00, 0xc85f_7c00),
];
/// `br` or `ret`; `brk` and its like; `udf`; and `ldp x29, x30, [sp…]`, where a frame ends.
const ENDS: [Form; 4] = [
    form(0xffbf_fc1f, 0xd61f_0000),
    form(0xff00_0000, 0xd400_0000),
    form(0xffff_0000, 0),
    form(0xfe40_7fff, 0xa840_7bfd),
];
/// `nop`, and `movk` to the zero register: what follows a call from JDK 19 on.
const PADDING: [Form; 2] = [form(!0, 0xd503_201f), form(0x7f80_001f, 0x7280_001f)];
/// `add sp, sp, #16`.
const POP_PAIR: Form = form(!0, 0x9100_43ff);
/// `stp x29, x30, [sp, #N]`, with or without moving the stack pointer.
const STORE_RECORD: Form = form(0xff40_7fff, 0xa900_7bfd);
/// `stp` of any two integer or double registers to `[sp, #N]!`.
const PUSH_PAIRS: [Form; 2] = [
    form(0xffc0_03e0, 0xa980_03e0),
    form(0xffc0_03e0, 0x6d80_03e0),
];
/// `sub sp, sp, #N`.
const RESERVE: Form = form(0xff80_03ff, 0xd100_03ff);

#[derive(Clone, Copy)]
struct Instruction(u32);

impl Instruction {
    fn is(self, form: Form) -> bool {
        self.0 & form.mask == form.value
    }

    fn is_any(self, forms: &[Form]) -> bool {
        forms.iter().any(|&form| self.is(form))
    }

    /// The signed number in `width` bits from `lowest` up.
    fn signed(self, lowest: u32, width: u32) -> isize {
        ((self.0 << (32 - lowest - width)).cast_signed() >> (32 - width)) as isize
    }

    /// The offset of a pair's store.
    fn pair_offset(self) -> isize {
        self.signed(15, 7) * 8
    }

    /// By how much it lowers the stack pointer, if it does.
    fn reserves(self) -> Option<isize> {
        let immediate = || ((self.0 >> 10 & 0xfff) << (12 * (self.0 >> 22 & 1))) as isize;
        let pushed = self.is_any(&PUSH_PAIRS).then(|| -self.pair_offset());
        pushed.or_else(|| self.is(RESERVE).then(immediate))
    }
}

fn instructions<const N: usize>(bytes: [u8; N]) -> impl DoubleEndedIterator<Item = Instruction> {
    (0..N / 4).map(move |index| Instruction(u32::from_le_bytes(bytes.as_chunks().0[index])))
}

impl Interrupted {
    /// # Safety
    /// `context` is the third argument of a signal handler.
    pub unsafe fn from_context(context: *const c_void) -> Self {
        // SAFETY: the caller's promise.
        let machine = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
        let at = Registers {
            pc: machine.pc as usize,
            sp: machine.sp as usize,
            fp: machine.regs[FP] as usize,
        };
        let link = Some(plain(machine.regs[LINK] as usize));
        Self { at, link }
    }
}

pub fn store(at: Registers, context: &mut libc::ucontext_t) {
    let machine = &mut context.uc_mcontext;
    (machine.pc, machine.sp, machine.regs[FP]) = (at.pc as _, at.sp as _, at.fp as _);
}

/// A return address without its signature.
#[inline(always)]
pub fn plain(mut address: usize) -> usize {
    // SAFETY: this is `xpaclri`, which changes only that register. Older processors ignore it.
    unsafe {
        std::arch::asm!("hint #7", inout("x30") address, options(pure, nomem, nostack, preserves_flags));
    }
    address
}

/// The caller of code that has no frame at the moment.
pub fn frameless_caller(peek: &Peek, here: Interrupted, _top: Option<usize>) -> Option<Registers> {
    let pc = here.link?;
    Some(Registers {
        pc,
        sp: here.at.sp + pushed_for_call(peek, pc)?,
        fp: here.at.fp,
    })
}

/// The stack pointer of the generated code to which a native function will return. Only the
/// function's prologue says how far above its frame record that is.
pub fn caller_sp(peek: &Peek, callee: Registers, return_address: usize) -> Option<usize> {
    let pieces = (1..=LONGEST_FUNCTION / PIECE)
        .map_while(|count| peek.bytes::<PIECE>(callee.pc.checked_sub(count * PIECE)?));
    let above_record = above_record(pieces.flat_map(|piece| instructions(piece).rev()))?;
    Some(callee.fp.checked_add_signed(above_record)? + pushed_for_call(peek, return_address)?)
}

/// The bytes from a function's frame record to the top of its frame, from its instructions backwards.
fn above_record(backwards: impl Iterator<Item = Instruction>) -> Option<isize> {
    let mut prologue = backwards.skip_while(|instruction| !instruction.is(STORE_RECORD));
    let store = prologue.next()?;
    store.reserves().or_else(|| {
        let size = prologue.find_map(Instruction::reserves)?;
        Some(size - store.pair_offset())
    })
}

/// Up to JDK 23, C2 pushes the return address before it calls native code, and pops it afterwards.
fn pushed_for_call(peek: &Peek, return_address: usize) -> Option<usize> {
    let mut after = instructions(peek.bytes::<16>(return_address)?);
    let next = after.find(|instruction| !instruction.is_any(&PADDING));
    Some(16 * usize::from(next.is_some_and(|next| next.is(POP_PAIR))))
}

/// C1 has its stubs return straight to where its code goes on.
pub fn after_slow_path(_: &Peek, address: usize) -> Option<usize> {
    Some(address)
}

/// What the instruction at `at` does, and where the next one is.
pub fn step(code: &impl Code, at: usize) -> Option<(Step, usize)> {
    let (it, next) = (instructions(code.bytes::<4>(at)).next()?, at + 4);
    let target = |lowest, width| at.checked_add_signed(it.signed(lowest, width) * 4);
    let step = match () {
        () if it.is(CALL) && code.has_frame(target(0, 26)?) => Step::Safepoint(next),
        () if it.is(POLL) => Step::Safepoint(at),
        () if it.is(JUMP) => Step::Jump(target(0, 26)?),
        () if it.is_any(&BRANCHES) => Step::Branch(target(5, 19)?),
        () if it.is(BRANCH_ON_BIT) => Step::Branch(target(5, 14)?),
        () if it.is_any(&EXCHANGES) || it.is_any(&ENDS) => Step::End,
        () => Step::Next,
    };
    Some((step, next))
}

/// Whether an atomic exchange begins at `at`, which may be any address.
pub fn is_exchange(code: &impl Code, at: usize) -> bool {
    at.is_multiple_of(4) && instructions(code.bytes::<4>(at)).any(|it| it.is_any(&EXCHANGES))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn above(prologue: &[u32]) -> Option<isize> {
        above_record(prologue.iter().rev().copied().map(Instruction))
    }

    #[test]
    fn a_frames_top_follows_from_the_prologues_of_gcc_and_clang() {
        let (set_fp, outgoing) = (0x9100_03fd, 0xd100_83ff);
        // stp x29, x30, [sp, #-48]!
        assert_eq!(above(&[0xa9bd_7bfd, set_fp, outgoing]), Some(48));
        // sub sp, sp, #0x220; stp x29, x30, [sp, #16]
        assert_eq!(above(&[0xd108_83ff, 0xa901_7bfd]), Some(0x210));
        // stp x20, x19, [sp, #-32]!; stp x29, x30, [sp, #16]
        assert_eq!(above(&[0xa9be_4ff4, 0xa901_7bfd]), Some(16));
        assert_eq!(above(&[set_fp, outgoing]), None);
    }

    #[test]
    fn a_signed_address_is_stripped() {
        let address = plain as *const () as usize;
        let mut signed = address;
        // SAFETY: this is `paciaz`, which changes only that register. Older processors ignore it.
        unsafe { std::arch::asm!("hint #24", inout("x30") signed, options(nomem, nostack)) };
        assert_eq!(plain(signed), address);
    }
}
