//! Repeats a thread's recent walks at a fraction of their cost.
//!
//! A walk is slow because each frame's place depends on the last one's size. Its result, though,
//! depends only on the words that it read. If they all still hold the same values, so does the key,
//! and comparing them is work that the processor can do all at once.

use crate::code::Witness;
use crate::frames::complete;
use crate::{CurrentThread, Frames, Registers, read};

const WALKS: usize = 4;
/// A walk that read more than this is not remembered.
const MOST_WORDS: usize = 256;

#[derive(Default)]
struct Walk {
    start: Option<Registers>,
    seed: u64,
    key: u64,
    /// Addresses in the stack above `start` or in the code cache's tables, with their values.
    words: Vec<(usize, usize)>,
}

impl Witness for Vec<(usize, usize)> {
    #[inline]
    fn stack_word(&mut self, address: usize, value: usize) {
        self.push((address, value));
    }

    fn code_word(&mut self, address: usize) {
        let address = address & !7;
        // Recursion brings the same few again and again.
        if !self
            .iter()
            .rev()
            .take(8)
            .any(|&(known, _)| known == address)
        {
            // SAFETY: the walk has just read within this word.
            self.push((address, unsafe { read(address) }));
        }
    }
}

/// One thread's latest walks, all to one depth. It takes at most 16 KB.
#[derive(Default)]
pub struct KeyMemo {
    walks: [Walk; WALKS],
    oldest: usize,
}

impl KeyMemo {
    /// The same as [`Frames::key`].
    #[inline]
    pub fn key(
        &mut self,
        frames: &Frames,
        thread: CurrentThread<'_>,
        seed: u64,
        depth: usize,
    ) -> Option<u64> {
        let start = frames.significant(complete(thread.stack(), thread.anchor()?)?);
        // SAFETY: the code cache stays mapped. The other words were above this same stack pointer,
        // in a stack that is in use again down to there.
        let holds = |&(address, value): &(usize, usize)| unsafe { read::<usize>(address) } == value;
        let known = self.walks.iter().find(|walk| {
            walk.start == Some(start) && walk.seed == seed && walk.words.iter().all(holds)
        });
        match known {
            Some(walk) => Some(walk.key),
            None => self.walk(frames, thread, start, seed, depth),
        }
    }

    #[inline(never)]
    fn walk(
        &mut self,
        frames: &Frames,
        thread: CurrentThread<'_>,
        start: Registers,
        seed: u64,
        depth: usize,
    ) -> Option<u64> {
        self.oldest = (self.oldest + 1) % WALKS;
        let walk = &mut self.walks[self.oldest];
        walk.start = None;
        walk.words.clear();
        let key = frames.walk(thread, start, seed, depth, &mut walk.words);
        if walk.words.len() > MOST_WORDS {
            walk.words = Vec::new();
        } else if let Some(key) = key {
            (walk.start, walk.seed, walk.key) = (Some(start), seed, key);
        }
        key
    }
}
