//! Starting, watching and ending recordings in a running JVM.

use std::{fs, thread};

use evtrace_tests::{Jdk, Usage, agent_library, jdk, matrix, run_to_end, until};
use rustix::process::Signal;

use crate::service::{
    Background, Service, assert_refused, names, on_request, scripted_waits, scripted_waits_at,
};

#[test]
fn each_recording_holds_exactly_its_own_waits() {
    for jdk in matrix(8) {
        let mut service = Service::start(jdk);
        for waits in [3, 7] {
            service.contend(2);
            service
                .evtrace(&format!("attach --detach -o {waits}.bin"))
                .success();
            service.contend(waits);
            service.contend_with(waits, "lock=fair");
            service.evtrace("stop").success();
            let trace = service.trace(&format!("{waits}.bin"));
            assert_eq!(scripted_waits(&trace), waits, "{jdk}");
            assert_eq!(scripted_waits_at(&trace, "LockSites"), waits, "{jdk}");
            trace.command("verify", &[]).success();
        }
        service.finish_undisturbed();
    }
}

#[test]
fn ctrl_c_stops_the_recording_and_still_reports() {
    let mut service = Service::start(jdk());
    let attach = service.attach("");
    service.contend(5);
    let output = attach.end_with(Signal::INT).success();
    let trace = service.trace(&format!("evtrace-{}.bin", service.pid));
    assert_eq!(scripted_waits(&trace), 5);
    assert_eq!(output.stdout, trace.text());
    assert!(!service.is_recording());
}

#[test]
fn attach_returns_when_the_recording_ends_in_any_other_way() {
    let service = Service::start(jdk());
    let timed = service
        .evtrace("attach --duration 300ms -o timed.bin")
        .success();
    assert!(timed.stderr.contains("reached its duration"), "{timed}");
    assert!(service.trace("timed.bin").report("kind").duration_ns >= 290_000_000);

    let attach = service.attach("");
    service.evtrace("stop").success();
    assert!(attach.wait().success().stderr.contains("was stopped"));

    let attach = service.attach("-o last.bin");
    let last = service.trace("last.bin");
    service.jvm.finish();
    assert!(attach.wait().success().stderr.contains("has ended"));
    assert_eq!(last.dump().events("vm_end").len(), 1);
}

#[test]
fn the_agent_stops_at_its_duration_when_the_command_is_killed() {
    let service = Service::start(jdk());
    service
        .attach("--duration 1s -o out.bin")
        .end_with(Signal::KILL);
    until("the agent stops", || !service.is_recording());
    assert_eq!(service.json("status")["ended"], "duration");
    assert!(service.trace("out.bin").report("kind").complete);
}

#[test]
fn nothing_is_recorded_during_the_delay() {
    let mut service = Service::start(jdk());
    service
        .evtrace("attach --detach --delay 1h -o never.bin")
        .success();
    service.contend(3);
    assert_eq!(service.json("status")["delayed"], true);
    service.evtrace("stop").success();
    assert_eq!(scripted_waits(&service.trace("never.bin")), 0);

    service
        .evtrace("attach --detach --delay 200ms -o late.bin")
        .success();
    until("the delay is over", || {
        service.json("status")["delayed"] == false
    });
    service.contend(3);
    service.evtrace("stop").success();
    assert_eq!(scripted_waits(&service.trace("late.bin")), 3);
}

#[test]
fn rolled_files_open_alone_and_the_oldest_go() {
    let mut service = Service::start(jdk());
    fs::create_dir(service.trace("rolled").path()).unwrap();
    service
        .evtrace("attach --detach -o rolled/t.bin --roll 4k --maxsize 16k")
        .success();
    let first = service.trace("rolled/t.000000.bin");
    until("the first file is dropped", || {
        service.contend_with(100, "hold=0");
        !first.path().exists()
    });
    service.evtrace("stop").success();
    let files = names(service.trace("rolled").path());
    assert!(files.len() > 1, "{files:?}");
    for name in files {
        service
            .trace(&format!("rolled/{name}"))
            .command("verify", &[])
            .success();
    }
}

