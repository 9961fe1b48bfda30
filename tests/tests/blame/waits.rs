//! What counts as a wait, and how long it is.

use evtrace_tests::{Finished, Scenario, exclusive, jdk, matrix};

use crate::{GUARD, MILLISECOND, MONITOR_AND_LOCK};

/// Asserts that the method waited this often, and all on one lock.
#[track_caller]
fn assert_waits(run: &Finished, method: &str, waits: u64) {
    let report = run.trace().report("waiter-method,lock");
    assert_eq!(report.row(&[method]).waits, waits, "{run}");
    assert!(report.complete && report.lost_events == 0, "{report:#?}");
}

#[test]
fn scripted_waits_are_counted_on_one_lock_that_the_collector_moves() {
    for jdk in matrix(8) {
        for (lock, sites) in MONITOR_AND_LOCK {
            let scenario = Scenario::new(jdk, "ScriptedWaits")
                .args("waits=12 gc=true")
                .arg("lock", lock);
            assert_waits(
                &scenario.flag("-XX:+UseSerialGC").traced().run(),
                &format!("{sites}.second"),
                12,
            );
        }
    }
}

#[test]
fn scripted_waits_are_counted_on_every_kind_of_lock() {
    let kinds = [
        ("method", "MethodSites"),
        ("read-write", "LockSites"),
        ("write-read", "LockSites"),
        ("stamped-read-write", "LockSites"),
        ("semaphore", "SemaphoreSites"),
        ("custom", "SynchronizerSites"),
    ];
    for jdk in matrix(8) {
        for (lock, sites) in kinds {
            let run = Scenario::new(jdk, "ScriptedWaits")
                .arg("waits", 5)
                .arg("lock", lock)
                .traced()
                .run();
            assert_waits(&run, &format!("harness.sites.{sites}.second"), 5);
        }
    }
}

#[test]
fn a_thread_that_wakes_and_loses_to_a_barging_one_waits_once() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "Barging")
            .arg("waits", 20)
            .traced()
            .run();
        assert_waits(&run, "harness.scenarios.Barging.queue", 20);

        let dump = run.trace().dump();
        let groups = dump.having("group", &[("thread", "waiter"), ("lock_kind", "reentrant")]);
        let parks: u64 = groups
            .iter()
            .filter_map(|group| group["parks"].as_u64())
            .sum();
        assert_eq!(groups.len(), 20, "{run}");
        assert!(
            run.fact::<u64>("barges") > 0 && parks > 20,
            "nobody barged: {run}"
        );
    }
}

#[test]
fn two_locks_of_one_class_stay_apart() {
    for (lock, sites) in MONITOR_AND_LOCK {
        let scenario =
            Scenario::new(jdk(), "Contend").args("locks=3 threads=9 work=sleep millis=300 warm=0");
        let report = scenario
            .arg("lock", lock)
            .traced()
            .run()
            .trace()
            // Threads that first block together may also wait for a class of the lock's.
            .report_with("waiter-method,lock", &["--except-kind", "class-init"]);
        assert_eq!(
            report.rows_under(&[&format!("{sites}.first")]).len(),
            3,
            "{report:#?}"
        );
    }
}

#[test]
fn a_wait_agrees_with_the_applications_clock_within_a_millisecond() {
    for jdk in matrix(8) {
        for (lock, _) in MONITOR_AND_LOCK {
            let _machine = exclusive();
            let scenario = Scenario::new(jdk, "ScriptedWaits").args("waits=3 hold=250 work=sleep");
            let run = scenario.arg("lock", lock).traced().run();
            let (truth, dump) = (run.truth(), run.trace().dump());
            let ends = match lock {
                "block" => dump.having(
                    "monitor_contended_entered",
                    &[("thread", "waiter"), ("class", GUARD)],
                ),
                _ => dump.having("group", &[("thread", "waiter"), ("lock_kind", "reentrant")]),
            };
            let own = truth.holds.iter().filter(|hold| hold.thread == "waiter");
            let mut errors: Vec<u64> = own
                .zip(ends)
                .map(|(hold, line)| {
                    let number = |field: &str| line[field].as_u64();
                    let end = number("end_ns").or(number("time_ns")).unwrap();
                    let start =
                        number("start_ns").unwrap_or_else(|| end - number("duration_ns").unwrap());
                    start.abs_diff(hold.requested) + end.abs_diff(hold.acquired)
                })
                .collect();
            // The first wait loads the lock's slow path, between the application's clock and ours.
            errors.sort_unstable();
            assert!(
                errors.len() == 3 && errors[1] < MILLISECOND,
                "off by {errors:?} ns: {run}"
            );
        }
    }
}

