//! The cycles that the page draws: where each thread holds a lock, and where it waits for the next.

use evtrace_analysis::{Deadlock, DeadlockKind, Lock, Stack, Tables};

use crate::share::wording;
use crate::terminal;

const LINKS: usize = 8;
const FRAMES: usize = 24;

pub struct Cycle {
    pub threads: usize,
    /// The first of them. Each waits for a lock that the next one holds.
    pub links: Vec<Link>,
}

pub struct Link {
    pub thread: String,
    /// What it holds and what it waits for, each after its verb.
    pub uses: [(&'static str, Use); 2],
}

/// A lock, and where a thread has it or asks for it.
pub struct Use {
    pub lock: String,
    /// The locking frame with its line, if that is known.
    pub at: Option<String>,
    pub stack: Vec<String>,
}

impl Cycle {
    /// `None` for a deadlock of another shape.
    pub fn new(Deadlock { kind, waits }: &Deadlock, tables: &Tables) -> Option<Self> {
        let use_of = |lock: Lock, stack: Option<Stack>, inferred| Use {
            // Its usual name has a method in it, which would read as the place.
            lock: terminal::name(&format!(
                "{} #{}",
                tables.lock_class(lock),
                lock.index() + 1
            )),
            at: stack.map(|stack| {
                let doubt = if inferred { ", inferred" } else { "" };
                terminal::name(&(tables.describe_frame_briefly(tables.top(stack)) + doubt))
            }),
            stack: wording::stack_lines(stack, tables)
                .into_iter()
                .take(FRAMES)
                .collect(),
        };
        let before = waits.iter().cycle().skip(waits.len().saturating_sub(1));
        let links = waits
            .iter()
            .zip(before)
            .take(LINKS)
            .map(|(wait, before)| Link {
                thread: terminal::name(&tables.thread_name(wait.waiter.thread)),
                uses: [
                    (
                        "holds",
                        use_of(
                            before.waiter.lock,
                            before.holder.and_then(|holder| holder.stack),
                            before.holder.is_some_and(|holder| holder.inferred),
                        ),
                    ),
                    (
                        "waits for",
                        use_of(wait.waiter.lock, wait.waiter.stack, false),
                    ),
                ],
            });
        (*kind == DeadlockKind::Cycle).then(|| Self {
            threads: waits.len(),
            links: links.collect(),
        })
    }
}
