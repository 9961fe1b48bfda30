//! Safepoints, collections and inflation.

use std::fs;

use evtrace_tests::{Dump, Finished, Jdk, Scenario, jdk, jdks, matrix, run_to_end, until};

use crate::{having, number, record_run};

const INFLATED: &str = "harness.scenarios.Pauses$Inflated";

fn logged(jdk: &Jdk) -> Scenario {
    let flags: &[_] = match jdk.version {
        8 => &["-XX:+PrintGCApplicationStoppedTime", "-Xloggc:own.log"],
        _ => &["-Xlog:safepoint:file=own.log:uptime,tags"],
    };
    Scenario::new(jdk, "Pauses")
        .flag("-XX:+UseSerialGC")
        .flags(flags)
}

fn own_safepoints(run: &Finished) -> usize {
    let log = fs::read_to_string(run.path("own.log")).unwrap();
    log.lines()
        .filter(|line| line.contains("threads were stopped") || line.contains("Safepoint \""))
        .count()
}

fn times(dump: &Dump, event: &str) -> Vec<u64> {
    dump.events(event)
        .iter()
        .map(|line| number(line, "time_ns"))
        .collect()
}

#[test]
fn every_safepoint_in_the_jvms_own_log_is_recorded_with_its_operation() {
    for jdk in matrix(8) {
        // These two would add safepoints before the agent starts, or after it has stopped.
        let quiet = [
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:GuaranteedSafepointInterval=0",
        ];
        let unbiased = (jdk.version < 17).then_some("-XX:-UseBiasedLocking");
        let scenario = logged(jdk)
            .flags(&quiet)
            .flags(unbiased.as_slice())
            .args("dumps=300 collections=4");
        let run = scenario.traced_with("events=safepoint").run();
        let dump = run.trace().dump();
        assert_eq!(
            dump.events("safepoint_begin").len(),
            own_safepoints(&run),
            "{run}"
        );
        let collect = if jdk.version >= 25 {
            "SerialGCCollect"
        } else {
            "GenCollectFull"
        };
        for event in ["safepoint_begin", "safepoint_end"] {
            assert_eq!(
                having(&dump, event, "reason", "ThreadDump").len(),
                300,
                "{run}"
            );
            assert_eq!(having(&dump, event, "reason", collect).len(), 4, "{run}");
        }
        assert!(dump.events("gc_start").is_empty(), "the group is off");
    }
}

#[test]
fn a_collection_lies_within_its_call_and_tells_the_heap() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "Pauses")
            .flags(&["-XX:+UseG1GC", "-Xms256m"])
            .args("rest=20")
            .traced()
            .run();
        let dump = run.trace().dump();
        let calls = run
            .facts::<u64>("before")
            .into_iter()
            .zip(run.facts::<u64>("after"));
        for (before, after) in calls {
            let within = |event| {
                times(&dump, event)
                    .into_iter()
                    .filter(|time| (before..after).contains(time))
                    .count()
            };
            assert_eq!((within("gc_start"), within("gc_finish")), (1, 1), "{run}");
            assert!(
                within("safepoint_begin") >= 1 && within("safepoint_end") >= 1,
                "{run}"
            );
        }
        let last = *dump.events("gc_finish").last().unwrap();
        let used: u64 = *run.facts("used").last().unwrap();
        assert!(
            number(last, "heap_used").abs_diff(used) < 8 << 20,
            "{last} {run}"
        );
        assert!(
            used > run.fact("ballast") && number(last, "heap_committed") > used,
            "{last} {run}"
        );
    }
}

#[test]
fn a_pause_that_spans_flushes_is_still_in_order() {
    let scenario = Scenario::new(jdk(), "Pauses").flags(&["-XX:+UseSerialGC", "-Xms1g"]);
    let run = scenario
        .args("objects=12000000 collections=3")
        .traced()
        .run();
    run.trace().command("verify", &[]).success();
    let begins = times(&run.trace().dump(), "safepoint_begin");
    for (before, after) in run
        .facts::<u64>("before")
        .into_iter()
        .zip(run.facts::<u64>("after"))
    {
        assert!(
            begins
                .iter()
                .any(|begin| (before..before.midpoint(after)).contains(begin)),
            "{run}"
        );
    }
}

