//! Says which frame of a stack gives back what its thread holds or waits for, by the bytecode.
//! The sampler and the observer each have a reader. Where the code does not tell, nothing is said.

use std::sync::Arc;

use evtrace_class_file::Releases;
use evtrace_format::MethodId;
use jni_bridge::Jni;
use rustc_hash::FxHashMap;

use crate::context::Recording;
use crate::registry::catalog::{Method, Stack};

/// Past this many methods, they are read again as they come.
const MOST_METHODS: usize = 4096;
/// How many of the application's frames are searched for the release of a permit or an item.
const CALLERS_SEARCHED: usize = 8;

/// The index of the frame that gives back, if one does.
pub type Site = Option<u32>;

#[derive(Default)]
pub struct SiteReader(FxHashMap<MethodId, Option<Arc<Releases>>>);

fn is_of_jdk(method: &Method) -> bool {
    let class = &method.class.definition;
    class.origin.is_empty()
        && ["java.", "javax.", "jdk.", "sun.", "com.sun."]
            .iter()
            .any(|package| class.name.starts_with(package))
}

fn locks(method: &Method) -> bool {
    let name = &method.definition.name;
    method
        .class
        .definition
        .name
        .starts_with("java.util.concurrent.locks.")
        && (name.starts_with("lock") || name.contains("Lock"))
}

/// Whether it is a way to wait for a permit, or for an item of one of the JDK's queues.
fn takes(method: &Method) -> bool {
    let begins = |words: [&str; 2]| {
        words
            .iter()
            .any(|word| method.definition.name.starts_with(word))
    };
    match method
        .class
        .definition
        .name
        .strip_prefix("java.util.concurrent.")
    {
        Some("Semaphore") => begins(["acquire", "tryAcquire"]),
        Some(class) => {
            (class.ends_with("Queue") || class.ends_with("Deque")) && begins(["take", "poll"])
        }
        None => false,
    }
}

impl SiteReader {
    fn releases(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        method: &Method,
    ) -> Option<Arc<Releases>> {
        if self.0.len() >= MOST_METHODS {
            self.0.clear();
        }
        let read = || {
            jni.scope(|jni| recording.registry.releases_of(jni, method))
                .map(Arc::new)
        };
        self.0.entry(method.id).or_insert_with(read).clone()
    }

    /// For the stack of a thread that holds a lock.
    pub fn of_holder(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        stack: &Stack,
    ) -> Option<Site> {
        // The caller of `await` is about to unlock a lock that it does not hold now.
        let awaits = |(method, _): &(Arc<Method>, i32)| {
            method
                .class
                .definition
                .name
                .ends_with("Synchronizer$ConditionObject")
        };
        let awaiting = stack
            .frames
            .iter()
            .rposition(awaits)
            .map_or(0, |last| last + 2);
        let (mut is_certain, mut asking) = (!stack.cut, None);
        for (index, (method, bci)) in stack.frames.iter().enumerate() {
            // A pool's worker holds a lock of its own around each task.
            let is_exempt = is_of_jdk(method) && index < awaiting
                || method.definition.name == "runWorker"
                    && method.class.definition.name.ends_with("ThreadPoolExecutor");
            let Some(bci) = usize::try_from(*bci).ok().filter(|_| !is_exempt) else {
                continue;
            };
            match self
                .releases(jni, recording, method)
                .map(|releases| releases.unlocks_from(bci))
            {
                // Its unlock is likely that of the lock for which it is only asking.
                Some(true)
                    if !is_of_jdk(method) && index > 0 && locks(&stack.frames[index - 1].0) =>
                {
                    asking = Some(index as u32)
                }
                Some(true) if !is_of_jdk(method) => return Some(Some(index as u32)),
                Some(false) => {}
                // The lock may be the JDK's own, and be held around the application's code.
                Some(true) | None => is_certain = false,
            }
        }
        (is_certain || asking.is_some()).then_some(asking)
    }

    /// For the stack of a parked thread, if that waits for a permit or an item.
    pub fn of_waiter(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        stack: &Stack,
    ) -> Option<Site> {
        let within = stack
            .frames
            .iter()
            .take_while(|(method, _)| is_of_jdk(method))
            .count();
        let caller = stack.frames[..within]
            .iter()
            .rposition(|(method, _)| takes(method))?
            + 1;
        let (method, bci) = stack.frames.get(caller)?;
        if is_of_jdk(method) {
            return Some(None);
        }
        let own = self.releases(jni, recording, method)?;
        let taken = own.taken_at(usize::try_from(*bci).ok()?)?;
        if own.gives_to(taken) {
            return Some(Some(caller as u32));
        }
        let outer = stack
            .frames
            .iter()
            .enumerate()
            .skip(caller + 1)
            .filter(|(_, (method, _))| !is_of_jdk(method));
        let giver = outer.take(CALLERS_SEARCHED).find(|(_, (method, _))| {
            self.releases(jni, recording, method)
                .is_some_and(|outer| outer.gives_to_field_of(taken))
        });
        Some(giver.map(|(index, _)| index as u32))
    }
}
