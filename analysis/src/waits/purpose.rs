//! Reads from a stack what a thread wants, when it waits for something that is no lock.
//!
//! Who waits and who wakes decides most such waits later. But that cannot tell a full queue from an
//! empty one, and says nothing where nobody is ever woken. There the JDK's method that was called
//! decides, or else the words in its callers' names. No library is known by name.

use crate::tables::words::{begins_with, has_word};
use crate::tables::{Code, MethodInfo, Stack, Tables};

/// What a waiting thread wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Want {
    /// Work, or the end of work that it handed out. That is never contention.
    #[default]
    Work,
    /// Room in a queue.
    Room,
    /// One of a pool's things.
    Loan,
    /// An element of a queue, which may be work or a pooled thing.
    Item,
    /// A semaphore's permit, which may be a signal or a resource.
    Permit,
    /// The value of a future, which may be shared or its own.
    Value,
    /// That a latch opens, which may be a result or the signal to start.
    Latch,
    Unclear,
}

/// An end of one of the JDK's queues, or of a future.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum End {
    Taking,
    Putting,
}

/// What a stack says of a wait at its top.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Purpose {
    pub want: Want,
    /// The end of a queue or a future that it is at, whether it waits there or not.
    pub end: Option<End>,
    /// Whether it is a worker between two tasks, or runs nothing but the JDK's code.
    pub is_unemployed: bool,
    /// Whether it is on its way to take from a queue, so that a turn at the queue's lock is no contention.
    pub fetches: bool,
    /// Whether what it waits on is made for this one wait, as a future is.
    pub is_one_shot: bool,
}

const FETCHING: &str = "take poll next await wait get fetch acquire receive";
const WORK: &str = "work task tasks job jobs event events message messages shutdown termination";
const BORROWING: &str = "borrow lease acquire";
const LENDING: &str = "allocate claim reserve obtain checkout connection resource";
const CONSUMING: &str = "take poll receive consume next read pop dequeue run main loop";
const PRODUCING: &str = "put offer add enqueue push publish produce";
const FULL: &str = "stall stalled throttle full capacity space room backpressure";
const FUTURES: &str = "future promise deferred";

impl Purpose {
    pub fn of(full: Stack, tables: &Tables) -> Self {
        let frames: Vec<(Code, &MethodInfo)> = (tables.prefixes(full))
            .map(|at| (tables.code(tables.top(at).method), tables.top_method(at)))
            .collect();
        let (jdk, outer) = frames.split_at(
            frames
                .iter()
                .take_while(|(code, _)| *code == Code::Jdk)
                .count(),
        );
        // What the first frame outside the JDK called.
        let (called, end) = jdk
            .last()
            .map_or((Want::Unclear, None), |(_, method)| called(method));
        let is_worker = |(_, method): &(Code, &MethodInfo)| {
            method.name == "getTask" && method.class.ends_with("ThreadPoolExecutor")
        };
        let is_fetch = |(_, method): &(Code, &MethodInfo)| {
            has_word(&method.name, FETCHING) && has_word(&method.name, WORK)
        };
        let fetches_work = frames.iter().take(jdk.len() + 2).any(is_worker);
        let is_future =
            |(_, method): &(Code, &MethodInfo)| has_word(method.simple_class(), FUTURES);
        let is_one_shot = match called {
            Want::Unclear => outer
                .first()
                .is_some_and(|frame| frame.0 == Code::Library && is_future(frame)),
            _ => matches!(called, Want::Value | Want::Latch),
        };
        let want = match called {
            _ if fetches_work || outer.is_empty() => Want::Work,
            Want::Work | Want::Room => called,
            _ if is_fetch(&outer[0]) => Want::Work,
            _ if is_borrowing(outer) => Want::Loan,
            Want::Unclear | Want::Permit if !is_one_shot && is_producing(outer) => Want::Room,
            Want::Permit => called,
            // A library's own thread, between its tasks.
            _ if outer.iter().all(|(code, _)| *code != Code::App) => Want::Work,
            Want::Unclear if is_one_shot => Want::Value,
            Want::Unclear if begins_with(&outer[0].1.name, CONSUMING) => Want::Item,
            _ => called,
        };
        Self {
            want,
            end,
            is_unemployed: fetches_work || outer.is_empty(),
            fetches: fetches_work
                || end == Some(End::Taking)
                    && jdk
                        .last()
                        .is_some_and(|(_, method)| begins_with(&method.name, "take poll")),
            is_one_shot,
        }
    }
}

fn called(method: &MethodInfo) -> (Want, Option<End>) {
    let (class, name) = (method.simple_class(), method.name.as_str());
    let is_concurrent = method.class.starts_with("java.util.concurrent.");
    let want = match class {
        "DelayQueue" => Want::Work,
        _ if is_concurrent && (class.ends_with("Queue") || class.ends_with("Deque")) => {
            return match begins_with(name, "take poll drain remove") {
                true => (Want::Item, Some(End::Taking)),
                false => (Want::Room, Some(End::Putting)),
            };
        }
        "SubmissionPublisher" | "PipedOutputStream" | "PipedWriter" => Want::Room,
        "Semaphore" => Want::Permit,
        // A waiter that wakes may help to wake the others.
        "CompletableFuture" | "FutureTask" => {
            return (
                Want::Value,
                matches!(name, "get" | "join").then_some(End::Taking),
            );
        }
        "CountDownLatch" => Want::Latch,
        "Object" | "TimeUnit" | "Unsafe" => Want::Unclear,
        _ if method.class.starts_with("java.util.concurrent.locks.") => Want::Unclear,
        // Joins, barriers, fork-join tasks and the JDK's own I/O wait for work that was handed out.
        _ => Want::Work,
    };
    (want, None)
}

/// `outer` is the frames outside the JDK, the innermost first.
fn is_borrowing(outer: &[(Code, &MethodInfo)]) -> bool {
    let library = &outer[..outer
        .iter()
        .take_while(|(code, _)| *code != Code::App)
        .count()];
    let is_pool = |(_, method): &(Code, &MethodInfo)| {
        has_word(method.simple_class(), "pool pooling")
            && !has_word(method.simple_class(), "thread")
    };
    let lends = |frame: &(Code, &MethodInfo)| {
        begins_with(&frame.1.name, BORROWING)
            || is_pool(frame)
                && (has_word(&frame.1.name, LENDING)
                    || library.len() < outer.len() && begins_with(&frame.1.name, "get take poll"))
    };
    // A rate limiter lends nothing that anybody gives back.
    !has_word(outer[0].1.simple_class(), "rate")
        && (begins_with(&outer[0].1.name, BORROWING) || library.iter().any(lends))
}

fn is_producing(outer: &[(Code, &MethodInfo)]) -> bool {
    let (code, method) = outer[0];
    begins_with(&method.name, PRODUCING)
        || has_word(&method.name, FULL)
        || code == Code::Library && has_word(method.simple_class(), "producer stall")
}
