//! On code that we did not write, the report leads to that code's own locking.

use std::time::Instant;

use evtrace_tests::{Jvm, Library, exclusive, matrix};

use crate::assert_share;

/// Runs slices of the load until it has done a fair amount, however slow the machine.
fn work(jvm: &mut Jvm, millis: u32) {
    let mut operations = 0;
    while operations < 2000 {
        jvm.send(&format!("run {millis}"));
        operations += jvm.fact::<u64>("operations");
    }
}

/// Asserts that most of what is charged to holders goes to methods of the library, led by `site`.
fn assert_leads_to(library: Library, package: &str, site: Option<&str>) {
    for jdk in matrix(library.since) {
        let Some(scenario) = library.scenario(jdk) else {
            return;
        };
        // Derby starts JMX, whose native code in JDK 8 fails -Xcheck:jni by itself.
        let starts_jmx = library.load == Library::DERBY.load && jdk.version == 8;
        let scenario = if starts_jmx {
            scenario.unchecked_jni()
        } else {
            scenario
        };
        let _machine = exclusive();
        let launch = Instant::now();
        let mut jvm = scenario.arg("threads", 8).traced().start();
        // At first the threads mostly wait for the class loader.
        work(&mut jvm, 100);
        let warm = format!("{}ms", launch.elapsed().as_millis());
        work(&mut jvm, 600);
        let run = jvm.finish();
        let report = run
            .trace()
            .report_with("holder-method", &["--from", &warm, "--kind", "lock"]);
        assert!(
            report.complete && report.lost_events == 0,
            "{report:#?}\n{run}"
        );

        let holders: Vec<_> = report
            .rows
            .iter()
            .filter(|row| !row.key[0].starts_with('['))
            .collect();
        let own = holders
            .iter()
            .filter(|row| row.key[0].starts_with(package))
            .map(|row| row.blocked_ns)
            .sum();
        let context = (run.to_string(), &report.rows[..report.rows.len().min(8)]);
        assert_share(
            own,
            holders.iter().map(|row| row.blocked_ns).sum(),
            50,
            &context,
        );
        if let Some(site) = site {
            let worst = holders.iter().max_by_key(|row| row.blocked_ns).unwrap();
            assert_eq!(worst.key[0], format!("{package}{site}"), "{context:#?}");
        }
    }
}

#[test]
fn log4j_is_held_up_where_it_calls_its_appenders() {
    assert_leads_to(
        Library::LOG4J,
        "org.apache.log4j.",
        Some("Category.callAppenders"),
    );
}

#[test]
fn logback_is_held_up_where_it_writes() {
    assert_leads_to(
        Library::LOGBACK,
        "ch.qos.logback.",
        Some("core.OutputStreamAppender.writeBytes"),
    );
}

#[test]
fn h2_is_held_up_by_its_own_locks() {
    assert_leads_to(Library::H2, "org.h2.", None);
}

#[test]
fn derby_is_held_up_by_its_own_locks() {
    assert_leads_to(Library::DERBY, "org.apache.derby.", None);
}
