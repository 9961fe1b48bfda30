//! `evtrace run`.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use evtrace_tests::{
    Jdk, Scenario, Trace, agent_library, evtrace_binary, evtrace_command, jdk, matrix, run_to_end,
    until,
};
use rustix::process::Signal;
use tempfile::TempDir;

use crate::service::{Background, assert_refused, names, on_request, scripted_waits};

fn waits(jdk: &Jdk, waits: u32) -> Scenario {
    Scenario::new(jdk, "ScriptedWaits").arg("waits", waits)
}

/// `evtrace run FLAGS --` in `folder`, which is also its cache.
fn run(folder: &TempDir, flags: &[&str]) -> Command {
    let mut command = evtrace_command();
    command
        .current_dir(folder)
        .env("XDG_CACHE_HOME", folder.path().join(".cache"));
    command.arg("run").args(flags).arg("--");
    command
}

/// The same with a shell script, whose arguments follow.
fn run_script(folder: &TempDir, flags: &[&str], script: &str) -> Command {
    let mut command = run(folder, flags);
    command.args(["sh", "-c", script, "sh"]);
    command
}

fn traces_in(folder: impl AsRef<std::path::Path>) -> Vec<String> {
    names(folder)
        .into_iter()
        .filter(|name| name.ends_with(".bin"))
        .collect()
}

#[test]
fn prints_the_report_after_the_commands_output_and_keeps_its_status() {
    let folder = TempDir::new().unwrap();
    let scenario = waits(jdk(), 6).arg("status", 7);
    let output = run_to_end(run(&folder, &["-o", "out.bin"]).args(scenario.command_line())).code(7);
    let trace = Trace::at(folder.path().join("out.bin"));
    assert_eq!(scripted_waits(&trace), 6);
    assert_eq!(output.stdout, format!("waits=6\n{}", trace.text()));
    assert_eq!(traces_in(&folder), ["out.bin"]);
}

#[test]
fn odd_paths_and_the_users_own_tool_options_survive() {
    for jdk in matrix(8) {
        let folder = TempDir::with_prefix("a b,'c'\"d\"%p\\").unwrap();
        let library = folder.path().join("libevtrace.so");
        std::fs::copy(agent_library(), &library).unwrap();
        let mut command = run(&folder, &["--no-report"]);
        command
            .env("EVTRACE_AGENT", library)
            .env("JAVA_TOOL_OPTIONS", "-Dmine=kept");
        let scenario = waits(jdk, 2)
            .unchecked_jni()
            .flag("-XshowSettings:properties");
        let output = run_to_end(command.args(scenario.command_line())).success();
        assert_eq!(output.stdout, "waits=2\n");
        assert!(output.stderr.contains("mine = kept"), "{output}");
        assert_eq!(
            scripted_waits(&Trace::at(folder.path().join(&traces_in(&folder)[0]))),
            2
        );
    }
}

#[test]
fn every_jvm_gets_a_trace_of_its_own() {
    let folder = TempDir::new().unwrap();
    let script = r#""$@" waits=1; (cd /; "$@" waits=2) & "$@" waits=4; wait"#;
    let java = waits(jdk(), 0).command_line();
    let output = run_to_end(run_script(&folder, &["-o", "out.bin"], script).args(&java)).success();
    assert!(output.stderr.contains("3 JVMs were traced"), "{output}");
    assert_eq!(scripted_waits(&Trace::at(folder.path().join("out.bin"))), 1);
    assert_eq!(scripted_waits(&Trace::at(folder.path())), 7);

    run_to_end(run_script(&folder, &["-o", "all/"], script).args(&java)).success();
    assert_eq!(traces_in(folder.path().join("all")).len(), 3);
}

#[test]
fn a_signal_reaches_the_command_and_the_report_still_comes() {
    let folder = TempDir::new().unwrap();
    let mut command = run(&folder, &["-o", "out.bin"]);
    let running = Background::start(
        command
            .args(on_request(jdk()).command_line())
            .stdin(Stdio::piped()),
    );
    until("the JVM is up", || running.stdout() == "ready\n");
    let output = running.end_with(Signal::TERM).code(143);
    assert_eq!(
        output.stdout,
        format!("ready\n{}", Trace::at(folder.path().join("out.bin")).text())
    );
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = TempDir::new().unwrap();
    let mut command = Command::new("nohup");
    command
        .current_dir(&folder)
        .env("EVTRACE_AGENT", agent_library())
        .arg(evtrace_binary());
    let output = run_to_end(command.args(["run", "--", "sh", "-c", "kill -HUP $$; echo alive"]));
    assert_eq!(
        (output.status.signal(), output.stdout.as_str()),
        (None, "alive\n")
    );
}

#[test]
fn a_command_without_a_jvm_keeps_its_status_and_gets_a_warning() {
    let folder = TempDir::new().unwrap();
    let output = run_to_end(&mut run_script(&folder, &[], "kill -KILL $$")).code(137);
    assert!(output.stderr.contains("started no JVM"), "{output}");
    let failed =
        run_to_end(run(&folder, &[]).args(waits(jdk(), 1).flag("-Xmx1").command_line())).code(1);
    assert!(failed.stderr.contains("started no JVM"), "{failed}");
    assert_eq!(traces_in(&folder), [""; 0]);
}

#[test]
fn bad_arguments_are_refused_before_the_command_runs() {
    let folder = TempDir::new().unwrap();
    std::os::unix::fs::symlink("elsewhere", folder.path().join("link")).unwrap();
    let refusals = [
        (["--depth", "many"], "option depth"),
        (["-o", "~/out.bin"], "$HOME"),
        (["-o", "link"], "symbolic link"),
    ];
    for (flags, cause) in refusals {
        assert_refused(
            run_to_end(&mut run_script(&folder, &flags, "echo ran")),
            cause,
        );
    }
    assert_refused(
        run_to_end(run(&folder, &[]).arg("./missing")),
        "cannot run ./missing",
    );
}
