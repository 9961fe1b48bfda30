//! Finds the JDKs to test on.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fmt, fs};

/// An installed JDK.
#[derive(Clone, Debug)]
pub struct Jdk {
    /// The folder above `bin`.
    pub home: PathBuf,
    /// The feature release: 8, 11, 17 and so on.
    pub version: u32,
}

impl Jdk {
    /// The path of one of its programs, such as `java` or `jcmd`.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }

    /// The JDK in `folder`, or in the subfolder where conda puts it.
    fn at(folder: &Path) -> Option<Self> {
        [folder.join("lib/jvm"), folder.to_owned()]
            .into_iter()
            .filter(|home| home.join("bin/javac").is_file())
            .find_map(|home| {
                let version = feature_release(&home)?;
                Some(Self { home, version })
            })
    }
}

impl fmt::Display for Jdk {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "JDK {}", self.version)
    }
}

/// One JDK of each version, oldest first: those that `EVTRACE_JDKS` lists with colons between them,
/// or else those of `JAVA_HOME`, the `PATH`, `/usr/lib/jvm` and `~/.cache/evtrace/jdks`.
pub fn jdks() -> &'static [Jdk] {
    static JDKS: OnceLock<Vec<Jdk>> = OnceLock::new();
    JDKS.get_or_init(|| {
        let mut by_version = BTreeMap::new();
        for jdk in listed().unwrap_or_else(installed) {
            by_version.entry(jdk.version).or_insert(jdk);
        }
        assert!(
            !by_version.is_empty(),
            "no JDK found: set JAVA_HOME, or list some in EVTRACE_JDKS"
        );
        for jdk in by_version.values() {
            // Unlike `eprintln!`, this gets past the test runner's capture.
            let _ = writeln!(io::stderr(), "using {jdk} in {}", jdk.home.display());
        }
        by_version.into_values().collect()
    })
}

/// The JDKs of `version` and later. Says that the test is skipped if there is none.
pub fn jdks_from(version: u32) -> &'static [Jdk] {
    let later = &jdks()[jdks().partition_point(|jdk| jdk.version < version)..];
    if later.is_empty() {
        crate::skip(&format!("JDK {version} or later"));
    }
    later
}

/// The JDKs from `version` on that a test repeats itself on. That is all of them, unless
/// `EVTRACE_MATRIX=pairs` asks for an older and a newer one, which the test's name decides.
pub fn matrix(version: u32) -> Vec<&'static Jdk> {
    let all = jdks_from(version);
    if all.len() <= 2 || env::var_os("EVTRACE_MATRIX").is_none_or(|choice| choice != "pairs") {
        return all.iter().collect();
    }
    let test = std::thread::current();
    let turn: usize = test
        .name()
        .unwrap_or_default()
        .bytes()
        .map(usize::from)
        .sum();
    let (older, newer) = all.split_at(all.len().div_ceil(2));
    vec![&older[turn % older.len()], &newer[turn % newer.len()]]
}

/// The JDK for behaviour that is the same on all: 17 if it is there, or else the newest.
pub fn jdk() -> &'static Jdk {
    let newest = &jdks()[jdks().len() - 1];
    let preferred = jdks().iter().find(|jdk| jdk.version == 17);
    preferred.unwrap_or(newest)
}

/// Where `.ci/install` puts what it downloads.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    Some(
        cache
            .or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join("evtrace"),
    )
}

fn listed() -> Option<Vec<Jdk>> {
    let list = env::var_os("EVTRACE_JDKS").filter(|list| !list.is_empty())?;
    let jdks = env::split_paths(&list).map(|folder| {
        Jdk::at(&folder).unwrap_or_else(|| panic!("EVTRACE_JDKS: no JDK in {}", folder.display()))
    });
    Some(jdks.collect())
}

fn installed() -> Vec<Jdk> {
    let mut folders: Vec<PathBuf> = env::var_os("JAVA_HOME")
        .map(PathBuf::from)
        .into_iter()
        .collect();
    let path = env::var_os("PATH").unwrap_or_default();
    folders.extend(env::split_paths(&path).filter_map(|bin| {
        let javac = bin.join("javac").canonicalize().ok()?;
        Some(javac.parent()?.parent()?.to_owned())
    }));
    let cached = cache_folder().map(|cache| cache.join("jdks"));
    for parent in [PathBuf::from("/usr/lib/jvm")].into_iter().chain(cached) {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        folders.extend(entries.map(|entry| entry.path()));
    }
    let jdks = folders.iter().filter_map(|folder| Jdk::at(folder));
    jdks.filter(|jdk| jdk.version >= 8).collect()
}

/// Asks the `release` file, which some builds of JDK 8 lack, and then the compiler.
fn feature_release(home: &Path) -> Option<u32> {
    let from_file = fs::read_to_string(home.join("release"))
        .ok()
        .and_then(|release| version_after("JAVA_VERSION=\"", &release));
    from_file.or_else(|| {
        let mut javac = std::process::Command::new(home.join("bin/javac"));
        let output = javac.arg("-version").output().ok()?;
        let text = [output.stdout, output.stderr].concat();
        version_after("javac ", &String::from_utf8_lossy(&text))
    })
}

fn version_after(prefix: &str, text: &str) -> Option<u32> {
    let version = text.split_once(prefix)?.1;
    let version = version.strip_prefix("1.").unwrap_or(version);
    version
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
