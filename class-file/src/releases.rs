//! What a method gives back: where it unlocks, and which semaphores and queues it takes from and
//! returns to. Calls are known by their names, and objects by the expressions that yield them.

use crate::bytecode::{Instruction, instructions, op};
use crate::class::{Class, ClassError};
use crate::constants::Member;

const TAKING: [&str; 9] = [
    "acquire",
    "acquireUninterruptibly",
    "tryAcquire",
    "take",
    "takeFirst",
    "takeLast",
    "poll",
    "pollFirst",
    "pollLast",
];
const GIVING: [&str; 13] = [
    "release",
    "add",
    "addFirst",
    "addLast",
    "offer",
    "offerFirst",
    "offerLast",
    "put",
    "putFirst",
    "putLast",
    "push",
    "transfer",
    "tryTransfer",
];
/// An expression is followed back through this many fields, calls and variables.
const LONGEST_PATH: usize = 6;
/// How many instructions before a call its receiver may be, which keeps the search linear.
const LONGEST_ARGUMENTS: usize = 64;

/// The expression that yields the object of a call: its last step first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receiver(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    /// A field or a method, by class and name.
    Member(String, String),
    Variable(u16),
}

/// The calls of one method that take or give something.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Releases {
    last_unlock: Option<usize>,
    takes: Vec<(usize, Receiver)>,
    gives: Vec<Receiver>,
}

impl Releases {
    /// Reads a method's code, with its class's `constant_pool_count` and the pool's entries.
    pub fn parse(bytecode: &[u8], pool_count: u16, pool: &[u8]) -> Result<Self, ClassError> {
        let code = Code {
            class: Class::of_pool(pool_count, pool)?,
            instructions: instructions(bytecode).collect(),
        };
        let mut releases = Self::default();
        for (position, call) in code.instructions.iter().enumerate() {
            let Some(method) = code
                .member(call)
                .filter(|_| call.opcode >= op::INVOKEVIRTUAL)
            else {
                continue;
            };
            let receiver = || code.receiver(position, method);
            if is_unlock(method) {
                releases.last_unlock = Some(call.bci);
            } else if TAKING.contains(&method.name) {
                releases
                    .takes
                    .extend(receiver().map(|receiver| (call.bci, receiver)));
            } else if GIVING.contains(&method.name) {
                releases.gives.extend(receiver());
            }
        }
        Ok(releases)
    }

    /// Whether it unlocks something at this index or a later one.
    pub fn unlocks_from(&self, bci: usize) -> bool {
        self.last_unlock >= Some(bci)
    }

    /// The semaphore or queue from which the call at this index takes.
    pub fn taken_at(&self, bci: usize) -> Option<&Receiver> {
        self.takes
            .iter()
            .find(|(at, _)| *at == bci)
            .map(|(_, receiver)| receiver)
    }

    /// Whether it releases or adds to an object from which it takes.
    pub fn gives_to(&self, own: &Receiver) -> bool {
        self.gives.contains(own)
    }

    /// The same for an object from which another method takes, of which only the field can be compared.
    pub fn gives_to_field_of(&self, other: &Receiver) -> bool {
        let field = other
            .0
            .first()
            .filter(|step| matches!(step, Step::Member(..)));
        field.is_some()
            && self
                .gives
                .iter()
                .any(|receiver| receiver.0.first() == field)
    }
}

/// Also the wrappers that programs have: `writeUnlock`, `releaseLock`, or `close` of a `LockGuard`.
fn is_unlock(method: Member<'_>) -> bool {
    let has = |name: &str, word: &str, capitalized: &str| {
        name.starts_with(word) || name.contains(capitalized)
    };
    let is_of_lock = method.class.contains("Lock") || method.name.contains("Lock");
    has(method.name, "unlock", "Unlock")
        || is_of_lock && (method.name == "close" || has(method.name, "release", "Release"))
}

struct Code<'a> {
    class: Class<'a>,
    instructions: Vec<Instruction<'a>>,
}

