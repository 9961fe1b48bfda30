//! Waits that are for no lock: which of them are contention, and what is found.

use evtrace_analysis::{Filter, FindingKind};
use evtrace_format::{EventKind, LockId, LockKind, Nanos, WaitFlags};

use crate::script::{Script, monitor, reentrant};

const WORKER: &str = "java.lang.Thread.run;java.util.concurrent.ThreadPoolExecutor.runWorker";
const GET_TASK: &str =
    "java.util.concurrent.ThreadPoolExecutor.getTask;java.util.concurrent.LinkedBlockingQueue.take";
const ASKING: &str = "A.serve;java.util.concurrent.Semaphore.acquire;AQS.acquireShared";
const FUTURE: &str = "java.util.concurrent.FutureTask";

/// Each finding's kind and cause.
fn findings_with(s: &Script, filter: Filter) -> Vec<(FindingKind, Option<String>)> {
    let (analysis, ()) = s.analyze(filter, ()).unwrap();
    let name = |stack| analysis.tables.top_method(stack).to_string();
    let findings = analysis.findings().iter();
    findings
        .map(|finding| (finding.kind, finding.cause.map(name)))
        .collect()
}

fn findings(s: &Script) -> Vec<(FindingKind, Option<String>)> {
    findings_with(s, Filter::default())
}

fn only(kind: FindingKind, cause: &str) -> Vec<(FindingKind, Option<String>)> {
    vec![(kind, Some(cause.to_owned()))]
}

fn rest(s: &mut Script, thread: &str, on: LockId, stack: &str) {
    s.park_with(thread, on, stack, 0, WaitFlags::NONE);
}

fn ask_for_permit(s: &mut Script) -> LockId {
    let permits = s.lock(
        "java.util.concurrent.Semaphore$NonfairSync",
        LockKind::Semaphore,
    );
    rest(s.at(0), "a", permits, ASKING);
    permits
}

/// `asker` gives a worker a task of 200 ms, for which the `waiters` wait.
fn task(asker: &str, waiters: &[&str]) -> Script {
    let mut s = Script::default();
    let (queue, future) = (
        s.lock("Queue", LockKind::Idle),
        s.lock(FUTURE, LockKind::Idle),
    );
    rest(s.at(0), "worker", queue, &format!("{WORKER};{GET_TASK}"));
    s.at(100).unpark(asker, "worker", queue, "A.ask");
    s.at(150).woke("worker");
    s.at(200)
        .sleep("worker", &format!("{WORKER};{FUTURE}.run;A.fetch;A.nap"));
    for (time, waiter) in (300..).zip(waiters) {
        rest(s.at(time), waiter, future, &format!("A.serve;{FUTURE}.get"));
    }
    s.at(200_000).event("worker", EventKind::SleepEnd);
    for (time, waiter) in (200_010..).zip(waiters.iter().rev()) {
        s.at(time).unpark(
            "worker",
            waiter,
            future,
            &format!("{WORKER};{FUTURE}.run;{FUTURE}.set"),
        );
        s.at(time + 50).woke(waiter);
    }
    s.at(201_000);
    s
}

#[test]
fn waiting_for_ones_own_task_is_no_contention_but_for_anothers_it_is() {
    assert_eq!(task("a", &["a"]).summary().waits, 0);
    assert_eq!(
        findings(&task("a", &["b"])),
        only(FindingKind::Result, "A.fetch")
    );
    assert_eq!(
        task("a", &["a", "b", "c"]).rows("kind,waiter-thread,holder-method")[..2],
        [
            "result | b | A.fetch = 199699",
            "result | c | A.fetch = 199698"
        ]
    );
}

#[test]
fn anothers_task_counts_though_the_wait_begins_before_its_worker_runs() {
    let mut s = Script::default();
    let queue = s.lock("Queue", LockKind::Idle);
    let future = s.lock(FUTURE, LockKind::Idle);
    let task = format!("{WORKER};{FUTURE}.run");
    rest(s.at(0), "worker", queue, &format!("{WORKER};{GET_TASK}"));
    s.at(100).unpark("a", "worker", queue, "A.ask");
    rest(s.at(120), "b", future, &format!("A.serve;{FUTURE}.get"));
    s.at(150).woke("worker");
    s.sleep("worker", &format!("{task};A.fetch;A.nap"));
    s.at(200_000).event("worker", EventKind::SleepEnd);
    s.unpark("worker", "b", future, &format!("{task};{FUTURE}.set"));
    s.at(200_050).woke("b");
    assert_eq!(findings(&s), only(FindingKind::Result, "A.fetch"));
}

