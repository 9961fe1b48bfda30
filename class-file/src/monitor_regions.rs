//! Which `synchronized` block each bytecode index of a method lies in, and where monitors are released.
//!
//! JVMTI gives a method's code without its exception table, so handlers cannot be reached by
//! following jumps. Compilers keep a block's object in a local variable and put the handler that
//! releases it last, so a block runs from its `monitorenter` to the last `monitorexit` on that
//! variable, less the code that follows an earlier exit, such as an inlined `finally`.

use std::collections::{HashMap, HashSet};

use crate::bytecode::{Instruction, instructions, op};

/// The class file format allows no longer method.
const MAX_CODE: usize = u16::MAX as usize;

/// The `synchronized` blocks of one method.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MonitorRegions {
    /// Each index at which the answer changes, in order, with the answer from there on.
    changes: Vec<(u32, Option<u32>)>,
}

/// Positions in the method's list of instructions.
struct Block {
    enter: usize,
    exits: Vec<usize>,
}

impl MonitorRegions {
    /// Finds the blocks in a method's code. Whatever follows a malformed instruction is in none.
    pub fn parse(bytecode: &[u8]) -> Self {
        if !bytecode.contains(&op::MONITORENTER) {
            return Self::default();
        }
        let code: Vec<_> = instructions(&bytecode[..bytecode.len().min(MAX_CODE)]).collect();
        let mut innermost = vec![None; code.len()];
        // An inner block starts later, and so overwrites the one around it.
        for block in blocks(&code) {
            let last = block.exits.last().copied().unwrap_or(block.enter + 1);
            let released = block.released(&code, last);
            let held = innermost
                .iter_mut()
                .enumerate()
                .take(last + 1)
                .skip(block.enter);
            for (_, answer) in held.filter(|(position, _)| !released.contains(position)) {
                *answer = Some(code[block.enter].bci as u32);
            }
        }
        let starts = code.iter().map(|instruction| instruction.bci as u32);
        let end = code.last().map(|last| (last.end() as u32, None));
        let mut changes: Vec<_> = starts.zip(innermost).chain(end).collect();
        changes.dedup_by_key(|(_, answer)| *answer);
        changes.shrink_to_fit();
        Self { changes }
    }

    /// The index of the `monitorenter` of the innermost block that covers `bci`. A block covers its
    /// `monitorenter`, the index after it (which the interpreter reports while it blocks), and each
    /// of its `monitorexit`s.
    pub fn innermost_enter(&self, bci: u32) -> Option<u32> {
        let after = self.changes.partition_point(|&(start, _)| start <= bci);
        self.changes[..after].last()?.1
    }
}

/// The indexes of the instructions that release a monitor, in order: each `monitorexit`, and each
/// return from a synchronized method.
pub fn monitor_exits(bytecode: &[u8], is_synchronized: bool) -> Box<[u32]> {
    let releases = |instruction: &Instruction| match instruction.opcode {
        op::IRETURN..=op::RETURN => is_synchronized,
        opcode => opcode == op::MONITOREXIT,
    };
    let exits = instructions(bytecode).filter(releases);
    exits.map(|exit| exit.bci as u32).collect()
}

fn blocks(code: &[Instruction]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut latest_by_slot = HashMap::new();
    let mut slot = None;
    for (position, instruction) in code.iter().enumerate() {
        if instruction.opcode == op::MONITORENTER {
            latest_by_slot.insert(slot, blocks.len());
            blocks.push(Block {
                enter: position,
                exits: Vec::new(),
            });
        } else if instruction.opcode == op::MONITOREXIT
            && let Some(&block) = latest_by_slot.get(&slot)
        {
            blocks[block].exits.push(position);
        }
        slot = instruction.reference_slot();
    }
    blocks
}

impl Block {
    /// The instructions before `last` that run after an exit.
    fn released(&self, code: &[Instruction], last: usize) -> HashSet<usize> {
        let mut released = HashSet::new();
        let mut pending: Vec<_> = self.exits.iter().map(|exit| exit + 1).collect();
        while let Some(position) = pending.pop() {
            if self.enter < position && position < last && released.insert(position) {
                let successors = code[position].successors().into_iter();
                pending.extend(
                    successors.filter_map(|bci| code.binary_search_by_key(&bci, |i| i.bci).ok()),
                );
            }
        }
        released
    }
}
