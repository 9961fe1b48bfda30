//! What cannot be attached to gets a message, and carries on with clean output.

use std::fs;
use std::process::Command;

use evtrace_tests::{Jdk, agent_library, evtrace, jdk, matrix, run_to_end, until};
use rustix::process::Signal;
use serde_json::Value;

use crate::service::{Background, Service, assert_refused, names, on_request};

const DISABLE: &str = "-XX:+DisableAttachMechanism";
const NO_COUNTERS: &str = "-XX:-UsePerfData";
const ATTACH: &str = "attach --detach";

fn start_with(jdk: &Jdk, flags: &[&str]) -> Service {
    Service::ready(on_request(jdk).flags(flags).start())
}

fn delete_socket(service: &Service) {
    fs::remove_file(format!("/tmp/.java_pid{}", service.pid)).unwrap();
}

fn listed(service: &Service, flags: &[&str]) -> Option<Value> {
    let output = evtrace([&["ps", "--format", "json"], flags].concat()).success();
    let entries: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
    entries
        .into_iter()
        .find(|entry| entry["pid"] == service.pid)
}

#[test]
fn a_process_that_is_no_jvm_survives() {
    let mut sleeper = Background::start(Command::new("sleep").arg("90"));
    for command in ["attach", "stop", "status", "snapshot"] {
        assert_refused(
            evtrace([command, &sleeper.pid().to_string()]),
            "is not a JVM",
        );
    }
    assert!(sleeper.is_running());
}

#[test]
fn a_pid_that_is_no_process_is_named() {
    // Above the kernel's limit on pids.
    assert_refused(
        evtrace(["attach", "4194305"]),
        "there is no process 4194305",
    );
    let service = Service::start(jdk());
    let threads = names(format!("/proc/{}/task", service.pid));
    let thread = threads
        .iter()
        .find(|id| **id != service.pid.to_string())
        .unwrap();
    assert_refused(
        evtrace(["attach", thread]),
        &format!("is a thread of process {}", service.pid),
    );
    service.finish_undisturbed();
}

#[test]
fn a_jvm_that_is_still_starting_gets_no_signal() {
    let paused = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup"];
    let mut attempts = Vec::new();
    for jdk in matrix(8) {
        let service = Service::new(on_request(jdk).flags(&paused).start());
        let brake = service
            .jvm
            .folder()
            .join(format!("vm.paused.{}", service.pid));
        until("the JVM pauses", || brake.exists());
        attempts.push((
            Background::start(&mut service.command(ATTACH)),
            service,
            brake,
        ));
    }
    for (attach, mut service, brake) in attempts {
        assert_refused(attach.wait(), "is still starting");
        fs::remove_file(brake).unwrap();
        service.jvm.expect("ready");
        service.finish_undisturbed();
    }
}

#[test]
fn disabled_attach_is_seen_with_and_without_counters() {
    for jdk in matrix(8) {
        for flags in [&[DISABLE][..], &[DISABLE, NO_COUNTERS]] {
            let service = start_with(jdk, flags);
            assert_refused(service.evtrace(ATTACH), "has attach disabled");
            service.finish_undisturbed();
        }
    }
    let service = Service::ready(
        on_request(jdk())
            .flag(NO_COUNTERS)
            .env("_JAVA_OPTIONS", DISABLE)
            .start(),
    );
    assert_refused(service.evtrace(ATTACH), "has attach disabled");
    service.finish_undisturbed();
}

#[test]
fn a_jvm_without_counters_can_be_attached_to() {
    for jdk in matrix(8) {
        let service = start_with(jdk, &[NO_COUNTERS]);
        service.evtrace(ATTACH).success();
        service.finish_undisturbed();
    }
}

#[test]
fn a_jvm_with_reduced_signals_is_reached_only_through_its_socket() {
    for jdk in matrix(8) {
        let service = start_with(jdk, &["-Xrs"]);
        service.evtrace(ATTACH).success();
        service.finish_undisturbed();

        let service = start_with(jdk, &["-Xrs"]);
        delete_socket(&service);
        assert_refused(service.evtrace(ATTACH), "runs with -Xrs");
        service.finish_undisturbed();
    }
}

#[test]
fn a_deleted_socket_is_opened_again_or_explained() {
    for jdk in matrix(8) {
        let service = start_with(jdk, &["-XX:+StartAttachListener"]);
        delete_socket(&service);
        let attach = service.evtrace(ATTACH);
        if jdk.version >= 17 {
            attach.success();
        } else {
            assert_refused(attach, "was deleted\nhelp:");
        }
        service.finish_undisturbed();
    }
}

