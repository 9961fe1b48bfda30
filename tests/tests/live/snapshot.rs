//! `evtrace snapshot`.

use evtrace_tests::{Scenario, jdk, matrix};
use serde_json::Value;

use crate::service::{Service, scripted_waits};

fn threads(list: &Value, key: &str) -> Vec<String> {
    let name = |entry: &Value| entry.get(key).unwrap_or(entry).as_str().unwrap().to_owned();
    let mut names: Vec<String> = list.as_array().unwrap().iter().map(name).collect();
    names.sort();
    names
}

#[test]
fn names_the_cycle_and_each_locks_holder_and_waiters() {
    for jdk in matrix(8) {
        let scenario = Scenario::new(jdk, "Deadlock").args("early=true locks=mixed");
        let service = Service::ready(scenario.gated().start());
        let snapshot = service.json("snapshot");
        assert_eq!(
            threads(&snapshot["deadlocks"][0]["threads"], ""),
            ["north", "south"],
            "{jdk}: {snapshot:#}"
        );
        let expected = [
            ("north", &["bystander", "south"][..]),
            ("south", &["north"]),
        ];
        assert_eq!(
            snapshot["locks"].as_array().unwrap().len(),
            2,
            "{jdk}: {snapshot:#}"
        );
        for (lock, (holder, waiters)) in snapshot["locks"].as_array().unwrap().iter().zip(expected)
        {
            assert_eq!(lock["holder"]["thread"], holder, "{jdk}: {snapshot:#}");
            assert!(
                lock["holder"]["stack"]
                    .to_string()
                    .contains("Deadlock.holdThenCross"),
                "{jdk}: {snapshot:#}"
            );
            assert_eq!(threads(&lock["waiters"], "thread"), waiters, "{jdk}");
            assert!(
                lock["waiters"][0]["stack"][0]
                    .as_str()
                    .unwrap()
                    .contains("Deadlock.take"),
                "{jdk}: {snapshot:#}"
            );
        }
        let text = service.evtrace("snapshot").success().stdout;
        assert!(
            text.contains("3 threads waiting for 2 locks") && text.contains("which south holds"),
            "{text}"
        );
        assert!(!service.is_recording());
    }
}

#[test]
fn leaves_a_recording_under_way_as_it_is() {
    let mut service = Service::start(jdk());
    service.evtrace("attach --detach -o out.bin").success();
    service.contend(2);
    assert!(
        service
            .evtrace("snapshot")
            .success()
            .stdout
            .contains("no thread is waiting")
    );
    service.contend(3);
    service.evtrace("stop").success();
    assert_eq!(scripted_waits(&service.trace("out.bin")), 5);
}
