//! JVMs in containers: the agent goes in, the trace comes out, and no planted link is followed.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use evtrace_tests::{agent_library, evtrace_binary, jdk, matrix, run_to_end};
use rustix::process::Signal;

use crate::container::{UID, contained, inside};
use crate::service::{Service, WAITER, assert_refused, names, scripted_waits};

/// What evtrace has left in the container's /tmp.
fn leftovers(service: &Service) -> Vec<String> {
    let mut names = names(inside(service, "/tmp"));
    names.retain(|name| name.contains("evtrace") || name.contains("attach_pid"));
    names
}

/// Makes a link as the container's user would.
fn plant(service: &Service, link: &str, target: impl AsRef<Path>) {
    symlink(target, inside(service, link)).unwrap();
    lchown(inside(service, link), Some(UID), Some(UID)).unwrap();
}

#[test]
fn the_agent_goes_in_and_the_trace_comes_out() {
    for jdk in matrix(8) {
        let Some(mut service) = contained(jdk, "") else {
            return;
        };
        let attach = service.attach("-o out.bin");
        service.contend(5);
        let output = attach.end_with(Signal::INT).success();
        assert!(
            output.stdout.contains("BlockSites.first"),
            "{jdk}: {output}"
        );
        let trace = service.trace("out.bin");
        assert_eq!(scripted_waits(&trace), 5, "{jdk}");
        let file = fs::metadata(trace.path()).unwrap();
        assert_eq!((file.uid(), file.mode() & 0o777), (0, 0o600));
        assert_eq!(leftovers(&service), [""; 0], "{jdk}");
        service.finish_undisturbed();
    }
}

#[test]
fn stop_fetches_the_rolled_files_of_a_detached_recording() {
    let Some(mut service) = contained(jdk(), "") else {
        return;
    };
    service
        .evtrace("attach --detach -o traces/ --roll 64k")
        .success();
    service.contend(4);
    assert!(
        service
            .evtrace("status")
            .success()
            .stdout
            .contains(&format!("/proc/{}/root/tmp/", service.pid))
    );
    service.evtrace("stop").success();
    assert_eq!(
        names(service.trace("traces").path())[0],
        format!("evtrace-{}.000000.bin", service.pid)
    );
    assert_eq!(scripted_waits(&service.trace("traces")), 4);
    assert_eq!(leftovers(&service), [""; 0]);
    assert!(service.evtrace("stop").success().stdout.contains("moved"));
}

#[test]
fn the_trace_outlives_its_container() {
    let Some(mut service) = contained(jdk(), "") else {
        return;
    };
    let attach = service.attach("-o out.bin");
    service.contend(3);
    let trace = service.trace("out.bin");
    service.jvm.finish();
    assert!(attach.wait().success().stderr.contains("has ended"));
    assert_eq!(trace.report("waiter-method").row(&[WAITER]).waits, 3);
}

#[test]
fn the_command_works_inside_as_the_jvms_user_and_as_a_weak_root_but_for_no_other() {
    let Some(service) = contained(jdk(), "") else {
        return;
    };
    fs::copy(evtrace_binary(), inside(&service, "/tmp/evtrace")).unwrap();
    fs::copy(agent_library(), inside(&service, "/tmp/libevtrace.so")).unwrap();
    let attach = |rights: &str, out: &str| {
        let mut command = Command::new("nsenter");
        command.args([
            "--mount",
            "--pid",
            "--target",
            &service.pid.to_string(),
            "setpriv",
        ]);
        command.args(rights.split(' ')).env_remove("TMPDIR");
        run_to_end(command.args([
            "/tmp/evtrace",
            "attach",
            "1",
            "--duration",
            "100ms",
            "-o",
            out,
        ]))
    };
    let user = |id| format!("--reuid {id} --regid {id} --clear-groups");
    assert_refused(
        attach(&user(UID + 1), "/tmp/other.bin"),
        "run evtrace as that user, or as root",
    );
    // Container runtimes give root no right to inspect the processes of others.
    for (rights, out) in [
        ("--bounding-set -sys_ptrace", "/tmp/root.bin"),
        (&user(UID), "/tmp/user.bin"),
    ] {
        let report = attach(rights, out).success().stdout;
        assert!(report.contains("harness.Main"), "{report}");
        assert_eq!(fs::metadata(inside(&service, out)).unwrap().uid(), UID);
    }
    // The agent is resident by now.
    assert_refused(
        attach(&user(UID + 1), "/tmp/other.bin"),
        "run evtrace as that user, or as root",
    );
    service.finish_undisturbed();
}

#[test]
fn a_noexec_tmp_is_named_with_a_way_round() {
    let setup = "mkdir exec; mount -t tmpfs -o mode=1777 tmpfs exec; mount -o remount,bind,noexec /tmp; \
                 mount -o remount,bind,exec /tmp/jdk";
    let Some(service) = contained(jdk(), setup) else {
        return;
    };
    let refusal = service.evtrace("attach --detach");
    assert!(refusal.stderr.contains("--tmp-dir"), "{refusal}");
    assert_refused(refusal, "mounted noexec");
    assert_eq!(leftovers(&service), [""; 0]);
    service
        .evtrace("attach --detach --tmp-dir /tmp/exec")
        .success();
    service.evtrace("stop").success();
    service.finish_undisturbed();
}

#[test]
fn a_jvm_that_could_not_open_its_socket_gets_no_signal() {
    let Some(service) = contained(jdk(), "mkdir -m 777 open; chmod 755 /tmp") else {
        return;
    };
    assert_refused(
        service.evtrace("snapshot --tmp-dir /tmp/open"),
        "give it a writable /tmp",
    );
    service.finish_undisturbed();
}

#[test]
fn links_in_place_of_the_socket_the_trigger_or_a_folder_are_refused() {
    let Some(service) = contained(jdk(), "mkdir -m 777 open") else {
        return;
    };
    let bait = UnixListener::bind(inside(&service, "/tmp/open/bait")).unwrap();
    bait.set_nonblocking(true).unwrap();
    plant(&service, "/tmp/.java_pid1", "open/bait");
    assert_refused(service.evtrace("snapshot"), "not a socket");
    assert_eq!(bait.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    fs::remove_file(inside(&service, "/tmp/.java_pid1")).unwrap();

    plant(&service, "/tmp/.attach_pid1", "open/created");
    assert_refused(service.evtrace("snapshot"), "not a plain file of its user");

    plant(&service, "/tmp/folder", "open");
    assert_refused(
        service.evtrace("snapshot --tmp-dir /tmp/folder"),
        "is a link that user 54321 made",
    );
    assert_eq!(names(inside(&service, "/tmp/open")), ["bait"]);
    service.finish_undisturbed();
}

#[test]
fn a_link_in_place_of_the_trace_is_not_copied_out() {
    let Some(service) = contained(jdk(), "echo secret >secret") else {
        return;
    };
    service.evtrace("attach --detach -o out.bin").success();
    let staged = service.json("status")["files"][0]
        .as_str()
        .unwrap()
        .to_owned();
    fs::remove_file(inside(&service, &staged)).unwrap();
    plant(&service, &staged, "../secret");
    let stop = service.evtrace("stop");
    assert!(stop.stderr.contains("has been deleted"), "{}", stop.stderr);
    assert!(!service.trace("out.bin").path().exists());
}