#[test]
fn an_attach_sees_safepoints_and_leaves_the_jvms_logging_as_it_was() {
    for jdk in matrix(8) {
        let mut jvm = logged(jdk).gated().start();
        let pid = jvm.pid().to_string();
        // JDK 8 and 11 may run a dump within the safepoint of a stack walk, which then has the name.
        record_run(&mut jvm, &["--events", "safepoint"]);
        assert_eq!(
            having(&jvm.trace().dump(), "safepoint_end", "reason", "ThreadDump").len(),
            5,
            "{jdk}"
        );
        if jdk.version >= 11 {
            let mut jcmd = std::process::Command::new(jdk.tool("jcmd"));
            let list = run_to_end(jcmd.args([&pid, "VM.log", "list"]))
                .success()
                .stdout;
            let outputs: Vec<_> = list.lines().filter(|line| line.starts_with(" #")).collect();
            assert_eq!(outputs.len(), 3, "{list}");
            assert!(
                outputs[2].contains("own.log all=off,safepoint=info uptime,tags"),
                "{list}"
            );
        }
        assert!(own_safepoints(&jvm.finish()) >= 8, "{jdk}");
    }
}

#[test]
fn a_monitor_is_inflated_once_and_deflated_when_the_jvms_own_log_says_so() {
    // JDK 11 deflates at every safepoint. Later ones have a thread for it, which needs urging.
    let eager = [
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:GuaranteedAsyncDeflationInterval=10",
    ];
    for jdk in matrix(11) {
        let scenario = Scenario::new(jdk, "Pauses")
            .flags(&eager)
            .flag("-Xlog:monitorinflation=trace:file=own.log");
        let mut jvm = scenario.gated().traced_with("events=inflation").start();
        jvm.send("go");
        jvm.expect("done");
        until("the JVM has logged the deflation", || {
            let log = fs::read_to_string(jvm.folder().join("own.log")).unwrap();
            log.lines()
                .any(|line| line.contains("eflat") && line.contains(INFLATED))
        });
        let run = jvm.finish();
        let dump = run.trace().dump();
        for event in ["monitor_inflate", "monitor_deflate"] {
            assert_eq!(having(&dump, event, "class", INFLATED).len(), 1, "{run}");
        }
    }
}

#[test]
fn a_source_that_the_jvm_lacks_is_named_in_the_trace() {
    for jdk in jdks().iter().filter(|jdk| jdk.version == 8) {
        let run = Scenario::new(jdk, "Pauses")
            .traced_with("events=+inflation,holders=safe")
            .run();
        let dump = run.trace().dump();
        let mechanisms = dump.events("recording")[0]["mechanisms"]
            .as_array()
            .unwrap();
        for name in ["safepoints", "inflation"] {
            assert!(
                mechanisms
                    .iter()
                    .any(|found| found["name"] == name && found["off"].is_string()),
                "{mechanisms:?}"
            );
        }
        assert!(dump.events("safepoint_begin").is_empty() && !dump.events("gc_finish").is_empty());
    }
}

#[test]
fn a_stop_is_silent_after_the_user_has_disabled_all_logging() {
    for jdk in jdks().iter().filter(|jdk| jdk.version >= 11) {
        let jvm = logged(jdk).gated().traced().start();
        let pid = jvm.pid().to_string();
        let mut jcmd = std::process::Command::new(jdk.tool("jcmd"));
        run_to_end(jcmd.args([&pid, "VM.log", "disable"])).success();
        evtrace_tests::evtrace(["stop", &pid]).success();
        let stderr = jvm.stderr();
        assert!(!stderr.contains("/proc/self/fd"), "{jdk}: {stderr}");
        let text = jvm.trace().text();
        assert!(!text.contains("could not be turned off"), "{jdk}: {text}");
    }
}
