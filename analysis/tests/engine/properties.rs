//! What must hold for any trace, however little sense its events make.

use std::collections::HashSet;
use std::time::Duration;

use evtrace_analysis::{
    Analysis, Aspect, Blame, Filter, Grouping, Moment, Overview, Sink, Tables, Wait,
};
use evtrace_format::{EventKind, LockKind, Nanos, SampleSource, WaitFlags};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::script::Script;

const THREADS: [&str; 5] = ["a", "b", "c", "virtual1", "virtual2"];
const STACKS: [&str; 4] = ["T.run;A.x*", "T.run;A.y*;B.z*", "T.run;A.y", ""];
const KINDS: [LockKind; 5] = [
    LockKind::Monitor,
    LockKind::Reentrant,
    LockKind::ReadWrite,
    LockKind::ClassInit,
    LockKind::Idle,
];

/// The pause before it in microseconds, its sort, two threads, a lock, a stack and flags.
type Step = (u64, u8, usize, usize, usize, usize, u8);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let pause = prop_oneof![200 => 0..300u64, 4 => 0..3_000_000u64, 1 => Just(70_000_000)];
    let lock = prop_oneof![3 => 0..2usize, 1 => 0..KINDS.len()];
    let flags = prop_oneof![2 => 0..2u8, 1 => 0..64u8];
    prop::collection::vec(
        (
            pause,
            0..60u8,
            0..THREADS.len(),
            0..THREADS.len(),
            lock,
            0..STACKS.len(),
            flags,
        ),
        0..800,
    )
}

fn script(steps: &[Step]) -> Script {
    let mut s = Script::default();
    let locks = KINDS.map(|kind| s.lock("a.Lock", kind));
    let mut time = 0;
    for &(pause, sort, thread, other, lock, stack, flags) in steps {
        time += pause;
        let (thread, other, lock, frames) =
            (THREADS[thread], THREADS[other], locks[lock], STACKS[stack]);
        let (target, stack, flags) = (s.at(time).thread(other), s.stack(frames), WaitFlags(flags));
        let site = if frames.is_empty() { "T.run" } else { frames };
        match sort {
            0..6 => s.event(
                thread,
                EventKind::MonitorEnter {
                    lock,
                    stack,
                    owner: Some(target),
                    flags,
                },
            ),
            6..10 => s.entered(thread, lock),
            10..14 => s.exit_at(thread, lock, frames, flags.0.into()),
            14..20 => s.park_with(
                thread,
                lock,
                &format!("{site};AQS.acquire"),
                pause % 3,
                flags,
            ),
            20..24 => s.woke(thread),
            24..28 => s.unlock(thread, other, lock, site),
            28..30 => s.event(
                thread,
                EventKind::MonitorWait {
                    lock,
                    stack,
                    timeout: Nanos(0),
                    flags,
                },
            ),
            30..32 => s.waited(thread, lock),
            32..34 => s.event(
                thread,
                EventKind::MonitorNotify {
                    lock,
                    stack,
                    all: flags.0 == 1,
                },
            ),
            34 => s.event(
                thread,
                EventKind::ConditionSignal {
                    lock,
                    target,
                    stack,
                },
            ),
            35 => s.event(thread, EventKind::ThreadInterrupt { target }),
            36 => s.event(thread, EventKind::ThreadExit),
            37 if flags.0 == 0 => s.event(
                thread,
                EventKind::Lost {
                    count: 1,
                    until: Script::nanos(time + 200),
                },
            ),
            37 if flags.0 > 1 => s.vm(EventKind::Lost {
                count: 1,
                until: Script::nanos(time + 200),
            }),
            38 => s.vm(EventKind::GcStart),
            39 => s.vm(EventKind::GcFinish {
                used: 0,
                committed: 0,
            }),
            40..43 => s.claim(lock, other, frames, flags.0.into()),
            43 => s.fine_sample(
                lock,
                other,
                frames,
                STACKS[usize::from(flags.0) % STACKS.len()],
            ),
            44..46 => s.sample(lock, other, frames, SampleSource::Walk),
            _ => s.read(lock, Some(other).filter(|_| sort > 48)),
        }
    }
    s.at(time + 1000);
    s
}

/// Checks each wait, and sums them.
#[derive(Default)]
struct Audit {
    whole: bool,
    blocked_ns: u64,
}

