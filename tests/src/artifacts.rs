//! The built agent, command and harness. Each is brought up to date on first use.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::jdk;

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the crate is in a workspace")
}

/// The path of `libevtrace.so`.
pub fn agent_library() -> PathBuf {
    release_folder().join("libevtrace.so")
}

/// The path of the `evtrace` command.
pub fn evtrace_binary() -> PathBuf {
    release_folder().join("evtrace")
}

/// The path of the jar with all scenarios.
pub fn harness_jar() -> &'static Path {
    static JAR: OnceLock<PathBuf> = OnceLock::new();
    JAR.get_or_init(|| {
        let mut script = Command::new(repository().join("java-harness/build"));
        PathBuf::from(build(script.env("JAVA_HOME", &jdk().home)).trim_end())
    })
}

/// `EVTRACE_BUILD` names a folder with both files, which are then tested as they are.
fn release_folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        if let Some(folder) = env::var_os("EVTRACE_BUILD") {
            return repository().join(folder);
        }
        let mut script = Command::new(repository().join("scripts/build"));
        PathBuf::from(build(&mut script).trim_end())
    })
}

pub(crate) fn build(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}
