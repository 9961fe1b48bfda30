//! Writes small traces by hand. Times are microseconds from the start of the recording.
//!
//! A stack is its frames from the root, joined by `;`. A frame that ends in `*` is within
//! `synchronized`, one that ends in `@7` has that bytecode index, and `AQS` is short for `AbstractQueuedSynchronizer` with its package.

use std::collections::HashMap;
use std::io::Cursor;

use evtrace_analysis::{Analysis, Analyzer, Aspect, Filter, FilterError, Grouping, Sink};
use evtrace_format::*;

pub const START_NS: u64 = 1_000_000_000;
const AQS: &str = "java.util.concurrent.locks.AbstractQueuedSynchronizer";
const SUPPORT: &str = "java.util.concurrent.locks.LockSupport";

#[derive(Default)]
pub struct Script {
    pub header: Header,
    definitions: Vec<Definition>,
    events: Vec<Event>,
    ids: HashMap<(char, String), u32>,
    now: u64,
}

impl Script {
    pub fn at(&mut self, micros: u64) -> &mut Self {
        self.now = micros;
        self
    }

    pub fn nanos(micros: u64) -> Nanos {
        Nanos(START_NS + micros * 1000)
    }

    /// The number of a name, and whether it is new.
    fn id(&mut self, sort: char, name: &str) -> (u32, bool) {
        let next = self.ids.len() as u32 + 1;
        let id = *self.ids.entry((sort, name.to_owned())).or_insert(next);
        (id, id == next)
    }

    /// A name that starts with `virtual` makes a virtual thread without a name.
    pub fn thread(&mut self, name: &str) -> ThreadId {
        let (id, new) = self.id('t', name);
        let id = ThreadId::new(id.into()).unwrap();
        if new {
            let is_virtual = name.starts_with("virtual");
            let name = if is_virtual { "" } else { name }.to_owned();
            self.definitions
                .push(Definition::Thread(id, ThreadDef { name, is_virtual }));
        }
        id
    }

    pub fn lock(&mut self, class: &str, kind: LockKind) -> LockId {
        let id = LockId::new(self.id('l', &self.ids.len().to_string()).0.into()).unwrap();
        self.definitions.push(Definition::Lock(
            id,
            LockDef {
                class: class.to_owned(),
                kind,
            },
        ));
        id
    }

    pub fn text(&mut self, text: &str) -> TextId {
        let (id, new) = self.id('x', text);
        let id = TextId::new(id).unwrap();
        if new {
            self.definitions.push(Definition::Text(id, text.to_owned()));
        }
        id
    }

    pub fn stack(&mut self, frames: &str) -> Option<StackId> {
        let (id, new) = self.id('s', frames);
        let id = StackId::new(id).filter(|_| !frames.is_empty())?;
        if new {
            let frames = frames
                .replace("AQS", AQS)
                .rsplit(';')
                .map(|frame| self.frame(frame))
                .collect();
            self.definitions
                .push(Definition::Stack(id, StackDef { frames, cut: false }));
        }
        Some(id)
    }

    fn frame(&mut self, frame: &str) -> Frame {
        let (frame, bci) = frame.split_once('@').unwrap_or((frame, "0"));
        let name = frame.trim_end_matches('*');
        let (id, new) = self.id('m', name);
        let (method, class) = (MethodId::new(id).unwrap(), ClassId::new(id).unwrap());
        if new {
            let (class_name, name) = name.rsplit_once('.').unwrap();
            let file = format!("{}.java", class_name.rsplit('.').next().unwrap());
            self.definitions.push(Definition::Class(
                class,
                ClassDef {
                    name: class_name.to_owned(),
                    file,
                    origin: String::new(),
                },
            ));
            let definition = MethodDef {
                class,
                name: name.to_owned(),
                signature: "()V".to_owned(),
            };
            self.definitions
                .push(Definition::Method(method, definition));
        }
        let monitor = if frame.ends_with('*') {
            MonitorUse::Inside { line: 10 }
        } else {
            MonitorUse::None
        };
        Frame {
            method,
            bci: bci.parse().unwrap(),
            line: 12,
            monitor,
        }
    }

    pub fn event(&mut self, thread: &str, kind: EventKind) {
        let thread = Some(self.thread(thread));
        self.events.push(Event {
            time: Self::nanos(self.now),
            thread,
            kind,
        });
    }

    pub fn vm(&mut self, kind: EventKind) {
        self.events.push(Event {
            time: Self::nanos(self.now),
            thread: None,
            kind,
        });
    }

