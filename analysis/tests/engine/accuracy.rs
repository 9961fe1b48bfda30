//! Blame against the simulator's truth, with the targets of `docs/reference/accuracy.md`.

use evtrace_analysis::{Aspect, Filter, Grouping, Summary};

use crate::simulator::{Model, SITES, Sharing};

const SLOW: Model = Model {
    sharing: Sharing::Exclusive,
    threads: 6,
    holds: [300, 900, 2700],
    think: 300,
    wake_up: 80,
    barging: false,
    sleeps: false,
    duration: 3_000_000,
    loss: None,
};

const HOT: Model = Model {
    threads: 8,
    holds: [2, 6, 18],
    think: 4,
    wake_up: 200,
    barging: true,
    duration: 4_000_000,
    ..SLOW
};

const POOL: Model = Model {
    sharing: Sharing::Permits(3),
    threads: 10,
    holds: [1000, 9000, 90_000],
    think: 2000,
    barging: true,
    duration: 30_000_000,
    ..SLOW
};

/// Each site's share of the holders' time must be within `points` of the truth, hand-off within 5,
/// and the total within 15%, for each of some seeds.
#[track_caller]
fn assert_within(points: f64, model: Model) -> Summary {
    let summaries = (1..=3).map(|seed| {
        let run = model.run(seed);
        let by_method = Grouping::new(&[Aspect::HolderMethod]);
        let (analysis, grouping) = run.script.analyze(Filter::default(), by_method).unwrap();
        let rows = grouping.rows(&analysis.tables);
        let reported = |key: &str| {
            let row = rows.iter().find(|row| row.key[0] == key);
            row.map_or(0.0, |row| row.blocked_ns as f64 / 1000.0)
        };
        let (total, true_total) = (
            analysis.summary.blocked_ns as f64 / 1000.0,
            run.truth.values().sum::<f64>(),
        );
        let (hand_off, true_hand_off) = (
            reported("[hand-off]"),
            run.truth.get("[hand-off]").copied().unwrap_or(0.0),
        );
        let rows: Vec<_> = rows
            .iter()
            .map(|row| (&row.key[0], row.blocked_ns / 1000))
            .collect();
        let context = format!("seed {seed}: {rows:?}, truly {:.0?}", run.truth);
        assert!((total / true_total - 1.0).abs() <= 0.15, "{context}");
        assert!(
            (hand_off / total - true_hand_off / true_total).abs() <= 0.05,
            "{context}"
        );
        assert!(reported("[unknown]") <= 0.05 * total, "{context}");
        for site in SITES {
            let share = reported(site) / (total - hand_off - reported("[unknown]"));
            let error = 100.0 * (share - run.truth[site] / (true_total - true_hand_off));
            assert!(
                error.abs() <= points,
                "{site} is {error:.1} points off with {context}"
            );
        }
        analysis.summary
    });
    summaries.reduce(|_, last| last).unwrap()
}

#[test]
fn a_slow_fair_lock() {
    assert_within(1.5, SLOW);
}

#[test]
fn a_slow_lock_whose_waiters_are_passed() {
    assert_within(
        1.5,
        Model {
            barging: true,
            ..SLOW
        },
    );
}

/// Whole holds then fit between two events, as on a hot lock.
#[test]
fn a_slow_lock_whose_waiters_wake_later_than_its_short_holds_end() {
    assert_within(
        5.0,
        Model {
            barging: true,
            wake_up: 600,
            ..SLOW
        },
    );
}

#[test]
fn a_read_write_lock() {
    assert_within(
        1.5,
        Model {
            sharing: Sharing::ReadWrite,
            ..SLOW
        },
    );
}

#[test]
fn a_single_permit() {
    assert_within(
        1.5,
        Model {
            sharing: Sharing::Permits(1),
            ..SLOW
        },
    );
}

#[test]
fn a_hot_lock_whose_releases_mostly_go_unseen() {
    let summary = assert_within(5.0, HOT);
    assert!(summary.statistical_ns > summary.blocked_ns / 2);
}

#[test]
fn a_hot_fair_lock_that_is_mostly_handed_off() {
    let summary = assert_within(
        5.0,
        Model {
            barging: false,
            wake_up: 20,
            duration: 300_000,
            ..HOT
        },
    );
    assert!(summary.handoff_ns > summary.blocked_ns / 2);
}

#[test]
fn a_pool_whose_holders_compute_or_sleep() {
    assert_within(3.0, POOL);
    assert_within(
        3.0,
        Model {
            sleeps: true,
            ..POOL
        },
    );
}

#[test]
fn a_pool_whose_threads_pause_long_between_holds() {
    assert_within(
        3.0,
        Model {
            think: 70_000,
            sleeps: true,
            ..POOL
        },
    );
}

#[test]
fn a_pool_over_several_rounds_of_the_analysis() {
    assert_within(
        3.0,
        Model {
            duration: 150_000_000,
            ..POOL
        },
    );
}

#[test]
fn lost_events_cost_their_own_time_and_are_counted() {
    for model in [SLOW, POOL] {
        let summary = assert_within(
            3.0,
            Model {
                loss: Some((1_000_000, 1_100_000)),
                ..model
            },
        );
        assert!(summary.lost_events > 0 && summary.deadlocks.is_empty());
    }
}