/// Three samples in 900 ms, as when a busy machine leaves the agent little time.
fn compute_and_log(s: &mut Script, thread: &str, within: &str) {
    for (time, method) in [(0, "compute"), (200_000, "log"), (800_000, "compute")] {
        let (stack, running) = (s.stack(&format!("{within};A.{method}")), true);
        s.at(time)
            .event(thread, EventKind::ThreadSample { stack, running });
    }
}

#[test]
fn a_running_workers_sample_does_not_claim_all_of_a_long_gap() {
    let mut s = Script::default();
    let future = s.lock(FUTURE, LockKind::Idle);
    for waiter in ["a", "b"] {
        rest(s.at(0), waiter, future, &format!("A.serve;{FUTURE}.get"));
    }
    compute_and_log(&mut s, "worker", &format!("{WORKER};{FUTURE}.run"));
    for waiter in ["a", "b"] {
        let stack = format!("{WORKER};{FUTURE}.run;{FUTURE}.set");
        s.at(900_000).unpark("worker", waiter, future, &stack);
        s.woke(waiter);
    }
    assert_eq!(
        s.rows("holder-method"),
        ["A.compute = 1000000", "A.log = 800000"]
    );
}

#[test]
fn a_pool_holders_sample_does_not_claim_all_of_a_long_gap() {
    let mut s = Script::default();
    let permits = ask_for_permit(&mut s);
    s.return_site(&Script::parking(ASKING), Some(4));
    compute_and_log(&mut s, "b", "A.export@5");
    let releasing = "A.export@9;java.util.concurrent.Semaphore.release;AQS.releaseShared";
    s.at(900_000).unpark("b", "a", permits, releasing);
    s.woke("a");
    let (analysis, ()) = s.analyze(Filter::default(), ()).unwrap();
    let doing = analysis.findings()[0].doing.unwrap();
    assert_eq!(analysis.tables.top_method(doing).to_string(), "A.compute");
}

#[test]
fn a_thread_that_is_slow_to_run_after_its_signal_does_not_have_the_pools_thing_yet() {
    const QUEUE: &str = "java.util.concurrent.ArrayBlockingQueue";
    let conditions = [
        (format!("{QUEUE}.take"), format!("{QUEUE}.offer")),
        ("A.borrow".to_owned(), "A.release".to_owned()),
    ];
    // Without a condition, the pool uses `wait` and `notify`.
    for calls in conditions.iter().map(Some).chain([None]) {
        let (mut s, lock) = calls.map_or_else(monitor, |_| reentrant());
        let ask = |s: &mut Script, thread: &str| match calls {
            Some((take, _)) => {
                let stack = format!("A.{thread}@1;{take};AQS$ConditionObject.await");
                s.park_with(thread, lock, &stack, 0, WaitFlags::CONDITION);
            }
            None => s.wait(thread, lock, &format!("A.{thread}@1;A.borrow")),
        };
        let give = |s: &mut Script, thread: &str, target: &str| match calls {
            Some((_, give)) => s.signal(thread, target, lock, &format!("A.{thread}@9;{give}")),
            None => s.notify(thread, lock, &format!("A.{thread}@9;A.release")),
        };
        let resume = |s: &mut Script, thread: &str| match calls {
            Some(_) => s.woke(thread),
            None => s.waited(thread, lock),
        };
        ask(s.at(0), "quick");
        ask(s.at(1), "last");
        give(s.at(10_000), "first", "quick");
        resume(s.at(200_000), "quick");
        give(s.at(201_000), "quick", "last");
        resume(s.at(201_010), "last");
        let rows = s.rows("kind,waiter-thread,holder-method");
        let rows: Vec<_> = (rows.iter())
            .filter_map(|row| row.strip_prefix("resource | last | "))
            .collect();
        assert_eq!(
            rows,
            ["[hand-off] = 190000", "A.first = 9999", "A.quick = 1000"],
            "{calls:?}"
        );
    }
}

#[test]
fn a_semaphore_is_a_signal_unless_the_code_that_waits_gives_back() {
    let mut s = Script::default();
    let permits = ask_for_permit(&mut s);
    s.at(300_000).unpark(
        "b",
        "a",
        permits,
        "A.export;java.util.concurrent.Semaphore.release;AQS.releaseShared",
    );
    s.woke("a");
    assert_eq!(s.summary().waits, 0);
    let idle = Filter {
        idle: true,
        ..Filter::default()
    };
    assert_eq!(
        s.rows_with("kind,holder-method", idle),
        ["park | A.export = 300000"]
    );

    // That it unlocks a lock which it holds meanwhile says nothing of what it waits for.
    s.at(100).release_site(&Script::parking(ASKING), Some(4));
    assert!(s.at(300_000).rows("kind,holder-method").is_empty());

    s.at(100).return_site(&Script::parking(ASKING), Some(4));
    assert_eq!(
        s.at(300_000).rows("kind,holder-method"),
        ["semaphore | A.export = 300000"]
    );
    assert_eq!(findings(&s), only(FindingKind::Resource, "A.export"));
}

