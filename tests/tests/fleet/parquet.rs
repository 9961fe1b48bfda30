//! DuckDB reads the Parquet export.

use std::fs;
use std::path::Path;
use std::process::Command;

use evtrace_format::EndReason;
use evtrace_tests::synthetic::{self, HOSTILE_NAMES, MS, Script, Shop};
use evtrace_tests::{Scenario, Trace, jdk, program, repository, run_to_end};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{labelled, shop};

/// The rows of a query that runs in `folder`.
fn rows(duckdb: &Path, folder: &Path, query: &str) -> Vec<Value> {
    let mut command = Command::new(duckdb);
    command.current_dir(folder).env("TZ", "UTC");
    let settings = "SET autoinstall_known_extensions = false";
    command.args(["-json", "-cmd", settings, "-c", query]);
    let output = run_to_end(&mut command).success();
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{query}: {output}"))
}

fn export(trace: &Trace, to: &Path) {
    let args = ["--format", "parquet", "-o", to.to_str().unwrap()];
    trace.command("export", &args).success();
}

#[test]
fn two_hundred_exports_give_the_reports_totals_and_answer_the_documented_queries() {
    let Some(duckdb) = program("duckdb") else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let [traces, history] = ["traces", "history"].map(|name| folder.path().join(name));
    for path in [&traces, &history] {
        fs::create_dir(path).unwrap();
    }
    for index in 0..200 {
        // The new release runs on fewer hosts, and its checkouts are slower.
        let (version, checkout_ms) = if index < 150 {
            ("1.4", 10)
        } else {
            ("1.5", 20 + index / 199)
        };
        let labels = [
            format!("service.version={version}"),
            format!("host=h{index}"),
        ];
        let script = labelled(
            &traces.join(format!("{index}.bin")),
            &["service=shop", &labels[0], &labels[1]],
        );
        let story = Shop {
            checkout_ms,
            refill_ms: index % 5,
            ..Shop::USUAL
        };
        let reason = if index == 7 {
            EndReason::MaxSize
        } else {
            EndReason::VmExit
        };
        export(
            &story.play(script).finish(reason),
            &history.join(format!("{index}.parquet")),
        );
    }
    let ask = |query: &str| rows(&duckdb, folder.path(), query);

    let report = Trace::at(&traces).report("label:host,lock-class,holder-stack,waiter-stack");
    let sums = ask(
        "SELECT [labels['host'], lock_class, coalesce(holder_stack, cause), waiter_stack] AS key,
        sum(blocked_ns)::BIGINT AS ns FROM 'history/*.parquet' GROUP BY ALL ORDER BY ns DESC, key",
    );
    let expected = report
        .rows
        .iter()
        .map(|row| json!({"key": row.key, "ns": row.blocked_ns}));
    assert_eq!(sums, expected.collect::<Vec<_>>());
    let waits = ask(
        "SELECT sum(waits)::BIGINT AS a, count(DISTINCT (recording, wait_id)) AS b FROM 'history/*.parquet'",
    );
    assert_eq!(waits, [json!({"a": report.waits, "b": report.waits})]);

    let page = fs::read_to_string(repository().join("docs/reference/parquet.md")).unwrap();
    let queries = page.split("```sql").skip(1);
    let answers: Vec<_> = queries
        .map(|rest| ask(rest.split_once("```").unwrap().0))
        .collect();
    let fields = ["cause", "host", "cause", "host", "file_name"];
    let first = answers
        .iter()
        .zip(fields)
        .map(|(rows, field)| rows[0][field].as_str().unwrap());
    let checkout = "shop.cart.Cart.checkout";
    assert_eq!(
        first.collect::<Vec<_>>(),
        [checkout, "h199", checkout, "h199", "history/7.parquet"]
    );
    assert_eq!(answers[4].len(), 1);
    for column in ask("SELECT column_name FROM (DESCRIBE FROM 'history/0.parquet')") {
        let name = column["column_name"].as_str().unwrap();
        assert!(
            page.contains(&format!("`{name}`")),
            "{name} is not documented"
        );
    }
}

#[test]
fn a_file_has_each_recordings_own_labels_and_times_and_any_name() {
    let Some(duckdb) = program("duckdb") else {
        return;
    };
    let (traces, folder) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    shop(&traces.path().join("a.bin"), &["service=shop"]);
    synthetic::hostile(&traces.path().join("b.bin"));
    // More than one row group.
    let mut script = labelled(&traces.path().join("c.bin"), &["service=busy"]);
    let [holder, waiter] = ["one", "two"].map(|name| script.party(name, &[("a.Busy", name)], 1));
    let lock = script.lock("a.Busy");
    (0..60_000).for_each(|_| script.wait(lock, holder, waiter, 9_000, 1_000));
    script.finish(EndReason::VmExit);
    export(
        &Trace::at(traces.path()),
        &folder.path().join("all.parquet"),
    );
    let quiet = Script::new(&traces.path().join("d.bin"), "quiet").finish(EndReason::VmExit);
    export(&quiet, &folder.path().join("none.parquet"));
    let ask = |query: &str| rows(&duckdb, folder.path(), query);

    let sums = ask(
        "SELECT labels['service'] AS service, sum(blocked_ns)::BIGINT AS ns FROM '*.parquet' GROUP BY ALL ORDER BY ns",
    );
    let expected = [(Some("shop"), 265), (Some("busy"), 600), (None, 2110)];
    assert_eq!(
        sums,
        expected.map(|(service, ms)| json!({"service": service, "ns": ms * MS}))
    );
    let first = ask("SELECT epoch_us(start_time) AS start, epoch_us(end_time) AS stop, blocked_ns, wait_ns, waits,
        lock, waiter_thread, waiter_method, holder_thread, holder_method, holder_line, evidence, outcome, pause, pid
        FROM 'all.parquet' WHERE labels['service'] = 'shop' ORDER BY start LIMIT 1");
    let expected = json!({
        "start": 1_750_000_000_002_000_u64, "stop": 1_750_000_000_022_000_u64,
        "blocked_ns": 20 * MS, "wait_ns": 21 * MS, "waits": 1, "lock": "shop.cart.Cart in Cart.add",
        "waiter_thread": "web-1", "waiter_method": "shop.cart.Cart.add", "holder_thread": "billing",
        "holder_method": "shop.cart.Cart.checkout", "holder_line": 40, "evidence": "release",
        "outcome": "acquired", "pause": null, "pid": 4242,
    });
    assert_eq!(first, [expected]);
    let names = ask("SELECT DISTINCT hex(waiter_thread) AS name FROM 'all.parquet'");
    for name in HOSTILE_NAMES {
        let hex: String = name.bytes().map(|byte| format!("{byte:02X}")).collect();
        assert!(names.contains(&json!({"name": hex})), "{name:?}");
    }
}

#[test]
fn spans_have_the_time_that_the_report_gives_them() {
    let Some(duckdb) = program("duckdb") else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let run = Scenario::new(jdk(), "Requests").traced().run();
    export(&run.trace(), &folder.path().join("a.parquet"));
    let query = "SELECT span, holder_span, sum(blocked_ns)::BIGINT AS ns FROM 'a.parquet'
        WHERE span IS NOT NULL AND holder_span IS NOT NULL GROUP BY ALL";
    let (pairs, report) = (
        rows(&duckdb, folder.path(), query),
        run.trace().report("span,holder-span"),
    );
    assert!(!pairs.is_empty(), "{report:#?}");
    for pair in pairs {
        let key = ["span", "holder_span"].map(|column| pair[column].as_str().unwrap());
        assert_eq!(pair["ns"], report.blocked_under(&key), "{key:?}");
    }
}
