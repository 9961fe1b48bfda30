//! The agent's library: where its bytes come from, and the copy on disk that `-agentpath` needs.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::fs::StatVfsMountFlags;

use super::libc::Libc;
use super::own_folder;

/// The name of the library's file.
pub const FILE_NAME: &str = "libevtrace.so";

/// Empty in a build with `EVTRACE_EMBED=none`.
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libevtrace.so"));
/// Empty unless the build was given `EVTRACE_EMBED_MUSL`.
static EMBEDDED_MUSL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libevtrace-musl.so"));

/// The content of the library for JVMs on `libc`, or of the only one that there is.
pub fn bytes(libc: Libc) -> Result<Cow<'static, [u8]>> {
    let Some(path) = external(libc)? else {
        return Ok(Cow::Borrowed(embedded(libc)));
    };
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Cow::Owned(bytes))
}

/// The absolute path of a copy that stays, for JVMs that start later.
pub fn path(libc: Libc) -> Result<PathBuf> {
    if let Some(path) = external(libc)? {
        return Ok(path);
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(embedded(libc));
    let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    if let Some(path) = cache().and_then(|cache| write_into(&cache.join(&build), libc).ok()) {
        return Ok(path);
    }
    write_into(&own_folder::path()?.join(build), libc)
}

/// Puts the library into `folder` and gives its absolute path.
pub fn write_into(folder: &Path, libc: Libc) -> Result<PathBuf> {
    let bytes = bytes(libc)?;
    let path = std::path::absolute(folder)?.join(FILE_NAME);
    let cannot_write = || format!("cannot write {}", path.display());
    fs::create_dir_all(folder).with_context(cannot_write)?;
    let mount = rustix::fs::statvfs(folder).with_context(cannot_write)?;
    ensure!(
        !mount.f_flag.contains(StatVfsMountFlags::NOEXEC),
        "{} is mounted noexec, so no JVM can load the agent from there\n\
         help: write it elsewhere with `evtrace agent-path --dir DIR`, \
         and set EVTRACE_AGENT to the path that this prints",
        folder.display()
    );
    if fs::read(&path).is_ok_and(|present| present == *bytes) {
        return Ok(path);
    }
    // Writing in place would crash every JVM that has the old file mapped.
    let mut fresh = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    fresh.write_all(&bytes).with_context(cannot_write)?;
    fs::set_permissions(&fresh, fs::Permissions::from_mode(0o755)).with_context(cannot_write)?;
    fresh.persist(&path).with_context(cannot_write)?;
    Ok(path)
}

fn embedded(libc: Libc) -> &'static [u8] {
    match libc {
        Libc::Musl if !EMBEDDED_MUSL.is_empty() => EMBEDDED_MUSL,
        _ => EMBEDDED,
    }
}

/// The library to use instead of the embedded one, if any.
fn external(libc: Libc) -> Result<Option<PathBuf>> {
    if let Some(chosen) = env::var_os("EVTRACE_AGENT").filter(|chosen| !chosen.is_empty()) {
        let path = fs::canonicalize(&chosen)
            .map_err(|error| anyhow!("EVTRACE_AGENT names {}: {error}", chosen.display()))?;
        return Ok(Some(path));
    }
    if !embedded(libc).is_empty() {
        return Ok(None);
    }
    let binary = env::current_exe()?;
    let folders: &[&str] = match libc {
        Libc::Musl => &["musl", "../lib/musl", ".", "../lib"],
        Libc::Glibc => &[".", "../lib"],
    };
    let mut found = (folders.iter()).map(|folder| binary.with_file_name(folder).join(FILE_NAME));
    match found.find_map(|path| fs::canonicalize(path).ok()) {
        Some(path) => Ok(Some(path)),
        None => bail!(
            "this evtrace was built without its agent, and there is no {FILE_NAME} beside {}\n\
             help: put the library there, or set EVTRACE_AGENT to its path",
            binary.display()
        ),
    }
}

fn cache() -> Option<PathBuf> {
    let absolute = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    // `sudo` may keep the caller's home, and root must not run code from there.
    let existing = cache
        .ancestors()
        .find_map(|folder| rustix::fs::stat(folder).ok())?;
    (existing.st_uid == rustix::process::geteuid().as_raw()).then(|| cache.join("evtrace"))
}
