//! A small trace, written without a JVM.

use std::fs;

use evtrace_format::*;
use evtrace_tests::Trace;
use tempfile::TempDir;

pub const HOSTILE: &str = "🔒\0;\n\\\"</script>\x1b[2J\u{9b}\u{2028}";
const MS: u64 = 1_000_000;

pub struct Sample {
    pub trace: Trace,
    _folder: TempDir,
}

impl Sample {
    pub fn new() -> Self {
        Self::of(&bytes())
    }

    pub fn of(bytes: &[u8]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("trace.bin");
        fs::write(&path, bytes).unwrap();
        Self {
            trace: Trace::at(path),
            _folder: folder,
        }
    }
}

/// `waiter` blocks on a `shop.Cart` that `holder` has, and is renamed. After the marker `warm`, it
/// parks until `holder` unparks it. An event comes every millisecond, and each in its own chunk.
pub fn bytes() -> Vec<u8> {
    let [waiter, holder] = [1, 2].map(|id| ThreadId::new(id).unwrap());
    let [cart, queue] = [1, 2].map(|id| LockId::new(id).unwrap());
    let [hostile, warm] = [1, 2].map(|id| TextId::new(id).unwrap());
    let [add, clear] = [1, 2].map(StackId::new);
    let class = ClassId::new(1).unwrap();

    let mut writer = TraceWriter::new(
        Vec::new(),
        &Header {
            pid: 42,
            ..Header::default()
        },
    )
    .unwrap();
    for (id, name) in [(waiter, "waiter"), (holder, "holder")] {
        writer.define(&Definition::Thread(
            id,
            ThreadDef {
                name: name.into(),
                is_virtual: id == waiter,
            },
        ));
    }
    for (id, class, kind) in [
        (cart, "shop.Cart", LockKind::Monitor),
        (queue, "shop.Queue", LockKind::Synchronizer),
    ] {
        writer.define(&Definition::Lock(
            id,
            LockDef {
                class: class.into(),
                kind,
            },
        ));
    }
    writer.define(&Definition::Text(hostile, HOSTILE.into()));
    writer.define(&Definition::Text(warm, "warm".into()));
    writer.define(&Definition::Class(
        class,
        ClassDef {
            name: "shop.Cart".into(),
            file: "Cart.java".into(),
            origin: String::new(),
        },
    ));
    for (id, name) in [(1, "add"), (2, "clear")] {
        let method = MethodId::new(id).unwrap();
        writer.define(&Definition::Method(
            method,
            MethodDef {
                class,
                name: name.into(),
                signature: "()V".into(),
            },
        ));
        let frames = vec![Frame {
            method,
            bci: 3,
            line: 10 * id,
            monitor: MonitorUse::Inside { line: 9 },
        }];
        writer.define(&Definition::Stack(
            StackId::new(id).unwrap(),
            StackDef { frames, cut: true },
        ));
    }

    let (flags, owner) = (WaitFlags::NONE, Some(holder));
    let events = [
        (
            Some(waiter),
            EventKind::MonitorEnter {
                lock: cart,
                stack: add,
                owner,
                flags,
            },
        ),
        (
            None,
            EventKind::HolderSample {
                lock: cart,
                owner: Owner::Resting(holder),
                stack: clear,
                source: SampleSource::Dump,
                uncertain_frames: 0,
                finer_stack: None,
            },
        ),
        (None, EventKind::MonitorDump),
        (
            Some(holder),
            EventKind::MonitorExit {
                lock: cart,
                stack: clear,
                uncertain_site: 0,
            },
        ),
        (
            Some(waiter),
            EventKind::MonitorEntered {
                lock: cart,
                slept: Some(true),
            },
        ),
        (Some(waiter), EventKind::ThreadNameChange { name: hostile }),
        (Some(holder), EventKind::Marker { name: warm }),
        (
            Some(waiter),
            EventKind::ParkBegin {
                lock: Some(queue),
                stack: add,
                owner,
                timeout: 50 * MS,
                flags,
            },
        ),
        (
            Some(holder),
            EventKind::Unpark {
                target: waiter,
                lock: Some(queue),
                stack: clear,
            },
        ),
        (
            Some(waiter),
            EventKind::ParkEnd {
                interrupted: false,
                owned: false,
            },
        ),
        (None, EventKind::VmEnd),
    ];
    for (millis, (thread, kind)) in (1..).zip(events) {
        writer.append(&[Event {
            time: Nanos(millis * MS),
            thread,
            kind,
        }]);
        writer.flush(Nanos(millis * MS)).unwrap();
    }
    writer.finish(EndReason::VmExit, Nanos(12 * MS)).unwrap()
}
