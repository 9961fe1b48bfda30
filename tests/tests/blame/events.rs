//! The events of threads, parks and monitors in `evtrace dump`, against their scenarios' scripts.

use std::collections::BTreeSet;

use evtrace_tests::{Dump, Scenario, jdks, matrix, methods};
use serde_json::Value;

use crate::{GUARD, MILLISECOND};

/// One field of the events that a thread has, in order.
fn values<'a>(dump: &'a Dump, event: &str, thread_id: &Value, field: &str) -> Vec<&'a Value> {
    let of_thread = dump
        .events(event)
        .into_iter()
        .filter(|line| line["thread_id"] == *thread_id);
    of_thread.map(|line| &line[field]).collect()
}

#[track_caller]
fn assert_in_stack(stack: &Value, method: &str) {
    assert!(
        methods(stack).contains(&format!("harness.scenarios.{method}").as_str()),
        "no {method} in {stack:#}"
    );
}

#[test]
fn a_threads_life_is_told_from_start_to_exit() {
    for jdk in matrix(8) {
        let dump = Scenario::new(jdk, "ThreadLife")
            .traced()
            .run()
            .trace()
            .dump();
        let start = dump.one("thread_start", &[("name", "larva")]);
        let id = &start["thread_id"];
        assert_eq!(start["virtual"], false);
        assert_eq!(
            values(&dump, "thread_name_change", id, "name"),
            ["pupa", "imago"],
            "{jdk}"
        );
        assert_eq!(values(&dump, "thread_exit", id, "name"), ["imago"], "{jdk}");
        assert_eq!(
            dump.one("thread_interrupt", &[("thread", "main")])["target_id"],
            *id,
            "{jdk}"
        );

        let mut states = values(&dump, "thread_state_change", id, "state").into_iter();
        for state in [
            "TIMED_WAITING",
            "RUNNABLE",
            "BLOCKED",
            "RUNNABLE",
            "WAITING",
            "TERMINATED",
        ] {
            assert!(
                states.any(|next| next == state),
                "{jdk}: {state} is missing or out of order"
            );
        }
        assert_monitor_events(&dump);
    }
}

fn assert_monitor_events(dump: &Dump) {
    let of_subject = |event| dump.having(event, &[("thread", "imago"), ("class", GUARD)]);
    let waits = of_subject("monitor_wait");
    let timeouts: Vec<_> = waits
        .iter()
        .map(|wait| wait["timeout_ns"].as_u64())
        .collect();
    assert_eq!(timeouts, [Some(20 * MILLISECOND), None]);
    assert_in_stack(&waits[0]["stack"], "ThreadLife.live");
    let timed_out: Vec<_> = of_subject("monitor_waited")
        .iter()
        .map(|line| &line["timed_out"])
        .collect();
    assert_eq!(timed_out, [true, false]);

    let notify = dump.one("monitor_notify", &[("class", GUARD)]);
    assert!(
        notify["thread"] == "main" && notify["all"] == false && notify["lock"] == waits[0]["lock"],
        "{notify}"
    );
    assert_in_stack(&notify["stack"], "ThreadLife.run");

    let enter = of_subject("monitor_contended_enter")[0];
    assert!(
        enter["owner"] == "main" && enter["reentry"] == false,
        "{enter}"
    );
    assert_in_stack(&enter["stack"], "ThreadLife.live");
}

#[test]
fn a_contended_monitor_is_entered_released_and_taken_in_that_order() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "ScriptedWaits")
            .args("waits=1 hold=100 work=sleep")
            .traced()
            .run();
        let dump = run.trace().dump();
        let steps = ["enter", "exited", "entered"]
            .map(|step| dump.one(&format!("monitor_contended_{step}"), &[("class", GUARD)]));
        let [enter, exited, entered] = steps;
        assert!(
            steps.is_sorted_by_key(|step| step["time_ns"].as_u64()),
            "{steps:#?}"
        );
        assert!(
            enter["thread"] == "waiter" && enter["owner"] == "main",
            "{jdk}: {enter}"
        );
        assert!(
            exited["thread"] == "main"
                && methods(&exited["stack"])[0] == "harness.sites.BlockSites.first",
            "{jdk}: {exited}"
        );
        assert!(
            entered["slept"] == true && entered["reentry"] == false,
            "{jdk}: {entered}"
        );

        let samples = dump.having("holder_sample", &[("class", GUARD), ("owner", "main")]);
        let shows_the_hold =
            |sample: &&Value| methods(&sample["stack"]).contains(&"harness.Turn.hold");
        assert!(samples.iter().any(shows_the_hold), "{jdk}: {samples:#?}");
    }
}

#[test]
fn threads_that_predate_tracing_start_once_and_the_jvm_ends_once() {
    for jdk in matrix(8) {
        let dump = Scenario::new(jdk, "Hello").traced().run().trace().dump();
        for name in ["main", "Reference Handler", "Finalizer"] {
            dump.one("thread_start", &[("name", name)]);
        }
        let starts = dump.events("thread_start");
        let ids: BTreeSet<_> = starts
            .iter()
            .map(|start| start["thread_id"].as_u64())
            .collect();
        assert_eq!(ids.len(), starts.len(), "{jdk}: {starts:#?}");
        dump.one("vm_end", &[]);
    }
}

