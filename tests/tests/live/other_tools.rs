//! The JDK's own ways to load an agent: `jcmd` and the Attach API.

use std::fs;
use std::path::Path;
use std::process::Command;

use evtrace_tests::{Jdk, Scenario, agent_library, jdks, matrix, run_to_end};

use crate::service::{Service, scripted_waits};

fn jcmd(jdk: &Jdk, service: &Service, library: &Path, options: &str) {
    let mut jcmd = Command::new(jdk.tool("jcmd"));
    jcmd.args([&service.pid.to_string(), "JVMTI.agent_load"]);
    run_to_end(jcmd.arg(library).arg(format!("\"{options}\""))).success();
}

fn attach_api(jdk: &Jdk, service: &Service, library: &Path, options: &str) -> bool {
    let client = Scenario::new(jdk, "AttachApi").class_path([jdk.home.join("lib/tools.jar")]);
    let client = client
        .arg("pid", service.pid)
        .arg("library", library.display());
    client
        .arg("options", options)
        .unchecked_jni()
        .start()
        .wait()
        .status
        .success()
}

#[test]
fn jcmd_starts_and_stops_a_recording() {
    // JDK 8 has no such command.
    for jdk in jdks().iter().filter(|jdk| jdk.version > 8) {
        let mut service = Service::start(jdk);
        jcmd(jdk, &service, &agent_library(), "out=trace.bin,depth=32");
        service.contend(3);
        assert!(service.is_recording(), "{jdk}");
        jcmd(jdk, &service, &agent_library(), "stop");
        assert_eq!(scripted_waits(&service.jvm.trace()), 3, "{jdk}");
        service.finish_undisturbed();
    }
}

#[test]
fn the_attach_api_starts_a_recording_and_a_second_copy_is_refused() {
    for jdk in matrix(8) {
        let mut service = Service::start(jdk);
        assert!(
            attach_api(jdk, &service, &agent_library(), "out=trace.bin,depth=32"),
            "{jdk}"
        );
        let copy = service.folder.path().join("libevtrace.so");
        fs::copy(agent_library(), &copy).unwrap();
        assert!(!attach_api(jdk, &service, &copy, "out=second.bin"), "{jdk}");
        assert!(service.jvm.stderr().contains("evtrace:"), "{jdk}");
        service.contend(3);
        service.evtrace("stop").success();
        assert_eq!(scripted_waits(&service.jvm.trace()), 3, "{jdk}");
        assert!(!service.jvm.folder().join("second.bin").exists());
        service.finish_undisturbed();
    }
}
