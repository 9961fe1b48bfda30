//! Counts where exact evidence put a holder whose own stack cannot be believed.

use smallvec::SmallVec;

use crate::tables::{Stack, Tables};

#[derive(Default)]
pub(super) struct Votes(SmallVec<[Candidate; 2]>);

struct Candidate {
    /// Up to the locking frame.
    stack: Stack,
    votes: u64,
    drawn: u64,
}

impl Votes {
    /// Stacks that differ only in their lines are one candidate.
    pub fn add(&mut self, stack: Stack, votes: u64, tables: &Tables) {
        let is_same = |known: &&mut Candidate| tables.path(known.stack) == tables.path(stack);
        match self.0.iter_mut().find(is_same) {
            Some(known) => known.votes += votes,
            None => self.0.push(Candidate {
                stack,
                votes,
                drawn: 0,
            }),
        }
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(|candidate| candidate.votes).sum()
    }

    /// The candidate with the most votes, and whether it has at least `percent` of them.
    pub fn leader(&self, percent: u64) -> Option<(Stack, bool)> {
        let leader = self.0.iter().max_by_key(|candidate| candidate.votes)?;
        Some((leader.stack, leader.votes * 100 >= self.total() * percent))
    }

    /// The candidates in turn, each as often as its share of the votes says.
    pub fn draw(&mut self) -> Option<Stack> {
        let due = |candidate: &Candidate| candidate.votes as f64 / (candidate.drawn as f64 + 0.5);
        let next = self.0.iter_mut().max_by(|a, b| due(a).total_cmp(&due(b)))?;
        next.drawn += 1;
        Some(next.stack)
    }
}