#[test]
fn parks_tell_their_timeout_and_why_they_ended() {
    let with_virtual = jdks()
        .iter()
        .filter(|jdk| jdk.version >= 21)
        .map(|jdk| (jdk, true));
    for (jdk, is_virtual) in jdks().iter().map(|jdk| (jdk, false)).chain(with_virtual) {
        let run = Scenario::new(jdk, "ParkReasons")
            .arg("virtual", is_virtual)
            .traced()
            .run();
        let dump = run.trace().dump();
        let line = |event, thread| dump.one(event, &[("thread", thread), ("class", GUARD)]);
        for reason in ["unparked", "interrupted", "timed_out", "immediate"] {
            assert_eq!(line("thread_park_end", reason)["reason"], reason, "{run}");
        }
        let timed = line("thread_park_begin", "timed_out");
        assert!(
            timed["timeout_ns"] == 30 * MILLISECOND && timed["absolute"] == false,
            "{timed}\n{run}"
        );
        assert_eq!(
            line("thread_park_end", "deadline")["reason"],
            "timed_out",
            "{run}"
        );
        if !is_virtual {
            let deadline = line("thread_park_begin", "deadline");
            assert!(
                deadline["absolute"] == true
                    && deadline["deadline_unix_ms"] == run.fact::<u64>("deadline"),
                "{deadline}"
            );
        }

        let unpark = dump.one(
            "thread_unpark",
            &[("thread", "main"), ("target", "unparked")],
        );
        assert_in_stack(&unpark["stack"], "ParkReasons.run");
        assert_eq!(
            line("thread_park_end", "unparked")["unpark"]["time_ns"],
            unpark["time_ns"],
            "{run}"
        );
    }
}

#[test]
fn a_signal_names_its_lock_and_the_thread_that_it_moves() {
    for jdk in matrix(8) {
        let dump = Scenario::new(jdk, "Reentry")
            .arg("lock", "reentrant")
            .traced()
            .run()
            .trace()
            .dump();
        let signal = dump.one("condition_signal", &[("target", "sleeper")]);
        let park = dump.having("thread_park_begin", &[("thread", "sleeper")])[0];
        assert!(
            signal["thread"] == "main"
                && signal["lock"] == park["lock"]
                && park["condition"] == true,
            "{signal}\n{park}"
        );
        assert_in_stack(&signal["stack"], "Reentry.wakeAndHold");
    }
}

#[test]
fn a_monitor_dump_comes_on_request_and_at_the_exit() {
    for jdk in matrix(8) {
        let mut jvm = Scenario::new(jdk, "EndlessWait")
            .args("early=true millis=1")
            .gated()
            .traced()
            .start();
        jvm.expect("ready");
        // The JVM prints its threads, and then asks agents for their data.
        jvm.signal(rustix::process::Signal::QUIT);
        let trace = jvm.trace();
        evtrace_tests::until("the dump is written", || {
            trace
                .command("dump", &[])
                .stdout
                .contains("\"monitor_dump\"")
        });

        let dump = jvm.finish().trace().dump();
        let dumps = dump.events("monitor_dump");
        assert_eq!(dumps.len(), 2, "{jdk}: {dumps:#?}");
        for line in dumps {
            let locks = line["locks"].as_array().unwrap();
            let lock = locks
                .iter()
                .find(|lock| lock["class"] == GUARD)
                .expect("the contended lock");
            assert!(
                lock["owner"] == "holder" && lock["entering"][0]["thread"] == "waiter",
                "{jdk}: {lock:#}"
            );
            assert!(
                methods(&lock["owner_stack"]).contains(&"harness.sites.BlockSites.first"),
                "{jdk}: {lock:#}"
            );
            assert_eq!(
                methods(&lock["entering"][0]["stack"])[0],
                "harness.sites.BlockSites.second"
            );
        }
    }
}

#[test]
fn metadata_gives_the_file_signature_and_line_of_a_frame() {
    let source = include_str!("../../../java-harness/src/harness/sites/LockSites.java");
    let locking_line = 1 + source
        .lines()
        .position(|line| line.contains("others.lock()"))
        .unwrap();
    for jdk in matrix(8) {
        let dump = Scenario::new(jdk, "ScriptedWaits")
            .args("lock=fair waits=1")
            .traced()
            .run()
            .trace()
            .dump();
        let class = ("class", "harness.sites.LockSites");
        assert_eq!(
            dump.one("class_metadata", &[class])["file"],
            "LockSites.java"
        );
        let method = dump.one("method_metadata", &[class, ("name", "second")]);
        assert_eq!(method["signature"], "(Lharness/Turn;)V");

        let park = dump.having("thread_park_begin", &[("thread", "waiter")])[0];
        let stacks = dump.events("stack_metadata");
        let stack = stacks
            .iter()
            .find(|stack| stack["stack_id"] == park["stack_id"])
            .unwrap();
        let frames = stack["frames"].as_array().unwrap();
        let frame = frames
            .iter()
            .find(|frame| frame["method_id"] == method["method_id"])
            .unwrap();
        // `aload_0` and `getfield` take four bytes.
        assert!(
            frame["line"] == locking_line && frame["bci"] == 4 && stack["cut"] == false,
            "{jdk}: {stack:#}"
        );
    }
}

#[test]
fn a_notify_of_nobody_and_a_refused_wait_are_no_events() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "VainCalls").traced().run();
        assert!(run.fact::<bool>("refused"), "{run}");
        let dump = run.trace().dump();
        let only = |event| dump.one(event, &[("class", GUARD)]);
        assert_eq!(only("monitor_wait")["thread"], "sleeper", "{jdk}");
        let notifies = dump.having("monitor_notify", &[("class", GUARD)]);
        let all: Vec<_> = notifies
            .iter()
            .map(|notify| notify["all"] == true)
            .collect();
        // Where a header does not lead to its monitor, it takes a notifyAll to know that nobody waits.
        let expected = &[false, true][..if jdk.version < 27 { 1 } else { 2 }];
        assert_eq!(all, expected, "{jdk}");
    }
}
