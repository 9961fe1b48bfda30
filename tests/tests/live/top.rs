//! `evtrace top`, in its plain form. The screen has tests of its own beside its code.

use std::process::{Command, Stdio};

use evtrace_tests::{Scenario, evtrace_binary, jdk, until};
use rustix::process::Signal;

use crate::container::contained;
use crate::service::{Background, Service};

fn assert_shows_waits(service: &mut Service) -> Background {
    let top = Background::start(&mut service.command("top --window 100"));
    until("top shows its first picture", || {
        top.stdout().contains("0 waits ended")
    });
    service.contend(5);
    until("top shows the waits", || {
        top.stdout().contains("5 waits ended")
    });
    assert!(
        top.stdout().contains("  BlockSites.first:"),
        "{}",
        top.stdout()
    );
    top
}

#[test]
fn starts_a_recording_of_its_own_and_removes_it() {
    let Some(mut service) = contained(jdk(), "") else {
        return;
    };
    let top = assert_shows_waits(&mut service);
    let status = service.json("status");
    assert_eq!(status["duration_ns"], 3_600_000_000_000_u64);
    top.end_with(Signal::INT).success();
    assert!(!service.is_recording());
    let file = crate::container::inside(&service, status["files"][0].as_str().unwrap());
    assert!(!file.parent().unwrap().exists());
}

#[test]
fn follows_a_recording_under_way_until_it_ends() {
    let mut service = Service::start(jdk());
    service.evtrace("attach --detach").success();
    service.evtrace("top -n 1").success();
    assert!(service.is_recording());
    let top = assert_shows_waits(&mut service);
    service.evtrace("stop").success();
    assert!(
        top.wait()
            .success()
            .stdout
            .contains("the recording has ended")
    );
}

#[test]
fn shows_waits_that_never_end() {
    let service = Service::ready(
        Scenario::new(jdk(), "Deadlock")
            .args("early=true")
            .gated()
            .start(),
    );
    let top = Background::start(&mut service.command("top"));
    until("top shows the deadlock", || {
        top.stdout().contains("Deadlock: ")
    });
    let output = top.end_with(Signal::TERM).success();
    assert!(output.stdout.contains("3 threads waiting now"), "{output}");
    assert!(
        output.stdout.contains("  Deadlock.holdThenCross:"),
        "{output}"
    );
}

#[test]
fn stops_its_recording_when_the_terminal_is_closed() {
    let service = Service::start(jdk());
    // `script` gives it a terminal, which closes when `script` is killed.
    let top = format!("exec '{}' top {}", evtrace_binary().display(), service.pid);
    let mut script = Command::new("script");
    script
        .args(["--quiet", "--command", &top, "/dev/null"])
        .stdin(Stdio::piped());
    let terminal = Background::start(&mut script);
    until("top takes the screen", || {
        terminal.stdout().contains("\x1b[?1049h")
    });
    assert!(service.is_recording());
    terminal.end_with(Signal::KILL);
    until("top stops its recording", || !service.is_recording());
}
