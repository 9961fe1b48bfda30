//! The two C libraries that JVMs on Linux are built for. Each needs an agent of its own.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How the names of musl's and glibc's dynamic linkers start.
pub const MUSL_LINKER: &str = "ld-musl-";
const GLIBC_LINKER: &str = "ld-linux";
/// A launcher is far smaller, and a larger program names its linker near its start.
const MOST_READ: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Libc {
    Glibc,
    Musl,
}

impl Libc {
    /// That of the JVM which `command` would start: of the command itself if it is `java`, or else
    /// of the `java` in `JAVA_HOME` or on the `PATH`, or else of this system.
    pub fn expected(command: Option<&OsStr>) -> Self {
        let named = command.map(Path::new).filter(|path| path.ends_with("java"));
        let of_home = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java"));
        let candidates = [
            named,
            of_home.as_deref(),
            Some("java".as_ref()),
            Some("/bin/sh".as_ref()),
        ];
        let mut programs = candidates.into_iter().flatten().filter_map(locate);
        programs
            .find_map(|program| Self::of_program(&program))
            .unwrap_or(Self::Glibc)
    }

    /// Nothing for a script or a static program.
    fn of_program(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        File::open(path)
            .ok()?
            .take(MOST_READ)
            .read_to_end(&mut start)
            .ok()?;
        let texts = start.strip_prefix(b"\x7fELF")?.split(|&byte| byte == 0);
        let mut names = texts.filter_map(|text| text.rsplit(|&byte| byte == b'/').next());
        names.find_map(|name| match name {
            _ if name.starts_with(MUSL_LINKER.as_bytes()) => Some(Self::Musl),
            _ if name.starts_with(GLIBC_LINKER.as_bytes()) => Some(Self::Glibc),
            _ => None,
        })
    }
}

/// The file that a shell would run for this name.
fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return program.is_file().then(|| program.to_owned());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}