#[test]
fn idle_threads_are_no_contention() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "IdlePool").traced().run();
        let contention = run.trace().report("waiter-thread,lock-class");
        // The JVM's own threads may really contend as it starts, if only for moments.
        assert!(contention.blocked_ns < 100 * MILLISECOND, "{contention:#?}");

        let idle = run
            .trace()
            .report_with("waiter-thread,holder-thread", &["--idle"]);
        for thread in ["pool", "condition", "monitor", "future", "latch"] {
            assert!(
                idle.blocked_under(&[thread]) >= 290 * MILLISECOND,
                "{thread}: {idle:#?}\n{run}"
            );
        }
        assert!(
            idle.row(&["latch", "main"]).blocked_ns >= 290 * MILLISECOND,
            "{idle:#?}"
        );
    }
}

#[test]
fn timed_and_interrupted_attempts_end_their_wait() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "AbandonedAttempts").traced().run();
        let report = run.trace().report("lock-class,waiter-thread");
        for thread in ["timed", "interrupted"] {
            let row = report.row(&[
                "java.util.concurrent.locks.ReentrantLock$NonfairSync",
                thread,
            ]);
            let attempt: u64 = run.fact(thread);
            assert_eq!(row.waits, 1, "{run}");
            assert!(
                (attempt / 2..=attempt).contains(&row.blocked_ns),
                "{row:?}: {run}"
            );
        }
    }
}

#[test]
fn a_lock_that_threads_poll_is_blamed_on_its_one_hold() {
    for jdk in matrix(8) {
        let scenario = Scenario::new(jdk, "PolledLock").arg("virtual", jdk.version >= 21);
        let run = scenario.traced().run();
        let report = run
            .trace()
            .report_with("holder-thread,holder-method", &["--kind", "reentrant-lock"]);
        let named = |name: &str| report.rows_under(&[name]).into_iter();
        let held_ns: u64 = named("main").map(|row| row.blocked_ns).sum();
        let keep = report.row(&["main", "harness.scenarios.PolledLock.keep"]);
        assert!(keep.blocked_ns > held_ns / 10 * 9, "{report:#?}\n{run}");
        assert_eq!(named("poller").count(), 0, "{report:#?}\n{run}");
    }
}

#[test]
fn a_deadlock_is_found_across_monitors_and_locks() {
    for jdk in matrix(8) {
        for locks in ["monitors", "reentrant", "mixed"] {
            let run = Scenario::new(jdk, "Deadlock")
                .arg("locks", locks)
                .traced()
                .run();
            let mut report = run.trace().report("waiter-thread");
            assert_eq!(report.deadlocks.len(), 1, "{report:#?}\n{run}");
            report.deadlocks[0].threads.sort();
            assert_eq!(report.deadlocks[0].threads, ["north", "south"], "{run}");
            for thread in ["north", "south", "bystander"] {
                assert!(
                    report.row(&[thread]).blocked_ns >= 99 * MILLISECOND,
                    "{report:#?}\n{run}"
                );
            }
            let text = run.trace().text();
            assert!(
                text.to_lowercase().contains("deadlock") && text.contains("Deadlock.take"),
                "{text}"
            );
        }
    }
}
