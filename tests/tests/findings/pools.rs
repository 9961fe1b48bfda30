//! Each site's share of the blame for a pool, against the scenario's own log.

use evtrace_tests::{Accuracy, Scenario, stalling_libraries};

use crate::each;

/// Each pool with the points by which a site's share may be off.
fn assert_pools(pools: &[(&str, f64)], since: u32, scenario: impl Fn(Scenario) -> Scenario + Sync) {
    let cases: Vec<_> = pools
        .iter()
        .flat_map(|&pool| [(pool, 2), (pool, 30)])
        .collect();
    each(&cases, since, 0, |&((pool, points), pause), jdk| {
        let borrow = Scenario::new(jdk, "Borrow")
            .args("work=sleep")
            .arg("pool", pool)
            .arg("pause", pause);
        let run = scenario(borrow).traced().run();
        let report = run.trace().report("waiter-method,holder-method,kind");
        let accuracy = Accuracy::compare(&run.truth(), &report);
        let unplaced = accuracy.unplaced;
        println!("{pool}, pauses of {pause} ms, {jdk}, {unplaced:.1}% unplaced: {accuracy}");
        // Where a thread was displaced between the pool and its log, the log itself is less exact.
        assert!(
            accuracy.is_within(points.max(unplaced), 5.0) && accuracy.has_total(),
            "{accuracy}\n{run}"
        );
        let naps = report.rows_under(&["harness.Turn.hold"]);
        assert!(naps.iter().all(|row| row.key[2] != "resource"), "{run}");
    });
}

#[test]
fn the_jdks_pools_are_within_three_points() {
    let pools = [
        "harness.sites.Lender$Permits",
        "harness.sites.Lender$Queued",
        "harness.sites.Lender$Counted",
    ];
    assert_pools(&pools.map(|pool| (pool, 3.0)), 8, |scenario| scenario);
}

#[test]
fn libraries_pools_are_within_three_or_five_points() {
    if let Some(class_path) = stalling_libraries() {
        let pools = [
            ("libraries.Lenders$Commons", 3.0),
            ("libraries.Lenders$Hikari", 5.0),
        ];
        assert_pools(&pools, 11, |scenario| scenario.class_path(class_path));
    }
}
