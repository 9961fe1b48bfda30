//! What `evtrace run` does for Maven: its tests get spans, and its own JVM is left out.
//!
//! The command carries the JUnit listener as source, so that building it takes no JDK. Wherever
//! Maven runs tests there is a compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use evtrace_format::EventKind;
use tempfile::TempDir;

macro_rules! files {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../../", $path)))),*] };
}

const SOURCES: [(&str, &str); 7] = files![
    "marker/src/evtrace/internal/Spans.java",
    "maven/junit/src/main/java/evtrace/junit/TestSpans.java",
    "maven/junit/src/stubs/MethodSource.java",
    "maven/junit/src/stubs/TestExecutionListener.java",
    "maven/junit/src/stubs/TestExecutionResult.java",
    "maven/junit/src/stubs/TestIdentifier.java",
    "maven/junit/src/stubs/TestSource.java",
];
const SERVICE: &str = "org.junit.platform.launcher.TestExecutionListener";
const CLASS_PATH: &str = "-Dmaven.test.additionalClasspath=";

pub fn is_command(program: &OsString) -> bool {
    (Path::new(program).file_name()).is_some_and(|name| name == "mvn" || name == "mvnw")
}

/// Makes Maven's `arguments` put the listener on the tests' class path, for as long as the folder lasts.
pub fn add_listener(arguments: &mut Vec<OsString>) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("evtrace-junit").tempdir()?;
    let javac = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    let javac = javac.map_or("javac".into(), |home| Path::new(&home).join("bin/javac"));
    let mut command = Command::new(&javac);
    command.current_dir(&folder).env_remove("JAVA_TOOL_OPTIONS");
    command.args("-J-XX:TieredStopAtLevel=1 -proc:none -source 8 -target 8 -cp . -d .".split(' '));
    for (path, source) in SOURCES {
        let name = path.rsplit('/').next().unwrap_or(path);
        fs::write(folder.path().join(name), source)?;
        command.arg(name);
    }
    let output = (command.output()).with_context(|| format!("cannot run {}", javac.display()))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "javac failed: {complaint}");
    // The stubs must not stand in for JUnit.
    fs::remove_dir_all(folder.path().join("org"))?;
    let services = folder.path().join("META-INF/services");
    fs::create_dir_all(&services)?;
    fs::write(services.join(SERVICE), "evtrace.junit.TestSpans\n")?;

    let is_class_path =
        |each: &&mut OsString| each.as_encoded_bytes().starts_with(CLASS_PATH.as_bytes());
    match arguments.iter_mut().rfind(is_class_path) {
        Some(given) => given.extend([",".as_ref(), folder.path().as_os_str()]),
        None => arguments.insert(
            0,
            [CLASS_PATH.as_ref(), folder.path().as_os_str()]
                .into_iter()
                .collect(),
        ),
    }
    Ok(folder)
}

/// For the files of each JVM of a build, whether that is Maven itself and only had others run the tests.
pub fn bystanders(jvms: &[Vec<PathBuf>]) -> Vec<bool> {
    let open = |files: &Vec<PathBuf>| evtrace_format::open(files).ok()?.into_iter().next();
    let has_forked =
        (jvms.iter().filter_map(open)).any(|jvm| jvm.header().program.contains("surefire"));
    let is_bystander = |mut jvm: evtrace_format::Recording| {
        let program = &jvm.header().program;
        (program.starts_with("org.codehaus.plexus.classworlds.")
            || program.starts_with("org.apache.maven.wrapper."))
            && !std::iter::from_fn(|| jvm.next_event())
                .any(|event| matches!(event.kind, EventKind::SpanBegin { .. }))
    };
    (jvms
        .iter()
        .map(|files| has_forked && open(files).is_some_and(is_bystander)))
    .collect()
}
