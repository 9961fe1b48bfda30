//! Splits a method's code into instructions, and tells where each may go next.

/// The opcodes that this crate looks at or writes.
pub(crate) mod op {
    pub const NOP: u8 = 0x00;
    pub const ICONST_1: u8 = 0x04;
    pub const LCONST_0: u8 = 0x09;
    pub const LCONST_1: u8 = 0x0a;
    pub const LDC_W: u8 = 0x13;
    pub const ILOAD: u8 = 0x15;
    pub const LLOAD: u8 = 0x16;
    pub const ALOAD: u8 = 0x19;
    pub const ALOAD_0: u8 = 0x2a;
    pub const ALOAD_3: u8 = 0x2d;
    pub const ISTORE: u8 = 0x36;
    pub const ASTORE: u8 = 0x3a;
    pub const ASTORE_0: u8 = 0x4b;
    pub const ASTORE_3: u8 = 0x4e;
    pub const POP: u8 = 0x57;
    pub const LSUB: u8 = 0x65;
    pub const IXOR: u8 = 0x82;
    pub const IINC: u8 = 0x84;
    pub const IFEQ: u8 = 0x99;
    pub const GOTO: u8 = 0xa7;
    pub const JSR: u8 = 0xa8;
    pub const RET: u8 = 0xa9;
    pub const TABLESWITCH: u8 = 0xaa;
    pub const LOOKUPSWITCH: u8 = 0xab;
    pub const IRETURN: u8 = 0xac;
    pub const RETURN: u8 = 0xb1;
    pub const GETSTATIC: u8 = 0xb2;
    pub const GETFIELD: u8 = 0xb4;
    pub const INVOKEVIRTUAL: u8 = 0xb6;
    pub const INVOKESTATIC: u8 = 0xb8;
    pub const INVOKEINTERFACE: u8 = 0xb9;
    pub const ATHROW: u8 = 0xbf;
    pub const CHECKCAST: u8 = 0xc0;
    pub const MONITORENTER: u8 = 0xc2;
    pub const MONITOREXIT: u8 = 0xc3;
    pub const WIDE: u8 = 0xc4;
    pub const IFNULL: u8 = 0xc6;
    pub const IFNONNULL: u8 = 0xc7;
    pub const GOTO_W: u8 = 0xc8;
    pub const JSR_W: u8 = 0xc9;
}

/// One instruction with its operands.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub bci: usize,
    pub opcode: u8,
    pub operands: &'a [u8],
}

/// The instructions of `code`, up to the first that is cut off or unknown.
pub(crate) fn instructions(code: &[u8]) -> impl Iterator<Item = Instruction<'_>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let bci = next;
        let (&opcode, rest) = code.get(bci..)?.split_first()?;
        let operands = rest.get(..operand_bytes(bci, opcode, rest)?)?;
        next += 1 + operands.len();
        Some(Instruction {
            bci,
            opcode,
            operands,
        })
    })
}

impl Instruction<'_> {
    /// The index of the instruction that follows.
    pub fn end(&self) -> usize {
        self.bci + 1 + self.operands.len()
    }

    /// The constant that a call refers to.
    pub fn constant(&self) -> Option<u16> {
        self.operands.first_chunk().copied().map(u16::from_be_bytes)
    }

    /// The local variable of an `aload` or `astore`.
    pub fn reference_slot(&self) -> Option<u16> {
        match (self.opcode, self.operands) {
            (op::ALOAD | op::ASTORE, &[slot]) => Some(slot.into()),
            (op::ALOAD_0..=op::ALOAD_3, _) => Some((self.opcode - op::ALOAD_0).into()),
            (op::ASTORE_0..=op::ASTORE_3, _) => Some((self.opcode - op::ASTORE_0).into()),
            (op::WIDE, &[op::ALOAD | op::ASTORE, high, low]) => {
                Some(u16::from_be_bytes([high, low]))
            }
            _ => None,
        }
    }

    /// Where execution may go on, exceptions aside. A subroutine counts as having returned.
    pub fn successors(&self) -> Vec<usize> {
        let near = || self.constant().map(|offset| i32::from(offset as i16));
        let next = i32::try_from(self.end() - self.bci).ok();
        let offsets = match self.opcode {
            op::GOTO => vec![near()],
            op::GOTO_W => vec![int(self.operands, 0)],
            op::IFEQ..op::GOTO | op::IFNULL | op::IFNONNULL => vec![near(), next],
            op::TABLESWITCH => self.switch_offsets(4),
            op::LOOKUPSWITCH => self.switch_offsets(8),
            op::RET | op::IRETURN..=op::RETURN | op::ATHROW => vec![],
            _ => vec![next],
        };
        let targets = offsets.into_iter().flatten();
        targets
            .filter_map(|offset| self.bci.checked_add_signed(offset as isize))
            .collect()
    }

    /// In both switches the default comes first, and the first case's offset 12 bytes later.
    fn switch_offsets(&self, stride: usize) -> Vec<Option<i32>> {
        let default = padding(self.bci);
        let cases = (default + 12..self.operands.len()).step_by(stride);
        cases
            .chain([default])
            .map(|at| int(self.operands, at))
            .collect()
    }
}

fn operand_bytes(bci: usize, opcode: u8, rest: &[u8]) -> Option<usize> {
    Some(match opcode {
        // bipush, ldc, the loads and stores with an index, newarray
        0x10 | 0x12 | op::ILOAD..=op::ALOAD | op::ISTORE..=op::ASTORE | op::RET | 0xbc => 1,
        // sipush, ldc_w, ldc2_w, new, anewarray, instanceof
        0x11 | 0x13 | 0x14 | 0xbb | 0xbd | 0xc1 | op::IINC | op::CHECKCAST => 2,
        op::IFEQ..=op::JSR | op::GETSTATIC..=op::INVOKESTATIC | op::IFNULL | op::IFNONNULL => 2,
        // multianewarray
        0xc5 => 3,
        // invokedynamic
        0xba | op::INVOKEINTERFACE | op::GOTO_W | op::JSR_W => 4,
        op::WIDE if rest.first() == Some(&op::IINC) => 5,
        op::WIDE => 3,
        op::TABLESWITCH => {
            let (low, high) = (int(rest, padding(bci) + 4)?, int(rest, padding(bci) + 8)?);
            let cases = u16::try_from(i64::from(high) - i64::from(low) + 1).ok()?;
            padding(bci) + 12 + 4 * usize::from(cases)
        }
        op::LOOKUPSWITCH => {
            let cases = u16::try_from(int(rest, padding(bci) + 4)?).ok()?;
            padding(bci) + 8 + 8 * usize::from(cases)
        }
        0xca.. => return None,
        _ => 0,
    })
}

/// A switch's operands start at a multiple of four.
fn padding(bci: usize) -> usize {
    3 - bci % 4
}

fn int(bytes: &[u8], at: usize) -> Option<i32> {
    bytes
        .get(at..)?
        .first_chunk()
        .copied()
        .map(i32::from_be_bytes)
}
