//! What threads do between waits, who starts them, and which queue they wait at.

use evtrace_tests::{Dump, Scenario, matrix};

use crate::{once, passes};

fn has_sample(dump: &Dump, thread: &str, method: &str, running: bool) -> bool {
    let samples = dump.having("thread_sample", &[("thread", thread)]);
    samples
        .iter()
        .any(|sample| passes(sample, method) && sample["running"] == running)
}

#[test]
fn threads_are_sampled_outside_their_waits_and_queues_are_told_apart() {
    for jdk in matrix(8) {
        let mut jvm = Scenario::new(jdk, "Handoffs").traced().start();
        jvm.expect("busy");
        once(&jvm.trace(), "both threads are sampled", |dump| {
            has_sample(dump, "computer", "Handoffs.compute", true)
                && has_sample(dump, "listener", "ServerSocket.accept", false)
        });
        let run = jvm.finish();
        let dump = run.trace().dump();

        let mut resting = dump.having("thread_sample", &[("thread", "listener")]);
        resting
            .retain(|sample| passes(sample, "ServerSocket.accept") && sample["running"] == false);
        // The first, and the one at the end; a safepoint's own wait can cause a few more.
        assert!((2..8).contains(&resting.len()), "{resting:#?}\n{run}");

        let origin = |class| &dump.having("class_metadata", &[("class", class)])[0]["origin"];
        assert_eq!(origin("harness.scenarios.Handoffs"), "harness.jar", "{run}");
        assert!(origin("java.lang.Thread").is_null(), "{run}");

        let parked = |thread| {
            let mut parks = dump.having("thread_park_begin", &[("thread", thread)]);
            let park = parks.pop().unwrap();
            let samples = dump.having("thread_sample", &[("thread", thread)]);
            let is_earlier =
                |sample: &&serde_json::Value| sample["time_ns"].as_u64() < park["time_ns"].as_u64();
            assert!(samples.iter().all(is_earlier), "{samples:#?}\n{run}");
            assert_eq!(park["lock_kind"], "idle", "{run}");
            dump.one("thread_fork", &[("thread", "main"), ("target", thread)]);
            park["lock"].as_u64().unwrap()
        };
        assert_eq!(parked("left-0"), parked("left-1"), "{run}");
        assert_ne!(parked("left-0"), parked("right-0"), "{run}");
        assert_eq!(parked("joiner-0"), parked("joiner-1"), "{run}");
    }
}

#[test]
fn a_virtual_thread_that_woke_a_waiter_is_sampled_in_its_io() {
    for jdk in matrix(21) {
        let mut jvm = Scenario::new(jdk, "Handoffs")
            .arg("virtual", true)
            .traced()
            .start();
        jvm.expect("busy");
        once(&jvm.trace(), "the listener is sampled", |dump| {
            has_sample(dump, "listener", "ServerSocket.accept", false)
        });
        jvm.finish();
    }
}
