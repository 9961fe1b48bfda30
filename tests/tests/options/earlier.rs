//! A new recording destroys neither an earlier trace nor any other file.

use std::fs;
use std::path::Path;

use evtrace_tests::{Finished, Scenario, Trace, jdk, until};
use rustix::process::Signal;

use crate::{scripted_waits, see_progress, steady};

fn run(out: &Path, options: &str, waits: u64) -> Finished {
    let scenario = Scenario::new(jdk(), "ScriptedWaits")
        .arg("waits", waits)
        .arg("work", "sleep");
    scenario
        .agent(&format!("out={},{options}", out.display()))
        .start()
        .wait()
}

#[test]
fn a_restart_moves_the_trace_of_a_crash_aside_and_only_maxsize_deletes_it() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("not/yet");
    let [out, first, second] =
        ["trace.bin", "trace.bin.1", "trace.bin.2"].map(|name| folder.join(name));
    let jvm = steady(&format!("out={}", out.display()));
    until("the trace has grown", || {
        out.metadata().is_ok_and(|file| file.len() > 100 << 10)
    });
    jvm.signal(Signal::KILL);
    jvm.wait();
    let crashed = fs::read(&out).unwrap();

    let restart = run(&out, "", 2);
    assert!(
        restart.stderr.contains("is now") && restart.stderr.contains("trace.bin.1"),
        "{restart}"
    );
    assert!(fs::read(&first).unwrap() == crashed);
    assert_eq!(Trace::at(&folder).dump().events("recording").len(), 2);

    let short_of_room = run(&out, "maxsize=100k", 3);
    assert!(
        short_of_room
            .stderr
            .contains(&format!("Deleted {}", first.display())),
        "{short_of_room}"
    );
    assert!(!first.exists());
    assert_eq!(
        [&second, &out].map(|trace| scripted_waits(&Trace::at(trace))),
        [2, 3]
    );
}

#[test]
fn rolled_numbers_go_on_and_the_folder_reads_as_two_recordings() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("t.bin");
    let mut jvm = steady(&format!("out={},roll=32k", out.display()));
    see_progress(&mut jvm, 10_000);
    jvm.finish();
    let files = || {
        fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let earlier: Vec<_> = files()
        .map(|file| (fs::read(&file).unwrap(), file))
        .collect();

    run(&out, "roll=32k", 3);
    assert!(
        earlier
            .iter()
            .all(|(bytes, file)| fs::read(file).unwrap() == *bytes)
    );
    let next = folder.path().join(format!("t.{:06}.bin", earlier.len()));
    assert_eq!(scripted_waits(&Trace::at(next)), 3);
    let both = Trace::at(folder.path());
    assert_eq!(
        (scripted_waits(&both), both.dump().events("recording").len()),
        (3, 2)
    );
}

#[test]
fn a_file_that_is_no_trace_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let jar = folder.path().join("app.jar");
    fs::write(&jar, "PK").unwrap();
    let run = run(&jar, "", 1);
    assert!(
        !run.status.success() && run.stderr.contains("no evtrace trace"),
        "{run}"
    );
    assert_eq!(fs::read(jar).unwrap(), b"PK");
}
