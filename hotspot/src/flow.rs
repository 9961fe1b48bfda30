//! Finds a safepoint that holds the same monitors as a given instruction of C2's code.
//!
//! Only a safepoint's debug information is exact, since deoptimization depends on it. Between
//! safepoints it is absent, or a best effort that can name another inlined copy of a whole loop.
//! But safepoints are seldom far in the order of execution, as most checks branch to one. So the
//! branches are followed, along ways that neither take nor release a monitor.

use crate::cpu::{self, Code, Step};

/// These bound the time that a search takes in a signal handler.
const MOST_INSTRUCTIONS: usize = 160;
const MOST_BLOCKS: usize = 32;
/// More than any branch within the JIT's sequences for locking and unlocking.
const LONGEST_SKIP: usize = 320;

/// The address of the safepoint that the fewest branches lead to from the instruction at `pc`.
pub(crate) fn nearest_safepoint(code: &impl Code, pc: usize) -> Option<usize> {
    let mut blocks = Blocks::from(pc);
    let mut at = blocks.next()?;
    for _ in 0..MOST_INSTRUCTIONS {
        let step = code.byte(at).and_then(|_| cpu::step(code, at));
        let (step, next) = step.unwrap_or((Step::End, at));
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

/// Each way through a sequence that locks or unlocks meets an atomic exchange, or branches over one.
fn skips_locking(code: &impl Code, from: usize, to: usize) -> bool {
    to.saturating_sub(from) <= LONGEST_SKIP && (from..to).any(|at| cpu::is_exchange(code, at))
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

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use machine::*;

    const START: usize = 0x1000;

    #[cfg(target_arch = "x86_64")]
    mod machine {
        pub const NOP: &[u8] = &[0x90];
        pub const POLL: &[u8] = &[0x41, 0x85, 0x02];
        pub const POLL_OF_8: &[u8] = &[0x85, 0x05, 0, 0, 0, 1];
        pub const EXCHANGE: &[u8] = &[0xf0, 0x4d, 0x0f, 0xb1, 0x13];
        pub const CALL_JAVA: &[u8] = &[0xe8, 0, 0, 1, 0];
        pub const CALL_STUB: &[u8] = &[0xe8, 0, 0, 2, 0];
        pub const CALL_NATIVE: &[u8] = &[0x41, 0xff, 0xd2];
        pub const POP_FRAME: &[u8] = &[0x5d];
        pub const BACK_OVER_TWO: &[u8] = &[0xeb, 0xfa];
        pub const MAYBE_BACK_OVER_TWO: &[u8] = &[0x7c, 0xfa];
        pub const MAYBE_SKIP_ONE: &[u8] = &[0x74, 0x05];
    }

    #[cfg(target_arch = "aarch64")]
    mod machine {
        pub const NOP: &[u8] = &0xd503_201f_u32.to_le_bytes();
        pub const POLL: &[u8] = &0xb940_015f_u32.to_le_bytes();
        pub const POLL_OF_8: &[u8] = &0xb940_011f_u32.to_le_bytes();
        pub const EXCHANGE: &[u8] = &0xc8a8_fd6a_u32.to_le_bytes();
        pub const CALL_JAVA: &[u8] = &0x9400_4000_u32.to_le_bytes();
        pub const CALL_STUB: &[u8] = &0x9400_8000_u32.to_le_bytes();
        pub const CALL_NATIVE: &[u8] = &0xd63f_0100_u32.to_le_bytes();
        pub const POP_FRAME: &[u8] = &0xa943_7bfd_u32.to_le_bytes();
        pub const BACK_OVER_TWO: &[u8] = &0x17ff_fffe_u32.to_le_bytes();
        pub const MAYBE_BACK_OVER_TWO: &[u8] = &0x54ff_ffcb_u32.to_le_bytes();
        pub const MAYBE_SKIP_ONE: &[u8] = &0x3608_004a_u32.to_le_bytes();
    }

    impl Code for Vec<u8> {
        fn byte(&self, address: usize) -> Option<u8> {
            self.get(address.checked_sub(START)?).copied()
        }

        fn has_frame(&self, target: usize) -> bool {
            target >> 16 == 1
        }
    }

    /// From the instruction with one index to that with another.
    fn search(instructions: &[&[u8]], from: usize) -> Option<usize> {
        let address = |index| START + instructions[..index].concat().len();
        let found = nearest_safepoint(&instructions.concat(), address(from))?;
        (0..=instructions.len()).find(|&index| address(index) == found)
    }

    #[test]
    fn polls_and_calls_of_java_are_safepoints_and_leaf_calls_are_not() {
        assert_eq!(search(&[CALL_NATIVE, CALL_STUB, POLL], 0), Some(2));
        assert_eq!(search(&[NOP, POLL_OF_8], 0), Some(1));
        assert_eq!(search(&[NOP, CALL_JAVA, NOP], 0), Some(2));
        assert_eq!(search(&[POP_FRAME, POLL], 0), None);
    }

    #[test]
    fn a_loop_finds_its_own_poll_and_not_the_next_in_memory() {
        assert_eq!(search(&[POLL, NOP, BACK_OVER_TWO, POLL], 1), Some(0));
        let code = [POLL, NOP, MAYBE_BACK_OVER_TWO, EXCHANGE, POLL];
        assert_eq!(search(&code, 1), Some(0));
    }

    #[test]
    fn no_way_leads_through_or_around_an_unlock() {
        assert_eq!(search(&[MAYBE_SKIP_ONE, EXCHANGE, CALL_JAVA], 0), None);
        assert_eq!(search(&[MAYBE_SKIP_ONE, CALL_STUB, CALL_JAVA], 0), Some(3));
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
