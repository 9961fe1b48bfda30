//! Writes a trace one happening after another, on a clock of its own.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use evtrace_format::{
    ClassDef, ClassId, CodeList, Definition, EndReason, Event, EventKind, Frame, Header,
    LoadedClass, LockDef, LockId, LockKind, MethodDef, MethodId, MonitorUse, Nanos, Owner,
    SampleSource, StackDef, StackId, TextId, ThreadDef, ThreadId, TraceWriter, WaitFlags,
};

use crate::Trace;

const START_NS: u64 = 5_000_000_000;
const EVENTS_PER_FLUSH: usize = 50_000;

/// A thread at a locking frame.
#[derive(Clone, Copy)]
pub struct Party {
    /// The thread.
    pub thread: ThreadId,
    /// Its stack.
    pub stack: StackId,
}

/// A trace in the making.
pub struct Script {
    trace: Trace,
    writer: TraceWriter<BufWriter<File>>,
    header: Header,
    /// The definitions in this file, of which the first `lasting` go into the next too.
    definitions: Vec<Definition>,
    lasting: usize,
    events: Vec<Event>,
    now: u64,
    ids: u32,
    methods: HashMap<(String, String), MethodId>,
}

impl Script {
    /// Begins a trace of the program `program`.
    pub fn new(path: &Path, program: &str) -> Self {
        Self::with_header(path, program, |_| {})
    }

    /// The same, with a header that `edit` has changed.
    pub fn with_header(path: &Path, program: &str, edit: impl FnOnce(&mut Header)) -> Self {
        let mut header = Header {
            pid: 4242,
            program: program.to_owned(),
            vm_name: "Synthetic VM".to_owned(),
            start_ns: START_NS,
            start_unix_ns: 1_750_000_000_000_000_000,
            ..Header::default()
        };
        edit(&mut header);
        let file = BufWriter::new(File::create(path).unwrap());
        Self {
            trace: Trace::at(path),
            writer: TraceWriter::new(file, &header).unwrap(),
            header,
            definitions: Vec::new(),
            lasting: 0,
            events: Vec::new(),
            now: START_NS,
            ids: 0,
            methods: HashMap::new(),
        }
    }

    /// Defines a thread.
    pub fn thread(&mut self, name: &str) -> ThreadId {
        let id = ThreadId::new(self.next_id().into()).unwrap();
        self.define(Definition::Thread(
            id,
            ThreadDef {
                name: name.to_owned(),
                is_virtual: false,
            },
        ));
        id
    }

    /// Defines the monitor of an object.
    pub fn lock(&mut self, class: &str) -> LockId {
        let id = LockId::new(self.next_id().into()).unwrap();
        self.define(Definition::Lock(
            id,
            LockDef {
                class: class.to_owned(),
                kind: LockKind::Monitor,
            },
        ));
        id
    }

    /// Defines a stack of classes and methods from the root. All its frames are at `line`.
    pub fn stack(&mut self, methods: &[(&str, &str)], line: u32) -> StackId {
        self.stack_beyond(methods, &[], line)
    }

    /// The same for a thread that has gone on from its locking frame into `doing`.
    pub fn stack_beyond(
        &mut self,
        methods: &[(&str, &str)],
        doing: &[(&str, &str)],
        line: u32,
    ) -> StackId {
        let frames =
            (methods.iter().chain(doing))
                .rev()
                .enumerate()
                .map(|(depth, &(class, name))| Frame {
                    method: self.method(class, name),
                    bci: 0,
                    line,
                    monitor: if depth == doing.len() {
                        MonitorUse::Inside { line }
                    } else {
                        MonitorUse::None
                    },
                });
        let stack = StackDef {
            frames: frames.collect(),
            cut: false,
        };
        let id = StackId::new(self.next_id()).unwrap();
        self.define(Definition::Stack(id, stack));
        id
    }

    /// Defines a thread and its stack.
    pub fn party(&mut self, thread: &str, methods: &[(&str, &str)], line: u32) -> Party {
        Party {
            thread: self.thread(thread),
            stack: self.stack(methods, line),
        }
    }

    /// `waiter` blocks on `lock`, which `holder` has.
    pub fn block(&mut self, lock: LockId, holder: Party, waiter: Party) {
        let (stack, owner) = (Some(waiter.stack), Some(holder.thread));
        self.event(
            Some(waiter.thread),
            EventKind::MonitorEnter {
                lock,
                stack,
                owner,
                flags: WaitFlags::NONE,
            },
        );
    }

    /// One whole wait: `holder` lets go after `hold_ns`, and `waiter` wakes `handoff_ns` later.
    pub fn wait(
        &mut self,
        lock: LockId,
        holder: Party,
        waiter: Party,
        hold_ns: u64,
        handoff_ns: u64,
    ) {
        self.block(lock, holder, waiter);
        self.now += hold_ns;
        self.hand_over(lock, holder, waiter, handoff_ns);
    }

    /// `holder` lets go, and `waiter` wakes `handoff_ns` later.
    pub fn hand_over(&mut self, lock: LockId, holder: Party, waiter: Party, handoff_ns: u64) {
        self.event(
            Some(holder.thread),
            EventKind::MonitorExit {
                lock,
                stack: Some(holder.stack),
                uncertain_site: 0,
            },
        );
        self.now += handoff_ns;
        self.event(
            Some(waiter.thread),
            EventKind::MonitorEntered {
                lock,
                slept: Some(true),
            },
        );
    }