    pub fn enter(&mut self, thread: &str, lock: LockId, stack: &str, owner: Option<&str>) {
        let (stack, owner) = (self.stack(stack), owner.map(|owner| self.thread(owner)));
        self.event(
            thread,
            EventKind::MonitorEnter {
                lock,
                stack,
                owner,
                flags: WaitFlags::NONE,
            },
        );
    }

    pub fn entered(&mut self, thread: &str, lock: LockId) {
        self.event(thread, EventKind::MonitorEntered { lock, slept: None });
    }

    pub fn exit(&mut self, thread: &str, lock: LockId, stack: &str) {
        self.exit_at(thread, lock, stack, 0);
    }

    /// Any site but 0 is a place in code compiled before an attach.
    pub fn exit_at(&mut self, thread: &str, lock: LockId, stack: &str, uncertain_site: u32) {
        let stack = self.stack(stack);
        self.event(
            thread,
            EventKind::MonitorExit {
                lock,
                stack,
                uncertain_site,
            },
        );
    }

    pub fn wait(&mut self, thread: &str, lock: LockId, stack: &str) {
        let stack = self.stack(&format!("{stack};java.lang.Object.wait"));
        self.event(
            thread,
            EventKind::MonitorWait {
                lock,
                stack,
                timeout: Nanos(0),
                flags: WaitFlags::NONE,
            },
        );
    }

    pub fn waited(&mut self, thread: &str, lock: LockId) {
        self.event(
            thread,
            EventKind::MonitorWaited {
                lock,
                timed_out: false,
            },
        );
    }

    pub fn notify(&mut self, thread: &str, lock: LockId, stack: &str) {
        let stack = self.stack(&format!("{stack};java.lang.Object.notify"));
        self.event(
            thread,
            EventKind::MonitorNotify {
                lock,
                stack,
                all: false,
            },
        );
    }

    pub fn signal(&mut self, thread: &str, target: &str, lock: LockId, stack: &str) {
        let stack = self.stack(&format!("{stack};AQS$ConditionObject.signal"));
        let target = self.thread(target);
        self.event(
            thread,
            EventKind::ConditionSignal {
                lock,
                target,
                stack,
            },
        );
    }

    pub fn sleep(&mut self, thread: &str, stack: &str) {
        let stack = self.stack(&format!("{stack};java.lang.Thread.sleep"));
        self.event(
            thread,
            EventKind::SleepBegin {
                stack,
                timeout: Nanos(0),
            },
        );
    }

    pub fn return_site(&mut self, stack: &str, frame: Option<u32>) {
        let stack = self.stack(stack).unwrap();
        self.vm(EventKind::ReturnSite { stack, frame });
    }

    pub fn release_site(&mut self, stack: &str, frame: Option<u32>) {
        let stack = self.stack(stack).unwrap();
        self.vm(EventKind::ReleaseSite { stack, frame });
    }

    /// Drops the events of a time, as an agent without buffers does.
    pub fn lose(&mut self, from: u64, until: u64) {
        let (count, until) = (self.events.len(), Self::nanos(until));
        self.events
            .retain(|event| !(Self::nanos(from)..=until).contains(&event.time));
        let count = (count - self.events.len()) as u64;
        self.at(from).vm(EventKind::Lost { count, until });
    }

    /// The whole stack of a park from `stack`.
    pub fn parking(stack: &str) -> String {
        format!("{stack};{SUPPORT}.park;jdk.internal.misc.Unsafe.park")
    }

    /// A park whose `stack` ends in the synchronizer.
    pub fn park_with(
        &mut self,
        thread: &str,
        lock: LockId,
        stack: &str,
        timeout_micros: u64,
        flags: WaitFlags,
    ) {
        let stack = self.stack(&Self::parking(stack));
        self.event(
            thread,
            EventKind::ParkBegin {
                lock: Some(lock),
                stack,
                owner: None,
                timeout: timeout_micros * 1000,
                flags,
            },
        );
    }

    pub fn park(&mut self, thread: &str, lock: LockId, stack: &str) {
        self.park_with(
            thread,
            lock,
            &format!("{stack};AQS.acquire"),
            0,
            WaitFlags::NONE,
        );
    }

    pub fn park_again(&mut self, thread: &str, lock: LockId, stack: &str) {
        self.park_with(
            thread,
            lock,
            &format!("{stack};AQS.acquire"),
            0,
            WaitFlags::AGAIN,
        );
    }

    pub fn woke(&mut self, thread: &str) {
        self.event(
            thread,
            EventKind::ParkEnd {
                interrupted: false,
                owned: false,
            },
        );
    }

    pub fn unpark(&mut self, thread: &str, target: &str, lock: LockId, stack: &str) {
        let (target, stack) = (
            self.thread(target),
            self.stack(&format!("{stack};{SUPPORT}.unpark")),
        );
        self.event(
            thread,
            EventKind::Unpark {
                target,
                lock: Some(lock),
                stack,
            },
        );
    }

