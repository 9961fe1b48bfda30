//! Our own faults stop tracing, or a part of it, and never the application.

use evtrace_tests::{Finished, Jdk, Scenario, jdk, jdks};

/// The places where `EVTRACE_FAULT` can inject a panic.
const PLACES: [&str; 9] = [
    "monitor", "park", "thread", "release", "signal", "sampler", "writer", "gc", "class",
];

/// Runs a little of everything, and asserts that the application carries on and stderr gets one line.
#[track_caller]
fn run_with_fault(jdk: &Jdk, fault: &str) -> Finished {
    let run = Scenario::new(jdk, "Medley")
        .env("EVTRACE_FAULT", fault)
        .traced()
        .run();
    assert!(run.stdout.ends_with("whole\n"), "{fault}: {run}");
    assert!(
        run.stderr.lines().count() == 1 && run.agent_messages().len() == 1,
        "{fault}: {run}"
    );
    run
}

#[test]
fn a_panic_in_any_callback_or_thread_is_told_and_spares_the_application() {
    for place in PLACES {
        let run = run_with_fault(jdk(), &format!("panic:{place}"));
        let dump = run.trace().dump();
        let notice = dump.one("notice", &[])["text"].as_str().unwrap();
        assert!(notice.contains(place), "{notice}\n{run}");

        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let report = run.trace().command("report", &[]).success();
        assert!(
            words(&report.stdout).contains(&words(notice)),
            "{place}: {report}"
        );
    }
}

#[test]
fn a_mechanism_that_fails_its_check_stays_off_and_the_rest_works() {
    // The newest JDK has the most mechanisms.
    let newest = jdks().last().unwrap();
    let healthy = Scenario::new(newest, "Hello").traced().run().trace().dump();
    assert!(
        healthy.mechanisms().len() >= 6,
        "{:#?}",
        healthy.mechanisms()
    );

    for name in healthy
        .mechanisms()
        .iter()
        .filter_map(|mechanism| mechanism["name"].as_str())
    {
        let run = run_with_fault(newest, &format!("check:{name}"));
        assert!(run.stderr.contains(name), "{name}: {run}");
        let dump = run.trace().dump();
        let mechanism = dump
            .mechanisms()
            .iter()
            .find(|mechanism| mechanism["name"] == name)
            .unwrap();
        assert!(mechanism["off"].is_string(), "{mechanism}");
        if mechanism["blind_to"] != "" {
            let text = run.trace().text();
            assert!(text.contains(name), "{name}: {text}");
        }
        let report = run.trace().report("lock-class");
        assert!(
            report.complete && report.row(&["harness.Guard"]).waits > 0,
            "{name}: {report:#?}"
        );
    }
}
