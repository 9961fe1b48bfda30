//! What a launch accepts and refuses.

use evtrace_tests::{Scenario, jdk};

use crate::scripted_waits;

fn scenario() -> Scenario {
    Scenario::new(jdk(), "ScriptedWaits").arg("waits", 3)
}

#[test]
fn a_bad_option_or_path_stops_the_launch_and_is_named() {
    for (options, parts) in [
        ("dept=8", ["\"dept\"", "out, depth, events"]),
        ("holders=fast", ["\"fast\"", "full or safe"]),
        ("out=t.bin depth=5", ["\"out\"", "a comma before depth"]),
        (
            "out=stderr.txt/t.bin",
            ["/stderr.txt/t.bin", "Not a directory"],
        ),
    ] {
        let run = scenario().agent(options).start().wait();
        assert!(
            !run.status.success() && run.facts::<u64>("waits").is_empty(),
            "{run}"
        );
        let messages = run.agent_messages();
        assert!(
            messages.len() == 1 && parts.iter().all(|part| messages[0].contains(part)),
            "{run}"
        );
    }
}

#[test]
fn without_options_the_trace_is_private_and_named_by_the_pid() {
    use std::os::unix::fs::PermissionsExt;

    let run = scenario().agent("").run();
    let path = run.path(format!("evtrace-{}.bin", run.pid));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(scripted_waits(&evtrace_tests::Trace::at(path)), 3);
    assert_eq!(run.stderr, "");
}

#[test]
fn depth_cuts_stacks_or_turns_them_off() {
    let cut = scenario().traced_with("depth=2").run().trace().dump();
    let stacks = cut.events("stack_metadata");
    assert!(
        stacks
            .iter()
            .all(|stack| stack["frames"].as_array().unwrap().len() <= 2),
        "{stacks:?}"
    );
    assert!(
        stacks.iter().any(|stack| stack["cut"] == true),
        "{stacks:?}"
    );

    let none = scenario().traced_with("depth=0").run().trace();
    assert!(none.dump().events("stack_metadata").is_empty());
    assert_eq!(scripted_waits(&none), 3);
}

#[test]
fn a_group_that_is_off_leaves_no_events() {
    for (group, lock, event) in [
        ("monitor", "block", "monitor_contended_enter"),
        ("park", "fair", "thread_park_begin"),
        ("idle", "block", "thread_sleep_begin"),
        ("thread", "block", "thread_exit"),
    ] {
        let count = |sign| {
            let run = scenario()
                .arg("lock", lock)
                .traced_with(&format!("events={sign}{group}"))
                .run();
            run.trace().dump().events(event).len()
        };
        assert!(count('+') > 0, "{group}");
        assert_eq!(count('-'), 0, "{group}");
    }
}
