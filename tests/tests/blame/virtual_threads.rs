//! Virtual threads appear under their own identity, and cost nothing while they have nothing to say.

use std::collections::BTreeMap;

use evtrace_tests::{Scenario, matrix};

use crate::{GUARD, MILLISECOND, MONITOR_AND_LOCK, assert_share};

#[test]
fn scripted_waits_of_a_virtual_thread_are_its_own() {
    for jdk in matrix(21) {
        for (lock, sites) in MONITOR_AND_LOCK {
            let run = Scenario::new(jdk, "ScriptedWaits")
                .args("virtual=true waits=20")
                .arg("lock", lock)
                .traced()
                .run();
            let report = run.trace().report("waiter-method,waiter-thread");
            let row = report.row(&[&format!("{sites}.second")]);
            assert_eq!((row.key[1].as_str(), row.waits), ("waiter", 20), "{run}");
            assert_eq!(
                run.trace()
                    .dump()
                    .one("thread_start", &[("name", "waiter")])["virtual"],
                true
            );
        }
    }
}

#[test]
fn virtual_holders_are_never_their_carriers() {
    for jdk in matrix(21) {
        for (lock, sites) in MONITOR_AND_LOCK {
            let scenario =
                Scenario::new(jdk, "Contend").args("virtual=true work=sleep millis=300 warm=0");
            let run = scenario.arg("lock", lock).traced().run();
            let report = run.trace().report("waiter-method,holder-thread");
            let rows = report
                .rows
                .iter()
                .filter(|row| row.key[0].starts_with(sites) && row.key[1] != "[hand-off]");
            let (named, others): (Vec<_>, Vec<_>) =
                rows.partition(|row| row.key[1].starts_with("worker-"));
            assert!(
                others.iter().all(|row| row.key[1] == "[unknown]"),
                "{others:#?}\n{run}"
            );
            let [named, unknown] =
                [named, others].map(|rows| rows.iter().map(|row| row.blocked_ns).sum::<u64>());
            assert_share(named, named + unknown, 90, (&report, run.to_string()));
        }
    }
}

#[test]
fn a_wait_that_pins_a_carrier_is_marked_and_counted_once() {
    for jdk in matrix(21) {
        let run = Scenario::new(jdk, "PinnedWaits").traced().run();
        let dump = run.trace().dump();
        let report = run.trace().report("waiter-method,waiter-thread");
        for (thread, pinned) in [("free", false), ("pinned", true)] {
            let row = report.row(&["harness.scenarios.PinnedWaits.pass", thread]);
            assert!(
                row.waits == 1 && row.blocked_ns >= 99 * MILLISECOND,
                "{report:#?}\n{run}"
            );
            let parks = dump.having(
                "thread_park_begin",
                &[("thread", thread), ("lock_kind", "reentrant")],
            );
            assert_eq!(
                parks.iter().any(|park| park["pinned"] == true),
                pinned,
                "{parks:#?}\n{run}"
            );
        }
        assert!(run.trace().text().contains("pinned"), "{run}");
    }
}

#[test]
fn a_deadlock_of_virtual_threads_is_found() {
    for jdk in matrix(21) {
        let run = Scenario::new(jdk, "Deadlock")
            .args("virtual=true locks=reentrant")
            .traced()
            .run();
        let report = run.trace().report("kind");
        assert!(
            report.deadlocks.len() == 1 && report.deadlocks[0].threads.contains(&"north".into()),
            "{report:#?}\n{run}"
        );
    }
}

#[test]
fn a_million_short_threads_stay_within_the_memory_cap() {
    for jdk in matrix(21) {
        let scenario = Scenario::new(jdk, "VirtualSwarm").flags(&[
            "-Xms64m",
            "-Xmx64m",
            "-XX:+AlwaysPreTouch",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
        ]);
        let run = scenario.traced_with("memory=8m").run();
        let resident: Vec<u64> = run.facts("resident");
        assert!(
            resident[resident.len() - 1] < resident[0] + (8 << 20),
            "{run}"
        );

        let report = run.trace().report("waiter-method");
        assert_eq!(
            report.row(&["harness.scenarios.VirtualSwarm.pass"]).waits,
            run.fact::<u64>("waits"),
            "{run}"
        );
        // One in a thousand wakes `main`, and so has something to say.
        let recorded = run
            .trace()
            .dump()
            .having("thread_start", &[("name", "quiet")])
            .len();
        assert!(
            recorded < 10_000,
            "{jdk}: {recorded} threads with nothing to say were recorded"
        );
    }
}

#[test]
fn without_their_hooks_the_report_says_what_it_cannot_see() {
    for jdk in matrix(21) {
        let scenario = Scenario::new(jdk, "ScriptedWaits").args("virtual=true lock=fair");
        let text = scenario
            .env("EVTRACE_FAULT", "check:virtual-threads")
            .traced()
            .run()
            .trace()
            .text();
        assert!(
            text.contains("Cannot see") && text.contains("virtual"),
            "{jdk}: {text}"
        );
    }
}

#[test]
fn taking_a_monitor_back_is_one_wait_and_charged_to_the_waker() {
    for jdk in matrix(21) {
        let scenario = Scenario::new(jdk, "Reentry").arg("virtual", true);
        let run = scenario.traced().run();
        let report = run.trace().report("waiter-thread,holder-method");
        let row = report.row(&["sleeper", "harness.scenarios.Reentry.wakeAndHold"]);
        assert!(
            row.waits == 1 && row.blocked_ns >= run.fact::<u64>("held") - MILLISECOND,
            "{report:#?}\n{run}"
        );
    }
}

#[test]
fn releases_to_unmounted_waiters_are_seen_and_told_apart_by_monitor() {
    for jdk in matrix(25) {
        let run = Scenario::new(jdk, "Contend")
            .args("virtual=true work=sleep lock=block locks=3 threads=12 millis=500 warm=0")
            .traced()
            .run();
        let (dump, holds) = (run.trace().dump(), run.truth().holds);
        let of_guards = [("class", GUARD)];
        let releases = dump.having("monitor_contended_exited", &of_guards);
        // How often the trace's id of a lock went with each of the scenario's numbers.
        let mut pairings = BTreeMap::<_, [u64; 3]>::new();
        for release in &releases {
            let time = release["time_ns"].as_u64().unwrap();
            let own = holds
                .iter()
                .filter(|hold| release["thread"] == hold.thread && hold.released <= time);
            let ended = own
                .max_by_key(|hold| hold.released)
                .expect("a hold before each release");
            pairings.entry(release["lock"].as_u64()).or_default()[ended.lock as usize] += 1;
        }
        let right = pairings.values().flat_map(|counts| counts.iter().max());
        assert_share(right.sum(), releases.len() as u64, 90, &pairings);
        let waits = dump.having("monitor_contended_enter", &of_guards).len();
        assert_share(releases.len() as u64, waits as u64, 30, &pairings);
        // The workers also race to link classes, and the JVM may announce no end of such a wait.
        let count = |event| dump.having(event, &[("lock_kind", "class_init")]).len();
        assert!(count("monitor_contended_enter") <= count("monitor_contended_entered"));
    }
}
