//! Where each thread has been lately: in its longer waits and sleeps, and at its samples.

use rustc_hash::FxHashMap;

use crate::tables::{Stack, Thread};

/// A shorter rest is not kept. Busy executors have millions, and they hold nothing up.
const SHORTEST_SPELL_NS: u64 = 200_000;

/// A time in which a thread was at one place. A sample has no length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spell {
    pub start: u64,
    pub end: u64,
    pub stack: Option<Stack>,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// A sample found it on a processor, or ready for one.
    Running,
    /// A sample found it in a system call.
    InCall,
    /// It slept, or waited in the middle of its work.
    Resting,
    /// It had no work.
    Unemployed,
}

impl Spell {
    pub fn is_sample(&self) -> bool {
        matches!(self.state, State::Running | State::InCall)
    }
}

/// Cuts the time from `from` to `to` by where a thread was, as far as its `spells` tell.
///
/// A sample stands until the next spell. The first after a rest also stands for the time before it.
/// A running thread moves on at any time, so two samples share the time between them.
pub(crate) fn cover(
    spells: impl Iterator<Item = Spell>,
    (from, to): (u64, u64),
    mut each: impl FnMut(u64, u64, Option<Spell>),
) {
    let mut add = |start: u64, end: u64, spell| {
        let (start, end) = (start.max(from), end.min(to));
        if start < end {
            each(start, end, spell);
        }
    };
    let (mut time, mut standing): (u64, Option<Spell>) = (0, None);
    for spell in spells {
        let next = Some(spell).filter(Spell::is_sample);
        let border = match (standing, next) {
            (None, _) => time,
            (Some(last), Some(_)) if last.state == State::Running => time.midpoint(spell.start),
            _ => spell.start,
        };
        add(time, border, standing);
        add(border, spell.start, next);
        add(spell.start, spell.end, Some(spell));
        (time, standing) = (spell.end, next);
    }
    add(time, to, standing);
}

#[derive(Default)]
pub(crate) struct Spells {
    by_thread: FxHashMap<u64, (Thread, Vec<Spell>)>,
    count: usize,
}

impl Spells {
    #[inline]
    pub fn add(&mut self, thread: Thread, spell: Spell) {
        if spell.end - spell.start >= SHORTEST_SPELL_NS || spell.is_sample() {
            let (_, spells) = self
                .by_thread
                .entry(thread.id)
                .or_insert((thread, Vec::new()));
            // A sample may have been taken just as its thread began to wait.
            while spells.pop_if(|last| last.end > spell.start).is_some() {}
            spells.push(spell);
            self.count += 1;
        }
    }

    /// A thread's spells, in order.
    pub fn of(&self, thread: u64) -> &[Spell] {
        self.by_thread
            .get(&thread)
            .map_or(&[], |(_, spells)| spells)
    }

    /// Its sleeps and waits that overlap the time from `from` to `to`, in order.
    pub fn rests(&self, thread: u64, (from, to): (u64, u64)) -> impl Iterator<Item = Spell> {
        let spells = self.of(thread);
        let later = &spells[spells.partition_point(|spell| spell.end <= from)..];
        let within = later.iter().take_while(move |spell| spell.start < to);
        within.filter(|spell| !spell.is_sample()).copied()
    }

    pub fn threads(&self) -> impl Iterator<Item = Thread> {
        self.by_thread.values().map(|&(thread, _)| thread)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Forgets what was over by `time`, but not a sample that still stands for a thread that lives.
    pub fn forget_before(&mut self, time: u64, lives: impl Fn(u64) -> bool) {
        self.count = 0;
        self.by_thread.retain(|&thread, (_, spells)| {
            let over = spells.partition_point(|spell| spell.end < time);
            let stands = spells[..over].last().is_some_and(Spell::is_sample) && lives(thread);
            spells.drain(..over - usize::from(stands));
            self.count += spells.len();
            !spells.is_empty()
        });
    }
}
