//! Builds the agent that the command carries inside it.
//!
//! Stable Cargo cannot depend on a cdylib, so this runs Cargo again with a target folder of its
//! own. `EVTRACE_EMBED` skips that: it names a library to carry instead, or is `none`.
//! `EVTRACE_EMBED_MUSL` names a second one, for JVMs on musl.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LIBRARY: &str = "libevtrace.so";

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=EVTRACE_EMBED");
    println!("cargo::rerun-if-env-changed=EVTRACE_EMBED_MUSL");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let source = match env::var_os("EVTRACE_EMBED") {
        // Elsewhere the command only reads traces.
        _ if cfg!(clippy) || env::var("CARGO_CFG_TARGET_OS")? != "linux" => None,
        Some(choice) if choice == "none" => None,
        Some(path) if !path.is_empty() => {
            let path = workspace.join(path);
            watch(&path);
            Some(path)
        }
        _ => Some(build_agent(&workspace, &out)?),
    };
    let for_musl = env::var_os("EVTRACE_EMBED_MUSL").filter(|path| !path.is_empty());
    let for_musl = for_musl.map(|path| workspace.join(path));
    for_musl.as_deref().inspect(|path| watch(path));
    carry(source, &out.join(LIBRARY))?;
    carry(for_musl, &out.join("libevtrace-musl.so"))
}

/// Copies a library to where the command includes it from. An empty file stands for none.
fn carry(source: Option<PathBuf>, place: &Path) -> Result<()> {
    let bytes = match source {
        Some(path) => {
            fs::read(&path).map_err(|e| format!("cannot read {}: {e}", path.display()))?
        }
        None => Vec::new(),
    };
    Ok(fs::write(place, bytes)?)
}

fn build_agent(workspace: &Path, out: &Path) -> Result<PathBuf> {
    // OUT_DIR changes with the features of the command's dependencies, and a folder inside it would
    // build the agent from nothing each time. The profile's folder stays.
    let folder = out.ancestors().nth(3).unwrap_or(out).join("embedded-agent");
    let target = env::var("TARGET")?;
    let mut flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    // Rust links statically for musl, and then makes no shared library.
    if env::var("CARGO_CFG_TARGET_ENV")? == "musl" {
        flags.extend((!flags.is_empty()).then_some('\x1f'));
        flags.push_str("-Ctarget-feature=-crt-static");
    }
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--release", "--locked", "--package=evtrace-agent"])
        .args(["--target", &target])
        .current_dir(workspace)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env("CARGO_TARGET_DIR", &folder)
        // The outer Cargo holds the lock of any build folder that the user has configured.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()?;
    if !status.success() {
        return Err(format!("building the agent failed ({status})").into());
    }
    let library = folder.join(target).join("release").join(LIBRARY);
    watch_sources(workspace, &library.with_extension("d"), &folder)?;
    Ok(library)
}

/// Watches what went into the library: the files in Cargo's list, and the manifests above them.
fn watch_sources(workspace: &Path, list: &Path, generated: &Path) -> Result<()> {
    let list = fs::read_to_string(list)?.replace("\\ ", "\0");
    let sources = list.split_whitespace().skip(1);
    for source in sources.map(|source| workspace.join(source.replace('\0', " "))) {
        // Generated files are newer than the start of this script, which would make it run again.
        if source.starts_with(generated) {
            continue;
        }
        watch(&source);
        let mut manifests = source.ancestors().map(|folder| folder.join("Cargo.toml"));
        if let Some(manifest) = manifests.find(|manifest| manifest.exists()) {
            watch(&manifest);
        }
    }
    watch(&workspace.join("Cargo.toml"));
    watch(&workspace.join("Cargo.lock"));
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
