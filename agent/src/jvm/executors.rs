//! The insides of `ThreadPoolExecutor`, of its queues and of futures. Copies of that class, such as
//! Tomcat's, have the same fields and are read alike.

use evtrace_format::ThreadId;
use rustc_hash::FxHashSet;

use super::Instance;

/// How much of a queue is searched for the tasks that threads wait for.
const TASKS_SEARCHED: usize = 2048;
/// How many objects are looked at around one task: its wrappers, or its dependents and waiters.
const NEIGHBOURS: usize = 64;
/// The types of the fields in which a decorator keeps the task that it runs.
const TASK_TYPES: [&str; 3] = [
    "Ljava/lang/Runnable;",
    "Ljava/util/concurrent/RunnableFuture;",
    "Ljava/util/concurrent/FutureTask;",
];
/// Enough for any one call of this module.
pub const REFERENCES: usize = 2 * TASKS_SEARCHED + 8 * NEIGHBOURS;

pub struct PoolState {
    pub workers: u32,
    pub queued: u64,
    /// The threads that wait for a queued task.
    pub awaiting: FxHashSet<ThreadId>,
}

/// Whether a thread that parks on `blocker` waits for a future.
pub fn is_future(blocker: &Instance<'_>) -> bool {
    blocker.lineage().iter().any(|name| {
        name.rsplit('.')
            .next()
            .is_some_and(|name| name.contains("Future"))
    })
}

/// The thread that runs a `FutureTask`.
pub fn runner_of<'j>(future: &Instance<'j>) -> Option<Instance<'j>> {
    future
        .is("java.util.concurrent.FutureTask")
        .then(|| future.get("runner"))?
}

/// A task, and the tasks that it wraps.
fn unwrapped(task: Instance<'_>) -> Vec<Instance<'_>> {
    const MOST_WRAPPED: usize = 8;
    let (mut tasks, mut next) = (vec![task], 0);
    while let Some(task) = tasks.get(next).cloned() {
        let room = MOST_WRAPPED - tasks.len();
        tasks.extend(task.all_of_type(&TASK_TYPES).take(room));
        next += 1;
    }
    tasks
}

/// The executor of which `thread` is a worker.
pub fn pool_of<'j>(thread: &Instance<'j>) -> Option<Instance<'j>> {
    let task = thread
        .get("holder")
        .and_then(|holder| holder.get("task"))
        .or_else(|| thread.get("target"))?;
    let is_own_worker = |task: &Instance<'_>| {
        task.is("ThreadPoolExecutor$Worker")
            && task.get("thread").is_some_and(|own| own.is_same(thread))
    };
    unwrapped(task)
        .into_iter()
        .find(is_own_worker)?
        .get("this$0")
}

/// None if the pool is short of its core threads, so that the next task to come starts one.
pub fn state_of(pool: &Instance<'_>) -> Option<PoolState> {
    let workers = pool.get("workers")?.get("map")?.number("size")?;
    let queue = pool.get("workQueue")?;
    let (mut awaiting, mut seen) = (FxHashSet::default(), 0);
    for task in tasks_in(&queue) {
        seen += 1;
        task.within(4 * NEIGHBOURS, |task| {
            unwrapped(task)
                .into_iter()
                .for_each(|task| add_waiters(task, &mut awaiting));
            Some(())
        });
    }
    let count = queue
        .number("count")
        .or_else(|| queue.get("count")?.number("value"));
    let queued = count.or_else(|| queue.number("size")).unwrap_or(seen);
    (queued == 0 || workers >= pool.number("corePoolSize")?).then_some(PoolState {
        workers: workers.try_into().ok()?,
        queued: queued.try_into().ok()?,
        awaiting,
    })
}

/// The first tasks of a queue that keeps them in an array or in a list.
fn tasks_in<'j>(queue: &Instance<'j>) -> impl Iterator<Item = Instance<'j>> {
    let first = queue.number("takeIndex").unwrap_or(0) as usize;
    let array = queue.get("items").or_else(|| queue.get("queue"));
    let in_array = array.into_iter().flat_map(move |array| {
        let length = array.length().unwrap_or(0);
        (0..length.min(TASKS_SEARCHED))
            .map_while(move |step| array.element((first + step) % length))
    });
    let head = queue.get("head").or_else(|| queue.get("first"));
    let nodes = head
        .into_iter()
        .flat_map(|head| head.chain("next").take(TASKS_SEARCHED));
    in_array.chain(nodes.filter_map(|node| node.get("item")))
}

/// Adds the threads that wait for a `FutureTask`, or for the `CompletableFuture` that a task
/// completes and those that depend on it.
fn add_waiters(task: Instance<'_>, waiters: &mut FxHashSet<ThreadId>) {
    let is_future_task = task.is("java.util.concurrent.FutureTask");
    let is_stage = task.lineage()[0].starts_with("java.util.concurrent.CompletableFuture$");
    let mut pending: Vec<_> = match (is_future_task, is_stage) {
        (true, _) => task.get("waiters").into_iter().collect(),
        (_, true) => dependents(&task).into_iter().collect(),
        _ => return,
    };
    for _ in 0..NEIGHBOURS {
        let Some(node) = pending.pop() else { break };
        let thread = node.get("thread").and_then(|thread| thread.number("tid"));
        waiters.extend(thread.and_then(|id| ThreadId::new(id as u64)));
        pending.extend(node.get("next"));
        pending.extend(dependents(&node));
    }
}

/// The first of what waits for the future that a stage of a `CompletableFuture` completes.
fn dependents<'j>(stage: &Instance<'j>) -> Option<Instance<'j>> {
    stage.get("dep")?.get("stack")
}