#[test]
fn a_wake_up_that_was_meant_for_another_wait_does_not_make_a_pool_of_naps() {
    let waits = |waker: &str, is_early: bool| {
        let mut s = Script::default();
        let nap = s.lock("A", LockKind::Idle);
        s.at(0)
            .park_with("b", nap, "A.nap", 90_000, WaitFlags::NONE);
        s.at(90_000).woke("b");
        let wake = |s: &mut Script| s.unpark("b", "a", nap, &format!("A.work;{waker}"));
        if is_early {
            wake(s.at(90_010));
        }
        (s.at(90_020)).park_with("a", nap, "A.nap", 90_000, WaitFlags::NONE);
        if !is_early {
            wake(s.at(90_030));
        }
        s.at(90_040).woke("a");
        s.summary().waits
    };
    assert_eq!(waits("AQS.release", true), 0);
    assert_eq!(waits("AQS.release", false), 0);
    assert_eq!(waits(&format!("{FUTURE}.set"), true), 0);
    assert_eq!(waits("A.give", false), 2);
}

#[test]
fn idle_workers_turns_at_their_queues_lock_are_no_contention() {
    let (mut s, lock) = reentrant();
    s.at(0).park("a", lock, &format!("{WORKER};{GET_TASK}"));
    s.at(0).park(
        "producer",
        lock,
        "A.submit;java.util.concurrent.LinkedBlockingQueue.put",
    );
    s.at(1000).unlock("b", "producer", lock, "A.clear");
    s.at(1001).woke("producer");
    s.at(500_000);
    assert_eq!(s.rows("waiter-thread"), ["producer = 1001"]);
}

#[test]
fn a_wait_that_is_woken_in_vain_or_polls_is_one_wait() {
    let mut s = Script::default();
    let queue = s.lock(
        "java.util.concurrent.SynchronousQueue$TransferQueue",
        LockKind::Idle,
    );
    let borrowing =
        "A.serve;com.zaxxer.hikari.Bag.borrow;java.util.concurrent.SynchronousQueue.poll";
    for round in 0..4 {
        s.at(round * 100_010)
            .park_with("a", queue, borrowing, 100_000, WaitFlags::NONE);
        s.at(round * 100_010 + 100_000).woke("a");
    }
    assert_eq!(
        s.rows("kind,lock"),
        ["resource | HikariCP pool in A.serve #2 = 400030"]
    );
    assert_eq!(s.summary().waits, 1);
}

/// `holder` has the monitor at `site` for `micros`, and is seen in `doing`.
fn one_hold(site: &str, doing: &str, micros: u64) -> Script {
    let (mut s, lock) = monitor();
    s.at(0)
        .enter("waiter", lock, "shop.Web.serve;shop.Cart.get*", None);
    s.at(micros / 2).sample(
        lock,
        "holder",
        &format!("{site};{doing}"),
        evtrace_format::SampleSource::Walk,
    );
    s.at(micros).exit("holder", lock, site);
    s.at(micros + 1).entered("waiter", lock);
    s
}

#[test]
fn the_cause_is_the_applications_method() {
    let map = "java.util.concurrent.ConcurrentHashMap.compute*";
    for (site, doing, cause) in [
        (
            "shop.Web.serve;shop.Cart.put*",
            "shop.Db.call",
            "shop.Cart.put",
        ),
        (
            &format!("shop.Web.serve;{map}"),
            "shop.Web$$Lambda.apply;shop.Db.load;shop.Db.call",
            "shop.Db.load",
        ),
        (
            &format!("shop.Web.serve;{map}"),
            "shop.Db$1.apply;shop.Db.query;shop.Db.nap",
            "shop.Db.query",
        ),
        (
            "shop.Web.serve;io.netty.Promise.onComplete*",
            "io.netty.Promise.fire",
            "shop.Web.serve",
        ),
        (
            "shop.Web.serve;shop.Locks.within*",
            "shop.Web$$Lambda.run;shop.Db.save",
            "shop.Db.save",
        ),
    ] {
        assert_eq!(
            findings(&one_hold(site, doing, 100_000)),
            only(FindingKind::Lock, cause)
        );
    }
    let app = Filter {
        app: vec!["io.netty".parse().unwrap()],
        ..Filter::default()
    };
    let s = one_hold(
        "shop.Web.serve;io.netty.Promise.onComplete*",
        "io.netty.Promise.fire",
        100_000,
    );
    assert_eq!(
        findings_with(&s, app),
        only(FindingKind::Lock, "io.netty.Promise.onComplete")
    );
}

