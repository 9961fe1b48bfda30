//! Blame in traces of real JVMs that are kept with their programs' own logs. These need no JVM.

use std::fs::File;
use std::io;

use evtrace_tests::{Accuracy, Trace, Truth, repository};
use flate2::read::GzDecoder;

#[test]
fn each_site_hand_off_and_the_total_are_on_target() {
    for (name, points) in [
        ("monitor-jdk8", 1.5),
        ("monitor-attached-jdk11", 1.5),
        ("fair-lock-jdk17", 1.5),
        ("virtual-threads-jdk25", 1.5),
        ("queue-pool-jdk21", 3.0),
        ("hikari-pool-jdk21", 5.0),
    ] {
        let path = repository().join("tests/fixtures/recorded").join(name);
        let log = GzDecoder::new(File::open(path.with_extension("log.gz")).unwrap());
        let truth = Truth::parse(&io::read_to_string(log).unwrap());
        let report = Trace::at(path.with_extension("bin")).report("waiter-method,holder-method");
        let accuracy = Accuracy::compare(&truth, &report);
        assert!(accuracy.is_on_target(points), "{name}: {accuracy}");
    }
}
