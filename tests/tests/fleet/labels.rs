//! Labels as an aspect and a filter.

use std::collections::BTreeSet;

use evtrace_tests::Trace;
use evtrace_tests::synthetic::MS;
use tempfile::TempDir;

use crate::shop;

const SHOP_NS: u64 = 265 * MS;

fn fleet() -> (TempDir, Trace) {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    shop(&path("a.bin"), &["service=shop", "Zone_Id=a"]);
    shop(&path("b.bin"), &["service=shop-admin", "Zone_Id=a"]);
    shop(&path("c.bin"), &["service=shop", "Zone_Id=b"]);
    shop(&path("d.bin"), &[]);
    let all = Trace::at(folder.path());
    (folder, all)
}

#[test]
fn recordings_with_one_value_share_a_row() {
    let (_folder, all) = fleet();
    let report = all.report("label:service");
    let rows = report.rows.iter().map(|row| (&*row.key[0], row.blocked_ns));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            ("shop", 2 * SHOP_NS),
            ("[none]", SHOP_NS),
            ("shop-admin", SHOP_NS)
        ]
    );
    let report = all.report("lock-class, Label: Zone_Id");
    assert_eq!(report.row(&["shop.cart.Cart", "a"]).blocked_ns, 420 * MS);
    assert_eq!(report.rest["by"][1], "label:Zone_Id");
    assert_eq!(report.rest["labels"][1]["service"], "shop-admin");
}

#[test]
fn the_filter_takes_whole_values_any_of_one_name_and_all_names() {
    let (_folder, all) = fleet();
    for (labels, shops) in [
        (&["service:shop"][..], 2),
        (&["service.name = shop"], 2),
        (&["service:shop", "service:shop-admin"], 3),
        (&["service:shop", "Zone_Id:b"], 1),
        (&["service:"], 1),
    ] {
        let flags: Vec<_> = labels.iter().flat_map(|label| ["--label", label]).collect();
        let report = all.report_with("kind", &flags);
        assert_eq!(report.blocked_ns, shops * SHOP_NS, "{labels:?}");
    }
    let dump = all.command("dump", &["--label", "Zone_Id:b"]).success();
    assert_eq!(dump.stdout.matches(r#""event":"recording""#).count(), 1);
}

#[test]
fn a_mistyped_label_is_an_error_and_a_filter_hides_no_unreadable_trace() {
    let (folder, all) = fleet();
    let flags = ["--label", "service:shop", "--label", "service:shpo"];
    let refusal = all.command("check", &flags).code(2).stderr;
    assert!(
        refusal.contains(r#""service:shpo" matches no trace"#),
        "{refusal}"
    );
    assert!(refusal.contains("service:shop-admin"), "{refusal}");

    all.command("check", &["--label", "Zone_Id:b"]).success();
    std::fs::write(folder.path().join("0.bin"), "").unwrap();
    all.command("check", &["--label", "Zone_Id:b"]).code(1);
}

#[test]
fn labels_reach_the_timeline_and_the_page() {
    let (_folder, all) = fleet();
    let timeline = all.command("export", &["--format", "chrome"]).success();
    assert!(
        timeline
            .stdout
            .contains(r#""labels":"Zone_Id:b,service:shop""#)
    );
    let page = all
        .command("html", &["-o", "-", "--label", "Zone_Id:a"])
        .success();
    assert!(page.stdout.contains(" · Zone_Id:a") && !page.stdout.contains(" · service:"));
}

#[test]
fn labels_are_root_frames_of_collapsed_stacks() {
    let (folder, all) = fleet();
    shop(&folder.path().join("e.bin"), &["service=a;b 1"]);
    let export = |format, by| all.command("export", &["--format", format, "--by", by]);
    let stacks = export("collapsed", "label:service,holder-stack").success();
    let report = all.report("label:service,holder-stack");
    let expected = report.rows.iter().map(|row| {
        let service = row.key[0].replace(';', ":");
        format!("[service:{service}];{} {}", row.key[1], row.blocked_ns)
    });
    assert_eq!(
        (stacks.stdout.lines().map(str::to_owned)).collect::<BTreeSet<_>>(),
        expected.collect()
    );
    let stacks = export("collapsed", "label:Zone_Id,label:service").success();
    let line = "[Zone_Id:b];[service:shop];[hand-off] 15000000\n";
    assert!(stacks.stdout.contains(line), "{stacks}");
    export("collapsed", "holder-stack,waiter-stack").code(2);
    export("chrome", "label:service").code(2);
}
