//! The totals in Prometheus's text format.

use std::io::{self, Write};

use evtrace_format::Labels;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType,
};
use prometheus::{Encoder, TextEncoder};

use super::batch::{BUCKETS_NS, Lengths};
use super::totals::{Account, OTHER, Status, Totals};

/// The media type of what [`write_metrics`] writes.
pub const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Writes every metric.
pub fn write_metrics(totals: &Totals, out: &mut impl Write) -> io::Result<()> {
    let accounts = || totals.accounts.values();
    let each = |metric: fn(&Account) -> Metric| -> Vec<Metric> {
        accounts()
            .map(|account| labelled(metric(account), &account.labels, &[]))
            .collect()
    };
    let lengths = accounts().flat_map(|account| {
        account.lengths.iter().map(|(kind, lengths)| {
            labelled(
                histogram(lengths),
                &account.labels,
                &[("kind", kind.as_str())],
            )
        })
    });
    let costs = accounts().flat_map(|Account { labels, costs, .. }| {
        [
            ("background", costs.background_ns),
            ("probes", costs.probes_ns),
        ]
        .map(|(part, ns)| labelled(counter(seconds(ns)), labels, &[("part", part)]))
    });

    let families = [
        (
            "evtrace_blocked_seconds_total",
            "Time that threads waited, by what they waited for and the method that made them wait.",
            MetricType::COUNTER,
            blocked(totals),
        ),
        (
            "evtrace_wait_seconds",
            "The lengths of the waits that are over.",
            MetricType::HISTOGRAM,
            lengths.collect(),
        ),
        (
            "evtrace_deadlocks",
            "Deadlocks that stand now.",
            MetricType::GAUGE,
            each(|account| standing(account, |status| status.deadlocks)),
        ),
        (
            "evtrace_stuck_waits",
            "Locks, pools and results that threads are stuck on now, other than in a deadlock.",
            MetricType::GAUGE,
            each(|account| standing(account, |status| status.stuck)),
        ),
        (
            "evtrace_recordings",
            "Recordings whose traces are growing.",
            MetricType::GAUGE,
            each(|account| standing(account, |_| 1)),
        ),
        (
            "evtrace_incomplete_recordings",
            "Those of them that cannot see some kind of contention.",
            MetricType::GAUGE,
            each(|account| standing(account, |status| status.is_incomplete.into())),
        ),
        (
            "evtrace_damaged_recordings_total",
            "Recordings that are damaged, or that stopped at maxsize or a fault.",
            MetricType::COUNTER,
            each(|account| counter(account.costs.damaged as f64)),
        ),
        (
            "evtrace_lost_events_total",
            "Events that the agent dropped.",
            MetricType::COUNTER,
            each(|account| counter(account.costs.lost_events as f64)),
        ),
        (
            "evtrace_agent_cpu_seconds_total",
            "Processor time of the agent's own threads, and of its probes on the application's.",
            MetricType::COUNTER,
            costs.collect(),
        ),
        (
            "evtrace_unreadable_files",
            "Files in the folder that may be traces and cannot be read.",
            MetricType::GAUGE,
            vec![gauge(totals.unreadable_files as u64)],
        ),
    ];
    // The format has no way to write a family without series.
    for (name, help, kind, metrics) in families.into_iter().filter(|each| !each.3.is_empty()) {
        let mut family = MetricFamily::default();
        family.set_name(name.to_owned());
        family.set_help(help.to_owned());
        family.set_field_type(kind);
        family.set_metric(metrics);
        (TextEncoder::new().encode(&[family], out)).map_err(io::Error::other)?;
    }
    Ok(())
}

fn blocked(totals: &Totals) -> Vec<Metric> {
    let own = (totals.blocked.entries.iter()).map(|((subject, cause), (amount, ()))| {
        let (lock, account) = (&subject.lock, &totals.accounts[&subject.source]);
        let values = [subject.kind.as_str(), &lock.name, &lock.class, &**cause];
        (&account.labels, values, amount.ns)
    });
    // Also while it is 0: a sum over a quiet JVM is then 0, and not missing.
    let other = (totals.accounts.values()).map(|each| (&each.labels, [OTHER; 4], each.other_ns));
    let mut series: Vec<_> = own.chain(other).collect();
    series.sort_unstable();
    let metric = |(labels, [kind, lock, class, cause], ns): (&_, [&str; 4], u64)| {
        let own = [
            ("kind", kind),
            ("lock", lock),
            ("lock_class", class),
            ("cause", cause),
        ];
        labelled(counter(seconds(ns)), labels, &own)
    };
    (series.into_iter())
        .map(|(labels, values, ns)| metric((&**labels, values, ns)))
        .collect()
}

fn labelled(mut metric: Metric, labels: &Labels, own: &[(&str, &str)]) -> Metric {
    let labels = labels.iter().map(|(name, value)| (&**name, &**value));
    let pairs = labels.chain(own.iter().copied()).map(|(name, value)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.to_owned());
        pair.set_value(value.to_owned());
        pair
    });
    metric.set_label(pairs.collect());
    metric
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

fn counter(value: f64) -> Metric {
    let (mut metric, mut counter) = (Metric::default(), Counter::default());
    counter.set_value(value);
    metric.set_counter(counter);
    metric
}

fn gauge(value: u64) -> Metric {
    let mut gauge = Gauge::default();
    gauge.set_value(value as f64);
    Metric::from_gauge(gauge)
}

/// A sum over the recordings that are under way.
fn standing(account: &Account, value: fn(&Status) -> u64) -> Metric {
    gauge(account.statuses.iter().map(value).sum())
}

fn histogram(lengths: &Lengths) -> Metric {
    let (mut metric, mut histogram, mut so_far) = (Metric::default(), Histogram::default(), 0);
    let buckets = BUCKETS_NS.iter().zip(lengths.counts).map(|(&most, count)| {
        let mut bucket = Bucket::default();
        so_far += count;
        bucket.set_upper_bound(seconds(most));
        bucket.set_cumulative_count(so_far);
        bucket
    });
    histogram.set_bucket(buckets.collect());
    histogram.set_sample_count(lengths.counts.iter().sum());
    histogram.set_sample_sum(seconds(lengths.ns));
    metric.set_histogram(histogram);
    metric
}