impl Sink for Audit {
    fn wait(&mut self, wait: &Wait<'_>, _: &Tables) {
        assert_eq!(
            wait.parts.iter().map(|part| part.ns).sum::<u64>(),
            wait.blocked_ns
        );
        assert!(
            !self.whole || wait.blocked_ns == wait.end - wait.start,
            "{wait:#?}"
        );
        for part in wait.parts {
            assert!(wait.start <= part.start && part.end <= wait.end);
            let waits_for_itself = part
                .blame
                .holder()
                .is_some_and(|holder| holder.thread.id == wait.waiter.thread.id);
            assert!(!waits_for_itself || wait.waiter.kind.is_idle());
        }
        self.blocked_ns += wait.blocked_ns;
    }
}

fn offset(micros: u64) -> Option<Moment> {
    Some(Moment::Offset(Duration::from_micros(micros)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn blame_sums_to_blocked_time_under_any_grouping_and_filter(
        steps in steps(),
        aspects in prop::sample::subsequence(&Aspect::ALL[..], 1..5).prop_shuffle(),
        (idle, from, threads, include, exclude) in (any::<bool>(), 0..900u64, 0..2usize, 0..2usize, 0..2usize),
    ) {
        let patterns = |count, pattern: &str| vec![pattern.parse().unwrap(); count];
        let filter = Filter {
            idle,
            from: offset(from),
            threads: patterns(threads, "a"),
            include: patterns(include, "A.y"),
            exclude: patterns(exclude, "B.z"),
            ..Filter::default()
        };
        let audit = Audit { whole: include + exclude == 0, ..Audit::default() };
        let sink = (audit, (Grouping::new(&aspects), Overview::default()));
        let (analysis, (audit, (grouping, overview))) = script(&steps).analyze(filter, sink).unwrap();
        let (summary, rows) = (&analysis.summary, grouping.rows(&analysis.tables));
        prop_assert_eq!(audit.blocked_ns, summary.blocked_ns);
        prop_assert_eq!(rows.iter().map(|row| row.blocked_ns).sum::<u64>(), summary.blocked_ns);
        prop_assert_eq!(rows.iter().map(|row| &row.key).collect::<HashSet<_>>().len(), rows.len());
        let holders = overview.locks(&analysis.tables).into_iter().flat_map(|lock| lock.holders);
        prop_assert_eq!(holders.map(|holder| holder.blocked_ns).sum::<u64>(), summary.blocked_ns);
        if aspects.contains(&Aspect::HolderMethod) {
            let under = |key: &str| rows.iter().filter(|row| row.key.iter().any(|k| k == key)).map(|row| row.blocked_ns).sum::<u64>();
            prop_assert_eq!((under(Blame::HAND_OFF), under(Blame::UNKNOWN)), (summary.handoff_ns, summary.unknown_ns));
        }
    }

    #[test]
    fn merged_parts_give_the_rows_that_single_ones_do(
        steps in steps(),
        aspects in prop::sample::subsequence(&Aspect::ALL[..], 1..4),
    ) {
        let s = script(&steps);
        let totals = |analysis: Analysis, grouping: Grouping| -> Vec<_> {
            let rows = grouping.rows(&analysis.tables).into_iter();
            rows.map(|row| (row.key, [row.blocked_ns, row.waits, row.max_ns, row.gc_ns, row.safepoint_ns, row.inferred_ns])).collect()
        };
        let (merged, alone) = s.analyze(Filter::default(), Grouping::new(&aspects)).unwrap();
        let (single, (_, audited)) = s.analyze(Filter::default(), (Audit::default(), Grouping::new(&aspects))).unwrap();
        prop_assert_eq!(totals(merged, alone), totals(single, audited));
    }

    #[test]
    fn the_two_sides_of_any_moment_add_up(steps in steps(), share in 0.0..1.0) {
        let s = script(&steps);
        let moment = offset(1 + (steps.iter().map(|step| step.0).sum::<u64>() as f64 * share) as u64);
        let totals = |from, to| {
            let summary = s.analyze(Filter { from, to, ..Filter::default() }, ()).unwrap().0.summary;
            [summary.blocked_ns, summary.handoff_ns, summary.unknown_ns]
        };
        let (before, after) = (totals(None, moment.clone()), totals(moment, None));
        prop_assert_eq!([0, 1, 2].map(|index| before[index] + after[index]), totals(None, None));
    }
}
