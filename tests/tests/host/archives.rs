//! JVMs that read their classes from an archive, or write one.

use std::fs;

use evtrace_tests::{
    Archive, Jdk, Scenario, Sharing, evtrace_command, jdks_from, matrix, run_to_end,
};

use crate::{attach, contend, scripted_waits, stop};

/// The ways that the JDK has, except that a static archive, which is slow to make, serves only where
/// there is no other.
fn archives(jdk: &Jdk) -> impl Iterator<Item = Archive> {
    let all = Sharing::of(jdk);
    let chosen = all
        .iter()
        .filter(|&&way| way != Sharing::Static || all.len() == 1);
    chosen.map(|&way| Archive::create(jdk, way, &[]))
}

#[test]
fn archived_classes_load_during_and_after_a_recording_even_when_their_jar_is_gone() {
    for jdk in matrix(11) {
        for archive in archives(jdk) {
            let service = archive
                .apply(Scenario::new(jdk, "OnRequest"))
                .flag("-Xlog:class+load:file=classes.log");
            let [mut launched, mut attached] =
                [service.clone().traced(), service].map(|service| service.start());
            launched.expect("ready");
            attached.expect("ready");
            // Patching classes must be safe too.
            attach(&attached, "trace.bin", &["--recompile=on"]);
            for jvm in [&mut launched, &mut attached] {
                contend(jvm, "lock=block waits=2");
            }
            stop(&attached);
            contend(&mut attached, "lock=method waits=1");
            fs::remove_file(archive.jar()).unwrap();

            for (mut jvm, waits) in [(launched, 5), (attached, 2)] {
                contend(&mut jvm, "lock=fair waits=3");
                let run = jvm.finish();
                assert_eq!(scripted_waits(&run.trace()), waits, "{run}");
                let dump = run.trace().dump();
                assert!(
                    dump.mechanisms()
                        .iter()
                        .all(|mechanism| mechanism["off"].is_null()),
                    "{run}"
                );
                let log = fs::read_to_string(run.path("classes.log")).unwrap();
                assert!(
                    log.contains("ScriptedWaits source: shared objects file"),
                    "the archive was not used: {run}"
                );
            }
        }
    }
}

#[test]
fn a_dump_at_exit_says_nothing_of_the_agent() {
    for jdk in matrix(17) {
        let mut ways = vec![&["-XX:ArchiveClassesAtExit=app.jsa"][..]];
        if Sharing::of(jdk).contains(&Sharing::Aot) {
            ways.push(&["-XX:AOTMode=record", "-XX:AOTConfiguration=app.conf"]);
        }
        for flags in ways {
            let mut jvm = Scenario::new(jdk, "OnRequest").flags(flags).start();
            jvm.expect("ready");
            attach(&jvm, "trace.bin", &["--recompile=on"]);
            contend(&mut jvm, "lock=fair waits=3");
            let run = jvm.finish();
            let stdout = run.stdout.to_lowercase();
            for word in [
                "evtrace",
                "java/util/concurrent",
                "redefined",
                "re-registering",
            ] {
                assert!(!stdout.contains(word), "{run}");
            }
            assert!(
                run.path("app.jsa").exists() || run.path("app.conf").exists(),
                "{run}"
            );
            assert_eq!(scripted_waits(&run.trace()), 3, "{run}");
            let text = run.trace().text();
            assert!(
                text.contains("condition-signals") && text.contains("archive"),
                "{text}"
            );
        }
    }
}

#[test]
fn run_explains_that_a_jvm_which_dumps_an_archive_takes_no_agent() {
    let Some(jdk) = jdks_from(17).last() else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let run = |wrapper: &[&str]| {
        let scenario = Scenario::new(jdk, "Hello").flag("-XX:ArchiveClassesAtExit=app.jsa");
        let mut command = evtrace_command();
        command
            .current_dir(&folder)
            .env("XDG_CACHE_HOME", folder.path());
        run_to_end(
            command
                .args(["run", "--"])
                .args(wrapper)
                .args(scenario.command_line()),
        )
    };
    let refused = run(&[]);
    assert!(
        !refused.status.success() && refused.stdout.is_empty(),
        "no JVM starts: {refused}"
    );
    // What another program does with the option is not known, so that is started.
    let warned = run(&["env"]);
    assert!(warned.stdout.contains("JVMTI agent"), "{warned}");
    for (output, start) in [(refused, "error: "), (warned, "warning: ")] {
        assert!(output.stderr.starts_with(start), "{output}");
        assert!(
            output.stderr.contains("-XX:ArchiveClassesAtExit")
                && output.stderr.contains("evtrace attach"),
            "{output}"
        );
    }
}
