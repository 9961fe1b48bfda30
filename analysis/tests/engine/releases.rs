//! Blame from releases and wake-ups.

use evtrace_analysis::{Aspect, Filter, Grouping};
use evtrace_format::{EventKind, LockId, LockKind, Owner, WaitFlags};

use crate::script::{Script, monitor, reentrant};

#[test]
fn each_holder_is_charged_its_hold_times_the_waiters() {
    let (mut s, lock) = monitor();
    for waiter in 1..5 {
        s.at(0).enter(
            &format!("t{waiter}"),
            lock,
            &format!("A.m{waiter}*"),
            Some("t0"),
        );
    }
    let mut time = 0;
    for holder in 0..4 {
        time += 1000 * (holder + 1);
        s.at(time)
            .exit(&format!("t{holder}"), lock, &format!("A.m{holder}*"));
        time += 10;
        s.at(time).entered(&format!("t{}", holder + 1), lock);
    }
    assert_eq!(
        s.rows("holder-method"),
        [
            "A.m1 = 6000",
            "A.m2 = 6000",
            "A.m0 = 4000",
            "A.m3 = 4000",
            "[hand-off] = 100"
        ]
    );

    let (analysis, grouping) = s
        .analyze(Filter::default(), Grouping::new(&[Aspect::HolderThread]))
        .unwrap();
    let rows = grouping.rows(&analysis.tables);
    let counts: Vec<_> = rows
        .iter()
        .map(|row| (row.key[0].as_str(), row.waits, row.max_ns / 1000))
        .collect();
    assert_eq!(
        counts,
        [
            ("t1", 3, 2000),
            ("t2", 2, 3000),
            ("t0", 4, 1000),
            ("t3", 1, 4000),
            ("[hand-off]", 4, 40)
        ]
    );
    assert_eq!(analysis.summary.waits, 4);
}

#[test]
fn losing_to_a_barger_goes_on_with_the_same_wait() {
    let (mut s, lock) = reentrant();
    s.at(0).park("waiter", lock, "T.run;A.get");
    s.at(1000).unlock("first", "waiter", lock, "T.run;A.put");
    s.at(1050).woke("waiter");
    s.at(1060).park_again("waiter", lock, "T.run;A.get");
    s.at(3000).unlock("barger", "waiter", lock, "T.run;A.clear");
    s.at(3020).woke("waiter");
    assert_eq!(
        s.rows("holder-stack"),
        [
            "T.run;A.clear = 2000",
            "T.run;A.put = 1000",
            "[hand-off] = 20"
        ]
    );
    assert_eq!(
        s.rows("kind,waiter-stack,lock"),
        ["reentrant-lock | T.run;A.get | ReentrantLock in A.get #1 = 3020"]
    );
    assert_eq!(s.summary().waits, 1);
}

/// A writer lets go at 1000 µs, and the first of two readers wakes the second at 1030.
fn two_readers() -> (Script, LockId) {
    let mut s = Script::default();
    let lock = s.lock(
        "java.util.concurrent.locks.ReentrantReadWriteLock$NonfairSync",
        LockKind::ReadWrite,
    );
    for reader in ["r1", "r2"] {
        s.at(0)
            .park_with(reader, lock, "A.read;AQS.acquireShared", 0, WaitFlags::NONE);
    }
    s.at(1000).unlock("writer", "r1", lock, "A.write");
    s.at(1020).woke("r1");
    s.at(1030).unpark(
        "r1",
        "r2",
        lock,
        "A.read;AQS.acquireShared;AQS.setHeadAndPropagate;AQS.doReleaseShared",
    );
    (s, lock)
}

#[test]
fn a_reader_has_the_lock_while_the_next_wakes_if_a_sample_says_so() {
    let (mut s, lock) = two_readers();
    s.at(1100).read_as(lock, Owner::Unnamed);
    s.at(1500).read_as(lock, Owner::Free);
    s.at(1520).woke("r2");
    assert_eq!(
        s.rows("holder-thread,holder-method"),
        [
            "writer | A.write = 2000",
            "r1 | A.read = 280 inferred",
            "[hand-off] | [hand-off] = 260"
        ]
    );
}