#[test]
fn a_finding_takes_a_share_of_the_time_or_long_waits() {
    for (hold, duration, found) in [
        (20_000, 30_000, 0),
        (300_000, 600_000, 1),
        (300_000, 60_000_000, 0),
        (1_500_000, 60_000_000, 1),
    ] {
        let mut s = one_hold("A.put*", "A.call", hold);
        assert_eq!(
            findings(s.at(duration)).len(),
            found,
            "{hold} in {duration}"
        );
    }
}

#[test]
fn the_time_in_which_the_process_was_stopped_is_no_holders() {
    let mut s = one_hold("A.put*", "A.call", 4_010_000);
    s.at(5000).vm(EventKind::ProcessStopped {
        until: Script::nanos(4_005_000),
    });
    s.at(4_020_000);
    assert_eq!(
        s.rows("holder-method")[..2],
        ["[cpu] = 4000000", "A.put = 10000"]
    );
    assert_eq!(findings(&s), [(FindingKind::Cpu, None)]);
}

#[test]
fn throttling_and_starvation_take_their_share_of_a_running_holder() {
    let share = |used: u64, ready: u64, throttled: u64| {
        let mut s = one_hold("A.put*", "A.call", 1_000_000);
        let [used, ready, throttled] = [used, ready, throttled].map(|ms| Nanos(ms * 1_000_000));
        s.at(0).vm(EventKind::ProcessorUse {
            until: Script::nanos(1_000_000),
            used,
            ready,
            throttled,
        });
        (s.at(1_000_001).summary().cpu_ns + 500_000) / 1_000_000
    };
    assert_eq!(
        [
            share(1000, 1500, 0),
            share(100, 900, 0),
            share(250, 750, 750)
        ],
        [0, 900, 750]
    );
}

#[test]
fn starvation_takes_nothing_from_the_time_in_which_a_holder_sleeps() {
    let (mut s, lock) = monitor();
    s.at(0).vm(EventKind::ProcessorUse {
        until: Script::nanos(1_000_000),
        used: Nanos(100_000_000),
        ready: Nanos(900_000_000),
        throttled: Nanos(0),
    });
    s.enter("waiter", lock, "A.get*", None);
    s.at(100_000).sleep("holder", "A.put*");
    s.at(900_000).event("holder", EventKind::SleepEnd);
    s.at(1_000_000).exit("holder", lock, "A.put*");
    s.entered("waiter", lock);
    assert_eq!(
        s.rows("holder-method"),
        ["A.put = 820000", "[cpu] = 180000"]
    );
}

#[test]
fn a_lock_whose_owner_has_left_it_names_no_innocent() {
    let (mut s, lock) = reentrant();
    s.at(0).park("victim", lock, "A.read");
    s.at(1000)
        .release_site(&format!("{WORKER};A.innocent"), None);
    s.sample(
        lock,
        "owner",
        &format!("{WORKER};A.innocent"),
        evtrace_format::SampleSource::Dump,
    );
    s.at(2_000_000);
    assert_eq!(
        s.rows("holder-thread,holder-method"),
        ["owner | [no stack] = 2000000"]
    );
    assert_eq!(findings(&s), [(FindingKind::Stuck, None)]);
}

#[test]
fn carriers_count_only_while_they_are_kept() {
    let queue = |pinned: bool, same_thread: bool| {
        let mut s = Script::default();
        for look in 0..30 {
            s.at(look * 10_000).vm(EventKind::CarrierQueue {
                queued: 10,
                carriers: 1,
            });
            let stack = s.stack("T.run;A.call*;A.sleep");
            let thread = format!("virtual{}", if same_thread { 0 } else { look });
            s.event(&thread, EventKind::CarrierUse { stack, pinned });
        }
        s.at(300_000).rows("kind,holder-method")
    };
    assert_eq!(queue(true, false), ["carrier | A.call = 3000000"]);
    assert_eq!(queue(false, true), ["carrier | A.call = 2900000"]);
    assert_eq!(queue(false, false), [""; 0]);
}
