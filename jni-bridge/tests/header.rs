//! The numbers that `jvmti-sys` lacks or that we pass as integers, against the JDK's own `jvmti.h`.

use std::path::PathBuf;
use std::{env, fs};

use jni_bridge::{Capability, Event};

fn header() -> String {
    let on_path = || {
        let javac = env::split_paths(&env::var_os("PATH")?)
            .find_map(|folder| folder.join("javac").canonicalize().ok())?;
        Some(javac.ancestors().nth(2)?.to_owned())
    };
    let home = env::var_os("JAVA_HOME")
        .map(PathBuf::from)
        .or_else(on_path)
        .expect("a JDK in JAVA_HOME or on PATH");
    fs::read_to_string(home.join("include/jvmti.h")).unwrap()
}

/// `GetBytecodes` and `get_bytecodes` alike become `getbytecodes`.
fn squeezed(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

#[test]
fn capabilities_are_the_bits_that_the_header_declares() {
    use Capability::*;
    let header = header();
    let bit = |line: &str| {
        line.trim()
            .strip_prefix("unsigned int can_")?
            .strip_suffix(" : 1;")
            .map(squeezed)
    };
    let bits: Vec<_> = header.lines().filter_map(bit).collect();
    let mut capabilities = vec![
        TagObjects,
        GetBytecodes,
        GetMonitorInfo,
        GetSourceFileName,
        GetLineNumbers,
        GenerateCompiledMethodLoadEvents,
        GenerateMonitorEvents,
        GenerateGarbageCollectionEvents,
        GenerateObjectFreeEvents,
        RedefineClasses,
        GetConstantPool,
    ];
    capabilities.extend(
        header
            .contains("VirtualThreadStart")
            .then_some(SupportVirtualThreads),
    );
    for capability in capabilities {
        assert_eq!(
            bits[capability as usize],
            squeezed(&format!("{capability:?}"))
        );
    }
}

#[test]
fn events_have_the_numbers_that_the_header_declares() {
    use Event::*;
    let header = squeezed(&header());
    for event in [
        VmInit,
        VmDeath,
        ThreadStart,
        ThreadEnd,
        ClassLoad,
        ClassPrepare,
        CompiledMethodLoad,
        CompiledMethodUnload,
        DataDumpRequest,
        MonitorWait,
        MonitorWaited,
        MonitorContendedEnter,
        MonitorContendedEntered,
        GarbageCollectionStart,
        GarbageCollectionFinish,
        ObjectFree,
    ] {
        let declaration = squeezed(&format!("JVMTI_EVENT_{event:?} = {},", event as u32));
        assert!(header.contains(&declaration), "{declaration}");
    }
}
