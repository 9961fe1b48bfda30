//! Finds the readers of a `ReentrantReadWriteLock`. The lock names its first and its latest; each
//! other one has a count in a thread-local variable.

use evtrace_format::ThreadId;
use jni_bridge::Jni;

use super::owner::Held;
use crate::context::Context;
use crate::jvm::{Inspector, Instance, JavaThread};
use crate::registry::locks::Lock;

/// A look takes about two microseconds for each thread.
const THREADS_SEARCHED: usize = 4096;
/// Each costs a walk.
const MOST_READERS: usize = 64;
/// A thread's table of variables is at most two thirds full, so runs in it are short.
const LONGEST_RUN: usize = 32;

pub fn find(
    jni: Jni<'_>,
    context: &mut Context<'_>,
    inspector: &Inspector,
    lock: &Lock,
) -> Option<Vec<Held>> {
    let (recording, registry) = (context.recording, &context.recording.registry);
    let lock = inspector.inspect(jni, lock.object.as_ref()?.upgrade(jni)?)?;
    let first = lock
        .get("firstReader")
        .and_then(|first| recording.vm.java.as_thread(jni, first.object));
    let mut readers: Vec<_> = first
        .and_then(|first| Held::by_owner(jni, context, first, true))
        .into_iter()
        .collect();

    let variable = lock.get("readHolds")?;
    let latest = lock
        .get("cachedHoldCounter")
        .filter(is_held)
        .and_then(|counter| counter.number("tid"));
    // A thread that was never met has no name, and may have ended.
    let latest = latest
        .and_then(|id| ThreadId::new(id as u64))
        .filter(|&id| {
            registry.catalog.thread_of(id).is_some()
                || registry.threads.virtual_thread(jni, id).is_some()
        });
    let hash = variable.number("threadLocalHashCode")? as usize;
    let has_count = |&id: &ThreadId| {
        let holds = jni.scope_with(variable.object, |jni, variable| {
            jni.expect_references(2 * LONGEST_RUN);
            let variable = inspector.inspect(jni, variable)?;
            registry.with_thread(jni, id, |thread: JavaThread<'_>| {
                let table = inspector
                    .inspect(jni, thread.object())?
                    .get("threadLocals")?
                    .get("table")?;
                let length = table.length().filter(|&length| length > 0)?;
                let mut run = (0..LONGEST_RUN)
                    .map_while(|step| table.element(hash.wrapping_add(step) % length));
                let entry = run.find(|entry| {
                    entry
                        .get("referent")
                        .is_some_and(|key| key.is_same(&variable))
                })?;
                Some(is_held(&entry.get("value")?))
            })
        });
        holds == Some(true)
    };
    let others = registry
        .threads
        .some_ids(THREADS_SEARCHED)
        .into_iter()
        .filter(has_count);
    for id in latest.into_iter().chain(others).take(MOST_READERS) {
        if readers.iter().all(|known| known.id() != Some(id)) {
            let has_ended = registry.threads.platform(id).is_none()
                && registry
                    .catalog
                    .thread_of(id)
                    .is_some_and(|thread| !thread.is_virtual);
            readers.push(if has_ended {
                Held::Ended(id)
            } else {
                Held::by(recording, id)
            });
        }
    }
    Some(readers)
}

fn is_held(counter: &Instance<'_>) -> bool {
    counter.number("count").is_some_and(|count| count > 0)
}