#[test]
fn a_reader_that_passes_the_wake_up_on_is_no_culprit() {
    let (mut s, _) = two_readers();
    s.at(1050).woke("r2");
    assert_eq!(
        s.rows("kind,holder-method"),
        ["read-lock | A.write = 2000", "read-lock | [hand-off] = 70"]
    );
}

#[test]
fn a_wait_that_times_out_goes_to_the_release_after_it() {
    let (mut s, lock) = reentrant();
    s.at(0).park("patient", lock, "A.get");
    s.at(100).park_with(
        "hasty",
        lock,
        "A.tryGet;AQS.tryAcquireNanos",
        500,
        WaitFlags::NONE,
    );
    s.at(610).woke("hasty");
    s.at(5_000_000).unlock("holder", "patient", lock, "A.put");
    s.at(5_000_001).woke("patient");
    assert_eq!(
        s.rows("waiter-thread,holder-method"),
        [
            "patient | A.put = 5000000",
            "hasty | A.put = 510",
            "patient | [hand-off] = 1"
        ]
    );
}

#[test]
fn a_waiter_that_is_woken_by_one_that_gives_up_does_not_get_an_owned_lock() {
    let (mut s, lock) = reentrant();
    let (asking, flags) = ("A.tryGet;AQS.tryAcquireNanos", WaitFlags::NONE);
    let in_vain = EventKind::ParkEnd {
        interrupted: false,
        owned: true,
    };
    s.at(0).park("patient", lock, "A.get");
    s.at(100).park_with("first", lock, asking, 500, flags);
    s.at(130).park_with("next", lock, asking, 500, flags);
    s.at(610).event("first", in_vain);
    s.at(615)
        .unpark("first", "next", lock, &format!("{asking};AQS.cleanQueue"));
    s.at(625).event("next", in_vain);
    s.at(1000).unlock("holder", "patient", lock, "A.put");
    s.at(1001).woke("patient");
    assert_eq!(s.rows("holder-method"), ["A.put = 2005", "[hand-off] = 1"]);
}

#[test]
fn the_methods_of_a_users_own_lock_are_not_the_locking_frame() {
    let mut s = Script::default();
    let lock = s.lock("a.Mutex$Sync", LockKind::Synchronizer);
    s.at(0).park("waiter", lock, "A.get;a.Mutex.lock");
    s.at(100)
        .unlock("holder", "waiter", lock, "A.put;a.Mutex.unlock");
    s.at(101).woke("waiter");
    assert_eq!(
        s.rows("lock,holder-method")[0],
        "Mutex in A.get #1 | A.put = 100"
    );
}

#[test]
fn a_wait_without_evidence_is_unknown_and_one_with_only_an_owner_has_no_stack() {
    let (mut s, lock) = monitor();
    s.at(0).enter("waiter", lock, "A.get*", None);
    s.at(300).entered("waiter", lock);
    s.at(1000).enter("waiter", lock, "A.get*", Some("owner"));
    s.at(1200).entered("waiter", lock);
    assert_eq!(
        s.rows("holder-thread,holder-method"),
        ["[unknown] | [unknown] = 300", "owner | [no stack] = 200"]
    );
}

#[test]
fn a_release_from_a_frame_without_a_monitor_names_only_its_thread() {
    let (mut s, lock) = monitor();
    s.at(0).enter("waiter", lock, "A.get*", None);
    s.at(300).exit("holder", lock, "T.run;B.innocent");
    s.at(301).entered("waiter", lock);
    assert_eq!(
        s.rows("holder-thread,holder-method")[0],
        "holder | [no stack] = 300"
    );
}

#[test]
fn time_within_pauses_is_shown_as_such() {
    let (mut s, lock) = monitor();
    let operation = s.text("G1CollectFull");
    s.at(0).enter("waiter", lock, "A.get*", None);
    s.at(100).vm(EventKind::SafepointBegin { operation });
    s.at(110).vm(EventKind::GcStart);
    s.at(400).vm(EventKind::GcFinish {
        used: 0,
        committed: 0,
    });
    s.at(420).vm(EventKind::SafepointEnd {
        operation,
        operations: 1,
    });
    s.at(1000).exit("holder", lock, "A.put*");
    s.at(1001).entered("waiter", lock);
    let (analysis, grouping) = s
        .analyze(Filter::default(), Grouping::new(&[Aspect::HolderMethod]))
        .unwrap();
    let row = &grouping.rows(&analysis.tables)[0];
    assert_eq!(
        (row.blocked_ns, row.gc_ns, row.safepoint_ns),
        (1_000_000, 290_000, 30_000)
    );
    assert_eq!(
        analysis.summary.safepoints["G1CollectFull"].total_ns,
        320_000
    );
}

