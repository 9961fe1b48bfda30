//! All that can be said of one hold. A dump says it of every lock with waiters, and the sampler now
//! and then of a `java.util.concurrent` lock that does not change hands, since that may be a leak.

use std::sync::Arc;

use evtrace_format::{Event, EventKind, LockKind, Nanos, SampleSource};
use jni_bridge::Jni;

use super::owner::Held;
use super::walks::Budget;
use super::{Sampler, Watched, holder_sample, readers};
use crate::context::Context;
use crate::registry::Registry;
use crate::registry::catalog::Stack;
use crate::sources::release_sites::SiteReader;

const MILLISECOND: u64 = 1_000_000;
/// The least and the most time between two descriptions, which otherwise is half the hold's age.
const INTERVALS: (u64, u64) = (10 * MILLISECOND, 2000 * MILLISECOND);
/// An ended owner gets no other samples, and these cost no walk.
const ENDED_INTERVAL: u64 = 100 * MILLISECOND;

pub fn is_due(watched: &mut Watched, held: &Held, now: Nanos, budget: &Budget) -> bool {
    let hold = &mut watched.hold;
    let longest = match held {
        _ if now < hold.next_description => return false,
        Held::Ended(_) => ENDED_INTERVAL,
        Held::Free => return false,
        _ if watched.lock.queue.is_some() && hold.is_long(now) && budget.is_open() => INTERVALS.1,
        _ => return false,
    };
    hold.next_description = Nanos(now.0 + ((now.0 - hold.since.0) / 2).clamp(INTERVALS.0, longest));
    true
}

impl Sampler<'_> {
    /// Appends a sample of the lock's owner with its stack, and what goes with that.
    pub(super) fn describe_hold(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        index: usize,
        source: SampleSource,
        events: &mut Vec<Event>,
    ) -> Option<()> {
        let (watched, reader) = (&self.watched[index], &mut self.reader);
        let look = watched.look(context);
        let held = reader.read(jni, context, watched, &look, &mut self.walker.budget)?;
        let owner = reader.describe(self.recording, &held);
        let has_ended = matches!(held, Held::Ended(_));
        let stack = (!has_ended)
            .then(|| {
                self.walker
                    .walk(jni, context, reader, watched, &held, &look)
            })
            .flatten();
        let source = match source {
            SampleSource::Walk if stack.is_none() => SampleSource::Read,
            source => source,
        };
        if watched.lock.queue.is_some() {
            events.extend(site_of(jni, context, &mut self.sites, stack.as_deref()));
        }
        let stack = stack.map(|stack| stack.id);
        // The walk may have failed because the owner has let go since the read.
        let time = stack.map_or(look.time, |_| context.now());
        events.push(holder_sample(time, &watched.lock, owner, stack, source));
        events.extend(exit_of(context, &held));
        if matches!(held, Held::Unnamed) && watched.lock.kind == LockKind::ReadWrite {
            self.describe_readers(jni, context, index, events);
        }
        Some(())
    }

    fn describe_readers(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        index: usize,
        events: &mut Vec<Event>,
    ) -> Option<()> {
        let (registry, watched) = (&self.recording.registry, &self.watched[index]);
        let (lock, look) = (&watched.lock, watched.look(context));
        let readers = self.walker.budget.spend(|| {
            let readers = readers::find(jni, context, &self.inspector, lock)?;
            Some(with_stacks(jni, registry, readers))
        })?;
        // A reader that has let go meanwhile may have been walked elsewhere.
        watched.is_as_at(&look).then_some(())?;
        for (held, stack) in readers {
            events.extend(site_of(jni, context, &mut self.sites, stack.as_deref()));
            let stack = stack.map(|stack| stack.id);
            let kind = EventKind::SharedHolder {
                lock: lock.id,
                stack,
            };
            events.push(Event {
                time: context.now(),
                thread: held.id(),
                kind,
            });
            events.extend(exit_of(context, &held));
        }
        Some(())
    }
}

fn with_stacks(
    jni: Jni<'_>,
    registry: &Registry,
    holders: Vec<Held>,
) -> Vec<(Held, Option<Arc<Stack>>)> {
    /// On JDK 21 each takes a safepoint.
    const MOST_VIRTUAL: usize = 4;
    let platform = holders.iter().filter_map(|held| match held {
        Held::Platform(thread) => Some(&**thread),
        _ => None,
    });
    let mut stacks = registry
        .walk_all(jni, &platform.collect::<Vec<_>>())
        .into_iter();
    let mut virtual_walks = 0..MOST_VIRTUAL;
    let with_stack = |held: Held| {
        let stack = match held {
            Held::Platform(_) => stacks.next().flatten(),
            Held::Other(id) if virtual_walks.next().is_some() => {
                jni.scope(|jni| registry.with_thread(jni, id, |thread| registry.walk(jni, thread)))
            }
            _ => None,
        };
        (held, stack)
    };
    holders.into_iter().map(with_stack).collect()
}

fn site_of(
    jni: Jni<'_>,
    context: &mut Context<'_>,
    sites: &mut SiteReader,
    stack: Option<&Stack>,
) -> Option<Event> {
    let frame = sites.of_holder(jni, context.recording, stack?)?;
    Some(Event {
        time: context.now(),
        thread: None,
        kind: EventKind::ReleaseSite {
            stack: stack?.id,
            frame,
        },
    })
}

/// The end of a holder, said again since it may lie before the trace.
fn exit_of(context: &mut Context<'_>, held: &Held) -> Option<Event> {
    matches!(held, Held::Ended(_)).then(|| Event {
        time: context.now(),
        thread: held.id(),
        kind: EventKind::ThreadExit,
    })
}
