//! The tarball, and the files that the binary carries. `scripts/check-install` does the slow rest.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use evtrace_tests::{
    Scenario, agent_library, evtrace_binary, evtrace_command, jdk, repository, run_to_end, skip,
};
use tempfile::TempDir;

use crate::service::{assert_refused, names};

fn stdout_of(command: &mut Command) -> String {
    run_to_end(command).success().stdout.trim_end().to_owned()
}

#[test]
fn the_tarball_works_outside_the_checkout() {
    if Command::new("sh")
        .args(["-c", "command -v mvn"])
        .output()
        .unwrap()
        .stdout
        .is_empty()
    {
        return skip("Maven");
    }
    let folder = TempDir::new().unwrap();
    let mut package = Command::new(repository().join("scripts/package"));
    package
        .env("EVTRACE_BUILD", evtrace_binary().parent().unwrap())
        .env("JAVA_HOME", &jdk().home);
    let tarball = stdout_of(package.arg(folder.path()));
    stdout_of(
        Command::new("tar")
            .args(["-xf", &tarball, "--strip-components=1"])
            .current_dir(&folder),
    );
    assert_eq!(
        names(folder.path().join("lib")),
        [
            "evtrace-junit.jar",
            "evtrace-marker.jar",
            "evtrace-opentelemetry.jar",
            "libevtrace.so"
        ]
    );

    let mut run = Command::new(folder.path().join("bin/evtrace"));
    run.current_dir(&folder)
        .env("XDG_CACHE_HOME", folder.path())
        .args(["run", "--"]);
    let report = stdout_of(run.args(Scenario::new(jdk(), "ScriptedWaits").command_line()));
    assert!(report.contains("BlockSites.first"), "{report}");

    let complete = "source share/bash-completion/completions/evtrace; \
        COMP_WORDS=(evtrace attach --det); COMP_CWORD=2; _evtrace evtrace --det attach; echo $COMPREPLY";
    assert_eq!(
        stdout_of(
            Command::new("bash")
                .args(["-c", complete])
                .current_dir(&folder)
        ),
        "--detach"
    );
}

#[test]
fn the_library_exports_only_its_entry_points_and_needs_only_the_c_runtime() {
    let symbols = stdout_of(
        Command::new("nm")
            .args(["-D", "--defined-only"])
            .arg(agent_library()),
    );
    let exported: Vec<&str> = symbols
        .lines()
        .filter_map(|line| line.split(' ').nth(2))
        .collect();
    assert!(exported.contains(&"Agent_OnLoad") && exported.contains(&"Agent_OnAttach"));
    assert!(
        exported.iter().all(|name| name.starts_with("Agent_On")),
        "{exported:?}"
    );

    let headers = stdout_of(Command::new("objdump").arg("-p").arg(agent_library()));
    let needed: Vec<&str> = headers
        .lines()
        .filter_map(|line| line.trim().strip_prefix("NEEDED"))
        .collect();
    let runtime = [
        "libc.",
        "libgcc_s.",
        "libm.",
        "libdl.",
        "libpthread.",
        "librt.",
        "ld-linux",
    ];
    let is_runtime = |library: &&str| runtime.iter().any(|name| library.trim().starts_with(name));
    assert!(
        !needed.is_empty() && needed.iter().all(is_runtime),
        "{needed:?}"
    );
}

#[test]
fn agent_path_replaces_a_damaged_copy_and_leaves_a_good_one() {
    let folder = TempDir::new().unwrap();
    let write = || {
        stdout_of(
            evtrace_command()
                .args(["agent-path", "--dir", "lib"])
                .current_dir(&folder),
        )
    };
    let path = write();
    let (good, inode) = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().ino());
    assert!(good.starts_with(b"\x7fELF"));
    assert_eq!(fs::metadata(write()).unwrap().ino(), inode);
    fs::write(&path, "damaged").unwrap();
    assert!(fs::read(write()).unwrap() == good);

    let missing = run_to_end(
        evtrace_command()
            .arg("agent-path")
            .env("EVTRACE_AGENT", "/missing.so"),
    );
    assert_refused(missing, "EVTRACE_AGENT names /missing.so");
}