#[test]
fn a_suspended_jvm_is_left_alone() {
    let service = Service::start(jdk());
    service.jvm.signal(Signal::STOP);
    let status = format!("/proc/{}/status", service.pid);
    until("the JVM stops", || {
        fs::read_to_string(&status).unwrap().contains("State:\tT")
    });
    assert_refused(service.evtrace(ATTACH), "is suspended");
    service.jvm.signal(Signal::CONT);
    service.finish_undisturbed();
}

#[test]
fn a_refusal_with_code_zero_is_a_failure_with_the_jvms_reason() {
    for jdk in matrix(21) {
        let service = start_with(jdk, &["-XX:-EnableDynamicAgentLoading"]);
        assert_refused(
            service.evtrace(ATTACH),
            "Dynamic agent loading is not enabled",
        );
        service.finish_undisturbed();
    }
}

#[test]
fn a_library_that_does_not_load_is_a_failure() {
    for jdk in matrix(8) {
        let service = Service::start(jdk);
        let broken = service.folder.path().join("broken.so");
        let mut bytes = fs::read(agent_library()).unwrap();
        // The ELF header's processor.
        bytes[18..20].fill(0);
        fs::write(&broken, bytes).unwrap();
        let attach = run_to_end(service.command(ATTACH).env("EVTRACE_AGENT", broken));
        assert_refused(attach, "did not load the agent");
        service.finish_undisturbed();
    }
}

#[test]
fn another_libc_is_named_with_a_way_round() {
    let folder = tempfile::tempdir().unwrap();
    let mut bytes = fs::read(agent_library()).unwrap();
    // Only the name of a mapped file tells musl, so any library under that name will do.
    let musl = folder.path().join("ld-musl-x86_64.so.1");
    fs::write(&musl, &bytes).unwrap();
    let service = Service::ready(on_request(jdk()).env("LD_PRELOAD", musl).start());
    assert_refused(service.evtrace(ATTACH), "runs on musl");
    service.finish_undisturbed();

    let demanding = folder.path().join("demanding.so");
    bytes.extend(b"\0GLIBC_2.99\0");
    fs::write(&demanding, bytes).unwrap();
    let service = Service::start(jdk());
    let attach = run_to_end(service.command(ATTACH).env("EVTRACE_AGENT", demanding));
    assert_refused(attach, "needs glibc 2.99 or later\nhelp:");
    service.finish_undisturbed();
}

#[test]
fn bad_arguments_and_idle_questions_leave_the_jvm_untouched() {
    let service = Service::start(jdk());
    assert_refused(
        service.evtrace("attach --duration 30"),
        "a time with a unit",
    );
    assert_refused(
        service.evtrace("attach --events +nonsense"),
        "the groups are",
    );
    std::fs::write(service.folder.path().join("file"), "").unwrap();
    assert_refused(
        service.evtrace("attach --detach -o file/trace.bin"),
        "its folder is a file",
    );
    assert_refused(service.evtrace("stop"), "is not recording");
    assert_refused(service.evtrace("mark here"), "is not recording");
    assert!(!service.is_recording());
    assert!(!fs::exists(format!("/tmp/.java_pid{}", service.pid)).unwrap());
    service.finish_undisturbed();
}

#[test]
fn ps_lists_what_can_be_attached_to_and_explains_the_rest() {
    for jdk in matrix(8) {
        let service = Service::start(jdk);
        let entry = listed(&service, &[]).unwrap();
        assert_eq!(
            (&entry["program"], &entry["agent"]),
            (&"harness.Main".into(), &false.into())
        );
        let version = entry["java_version"].as_str().unwrap();
        assert!(
            version
                .trim_start_matches("1.")
                .starts_with(&jdk.version.to_string()),
            "{entry}"
        );
    }
    let closed = start_with(jdk(), &[DISABLE]);
    assert_eq!(listed(&closed, &[]), None);
    assert!(
        listed(&closed, &["--all"]).unwrap()["obstacle"]
            .as_str()
            .unwrap()
            .contains(DISABLE)
    );
    let table = evtrace(["ps", "--all"]).success().stdout;
    let row = table
        .lines()
        .find(|row| row.starts_with(&format!("{} ", closed.pid)))
        .unwrap();
    assert!(row.contains("harness.Main  [has attach disabled"), "{row}");
    closed.finish_undisturbed();
}
