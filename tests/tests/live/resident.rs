//! A resident agent takes commands in JVMs that take no attach, and an attach finds the JVM's folder.

use std::fs;

use evtrace_tests::{evtrace, jdks, matrix};

use crate::service::{Service, names, on_request, scripted_waits};

#[test]
fn a_launched_agent_is_controlled_where_nothing_may_be_loaded_or_attached() {
    for jdk in matrix(8) {
        let flags = [
            "-XX:+DisableAttachMechanism",
            "-XX:-EnableDynamicAgentLoading",
        ];
        for &flag in &flags[..if jdk.version >= 11 { 2 } else { 1 }] {
            let mut service = Service::ready(on_request(jdk).flag(flag).traced().start());
            service.contend(3);
            service.evtrace("mark halfway").success();
            assert!(service.is_recording());
            service.evtrace("stop").success();
            let trace = service.jvm.trace();
            assert_eq!(scripted_waits(&trace), 3, "{jdk} {flag}");
            trace.dump().one("marker", &[("name", "halfway")]);

            service.evtrace("attach --detach -o again.bin").success();
            service.contend(2);
            service.evtrace("stop").success();
            assert_eq!(scripted_waits(&service.trace("again.bin")), 2);
            service.finish_undisturbed();
        }
    }
}

/// A JVM that does not know the flag ignores it, and keeps to /tmp.
#[test]
fn an_attach_follows_the_folder_that_the_jvm_was_given() {
    let newest = jdks().last().unwrap();
    for counters in ["-XX:+UsePerfData", "-XX:-UsePerfData"] {
        let folder = tempfile::tempdir().unwrap();
        let chosen = format!("-XX:AltTempDir={}", folder.path().display());
        let flags = ["-XX:+IgnoreUnrecognizedVMOptions", &chosen, counters];
        let mut service = Service::ready(on_request(newest).flags(&flags).start());
        let listed = evtrace(["ps", "--format", "json"]).success().stdout;
        assert!(listed.contains(&service.pid.to_string()), "{listed}");
        service.evtrace("attach --detach -o a.bin").success();
        service.contend(2);
        service.evtrace("stop").success();
        assert_eq!(scripted_waits(&service.trace("a.bin")), 2);

        let socket = format!(".java_pid{}", service.pid);
        let is_there = fs::exists(folder.path().join(socket)).unwrap();
        assert_eq!(is_there, newest.version >= 28);
        let left = [names(folder.path()), names(service.jvm.folder())].concat();
        assert!(
            !left.iter().any(|name| name.starts_with(".attach")),
            "{left:?}"
        );
        service.finish_undisturbed();
    }
}