#[test]
fn status_and_marks_reach_the_recording() {
    let mut service = Service::start(jdk());
    let name = "100%t, back\\slash.bin";
    run_to_end(service.command("attach --detach -o").arg(name)).success();
    let trace = service.trace(name);
    assert_refused(service.evtrace("attach --detach"), "is already recording");
    let text = "-load, \"phase\" = 2 \u{1f512}";
    run_to_end(service.command("mark").arg(text)).success();
    service.contend(3);
    until("the events are written", || {
        service.json("status")["events"].as_u64() > Some(6)
    });
    let status = service.evtrace("status").success().stdout;
    assert!(
        status.contains("is recording") && status.contains(", 0 lost"),
        "{status}"
    );
    service.evtrace("stop").success();
    assert_eq!(trace.dump().events("marker")[0]["name"], text);
}

#[test]
fn a_jvm_launched_with_the_agent_is_stopped_and_started_again() {
    for jdk in matrix(8) {
        let mut service = Service::ready(on_request(jdk).traced().start());
        service.contend(2);
        service.evtrace("stop -o copy.bin").success();
        assert_eq!(scripted_waits(&service.jvm.trace()), 2, "{jdk}");
        assert_eq!(scripted_waits(&service.trace("copy.bin")), 2, "{jdk}");
        service.evtrace("attach --detach -o again.bin").success();
        service.contend(4);
        service.evtrace("stop").success();
        assert_eq!(scripted_waits(&service.trace("again.bin")), 4, "{jdk}");
        service.finish_undisturbed();
    }
}

#[test]
fn an_agent_whose_file_is_gone_is_still_reached() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (
        folder.path().join("libevtrace-1.so"),
        folder.path().join("libevtrace.so"),
    );
    fs::copy(agent_library(), &file).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    let launch = format!("-agentpath:{}", link.display());
    let service = Service::ready(on_request(jdk()).flag(launch).start());
    drop(folder);
    assert!(service.is_recording());
}

#[test]
fn commands_that_race_bring_one_agent_and_send_one_signal() {
    let service = Service::start(jdk());
    let racers: Vec<_> = (0..4)
        .map(|_| Background::start(&mut service.command("attach --detach")))
        .collect();
    let begun = racers
        .into_iter()
        .map(Background::wait)
        .filter(|output| output.status.success());
    assert_eq!(begun.count(), 1);
    let maps = fs::read_to_string(format!("/proc/{}/maps", service.pid)).unwrap();
    let mut copies: Vec<&str> = maps
        .lines()
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .collect();
    copies.retain(|file| file.contains("libevtrace"));
    copies.dedup();
    assert_eq!(copies.len(), 1, "{copies:?}");
    service.finish_undisturbed();
}

fn assert_flat_over_cycles(jdk: &Jdk) {
    // With a fixed heap, no JIT and one malloc arena to warm up, whatever grows is ours.
    let steady = [
        "-Xint",
        "-Xms16m",
        "-Xmx16m",
        "-XX:+AlwaysPreTouch",
        "-XX:+UseSerialGC",
    ];
    let mut service = Service::ready(
        on_request(jdk)
            .flags(&steady)
            .env("MALLOC_ARENA_MAX", "1")
            .start(),
    );
    let mut after = |cycles: u32| {
        for cycle in 0..cycles {
            service.evtrace("attach --detach -o cycle.bin").success();
            if cycle % 10 == 0 {
                service.contend_with(1, "hold=0");
                service.contend_with(1, "hold=0 lock=fair");
            }
            service.evtrace("stop").success();
        }
        service.jvm.send("code-cache");
        let code_cache: u64 = service.jvm.fact("code-cache");
        (code_cache, Usage::of(service.pid).unwrap())
    };
    after(1);
    let (early, late) = (after(20), after(200));
    let message = format!("{jdk}: {early:?} grew to {late:?}");
    println!("{message}");
    let ((early_code, early), (late_code, late)) = (early, late);
    // The JVM may not yet have reaped the last thread, or closed the last connection.
    assert!(late.threads <= early.threads + 2, "{message}");
    assert!(late.descriptors <= early.descriptors + 1, "{message}");
    assert!(late_code <= early_code + (16 << 10), "{message}");
    assert!(late.resident <= early.resident + (4 << 20), "{message}");
}

#[test]
fn two_hundred_cycles_leave_nothing_behind() {
    // Much of a cycle is waiting, so the JDKs take their turns side by side.
    thread::scope(|scope| {
        for jdk in matrix(8) {
            scope.spawn(|| assert_flat_over_cycles(jdk));
        }
    });
}