    pub fn unlock(&mut self, thread: &str, target: &str, lock: LockId, stack: &str) {
        self.unpark(thread, target, lock, &format!("{stack};AQS.release"));
    }

    /// A read of the owner.
    pub fn read(&mut self, lock: LockId, owner: Option<&str>) {
        let owner = owner.map_or(Owner::Free, |owner| Owner::Running(self.thread(owner)));
        self.read_as(lock, owner);
    }

    pub fn read_as(&mut self, lock: LockId, owner: Owner) {
        self.vm(EventKind::HolderSample {
            lock,
            owner,
            stack: None,
            source: SampleSource::Read,
            uncertain_frames: 0,
            finer_stack: None,
        });
    }

    pub fn sample(&mut self, lock: LockId, owner: &str, stack: &str, source: SampleSource) {
        self.stack_sample(lock, owner, stack, source, 0, None);
    }

    /// A signal's sample in code compiled before an attach, of which the top `frames` are.
    pub fn claim(&mut self, lock: LockId, owner: &str, stack: &str, frames: u32) {
        self.stack_sample(lock, owner, stack, SampleSource::Signal, frames, None);
    }

    /// A signal's sample with the stacks of a safepoint ahead and of the very instruction.
    pub fn fine_sample(&mut self, lock: LockId, owner: &str, ahead: &str, finer: &str) {
        let finer = self.stack(finer);
        self.stack_sample(lock, owner, ahead, SampleSource::Signal, 0, finer);
    }

    fn stack_sample(
        &mut self,
        lock: LockId,
        owner: &str,
        stack: &str,
        source: SampleSource,
        uncertain_frames: u32,
        finer_stack: Option<StackId>,
    ) {
        let (owner, stack) = (Owner::Running(self.thread(owner)), self.stack(stack));
        self.vm(EventKind::HolderSample {
            lock,
            owner,
            stack,
            source,
            uncertain_frames,
            finer_stack,
        });
    }

    pub fn marker(&mut self, name: &str) {
        let name = self.text(name);
        self.vm(EventKind::Marker { name });
    }

    /// Analyses the script as a trace that ends at the time last given to [`Self::at`].
    pub fn analyze<S: Sink>(&self, filter: Filter, sink: S) -> Result<(Analysis, S), FilterError> {
        let header = Header {
            start_ns: START_NS,
            ..self.header.clone()
        };
        let mut writer = TraceWriter::new(Vec::new(), &header).unwrap();
        self.definitions
            .iter()
            .for_each(|definition| writer.define(definition));
        let mut events = self.events.clone();
        events.sort_by_key(|event| event.time);
        for chunk in events.chunks(50_000) {
            writer.append(chunk);
            writer.flush(chunk[chunk.len() - 1].time).unwrap();
        }
        let bytes = writer
            .finish(EndReason::VmExit, Self::nanos(self.now))
            .unwrap();
        let mut analyzer = Analyzer::new(filter, sink);
        analyzer.read(
            &mut open_stream("script", Cursor::new(bytes)).unwrap(),
            |_| {},
        );
        analyzer.finish()
    }

    /// The rows by `aspects` as `key | key = microseconds`, the largest first.
    pub fn rows_with(&self, aspects: &str, filter: Filter) -> Vec<String> {
        let aspects: Vec<Aspect> = aspects
            .split(',')
            .map(|aspect| aspect.parse().unwrap())
            .collect();
        let (analysis, grouping) = self.analyze(filter, Grouping::new(&aspects)).unwrap();
        let rows = grouping.rows(&analysis.tables).into_iter();
        rows.map(|row| {
            let inferred = if row.is_inferred() { " inferred" } else { "" };
            format!(
                "{} = {}{inferred}",
                row.key.join(" | "),
                row.blocked_ns / 1000
            )
        })
        .collect()
    }

    pub fn rows(&self, aspects: &str) -> Vec<String> {
        self.rows_with(aspects, Filter::default())
    }

    pub fn summary(&self) -> evtrace_analysis::Summary {
        self.analyze(Filter::default(), ()).unwrap().0.summary
    }
}

/// A script with one monitor.
pub fn monitor() -> (Script, LockId) {
    let mut script = Script::default();
    let lock = script.lock("shop.Cart", LockKind::Monitor);
    (script, lock)
}

/// A script with one `ReentrantLock`.
pub fn reentrant() -> (Script, LockId) {
    let mut script = Script::default();
    let lock = script.lock(
        "java.util.concurrent.locks.ReentrantLock$NonfairSync",
        LockKind::Reentrant,
    );
    (script, lock)
}
