//! The harness as a multi-release jar, with an archive of its classes.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{Jdk, Scenario, harness_jar, run_to_end};

/// The packages that the jar has only in its versioned part, where HotSpot itself does not look.
const VERSIONED: [&str; 2] = ["harness/sites", "harness/chaos"];

/// A way to share class data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// AppCDS, dumped from a list of classes.
    Static,
    /// AppCDS, dumped at the exit of a run.
    Dynamic,
    /// An AOT cache.
    Aot,
}

impl Sharing {
    /// The ways that a JDK has.
    pub fn of(jdk: &Jdk) -> &'static [Self] {
        match jdk.version {
            ..=10 => &[],
            11..=12 => &[Self::Static],
            13..=24 => &[Self::Static, Self::Dynamic],
            _ => &[Self::Static, Self::Dynamic, Self::Aot],
        }
    }
}

/// The jar and its archive, which are deleted with this.
#[derive(Debug)]
pub struct Archive {
    folder: TempDir,
    sharing: Sharing,
}

impl Archive {
    /// Makes both, for JVMs that run with `flags`.
    #[track_caller]
    pub fn create(jdk: &Jdk, sharing: Sharing, flags: &[&str]) -> Self {
        let folder = TempDir::with_prefix("evtrace-archive-").expect("a temporary folder");
        let archive = Self { folder, sharing };
        archive.pack(jdk);
        let training =
            archive.on_class_path(Scenario::new(jdk, "LoadsAll").flags(flags).unchecked_jni());
        let (file, list) = (
            archive.text_of("classes.jsa"),
            archive.text_of("classes.txt"),
        );
        let dumping = match sharing {
            Sharing::Static => {
                training
                    .clone()
                    .flag("-Xshare:off")
                    .flag(format!("-XX:DumpLoadedClassList={list}"))
                    .run();
                training
                    .flag("-Xshare:dump")
                    .flag(format!("-XX:SharedClassListFile={list}"))
                    .flag(format!("-XX:SharedArchiveFile={file}"))
            }
            Sharing::Dynamic => training.flag(format!("-XX:ArchiveClassesAtExit={file}")),
            Sharing::Aot => training.flag(format!("-XX:AOTCacheOutput={file}")),
        };
        dumping.run();
        archive
    }

    /// The multi-release jar.
    pub fn jar(&self) -> PathBuf {
        self.folder.path().join("harness.jar")
    }

    /// Has the scenario run from the jar, in a JVM that refuses to start without the archive.
    pub fn apply(&self, scenario: Scenario) -> Scenario {
        let (mode, option) = match self.sharing {
            Sharing::Aot => ("-XX:AOTMode=on", "AOTCache"),
            _ => ("-Xshare:on", "SharedArchiveFile"),
        };
        self.on_class_path(scenario)
            .flag(mode)
            .flag(format!("-XX:{option}={}", self.text_of("classes.jsa")))
    }

    /// The last class path on a command line counts.
    fn on_class_path(&self, scenario: Scenario) -> Scenario {
        scenario.flag("-cp").flag(self.jar().display().to_string())
    }

    fn text_of(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn pack(&self, jdk: &Jdk) {
        let content = self.folder.path().join("content");
        let versioned = content.join("META-INF/versions/9");
        fs::create_dir_all(versioned.join("harness")).expect("a writable folder");
        let jar = |options: &str, file: PathBuf, rest: &[&str]| {
            let mut tool = Command::new(jdk.tool("jar"));
            run_to_end(tool.current_dir(&content).arg(options).arg(file).args(rest)).success();
        };
        jar("xf", harness_jar().to_owned(), &[]);
        for package in VERSIONED {
            fs::rename(content.join(package), versioned.join(package))
                .expect("a package of the harness");
        }
        fs::write(
            content.join("META-INF/MANIFEST.MF"),
            "Multi-Release: true\n",
        )
        .expect("a writable folder");
        jar("c0Mf", self.jar(), &["."]);
    }
}
