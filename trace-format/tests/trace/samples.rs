//! Events, definitions and traces for the tests to work on.

use std::io::Cursor;

use evtrace_format::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2016),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn event(time: u64, thread: u64, kind: EventKind) -> Event {
    Event {
        time: Nanos(time),
        thread: ThreadId::new(thread),
        kind,
    }
}

pub fn header(recording: u64, part: u32) -> Header {
    Header {
        recording,
        part,
        pid: 7,
        program: "Main".into(),
        ..Header::default()
    }
}

pub fn writer() -> TraceWriter<Vec<u8>> {
    TraceWriter::new(Vec::new(), &header(1, 0)).unwrap()
}

pub fn finished(writer: TraceWriter<Vec<u8>>) -> Vec<u8> {
    writer.finish(EndReason::VmExit, Nanos(0)).unwrap()
}

pub fn open_bytes(bytes: &[u8]) -> Result<Recording, Error> {
    open_stream("t.bin", Cursor::new(bytes.to_vec()))
}

pub fn drain(recording: &mut Recording) -> Vec<Event> {
    std::iter::from_fn(|| recording.next_event()).collect()
}

pub fn read(bytes: &[u8]) -> (Vec<Event>, Outcome) {
    let mut recording = open_bytes(bytes).unwrap();
    (drain(&mut recording), recording.outcome())
}

pub fn problems(outcome: &Outcome) -> Vec<Problem> {
    outcome
        .warnings
        .iter()
        .map(|warning| warning.problem.clone())
        .collect()
}

/// Numbers of every encoded width.
pub fn number() -> impl Strategy<Value = u64> {
    prop_oneof![3 => 0..4u64, 2 => (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift), 1 => Just(u64::MAX)]
}

/// One event of every kind, with its fields made from `numbers`.
pub fn every_kind([a, b, c, d]: [u64; 4]) -> Vec<EventKind> {
    use EventKind::*;
    let (some_lock, stack, owner) = (LockId::new(a), StackId::new(b as u32), ThreadId::new(c));
    let lock = LockId::new(a.max(1)).unwrap();
    let target = ThreadId::new(c.max(1)).unwrap();
    let text = TextId::new((a as u32).max(1)).unwrap();
    let method = MethodId::new((a as u32).max(1)).unwrap();
    let (flags, yes, small) = (WaitFlags(b as u8), d % 2 == 1, c as u32);
    let holder = [
        Owner::Free,
        Owner::Unnamed,
        Owner::Running(target),
        Owner::Resting(target),
    ][d as usize % 4];
    let source = [
        SampleSource::Read,
        SampleSource::Signal,
        SampleSource::Walk,
        SampleSource::Dump,
    ][b as usize % 4];
    let mode = [SpanMode::OnThread, SpanMode::Detached, SpanMode::Test][d as usize % 3];
    let (span, id, frame) = (a, IdPiece([b, c, d]), yes.then_some(small));
    let (some_stack, until) = (StackId::new((b as u32).max(1)).unwrap(), Nanos(a));
    let loader_class = TextId::new(b as u32);
    vec![
        ThreadStart,
        ThreadExit,
        ThreadNameChange { name: text },
        ThreadInterrupt { target },
        SleepBegin {
            stack,
            timeout: Nanos(d),
        },
        SleepEnd,
        ParkBegin {
            lock: some_lock,
            stack,
            owner,
            timeout: d,
            flags,
        },
        ParkEnd {
            interrupted: yes,
            owned: yes,
        },
        Unpark {
            target,
            lock: some_lock,
            stack,
        },
        ConditionSignal {
            lock,
            target,
            stack,
        },
        MonitorEnter {
            lock,
            stack,
            owner,
            flags,
        },
        MonitorEntered {
            lock,
            slept: (b > 0).then_some(yes),
        },
        MonitorExit {
            lock,
            stack,
            uncertain_site: small,
        },
        MonitorWait {
            lock,
            stack,
            timeout: Nanos(d),
            flags,
        },
        MonitorWaited {
            lock,
            timed_out: yes,
        },
        MonitorNotify {
            lock,
            stack,
            all: yes,
        },
        MonitorInflate { class: text },
        MonitorDeflate { class: text },
        HolderSample {
            lock,
            owner: holder,
            stack,
            source,
            uncertain_frames: small,
            finer_stack: stack,
        },
        MonitorDump,
        SafepointBegin { operation: text },
        SafepointEnd {
            operation: text,
            operations: small,
        },
        GcStart,
        GcFinish {
            used: a,
            committed: b,
        },
        ClassLoad {
            class: text,
            loader: small,
            loader_class,
        },
        ClassUnload {
            class: text,
            loader: small,
            loader_class,
        },
        ClassLoaderUnload {
            loader: small,
            loader_class: text,
        },
        CompiledMethodLoad {
            method,
            address: b,
            size: small,
        },
        CompiledMethodUnload {
            method: MethodId::new(a as u32),
            address: b,
            size: small,
        },
        Marker { name: text },
        MetadataReset,
        Lost {
            count: a,
            until: Nanos(b),
        },
        Notice { text },
        AgentCost {
            background: Nanos(a),
            probes: Nanos(b),
            stack_hits: c,
            stack_misses: d,
        },
        VmEnd,
        ThreadFork { target },
        ThreadSample {
            stack,
            running: yes,
        },
        SharedHolder { lock, stack },
        PoolWorker {
            pool: lock,
            workers: small,
            queued: b,
            own_task: yes,
        },
        TaskRunner { runner: target },
        CarrierQueue {
            queued: a,
            carriers: small,
        },
        CarrierUse { stack, pinned: yes },
        ProcessStopped { until },
        ProcessorUse {
            until,
            used: Nanos(b),
            ready: Nanos(c),
            throttled: Nanos(d),
        },
        ReleaseSite {
            stack: some_stack,
            frame,
        },
        ReturnSite {
            stack: some_stack,
            frame,
        },
        MonitorSpin {
            lock,
            weight: Nanos(a),
        },
        Pinned { lock: Some(lock) },
        MechanismOff {
            mechanism: text,
            why: text,
        },
        VmEventsLost { count: 7 },
        SpanBegin {
            span,
            name: TextId::new(small.max(1)).unwrap(),
            id,
            mode,
        },
        SpanId { span, id },
        SpanName {
            span: d,
            name: text,
        },
        SpanEnter {
            span,
            since: Nanos(b),
            from: c,
        },
        SpanLeave { span },
        SpanEnd { span },
    ]
}

pub fn any_kind() -> impl Strategy<Value = EventKind> {
    (
        [number(), number(), number(), number()],
        any::<prop::sample::Index>(),
    )
        .prop_map(|(numbers, index)| *index.get(&every_kind(numbers)))
}
