//! Time ranges and patterns.

use evtrace_analysis::{Filter, FilterError, Pattern};
use evtrace_format::{EventKind, LockKind};

use crate::script::{Script, monitor};

fn two_locks() -> Script {
    let (mut s, cart) = monitor();
    let pool = s.lock("db.Pool", LockKind::ClassMonitor);
    s.header.start_unix_ns = 86_400_000_000_000;
    s.at(0)
        .enter("web-1", cart, "Web.serve;shop.Cart.total*", None);
    s.at(400).marker("warm");
    s.at(1000).exit("batch", cart, "Job.run;shop.Cart.add*");
    s.at(1010).entered("web-1", cart);
    s.at(2000)
        .enter("web-10", pool, "Web.serve;db.Pool.take*", None);
    s.at(2100).marker("done");
    s.at(2300).exit("web-1", pool, "Web.serve;db.Pool.grow*");
    s.at(2320).entered("web-10", pool);
    s
}

fn range(from: &str, to: &str) -> Filter {
    Filter {
        from: from.parse().ok(),
        to: to.parse().ok(),
        ..Filter::default()
    }
}

fn patterns(pattern: &str) -> Vec<Pattern> {
    vec![pattern.parse().unwrap()]
}

#[test]
fn offsets_wall_times_and_markers_clip_the_waits_that_cross_them() {
    for filter in [
        range("warm", "done"),
        range("400us", "2.1ms"),
        range("1970-01-02T00:00:00.0004Z", "done"),
    ] {
        let s = two_locks();
        assert_eq!(
            s.analyze(filter.clone(), ()).unwrap().0.summary.duration_ns,
            1_700_000
        );
        assert_eq!(
            s.rows_with("lock-class", filter),
            ["shop.Cart = 610", "db.Pool.class = 100"]
        );
    }
}

#[test]
fn a_range_that_selects_nothing_is_an_error() {
    let error = |from, to| two_locks().analyze(range(from, to), ()).err();
    assert_eq!(
        error("wram", "done"),
        Some(FilterError::NoMarker("wram".into()))
    );
    assert_eq!(
        error("done", "warm"),
        Some(FilterError::NoMarker("warm".into()))
    );
    assert_eq!(error("5s", "6s"), Some(FilterError::EmptyRange));
}

#[test]
fn threads_and_lock_classes_select_whole_waits() {
    let (s, all) = (two_locks(), Filter::default);
    assert_eq!(
        s.rows_with(
            "waiter-thread",
            Filter {
                threads: patterns("web-1"),
                ..all()
            }
        ),
        ["web-1 = 1010"]
    );
    assert_eq!(
        s.rows_with(
            "waiter-thread",
            Filter {
                lock_classes: patterns("db"),
                ..all()
            }
        ),
        ["web-10 = 320"]
    );
}

#[test]
fn frames_select_by_the_waiters_or_the_holders_stack() {
    let (s, all) = (two_locks(), Filter::default);
    assert_eq!(
        s.rows_with(
            "holder-method",
            Filter {
                include: patterns("Job.run"),
                ..all()
            }
        ),
        ["shop.Cart.add = 1000"]
    );
    let filter = Filter {
        include: patterns("Web"),
        exclude: patterns("Cart.*"),
        ..all()
    };
    assert_eq!(
        s.rows_with("holder-method", filter),
        ["db.Pool.grow = 300", "[hand-off] = 20"]
    );
}

#[test]
fn samples_of_spinning_are_summed_apart_from_waits_and_filtered_like_them() {
    let (mut s, cart) = monitor();
    let pool = s.lock("db.Pool", LockKind::Monitor);
    for (time, thread, lock, micros) in [
        (10, "web", cart, 1),
        (20, "job", cart, 2),
        (30, "web", pool, 4),
    ] {
        let weight = evtrace_format::Nanos(micros * 1000);
        s.at(time)
            .event(thread, EventKind::MonitorSpin { lock, weight });
    }
    s.at(40).marker("done");
    let spinning = |change: fn(&mut Filter)| {
        let mut filter = Filter::default();
        change(&mut filter);
        let summary = s.analyze(filter, ()).unwrap().0.summary;
        assert_eq!((summary.waits, summary.blocked_ns), (0, 0));
        summary.spinning_ns / 1000
    };
    assert_eq!(spinning(|_| {}), 7);
    assert_eq!(spinning(|filter| *filter = range("15us", "done")), 6);
    assert_eq!(spinning(|filter| filter.threads = patterns("web")), 5);
    assert_eq!(
        spinning(|filter| filter.lock_classes = patterns("shop.Cart")),
        3
    );
    assert_eq!(spinning(|filter| filter.exclude = patterns("Job")), 0);
    assert_eq!(spinning(|filter| filter.idle = true), 0);
}
