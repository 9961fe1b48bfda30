//! Markers from Java.

use std::process::Command;

use evtrace_tests::{Finished, Scenario, jdk, matrix, repository, run_to_end};

use crate::{having, number, record_run};

const OF_THE_RUN: [&str; 4] = ["old", "new \u{1f512}\0\n", "", "null"];

fn names(run: &Finished) -> Vec<String> {
    let dump = run.trace().dump();
    having(&dump, "marker", "thread", "main")
        .iter()
        .map(|line| line["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn markers_work_in_any_loader_at_launch_after_an_attach_and_without_the_agent() {
    let folder = tempfile::tempdir().unwrap();
    let jar = folder.path().join("marker.jar");
    run_to_end(
        Command::new(repository().join("marker/build"))
            .arg(&jar)
            .env("JAVA_HOME", &jdk().home),
    )
    .success();
    for jdk in matrix(8) {
        let scenario = Scenario::new(jdk, "Markers").arg("jar", jar.display());
        let launched = scenario.clone().traced().run();
        assert_eq!(
            names(&launched),
            [&["warm-up"], &OF_THE_RUN[..]].concat(),
            "{launched}"
        );
        assert_eq!(launched.stderr, "", "{jdk}");
        let time = number(
            having(&launched.trace().dump(), "marker", "name", "old")[0],
            "time_ns",
        );
        assert!(
            (launched.fact("before")..launched.fact("after")).contains(&time),
            "{launched}"
        );

        let mut jvm = scenario.gated().start();
        record_run(&mut jvm, &[]);
        let attached = jvm.finish();
        assert_eq!(names(&attached), OF_THE_RUN, "{attached}");
    }
    let scenario = Scenario::new(jdk(), "Markers").arg("jar", jar.display());
    assert_eq!(scenario.run().stderr, "");
    assert_eq!(
        names(&scenario.traced_with("events=-marker").run()),
        [""; 0]
    );
}
