//! The commands keep earlier traces and other files, and tell the truth about where a trace is.

use std::fs;

use evtrace_tests::{Scenario, Trace, evtrace_command, jdk, matrix, run_to_end};
use rustix::process::Signal;

use crate::service::{Service, assert_refused, names, scripted_waits};

#[test]
fn a_second_attach_keeps_the_first_trace_and_both_pass_a_check() {
    for jdk in matrix(8) {
        let mut service = Service::start(jdk);
        let mut said = String::new();
        for waits in [2, 3] {
            said = service
                .evtrace("attach --detach -o new/t.bin")
                .success()
                .stderr;
            service.contend(waits);
            service.evtrace("stop").success();
        }
        assert!(said.contains("t.bin.1"), "{said}");
        assert_eq!(
            ["new/t.bin.1", "new/t.bin"].map(|name| scripted_waits(&service.trace(name))),
            [2, 3]
        );
        // That class was loaded before the attach, and is in no stack.
        service
            .trace("new")
            .command("check", &["--max-blocked", "Console.fact=0s"])
            .success();
        service.finish_undisturbed();
    }
}

#[test]
fn a_rolled_attach_tells_only_of_its_own_files() {
    let mut service = Service::start(jdk());
    for _ in 0..2 {
        service
            .evtrace("attach --detach -o t.bin --roll 1m")
            .success();
        service.contend(1);
        service.evtrace("stop -o copies/t.bin").success();
    }
    assert_eq!(
        names(service.trace("copies").path()),
        ["t.000000.bin", "t.000001.bin"]
    );
    let said = service.evtrace("stop").success().stdout;
    assert!(said.ends_with("The trace is t.000001.bin.\n"), "{said}");
}

#[test]
fn no_command_writes_a_trace_over_another_file() {
    let service = Service::start(jdk());
    let jar = service.folder.path().join("app.jar");
    fs::write(&jar, "PK").unwrap();
    assert_refused(
        service.evtrace("attach --detach -o app.jar"),
        "no evtrace trace",
    );
    assert_refused(service.evtrace("stop -o app.jar"), "no evtrace trace");
    let run = run_to_end(
        evtrace_command()
            .args(["run", "-o"])
            .arg(&jar)
            .args(["--", "true"]),
    );
    assert_refused(run, "no evtrace trace");
    assert_eq!(fs::read(jar).unwrap(), b"PK");
}

#[test]
fn run_moves_an_earlier_trace_aside_until_maxsize_needs_its_room() {
    let folder = tempfile::tempdir().unwrap();
    let run = |waits: u64, maxsize| {
        let java = Scenario::new(jdk(), "ScriptedWaits")
            .arg("waits", waits)
            .command_line();
        let flags = [
            "run",
            "--no-report",
            "-o",
            "t.bin",
            "--maxsize",
            maxsize,
            "--",
        ];
        run_to_end(
            evtrace_command()
                .args(flags)
                .args(java)
                .current_dir(&folder),
        )
        .success()
    };
    let trace = |name| Trace::at(folder.path().join(name));
    run(1, "1g");
    run(2, "1g");
    assert_eq!(
        ["t.bin.1", "t.bin"].map(|name| scripted_waits(&trace(name))),
        [1, 2]
    );

    let oldest = fs::File::options()
        .write(true)
        .open(trace("t.bin.1").path())
        .unwrap();
    oldest.set_len(1 << 20).unwrap();
    oldest.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(run(3, "1m").stderr.contains("Deleted"));
    assert_eq!(names(&folder), ["t.bin", "t.bin.2"]);
}

#[test]
fn a_trace_that_is_moved_is_followed_and_one_that_is_deleted_is_said_to_be() {
    let mut service = Service::start(jdk());
    let attach = service.attach("-o t.bin --no-report");
    fs::rename(
        service.trace("t.bin").path(),
        service.trace("moved.bin").path(),
    )
    .unwrap();
    service.contend(2);
    assert!(
        service.json("status")["files"][0]
            .as_str()
            .unwrap()
            .ends_with("/moved.bin")
    );
    let said = attach.end_with(Signal::INT).success().stderr;
    assert!(said.contains("The trace is moved.bin."), "{said}");
    assert_eq!(scripted_waits(&service.trace("moved.bin")), 2);

    service.evtrace("attach --detach -o t.bin").success();
    service.contend(3);
    fs::remove_file(service.trace("t.bin").path()).unwrap();
    assert_eq!(service.json("status")["files"], serde_json::json!([]));
    assert!(
        service
            .evtrace("status")
            .success()
            .stdout
            .contains("has been deleted")
    );
    let stop = service.evtrace("stop").success();
    assert!(stop.stdout.contains("moved or deleted"), "{stop}");
    let rescue = stop
        .stderr
        .split("`cp ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    assert_eq!(scripted_waits(&Trace::at(rescue)), 3);
}

#[test]
fn a_tmp_dir_and_flags_work_as_people_type_them() {
    let service = Service::start(jdk());
    let folder = service.folder.path().join("a,b\\c=d e");
    fs::create_dir(&folder).unwrap();
    let mut attach = service.command("attach --detach --duration 1H --holders SAFE --maxsize 64MB");
    run_to_end(
        attach
            .args(["--events", "Monitor, park", "--tmp-dir"])
            .arg(&folder),
    )
    .success();
    assert_eq!(service.json("status")["duration_ns"], 3_600_000_000_000_u64);
    service.evtrace("top -n 1 --window 1MIN").success();
}