impl<'a> Code<'a> {
    /// The field or method that an instruction names.
    fn member(&self, instruction: &Instruction<'_>) -> Option<Member<'a>> {
        (op::GETSTATIC..=op::INVOKEINTERFACE)
            .contains(&instruction.opcode)
            .then_some(())?;
        self.class.member(instruction.constant()?)
    }

    fn receiver(&self, call: usize, method: Member<'_>) -> Option<Receiver> {
        (self.instructions[call].opcode != op::INVOKESTATIC).then_some(())?;
        let (mut path, mut next) = (Vec::new(), self.producer(call, slots(method.descriptor)?.0));
        for _ in 0..LONGEST_PATH {
            let Some(position) = next else { break };
            let instruction = &self.instructions[position];
            next = if let Some(member) = self.member(instruction) {
                path.push(Step::Member(
                    member.class.to_owned(),
                    member.name.to_owned(),
                ));
                let operands = self.effect(instruction)?.0;
                operands
                    .checked_sub(1)
                    .and_then(|above| self.producer(position, above))
            } else if let Some(slot) = instruction.reference_slot() {
                let value = self.copied_into(slot, position);
                path.extend(value.is_none().then_some(Step::Variable(slot)));
                value
            } else if instruction.opcode == op::CHECKCAST {
                self.producer(position, 0)
            } else {
                // Such as an element of an array, which may be any.
                return None;
            };
        }
        (!path.is_empty()).then_some(Receiver(path))
    }

    /// The read of a field that was last stored in a variable, if one was.
    fn copied_into(&self, slot: u16, before: usize) -> Option<usize> {
        let is_store = |instruction: &Instruction<'_>| {
            matches!(instruction.opcode, op::ASTORE | op::ASTORE_0..=op::ASTORE_3)
                && instruction.reference_slot() == Some(slot)
        };
        let value = self.instructions[..before]
            .iter()
            .rposition(is_store)?
            .checked_sub(1)?;
        matches!(
            self.instructions[value].opcode,
            op::GETFIELD | op::GETSTATIC
        )
        .then_some(value)
    }

    /// The instruction that pushed the word which has `above` words on top of it at `position`.
    fn producer(&self, position: usize, mut above: usize) -> Option<usize> {
        for earlier in (0..position).rev().take(LONGEST_ARGUMENTS) {
            let (popped, pushed) = self.effect(&self.instructions[earlier])?;
            match above.checked_sub(pushed) {
                Some(rest) => above = rest + popped,
                None => return Some(earlier),
            }
        }
        None
    }

    /// How many words an instruction pops and pushes, if it is one of those that make up plain expressions.
    fn effect(&self, instruction: &Instruction<'_>) -> Option<(usize, usize)> {
        // In each run of typed opcodes, int and float take one word, and long and double two.
        let width = |first: u8| 1 + usize::from((instruction.opcode - first) % 2);
        let signature = || slots(self.member(instruction)?.descriptor);
        Some(match instruction.opcode {
            // lconst, dconst, ldc2_w, lload, dload and their short forms
            0x09 | 0x0a | 0x0e | 0x0f | 0x14 | 0x16 | 0x18 | 0x1e..=0x21 | 0x26..=0x29 => (0, 2),
            // the other constants and loads, new
            0x01..=op::ALOAD_3 | 0xbb => (0, 1),
            // laload, daload
            0x2f | 0x31 => (2, 2),
            // the other loads from arrays
            0x2e..=0x35 => (2, 1),
            // dup
            0x59 => (1, 2),
            // add, sub, mul, div, rem
            0x60..=0x73 => (2 * width(0x60), width(0x60)),
            // neg
            0x74..=0x77 => (width(0x74), width(0x74)),
            // i2l, i2d, f2l, f2d
            0x85 | 0x87 | 0x8c | 0x8d => (1, 2),
            // l2i, l2f, d2i, d2f
            0x88 | 0x89 | 0x8e | 0x90 => (2, 1),
            // l2d, d2l
            0x8a | 0x8f => (2, 2),
            // the other conversions, arraylength
            0x86 | 0x8b | 0x91..=0x93 | 0xbe | op::CHECKCAST => (1, 1),
            op::GETSTATIC | op::INVOKESTATIC => signature()?,
            op::GETFIELD | op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                signature().map(|(popped, pushed)| (popped + 1, pushed))?
            }
            _ => return None,
        })
    }
}

/// The words that a descriptor's parameters and its result take. A field has no parameters.
fn slots(descriptor: &str) -> Option<(usize, usize)> {
    let (mut parameters, result) = descriptor
        .strip_prefix('(')
        .map_or(Some(("", descriptor)), |rest| rest.split_once(')'))?;
    let width = |kind: &str| match kind.as_bytes().first() {
        Some(b'V') => 0,
        Some(b'J' | b'D') => 2,
        _ => 1,
    };
    let mut words = 0;
    while !parameters.is_empty() {
        words += width(parameters);
        let element = parameters.trim_start_matches('[');
        parameters = if element.starts_with('L') {
            element.split_once(';')?.1
        } else {
            element.get(1..)?
        };
    }
    Some((words, width(result)))
}
