//! Disks that fail, and JVMs that want the same file.

use std::fs::{self, File};
use std::process::Command;
use std::{io, thread};

use evtrace_tests::{Scenario, Trace, agent_library, jdk, run_to_end, skip, until};
use rustix::fs::{CWD, Mode, mkfifoat};

use crate::{scripted_waits, see_progress, steady};

/// Runs the JVM in a mount namespace in which `disk` is a new file system with these options.
fn with_disk(options: &str) -> Option<[String; 6]> {
    if !run_to_end(Command::new("unshare").args(["-rm", "true"]))
        .status
        .success()
    {
        skip("user namespaces");
        return None;
    }
    let script = format!("mkdir disk && mount -t tmpfs -o {options} none disk && exec \"$@\"");
    Some(["unshare", "-rm", "sh", "-c", &script, "sh"].map(str::to_owned))
}

fn resident_kib(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
fn child_jvms_with_one_fixed_out_each_get_an_intact_trace() {
    let options = format!("-agentpath:{}=out=trace.bin", agent_library().display());
    let run = Scenario::new(jdk(), "Children")
        .arg("waits", 3)
        .env("JAVA_TOOL_OPTIONS", options)
        .run();
    assert_eq!(scripted_waits(&run.trace()), 3);
    let named = run
        .agent_messages()
        .into_iter()
        .map(|message| Trace::at(message.rsplit(' ').next().unwrap()));
    let mut waits: Vec<_> = named.map(|trace| scripted_waits(&trace)).collect();
    waits.sort();
    assert_eq!(waits, [5, 7], "{run}");
}

#[test]
fn a_read_only_folder_stops_the_launch() {
    let Some(wrapper) = with_disk("ro") else {
        return;
    };
    let scenario = Scenario::new(jdk(), "ScriptedWaits").agent("out=disk/t.bin");
    let run = scenario
        .start_under(&wrapper.each_ref().map(String::as_str))
        .wait();
    assert!(
        !run.status.success() && run.agent_messages()[0].contains("/disk/t.bin: Read-only"),
        "{run}"
    );
}

#[test]
fn a_recording_that_cannot_roll_says_so_and_fails_a_check() {
    // Root may write to a read-only folder, but a disk without inodes refuses anybody.
    let Some(wrapper) = with_disk("nr_inodes=3") else {
        return;
    };
    let scenario = Scenario::new(jdk(), "SteadyParks").agent("out=disk/t.bin,roll=16k");
    let jvm = scenario.start_under(&wrapper.each_ref().map(String::as_str));
    until("the message", || {
        jvm.stderr().contains("Tracing stopped at a roll")
    });
    let disk = Trace::at(format!("/proc/{}/cwd/disk", jvm.pid()));
    until("the trace's end", || {
        disk.command("verify", &[]).status.success()
    });
    let verdict = disk.command("check", &[]).code(1).stdout;
    assert!(
        verdict.contains("FAIL  trace: incomplete") && verdict.contains("No space"),
        "{verdict}"
    );
    jvm.finish();
}

#[test]
fn a_disk_that_is_full_from_the_start_is_named_once() {
    let mut jvm = steady("out=/dev/full");
    see_progress(&mut jvm, 20_000);
    let run = jvm.finish();
    assert!(
        matches!(run.agent_messages()[..], [message] if message.contains("/dev/full") && message.contains("No space")),
        "{run}"
    );
}

#[test]
fn a_disk_that_fills_up_is_named_and_keeps_what_was_written() {
    let Some(wrapper) = with_disk("size=64k") else {
        return;
    };
    // Slowly enough that the first chunk fits.
    let scenario = Scenario::new(jdk(), "SteadyParks")
        .args("burst=10 report=2000")
        .agent("out=disk/t.bin");
    let mut jvm = scenario.start_under(&wrapper.each_ref().map(String::as_str));
    until("the message", || jvm.stderr().contains("/disk/t.bin"));
    see_progress(&mut jvm, 20_000);
    fs::copy(
        format!("/proc/{}/cwd/disk/t.bin", jvm.pid()),
        jvm.trace().path(),
    )
    .unwrap();
    let run = jvm.finish();
    assert!(
        matches!(run.agent_messages()[..], [message] if message.contains("No space")),
        "{run}"
    );
    assert!(!run.trace().report("kind").complete);
    assert!(!run.trace().dump().events("thread_start").is_empty());
}

#[test]
fn a_stalled_disk_neither_blocks_nor_grows_the_jvm_and_losses_are_counted() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("stalled");
    mkfifoat(CWD, &pipe, Mode::RWXU).unwrap();
    let scenario = Scenario::new(jdk(), "SteadyParks")
        .flag("-Xmx16m")
        .args("burst=5000 report=50000");
    let mut jvm = scenario
        .agent(&format!("out={},memory=2m", pipe.display()))
        .start();
    see_progress(&mut jvm, 500_000);
    let resident = resident_kib(jvm.pid());
    see_progress(&mut jvm, 2_000_000);
    assert!(resident_kib(jvm.pid()) < resident + (8 << 10));
    until("the message", || {
        jvm.stderr().contains(pipe.to_str().unwrap())
    });

    let (mut from, mut to) = (
        File::open(&pipe).unwrap(),
        File::create(jvm.trace().path()).unwrap(),
    );
    let reader = thread::spawn(move || io::copy(&mut from, &mut to).unwrap());
    let run = jvm.finish();
    reader.join().unwrap();
    assert!(run.trace().report("kind").lost_events > 1_000_000, "{run}");
}

#[test]
fn a_jvm_exits_while_its_disk_is_stalled() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("stalled");
    mkfifoat(CWD, &pipe, Mode::RWXU).unwrap();
    let mut jvm = steady(&format!("out={}", pipe.display()));
    see_progress(&mut jvm, 100_000);
    let run = jvm.finish();
    assert!(
        run.agent_messages()
            .iter()
            .any(|message| message.contains(pipe.to_str().unwrap())),
        "{run}"
    );
}
