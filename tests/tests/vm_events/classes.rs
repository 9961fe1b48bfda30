//! Classes, their loaders and their compiled code.

use std::collections::BTreeSet;

use evtrace_tests::{Dump, Scenario, jdk, matrix, until};

use crate::{having, number, record_run};

const PLUGIN: &str = "harness.scenarios.Unloading$Plugin";
const LOADER: &str = "harness.scenarios.Unloading$PluginLoader";

/// The loaders in the events about `class`, each of which must be there once.
fn loaders(dump: &Dump, event: &str, class: &str) -> BTreeSet<u64> {
    let lines = having(dump, event, "class", class);
    assert!(
        lines.iter().all(|line| line["loader_class"] == LOADER),
        "{lines:?}"
    );
    let loaders: BTreeSet<_> = lines.iter().map(|line| number(line, "loader")).collect();
    assert_eq!(loaders.len(), lines.len(), "{lines:?}");
    loaders
}

#[test]
fn each_class_is_loaded_and_unloaded_once_with_its_loader() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "Unloading")
            .arg("loaders", 50)
            .traced_with("events=+class-load")
            .run();
        let dump = run.trace().dump();
        let (loaded, unloaded) = (
            loaders(&dump, "class_load", PLUGIN),
            loaders(&dump, "class_unload", PLUGIN),
        );
        assert_eq!(
            (loaded.len(), unloaded.len()),
            (50, run.fact("unloaded")),
            "{run}"
        );
        assert!(unloaded.is_subset(&loaded), "{run}");
        assert_eq!(
            loaders(&dump, "class_loader_unload", LOADER),
            unloaded,
            "{run}"
        );
        // Each plugin's loader asks the boot loader for it, which is no load.
        assert!(
            having(&dump, "class_load", "class", "java.lang.Runnable").is_empty(),
            "{run}"
        );
        assert_eq!(
            having(&dump, "class_load", "class", "harness.Main").len(),
            1,
            "{run}"
        );
    }
}

#[test]
fn classes_from_before_an_attach_are_unloaded_by_name() {
    for jdk in matrix(8) {
        let mut jvm = Scenario::new(jdk, "Unloading").gated().start();
        record_run(&mut jvm, &[]);
        let run = jvm.finish();
        let dump = run.trace().dump();
        assert_eq!(
            loaders(&dump, "class_unload", PLUGIN).len(),
            run.fact::<usize>("unloaded"),
            "{run}"
        );
        assert!(dump.events("class_load").is_empty(), "the group is off");
    }
}

#[test]
fn unloads_beyond_the_memory_cap_are_counted() {
    let run = Scenario::new(jdk(), "Unloading")
        .arg("loaders", 1500)
        .traced_with("memory=1m,events=class-unload")
        .run();
    let dump = run.trace().dump();
    let recorded = dump.events("class_unload").len() + dump.events("class_loader_unload").len();
    let dropped = run.trace().report("kind").lost_events as usize;
    assert!(
        recorded > 0 && dropped > 0 && recorded + dropped >= 2 * run.fact::<usize>("unloaded"),
        "{recorded} {dropped}"
    );
}

#[test]
fn compiled_code_is_named_when_it_comes_and_when_it_goes() {
    for jdk in matrix(8) {
        let only_plugins = [
            "-Xbatch",
            "-XX:TieredStopAtLevel=1",
            "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=compileonly,*$Plugin::run",
        ];
        let scenario = Scenario::new(jdk, "Unloading")
            .flags(&only_plugins)
            .flag("-XX:+PrintCompilation");
        let mut jvm = scenario
            .args("loaders=4 calls=20000")
            .gated()
            .traced_with("events=compile")
            .start();
        jvm.expect("ready");
        jvm.send("go");
        jvm.expect("done");
        // The JVM posts these events when it gets round to it, and drops them at its exit.
        let trace = jvm.trace();
        until("three unloads", || {
            having(&trace.dump(), "compiled_method_unload", "class", PLUGIN).len() >= 3
        });
        let run = jvm.finish();

        let dump = trace.dump();
        let code = |event| -> Vec<_> {
            let lines = having(&dump, event, "class", PLUGIN);
            assert!(
                lines
                    .iter()
                    .all(|line| line["method"] == "run" && number(line, "size") > 0),
                "{lines:?}"
            );
            lines
                .iter()
                .map(|line| (number(line, "address"), number(line, "size")))
                .collect()
        };
        let printed = run
            .stdout
            .lines()
            .filter(|line| line.contains("Plugin::run") && line.ends_with("bytes)"))
            .count();
        let (loaded, unloaded) = (code("compiled_method_load"), code("compiled_method_unload"));
        assert_eq!((loaded.len(), unloaded.len()), (printed, 3), "{run}");
        assert!(unloaded.iter().all(|code| loaded.contains(code)), "{run}");
    }
}