    /// The sampler finds `holder` asleep with `lock`.
    pub fn sample(&mut self, lock: LockId, holder: Party) {
        let (owner, stack) = (Owner::Resting(holder.thread), Some(holder.stack));
        self.event(
            None,
            EventKind::HolderSample {
                lock,
                owner,
                stack,
                source: SampleSource::Walk,
                uncertain_frames: 0,
                finer_stack: None,
            },
        );
    }

    /// A collection, within its safepoint.
    pub fn collect(&mut self, ns: u64) {
        let operation = self.text("G1CollectForAllocation");
        self.event(None, EventKind::SafepointBegin { operation });
        self.event(None, EventKind::GcStart);
        self.now += ns;
        self.event(
            None,
            EventKind::GcFinish {
                used: 0,
                committed: 0,
            },
        );
        self.event(
            None,
            EventKind::SafepointEnd {
                operation,
                operations: 1,
            },
        );
    }

    /// A marker.
    pub fn mark(&mut self, name: &str) {
        let name = self.text(name);
        self.event(None, EventKind::Marker { name });
    }

    /// The agent drops events.
    pub fn lose(&mut self, count: u64) {
        self.event(
            None,
            EventKind::Lost {
                count,
                until: Nanos(self.now),
            },
        );
    }

    /// The agent says what limits the answer.
    pub fn notice(&mut self, text: &str) {
        let text = self.text(text);
        self.event(None, EventKind::Notice { text });
    }

    /// The agent drops events of the JVM.
    pub fn lose_vm_events(&mut self, count: u64) {
        self.event(None, EventKind::VmEventsLost { count });
    }

    /// A mechanism fails.
    pub fn switch_off(&mut self, mechanism: &str, why: &str) {
        let (mechanism, why) = (self.text(mechanism), self.text(why));
        self.event(None, EventKind::MechanismOff { mechanism, why });
    }

    /// Lists a class as loaded, with its methods as `a;b` if they are known.
    pub fn load(&mut self, class: &str, methods: Option<&str>) {
        let class = LoadedClass {
            name: class.to_owned(),
            methods: methods.map(str::to_owned),
        };
        self.writer
            .list_code(&CodeList::pack(&[class]).unwrap())
            .unwrap();
    }

    /// Lets time pass.
    pub fn pass(&mut self, ns: u64) {
        self.now += ns;
    }

    /// Lets time pass until the trace is `ns` long.
    pub fn pass_until(&mut self, ns: u64) {
        self.now = self.now.max(START_NS + ns);
    }

    /// Puts all so far into the file.
    pub fn flush(&mut self) {
        self.writer.append(&self.events);
        self.writer.flush(Nanos(self.now)).unwrap();
        self.events.clear();
    }

    /// Keeps what has been defined so far usable after a [roll](Self::roll).
    pub fn define_in_every_file(&mut self) {
        self.lasting = self.definitions.len();
    }

    /// Ends this file, and goes on in the one at `path`.
    pub fn roll(mut self, path: &Path) -> Self {
        self.flush();
        self.header.part += 1;
        self.header.start_unix_ns += self.now - self.header.start_ns;
        self.header.start_ns = self.now;
        self.writer
            .finish(EndReason::Rolled, Nanos(self.now))
            .unwrap();
        let file = BufWriter::new(File::create(path).unwrap());
        self.writer = TraceWriter::new(file, &self.header).unwrap();
        self.methods.clear();
        self.definitions.truncate(self.lasting);
        for definition in &self.definitions {
            self.writer.define(definition);
        }
        self
    }

    /// Ends the trace.
    pub fn finish(mut self, reason: EndReason) -> Trace {
        self.writer.append(&self.events);
        self.writer
            .finish(reason, Nanos(self.now))
            .unwrap()
            .into_inner()
            .unwrap();
        self.trace
    }

    /// Any event, now.
    pub fn event(&mut self, thread: Option<ThreadId>, kind: EventKind) {
        if self.events.len() == EVENTS_PER_FLUSH {
            self.flush();
        }
        self.events.push(Event {
            time: Nanos(self.now),
            thread,
            kind,
        });
    }

    fn method(&mut self, class_name: &str, name: &str) -> MethodId {
        let key = (class_name.to_owned(), name.to_owned());
        if let Some(&id) = self.methods.get(&key) {
            return id;
        }
        let class = ClassId::new(self.next_id()).unwrap();
        let file = format!("{}.java", class_name.rsplit('.').next().unwrap());
        self.define(Definition::Class(
            class,
            ClassDef {
                name: class_name.to_owned(),
                file,
                origin: String::new(),
            },
        ));
        let id = MethodId::new(self.next_id()).unwrap();
        self.define(Definition::Method(
            id,
            MethodDef {
                class,
                name: name.to_owned(),
                signature: "()V".to_owned(),
            },
        ));
        self.methods.insert(key, id);
        id
    }

    pub(super) fn text(&mut self, text: &str) -> TextId {
        let id = TextId::new(self.next_id()).unwrap();
        self.define(Definition::Text(id, text.to_owned()));
        id
    }

    fn define(&mut self, definition: Definition) {
        self.writer.define(&definition);
        self.definitions.push(definition);
    }

    pub(super) fn next_id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }
}
