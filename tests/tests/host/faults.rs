//! Our own faults stop tracing, or a part of it, and never the application.

use std::process::Command;

use evtrace_tests::{Finished, Jdk, Scenario, Trace, jdk, jdks, repository, run_to_end, skip};

use crate::{attach, contend, scripted_waits, stop};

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
    // Only on JDK 8 do safepoints come from hooks.
    let oldest = jdks()
        .iter()
        .find(|jdk| jdk.version == 8)
        .map(|jdk| (jdk, "safepoint"));
    for (jdk, place) in PLACES.map(|place| (jdk(), place)).into_iter().chain(oldest) {
        let run = run_with_fault(jdk, &format!("panic:{place}"));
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
            report.row(&["harness.Guard"]).waits > 0,
            "{name}: {report:#?}"
        );
        // Only what hides waits makes a trace incomplete.
        assert!(
            report.complete || mechanism["blind_to"] != "",
            "{name}: {report:#?}"
        );
        assert!(!report.complete || name != "parks", "{report:#?}");
    }
}

#[test]
fn a_hook_that_the_system_refuses_is_reported_as_off_by_every_recording() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("refuse_mprotect.so");
    let source = repository().join("tests/tests/host/refuse_mprotect.c");
    run_to_end(
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([&library, &source])
            .arg("-ldl"),
    )
    .success();

    // Some builds of libjvm keep their imports writable.
    for jdk in jdks().iter().rev() {
        let mut jvm = Scenario::new(jdk, "OnRequest")
            .env("LD_PRELOAD", &library)
            .start();
        jvm.expect("ready");
        // One more than there are imports to hook, so that a refusal forgotten for each shows.
        let files = ["1.bin", "2.bin", "3.bin", "4.bin"];
        for file in files {
            attach(&jvm, file, &[]);
            contend(&mut jvm, "lock=block waits=2");
            stop(&jvm);
        }
        let run = jvm.finish();
        if !run.stderr.contains("mprotect refused") {
            continue;
        }
        for trace in files.map(|file| Trace::at(run.path(file))) {
            let dump = trace.dump();
            let hook = dump
                .mechanisms()
                .iter()
                .find(|mechanism| mechanism["name"] == "release-hook");
            assert!(
                hook.unwrap()["off"]
                    .to_string()
                    .contains("Permission denied"),
                "{trace:?}: {run}"
            );
            assert_eq!(scripted_waits(&trace), 2, "{run}");
        }
        return;
    }
    skip("a JDK whose imports are read-only");
}
