//! Finds a safepoint that holds the same monitors as a given instruction of C2's x86-64 code.
//!
//! Only a safepoint's debug information is exact, since deoptimization depends on it. Between
//! safepoints it is absent, or a best effort that can name another inlined copy of a whole loop.
//! But safepoints are seldom far in the order of execution, as most checks branch to one. So the
//! branches are followed, along ways that neither take nor release a monitor.

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand, RegSpec};

/// These bound the time that a search takes in a signal handler.
const MOST_INSTRUCTIONS: usize = 160;
const MOST_BLOCKS: usize = 32;
/// More than any branch within the JIT's sequences for locking and unlocking.
const LONGEST_SKIP: usize = 320;

/// The code of one compiled method.
pub(crate) trait Code {
    /// `None` outside the method.
    fn byte(&self, address: usize) -> Option<u8>;
    /// Whether the JVM can stop a thread within a call of `target`.
    fn has_frame(&self, target: usize) -> bool;
}

enum Step {
    Next,
    /// The address under which its debug information is kept.
    Safepoint(usize),
    Jump(usize),
    Branch(usize),
    End,
}

/// The address of the safepoint that the fewest branches lead to from the instruction at `pc`.
pub(crate) fn nearest_safepoint(code: &impl Code, pc: usize) -> Option<usize> {
    let mut blocks = Blocks::from(pc);
    let mut at = blocks.next()?;
    for _ in 0..MOST_INSTRUCTIONS {
        let (step, next) = step(code, at).unwrap_or((Step::End, at));
        let mut follow = |target| {
            if !skips_locking(code, next, target) {
                blocks.add(target);
            }
        };
        match step {
            Step::Next => {
                at = next;
                continue;
            }
            Step::Safepoint(address) => return Some(address),
            Step::Jump(target) => follow(target),
            Step::Branch(target) => [target, next].into_iter().for_each(follow),
            Step::End => {}
        }
        at = blocks.next()?;
    }
    None
}

/// What the instruction at `at` does to the search, and where the next one is.
fn step(code: &impl Code, at: usize) -> Option<(Step, usize)> {
    code.byte(at)?;
    let bytes: [u8; 15] = std::array::from_fn(|index| code.byte(at + index).unwrap_or(0));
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

/// Each way through a sequence that locks or unlocks meets a `lock cmpxchg`, or branches over one.
fn skips_locking(code: &impl Code, from: usize, to: usize) -> bool {
    let is_exchange = |at: usize| {
        let bytes = || std::array::from_fn(|index| code.byte(at + 1 + index).unwrap_or(0));
        code.byte(at) == Some(0xf0) && matches!(bytes(), [0x40..=0x4f, 0x0f, 0xb1])
    };
    to.saturating_sub(from) <= LONGEST_SKIP && (from..to).any(is_exchange)
}

/// The places that branches lead to, each once and in the order in which they were met.
struct Blocks {
    starts: [usize; MOST_BLOCKS],
    length: usize,
    taken: usize,
}

impl Blocks {
    fn from(start: usize) -> Self {
        Self {
            starts: [start; MOST_BLOCKS],
            length: 1,
            taken: 0,
        }
    }

    fn add(&mut self, start: usize) {
        if self.length < MOST_BLOCKS && !self.starts.contains(&start) {
            self.starts[self.length] = start;
            self.length += 1;
        }
    }

    fn next(&mut self) -> Option<usize> {
        let start = *self.starts[..self.length].get(self.taken)?;
        self.taken += 1;
        Some(start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const START: usize = 0x1000;
    const NOP: &[u8] = &[0x90];
    const POLL: &[u8] = &[0x41, 0x85, 0x02];
    const POLL_OF_8: &[u8] = &[0x85, 0x05, 0, 0, 0, 1];
    const EXCHANGE: &[u8] = &[0xf0, 0x4d, 0x0f, 0xb1, 0x13];
    const CALL_JAVA: &[u8] = &[0xe8, 0, 0, 1, 0];
    const CALL_STUB: &[u8] = &[0xe8, 0, 0, 2, 0];
    const CALL_NATIVE: &[u8] = &[0x41, 0xff, 0xd2];
    const POP_FRAME: &[u8] = &[0x5d];

    impl Code for Vec<u8> {
        fn byte(&self, address: usize) -> Option<u8> {
            self.get(address.checked_sub(START)?).copied()
        }

        fn has_frame(&self, target: usize) -> bool {
            target >> 16 == 1
        }
    }

    fn search(instructions: &[&[u8]], from: usize) -> Option<usize> {
        nearest_safepoint(&instructions.concat(), START + from).map(|address| address - START)
    }

    #[test]
    fn polls_and_calls_of_java_are_safepoints_and_leaf_calls_are_not() {
        assert_eq!(search(&[CALL_NATIVE, CALL_STUB, POLL], 0), Some(8));
        assert_eq!(search(&[NOP, POLL_OF_8], 0), Some(1));
        assert_eq!(search(&[NOP, CALL_JAVA, NOP], 0), Some(6));
        assert_eq!(search(&[POP_FRAME, POLL], 0), None);
    }

    #[test]
    fn a_loop_finds_its_own_poll_and_not_the_next_in_memory() {
        let (back_if, back): (&[u8], &[u8]) = (&[0x7c, 0xfa], &[0xeb, 0xfa]);
        assert_eq!(search(&[POLL, NOP, back, POLL], 3), Some(0));
        assert_eq!(search(&[POLL, NOP, back_if, EXCHANGE, POLL], 3), Some(0));
    }

    #[test]
    fn no_way_leads_through_or_around_an_unlock() {
        let over: &[u8] = &[0x74, 0x05];
        assert_eq!(search(&[over, EXCHANGE, CALL_JAVA], 0), None);
        assert_eq!(search(&[over, CALL_STUB, CALL_JAVA], 0), Some(12));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn any_bytes_end_the_search_near_the_method(code in prop::collection::vec(any::<u8>(), 0..400)) {
            for pc in START..START + code.len() {
                let found = nearest_safepoint(&code, pc);
                prop_assert!(found.is_none_or(|address| (START..START + code.len() + 15).contains(&address)));
            }
        }
    }
}