#[test]
fn a_loss_ends_the_wait_as_unknown() {
    let (mut s, lock) = monitor();
    s.at(0).enter("waiter", lock, "A.get*", Some("holder"));
    s.at(500).event(
        "waiter",
        EventKind::Lost {
            count: 7,
            until: Script::nanos(900),
        },
    );
    s.at(60_000);
    assert_eq!(s.rows("holder-thread"), ["[unknown] = 500"]);
    assert_eq!((s.summary().lost_events, s.summary().open_waits), (7, 0));
}

#[test]
fn a_starved_wait_keeps_its_exact_blame_over_many_batches() {
    let (mut s, lock) = monitor();
    s.at(0).enter("starved", lock, "A.starve*", None);
    for round in 0..60_000 {
        let (holder, next) = if round % 2 == 0 {
            ("even", "odd")
        } else {
            ("odd", "even")
        };
        s.at(round * 100 + 1).enter(next, lock, "A.get*", None);
        s.at(round * 100 + 90)
            .exit(holder, lock, &format!("A.{holder}*"));
        s.at(round * 100 + 100).entered(next, lock);
    }
    let filter = Filter {
        threads: vec!["starved".parse().unwrap()],
        ..Filter::default()
    };
    assert_eq!(
        s.rows_with("holder-method", filter),
        ["A.even = 2700000", "A.odd = 2700000", "[hand-off] = 600000"]
    );
}

#[test]
fn a_very_long_queue_keeps_its_total_and_its_shares() {
    const THREADS: u64 = 20_000;
    let (mut s, lock) = reentrant();
    let mut time = 1;
    for thread in 1..=THREADS {
        s.at(0).park(&format!("virtual{thread}"), lock, "A.get");
    }
    let (mut slow, mut total) = (0, THREADS);
    for thread in 0..THREADS {
        let (site, hold) = if thread % 3 == 0 {
            ("A.slow", 50)
        } else {
            ("A.fast", 5)
        };
        let next = format!("virtual{}", thread + 1);
        s.at(time + hold)
            .unlock(&format!("virtual{thread}"), &next, lock, site);
        time += hold + 1;
        s.at(time).woke(&next);
        slow += if site == "A.slow" {
            hold * (THREADS - thread)
        } else {
            0
        };
        total += (hold + 1) * (THREADS - thread);
    }
    let (analysis, grouping) = s
        .analyze(Filter::default(), Grouping::new(&[Aspect::HolderMethod]))
        .unwrap();
    let row = &grouping.rows(&analysis.tables)[0];
    assert_eq!(
        (analysis.summary.waits, analysis.summary.blocked_ns),
        (THREADS, total * 1000)
    );
    assert_eq!(row.key, ["A.slow"]);
    assert!(
        (row.blocked_ns / 1000).abs_diff(slow) < total / 200,
        "{} is not {slow}",
        row.blocked_ns / 1000
    );
}

#[test]
fn without_a_release_the_last_taker_is_only_inferred() {
    let (mut s, lock) = monitor();
    s.at(0).enter("first", lock, "A.put*", None);
    s.at(0).enter("second", lock, "A.get*", None);
    s.at(10).entered("first", lock);
    s.at(500).entered("second", lock);
    assert_eq!(
        s.rows("holder-method"),
        ["A.put = 490 inferred", "[unknown] = 20"]
    );
}

#[test]
fn a_wait_is_pinned_only_by_an_event_that_names_its_lock() {
    let (mut s, lock) = reentrant();
    let other = s.lock("[I", LockKind::ClassInit);
    s.at(0).park("waiter", lock, "A.take");
    s.at(10)
        .event("waiter", EventKind::Pinned { lock: Some(other) });
    assert_eq!(s.at(20).summary().pinned_waits, 0);
    s.at(30)
        .event("waiter", EventKind::Pinned { lock: Some(lock) });
    let summary = s.at(1000).summary();
    assert_eq!((summary.waits, summary.pinned_waits), (1, 1));
}
