//! The generated and patched classes, in place of the JDK's own and without the agent.

use std::fs;

use evtrace_class_file::{ClassError, hooks};
use evtrace_tests::{Finished, Jdk, Scenario, jdk, matrix};

const PATCHED: [&str; 4] = [
    hooks::CONDITION_CLASSES[0],
    hooks::CONDITION_CLASSES[1],
    hooks::LOCK_SUPPORT,
    hooks::VIRTUAL_THREAD,
];

/// Those of [`PATCHED`] that a JDK has.
fn present(jdk: &Jdk) -> &'static [&'static str] {
    &PATCHED[..PATCHED.len() - usize::from(jdk.version < 21)]
}

fn originals(jdk: &Jdk) -> Finished {
    Scenario::new(jdk, "PatchedLocks")
        .arg("copy", present(jdk).join(","))
        .run()
}

#[test]
fn patched_locks_pass_the_verifier_and_still_work() {
    for jdk in matrix(8) {
        let has_virtual_threads = jdk.version >= 21;
        let classes = originals(jdk);
        let file = |name: &str| classes.path(format!("{name}.class"));
        for &name in present(jdk) {
            let patched = hooks::patch(name, &fs::read(file(name)).unwrap()).unwrap();
            let expected = has_virtual_threads || name != hooks::LOCK_SUPPORT;
            assert_eq!(patched.is_some(), expected, "{name} on {jdk}");
            if let Some(patched) = patched {
                assert_eq!(
                    hooks::patch(name, &patched),
                    Ok(None),
                    "{name} is patched once"
                );
                fs::write(file(name), patched).unwrap();
            }
        }
        fs::write(file(hooks::CLASS), hooks::generate(jdk.version >= 21)).unwrap();

        let prefix = if jdk.version == 8 {
            "-Xbootclasspath/p:"
        } else {
            "--patch-module=java.base="
        };
        let run = Scenario::new(jdk, "PatchedLocks")
            .flags(&[
                "-Xverify:all",
                &format!("{prefix}{}", classes.path("").display()),
            ])
            .arg("load", hooks::CLASS)
            .arg("virtual", has_virtual_threads)
            .run();
        let hooked = run.facts::<String>("hooked").len();
        assert_eq!(hooked, if has_virtual_threads { 4 } else { 0 }, "{run}");
        let interrupted = run.facts::<bool>("interrupted").len();
        assert_eq!(interrupted, usize::from(has_virtual_threads), "{run}");
    }
}

#[test]
fn a_damaged_class_is_refused_or_patched_in_place() {
    let name = PATCHED[0];
    let bytes = fs::read(originals(jdk()).path(format!("{name}.class"))).unwrap();
    assert_eq!(hooks::patch(name, &bytes[1..]), Err(ClassError::NotAClass));
    for length in 4..bytes.len() / 2 {
        assert!(matches!(
            hooks::patch(name, &bytes[..length]),
            Err(ClassError::Truncated(_))
        ));
    }
    let growth = hooks::patch(name, &bytes).unwrap().unwrap().len() - bytes.len();
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0xff;
        if let Ok(Some(patched)) = hooks::patch(name, &damaged) {
            assert_eq!(patched.len(), bytes.len() + growth, "byte {at}");
        }
    }
}
