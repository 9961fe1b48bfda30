//! What is written is what is read.

use std::collections::BTreeMap;

use evtrace_format::*;
use proptest::prelude::*;

use crate::samples::*;

/// A thread, the time since the previous event, and whether the writer drains or flushes after it.
fn steps() -> impl Strategy<Value = Vec<(u64, u64, EventKind, u8)>> {
    let gap = prop_oneof![
        1..300u64,
        1..100_000u64,
        (1u64 << 24) - 2..(1 << 24) + 2,
        1..1u64 << 40
    ];
    prop::collection::vec((0..5u64, gap, any_kind(), 0..20u8), 0..300)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn events_come_back_in_time_order_however_the_buffers_were_drained(steps in steps()) {
        let mut writer = writer();
        let mut buffers: BTreeMap<u64, Vec<Event>> = BTreeMap::new();
        let mut expected = Vec::new();
        let mut now = 0;
        for (thread, gap, kind, action) in steps {
            now += gap;
            expected.push(event(now, thread, kind));
            buffers.entry(thread).or_default().push(event(now, thread, kind));
            if action < 4 {
                writer.append(&buffers.remove(&thread).unwrap());
            }
            if action == 0 {
                let oldest = buffers.values().map(|buffer| buffer[0].time).min();
                writer.flush(oldest.unwrap_or(Nanos(now))).unwrap();
                writer.next_epoch();
            }
        }
        buffers.values().for_each(|buffer| writer.append(buffer));

        let (events, outcome) = read(&writer.finish(EndReason::Stopped, Nanos(now + 5)).unwrap());
        prop_assert_eq!(events, expected);
        let reason = Some(EndReason::Stopped);
        prop_assert_eq!(outcome, Outcome { complete: true, shortfalls: vec![], end: Nanos(now + 5), reason, warnings: vec![] });
    }

    #[test]
    fn definitions_come_back(id in 1..=u32::MAX, one in ".*", other in ".*", frames in prop::collection::vec(any::<(i32, u32, bool)>(), 0..40), flag: bool) {
        let (thread_id, lock_id) = (ThreadId::new(u64::from(id) << 20).unwrap(), LockId::new(u64::from(id) << 30).unwrap());
        let (stack_id, method_id) = (StackId::new(id).unwrap(), MethodId::new(id).unwrap());
        let (class_id, text_id) = (ClassId::new(id).unwrap(), TextId::new(id).unwrap());
        let frames = frames.into_iter().map(|(bci, line, inside)| {
            let monitor = if inside { MonitorUse::Inside { line: line / 2 } } else { MonitorUse::None };
            Frame { method: method_id, bci, line, monitor }
        });
        let thread = ThreadDef { name: one.clone(), is_virtual: flag };
        let lock = LockDef { class: other.clone(), kind: if flag { LockKind::Idle } else { LockKind::Monitor } };
        let stack = StackDef { frames: frames.collect(), cut: flag };
        let method = MethodDef { class: class_id, name: one.clone(), signature: other.clone() };
        let class = ClassDef { name: one.clone(), file: other, origin: one.clone() };

        let mut writer = writer();
        writer.define(&Definition::Thread(thread_id, thread.clone()));
        writer.define(&Definition::Lock(lock_id, lock.clone()));
        writer.define(&Definition::Stack(stack_id, stack.clone()));
        writer.define(&Definition::Method(method_id, method.clone()));
        writer.define(&Definition::Class(class_id, class.clone()));
        writer.define(&Definition::Text(text_id, one.clone()));
        let mut recording = open_bytes(&finished(writer)).unwrap();
        drain(&mut recording);

        let definitions = recording.definitions();
        prop_assert_eq!(definitions.thread(thread_id), Some(std::borrow::Cow::Borrowed(&thread)));
        prop_assert_eq!(definitions.lock(lock_id), Some(&lock));
        prop_assert_eq!(definitions.stack(stack_id), Some(stack));
        prop_assert_eq!(definitions.method(method_id), Some(&method));
        prop_assert_eq!(definitions.class(class_id), Some(&class));
        prop_assert_eq!(definitions.text(text_id), Some(&*one));
    }
}

#[test]
fn a_flush_larger_than_a_chunk_comes_back() {
    let repeated = (0..150_000).map(|time| event(time, 1, EventKind::SleepEnd));
    let distinct = (150_000..170_000).map(|time| event(time, time, EventKind::ThreadStart));
    let events: Vec<_> = repeated.chain(distinct).collect();
    let mut writer = writer();
    writer.append(&events);
    assert!(read(&finished(writer)).0 == events);
}

#[test]
fn the_header_comes_back() {
    let mechanisms = vec![Mechanism {
        name: "parks".into(),
        off: Some("no".into()),
        blind_to: "locks".into(),
    }];
    let header = Header {
        recording: u64::MAX,
        program: "\"\n\u{1F512}".into(),
        mechanisms,
        ..header(0, 0)
    };
    let bytes = finished(TraceWriter::new(Vec::new(), &header).unwrap());
    assert_eq!(open_bytes(&bytes).unwrap().header(), &header);
}

#[test]
fn the_writer_counts_pending_and_written_bytes() {
    let mut writer = writer();
    writer.append(&[event(1, 1, EventKind::SleepEnd)]);
    assert!(writer.pending_bytes() > 0);
    writer.flush(Nanos(2)).unwrap();
    assert_eq!(writer.pending_bytes(), 0);

    let busy = writer.bytes_written();
    writer.flush(Nanos(3)).unwrap();
    let idle = writer.bytes_written() as usize;
    assert_eq!(idle - busy as usize, crate::forge::HEAD_LEN);
    assert_eq!(
        problems(&read(&finished(writer)[..idle]).1),
        [Problem::NoEnd]
    );
}

#[test]
fn an_event_names_every_id_that_it_uses() {
    let kind = EventKind::MonitorEnter {
        lock: LockId::new(2).unwrap(),
        stack: StackId::new(3),
        owner: ThreadId::new(4),
        flags: WaitFlags::NONE,
    };
    let mut seen = Vec::new();
    event(0, 1, kind).references(|id| seen.push(id.to_string()));
    assert_eq!(seen, ["thread 1", "lock 2", "stack 3", "thread 4"]);
}
