//! All four commands on traces of a real JVM.

use evtrace_tests::{Finished, Scenario, exclusive, jdk};
use serde_json::Value;

use crate::{assert_has, export, html};

fn waits_of(hold_ms: u32) -> Finished {
    Scenario::new(jdk(), "ScriptedWaits")
        .args("waits=10 work=sleep")
        .arg("hold", hold_ms)
        .traced()
        .run()
}

#[test]
fn every_output_agrees_with_the_report_and_a_doubled_hold_is_caught() {
    let _machine = exclusive();
    let (old, new) = (waits_of(50), waits_of(100));
    let (old, new) = (old.trace(), new.trace());
    let report = new.report("holder-method");
    let holder = &report.rows[0].key[0];

    assert_eq!(
        export::collapsed(&new, &[])
            .iter()
            .map(|(_, ns)| ns)
            .sum::<u64>(),
        report.blocked_ns
    );
    let events = export::chrome(&new, &[]);
    assert_eq!(
        events.iter().filter(|event| event["cat"] == "wait").count() as u64,
        report.waits
    );
    assert!(events.iter().filter(|event| event["ph"] == "s").count() >= 10);

    let page = html::page(&new, &[]);
    assert_eq!(html::blocked_ns(&html::data(&page)), report.blocked_ns);
    let opening = html::words(&page);
    assert!(
        holder.ends_with(opening.split(' ').nth(1).unwrap()),
        "{opening}"
    );

    let [old_path, new_path] = [&old, &new].map(|trace| trace.path().to_str().unwrap());
    let diff: Value = serde_json::from_str(
        &old.command("diff", &[new_path, "--format", "json"])
            .success()
            .stdout,
    )
    .unwrap();
    let rows = diff["rows"].as_array().unwrap();
    let of_holder: Vec<_> = rows
        .iter()
        .filter(|row| row["key"][1].as_str().unwrap().ends_with(holder))
        .collect();
    assert!(
        matches!(of_holder[..], [row] if row["old_waits"] == 10 && row["new_waits"] == 10),
        "{diff}"
    );

    assert_has(
        &new.command("check", &["--baseline", old_path])
            .code(1)
            .stdout,
        &[&format!("more: {holder}")],
    );
    old.command("check", &["--baseline", new_path]).success();
}
