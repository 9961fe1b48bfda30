//! What some tests need and a developer's machine may lack. CI must have it all.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::artifacts::{build, harness_jar, repository};
use crate::jdk::{cache_folder, jdks_from};
use crate::skip::skip;

/// The jars of these names in `/usr/share/java`, or a [`skip`].
pub fn debian_jars(names: &[&str]) -> Option<Vec<PathBuf>> {
    let jars = names
        .iter()
        .map(|name| Path::new("/usr/share/java").join(format!("{name}.jar")));
    jars.map(present).collect()
}

/// `libasyncProfiler.so` or `async-profiler.jar`, where `.ci/install` puts it, or a [`skip`].
pub fn async_profiler(file: &str) -> Option<PathBuf> {
    present(cache_folder().unwrap_or_default().join(file))
}

/// The class path of the programs in `java-harness/libraries`, or a [`skip`] if their jars have not
/// been fetched or no JDK can compile them.
pub fn stalling_libraries() -> Option<&'static [PathBuf]> {
    static CLASS_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();
    present(cache_folder().unwrap_or_default().join("libraries/pom.xml"))?;
    let home = &jdks_from(11).first()?.home;
    harness_jar();
    let class_path = CLASS_PATH.get_or_init(|| {
        let mut script = Command::new(repository().join("java-harness/libraries/build"));
        env::split_paths(build(script.env("JAVA_HOME", home)).trim_end()).collect()
    });
    Some(class_path)
}

/// A program that `.ci/install` has unpacked, or else one on the `PATH`, or a [`skip`].
pub fn program(name: &str) -> Option<PathBuf> {
    let cache = cache_folder().unwrap_or_default();
    let unpacked = ["prometheus/usr/bin", "duckdb/bin"].map(|folder| cache.join(folder));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = unpacked.into_iter().chain(env::split_paths(&path));
    let found = folders
        .map(|folder| folder.join(name))
        .find(|file| file.is_file());
    found.or_else(|| {
        skip(name);
        None
    })
}

fn present(file: PathBuf) -> Option<PathBuf> {
    if !file.is_file() {
        skip(&file.display().to_string());
        return None;
    }
    Some(file)
}
