//! The application cannot tell that it is traced.

use evtrace_tests::{Jdk, Scenario, exclusive, matrix};

#[test]
fn stdout_and_exit_status_are_the_same_with_the_agent() {
    for jdk in matrix(8) {
        let scenario =
            Scenario::new(jdk, "ScriptedWaits").args("lock=fair waits=5 gc=true status=42");
        let [bare, traced] =
            [scenario.clone(), scenario.traced()].map(|scenario| scenario.start().wait());
        assert_eq!(traced.status.code(), Some(42), "{traced}");
        assert_eq!(traced.stdout, bare.stdout, "{jdk}");
        assert_eq!(
            traced.agent_messages().len(),
            traced.stderr.lines().count(),
            "{traced}"
        );
    }
}

#[test]
fn every_mechanism_passes_its_check_on_a_supported_jvm() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "Medley").traced().run();
        let dump = run.trace().dump();
        assert!(
            dump.mechanisms()
                .iter()
                .all(|mechanism| mechanism["off"].is_null()),
            "{jdk}: {:#?}",
            dump.mechanisms()
        );
        assert!(dump.events("notice").is_empty(), "{run}");
        run.trace().command("verify", &[]).success();
    }
}

#[test]
fn sampling_cuts_no_system_call_short() {
    for jdk in matrix(8) {
        let _machine = exclusive();
        let opens: &[&str] = if jdk.version > 8 {
            &["--add-opens=java.base/sun.nio.ch=ALL-UNNAMED"]
        } else {
            &[]
        };
        let run = Scenario::new(jdk, "InterruptedCalls")
            .flags(opens)
            .traced()
            .run();
        assert_eq!(run.fact::<u32>("cut"), 0, "{run}");
        let signals = run
            .trace()
            .dump()
            .having("holder_sample", &[("source", "signal")])
            .len();
        assert!(
            signals >= 10,
            "only {signals} signals, which proves nothing: {run}"
        );
    }
}

fn assert_survives_exhaustion(jdk: &Jdk, resource: &str) {
    let scenario = Scenario::new(jdk, "Exhausted").arg("of", resource);
    // Leaving compiled code takes stack, and can overflow at the monitor even without an agent.
    let mode = if resource == "stack" {
        "-Xint"
    } else {
        "-Xmixed"
    };
    let run = scenario
        .flags(&["-Xmx16m", "-XX:+UseSerialGC", mode])
        .traced()
        .run();
    assert_eq!(run.fact::<u32>("errors"), 0, "{run}");
    let report = run.trace().report("lock-class,waiter-thread");
    assert_eq!(
        report.row(&["harness.Guard", "main"]).waits,
        run.fact::<u64>("waits"),
        "{run}"
    );
}

#[test]
fn a_thread_near_stack_overflow_blocks_without_an_error() {
    for jdk in matrix(8) {
        assert_survives_exhaustion(jdk, "stack");
    }
}

#[test]
fn a_thread_without_heap_blocks_without_an_error() {
    for jdk in matrix(8) {
        assert_survives_exhaustion(jdk, "heap");
    }
}
