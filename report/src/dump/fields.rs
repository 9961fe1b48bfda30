//! The fields of a line. An id is written as what it stands for, with its number beside it.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use evtrace_analysis::event_log::ThreadNames;
use evtrace_format::{
    Definitions, Frame, LockId, LockKind, MethodId, Nanos, StackDef, StackId, TextId, ThreadId,
};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::json::Json;

/// Stands for a name whose definition a damaged trace has lost.
const UNKNOWN: &str = "[unknown]";
/// The JSON of stacks is kept up to this much in all, and then gathered anew.
const CACHE_BYTES: usize = 16 << 20;
/// A stack with more JSON than this is not kept.
const CACHED_STACK_BYTES: usize = 64 << 10;

/// What is carried from line to line.
#[derive(Default)]
pub(super) struct Memory {
    pub names: ThreadNames,
    stacks: FxHashMap<StackId, Vec<u8>>,
    stack_bytes: usize,
}

impl Memory {
    pub fn thread_name<'a>(&self, id: ThreadId, definitions: &'a Definitions) -> Cow<'a, str> {
        self.names.get(id, definitions).unwrap_or(UNKNOWN.into())
    }
}

pub(super) struct Fields<'a, W> {
    pub json: &'a mut Json<W>,
    pub memory: &'a mut Memory,
    pub definitions: &'a Definitions,
}

impl<W: Write> Fields<'_, W> {
    pub fn put(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.put_with(key, "", value)
    }

    /// As text, since many readers of JSON round a number of 64 bits.
    pub fn span(&mut self, number: u64) -> &mut Self {
        self.put("span", format_args!("{number:x}"))
    }

    fn put_with(&mut self, stem: &str, suffix: &str, value: impl Serialize) -> &mut Self {
        self.json.key(stem, suffix);
        self.json.value(value);
        self
    }

    /// Opens a line with its `event`, `time_ns` and `thread`.
    pub fn begin(&mut self, event: &str, time: Nanos, thread: Option<ThreadId>) -> &mut Self {
        self.json.open(b'{');
        self.put("event", event).put("time_ns", time.0);
        if thread.is_some() {
            self.thread("thread", thread);
        }
        self
    }

    pub fn object(&mut self, key: &str, content: impl FnOnce(&mut Self)) -> &mut Self {
        self.json.key(key, "");
        self.json.open(b'{');
        content(self);
        self.json.close(b'}');
        self
    }

    pub fn objects<T>(
        &mut self,
        key: &str,
        items: &[T],
        mut content: impl FnMut(&mut Self, &T),
    ) -> &mut Self {
        self.json.key(key, "");
        self.json.open(b'[');
        for item in items {
            self.json.open(b'{');
            content(self, item);
            self.json.close(b'}');
        }
        self.json.close(b']');
        self
    }

    pub fn text(&mut self, key: &str, id: impl Into<Option<TextId>>) -> &mut Self {
        let definitions = self.definitions;
        self.put(
            key,
            id.into().map(|id| definitions.text(id).unwrap_or(UNKNOWN)),
        )
    }

    pub fn thread(&mut self, key: &str, id: impl Into<Option<ThreadId>>) -> &mut Self {
        let id = id.into();
        let name = id.map(|id| self.memory.thread_name(id, self.definitions));
        self.put(key, name)
            .put_with(key, "_id", id.map(ThreadId::get))
    }

    /// `name` and `virtual`, for the lines about a thread's life.
    pub fn identity(&mut self, id: Option<ThreadId>) -> &mut Self {
        let name = id.map(|id| self.memory.thread_name(id, self.definitions));
        let definition = id.and_then(|id| self.definitions.thread(id));
        self.put("name", name)
            .put("virtual", definition.map(|thread| thread.is_virtual))
    }

    /// `lock`, `class` and `lock_kind`.
    pub fn lock(&mut self, id: impl Into<Option<LockId>>) -> &mut Self {
        let id = id.into();
        let definition = id.and_then(|id| self.definitions.lock(id));
        self.put("lock", id.map(LockId::get))
            .put(
                "class",
                id.map(|_| definition.map_or(UNKNOWN, |lock| &lock.class)),
            )
            .put("lock_kind", definition.map(|lock| kind_name(lock.kind)))
    }

    /// `class`, `method` and `signature`.
    pub fn method(&mut self, id: impl Into<Option<MethodId>>) -> &mut Self {
        let id = id.into();
        let method = id.and_then(|id| self.definitions.method(id));
        let class = method.and_then(|method| self.definitions.class(method.class));
        self.put("class", class.map(|class| &class.name))
            .put("method", method.map(|method| &method.name))
            .put("signature", method.map(|method| &method.signature))
            .put("method_id", id.map(MethodId::get))
    }

    pub fn stack(&mut self, key: &str, id: Option<StackId>) -> &mut Self {
        self.json.key(key, "");
        match id {
            Some(id) => self.frames(id),
            None => self.json.raw(b"null"),
        }
        self.put_with(key, "_id", id.map(StackId::get))
    }

    fn frames(&mut self, id: StackId) {
        if let Some(json) = self.memory.stacks.get(&id) {
            return self.json.raw(json);
        }
        let Some(stack) = &self.definitions.stack(id) else {
            return self.json.raw(b"null");
        };
        write_frames(self.json, stack, self.definitions);

        let mut buffer = vec![0; CACHED_STACK_BYTES];
        let mut room = buffer.as_mut_slice();
        write_frames(&mut Json::new(&mut room), stack, self.definitions);
        let len = CACHED_STACK_BYTES - room.len();
        if len < CACHED_STACK_BYTES {
            if self.memory.stack_bytes > CACHE_BYTES {
                self.memory.stacks.clear();
                self.memory.stack_bytes = 0;
            }
            self.memory.stack_bytes += len;
            self.memory.stacks.insert(id, buffer[..len].to_vec());
        }
    }
}

fn write_frames(json: &mut Json<impl Write>, stack: &StackDef, definitions: &Definitions) {
    json.open(b'[');
    for frame in &stack.frames {
        json.value(format_args!("{}", FrameText(frame, definitions)));
    }
    json.close(b']');
}

/// A frame as a Java stack trace shows it.
struct FrameText<'a>(&'a Frame, &'a Definitions);

impl fmt::Display for FrameText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(frame, definitions) = self;
        let Some(method) = definitions.method(frame.method) else {
            return f.write_str(UNKNOWN);
        };
        let class = definitions.class(method.class);
        write!(
            f,
            "{}.{}",
            class.map_or(UNKNOWN, |class| &class.name),
            method.name
        )?;
        match (class.map_or("", |class| &class.file), frame.line) {
            ("", _) => f.write_str("(Unknown Source)"),
            (file, 0) => write!(f, "({file})"),
            (file, line) => write!(f, "({file}:{line})"),
        }
    }
}

fn kind_name(kind: LockKind) -> &'static str {
    match kind {
        LockKind::Monitor => "monitor",
        LockKind::ClassMonitor => "class_monitor",
        LockKind::ClassInit => "class_init",
        LockKind::Reentrant => "reentrant",
        LockKind::ReadWrite => "read_write",
        LockKind::Stamped => "stamped",
        LockKind::Semaphore => "semaphore",
        LockKind::Synchronizer => "synchronizer",
        LockKind::Idle => "idle",
    }
}
