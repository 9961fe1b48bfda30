//! Stacks as one tree of frames, so that they share their roots and any prefix is a stack too.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{Interner, Method, Stack, Tables};

/// A method, under names that stay the same from run to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodInfo {
    /// The Java name of its class. Empty for the frame `[cut]`, the root of a stack that lacks
    /// its outer frames.
    pub class: String,
    /// Its name.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
}

impl MethodInfo {
    /// Its class without the package.
    pub(crate) fn simple_class(&self) -> &str {
        without_package(&self.class)
    }

    /// `Class.method`, without the package.
    pub fn short_name(&self) -> String {
        match without_package(&self.class) {
            "" => self.name.clone(),
            class => format!("{class}.{}", self.name),
        }
    }
}

/// Writes `a.b.Class.method`.
impl fmt::Display for MethodInfo {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.class.is_empty() {
            write!(out, "{}.", self.class)?;
        }
        out.write_str(&self.name)
    }
}

fn place(method: &MethodInfo, line: u32) -> String {
    match (method.file.as_str(), line) {
        ("", _) => String::new(),
        (file, 0) => format!(" ({file})"),
        (file, line) => format!(" ({file}:{line})"),
    }
}

pub(super) fn without_package(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

/// One frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The method that runs.
    pub method: Method,
    /// The source line, or 0 if it is not known.
    pub line: u32,
    /// The bytecode index, which orders the calls on one line. It is 0 where the line stands for more.
    pub(crate) bci: i32,
    /// The line of the enclosing `synchronized`, if there is one.
    pub(crate) synchronized: Option<u32>,
}

/// A caller, and the number of a frame that it calls.
type Call = (Option<Stack>, u32);

#[derive(Clone, Copy, Debug)]
struct Node {
    call: Call,
    path: Stack,
}

/// Most frames have one callee, which is added right after them or after its own path. One that is
/// this close is found by its place, so the map grows with the stacks and not with their frames.
const CLOSE_NODES: usize = 2;

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    frames: Interner<Frame>,
    /// For each frame, the number of the same without its line.
    bare: Vec<u32>,
    nodes: Vec<Node>,
    distant: FxHashMap<Call, Stack>,
}

impl Tree {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn number(&mut self, frame: Frame) -> u32 {
        let number = self.frames.intern(frame);
        if number == self.bare.len() {
            self.bare.push(number as u32);
            self.bare[number] = self.number(Frame {
                method: frame.method,
                line: 0,
                bci: 0,
                synchronized: None,
            });
        }
        number as u32
    }

    fn push(&mut self, call @ (caller, frame): Call) -> Stack {
        let first = caller.map_or(0, |caller| caller.index() + 1);
        let mut close = self.nodes[first..].iter().take(CLOSE_NODES);
        if let Some(place) = close.position(|node| node.call == call) {
            return Stack::at(first + place);
        }
        if let Some(&known) = self.distant.get(&call) {
            return known;
        }
        let bare = (
            caller.map(|caller| self.nodes[caller.index()].path),
            self.bare[frame as usize],
        );
        let path = (bare != call).then(|| self.push(bare));
        let stack = Stack::at(self.nodes.len());
        self.nodes.push(Node {
            call,
            path: path.unwrap_or(stack),
        });
        if stack.index() >= first + CLOSE_NODES {
            self.distant.insert(call, stack);
        }
        stack
    }
}

impl Tables {
    /// The innermost frame.
    #[inline]
    pub fn top(&self, stack: Stack) -> Frame {
        self.stacks.frames.values[self.stacks.nodes[stack.index()].call.1 as usize]
    }

    /// The stack without its innermost frame.
    #[inline]
    pub fn caller(&self, stack: Stack) -> Option<Stack> {
        self.stacks.nodes[stack.index()].call.0
    }

    /// The same methods without lines. Stacks that differ only in lines have one path.
    #[inline]
    pub fn path(&self, stack: Stack) -> Stack {
        self.stacks.nodes[stack.index()].path
    }

    /// The stack itself, then its caller, and so on to the root.
    pub fn prefixes(&self, stack: Stack) -> impl Iterator<Item = Stack> + '_ {
        std::iter::successors(Some(stack), |&stack| self.caller(stack))
    }

    /// The frames, from the root.
    pub fn frames(&self, stack: Stack) -> Vec<Frame> {
        let mut frames: Vec<Frame> = self.prefixes(stack).map(|stack| self.top(stack)).collect();
        frames.reverse();
        frames
    }

    /// The frame of `full` that is the top of `site`. A virtual thread's stacks differ at their roots,
    /// by how they were taken.
    pub(crate) fn find_frame(&self, site: Stack, full: Stack) -> Option<Stack> {
        let same = self
            .prefixes(full)
            .filter(|&at| self.top(at).method == self.top(site).method);
        same.max_by_key(|&at| self.path(at) == self.path(site))
    }

    /// The method of the innermost frame.
    pub fn top_method(&self, stack: Stack) -> &MethodInfo {
        self.method(self.top(stack).method)
    }

    /// `a.b.Class.method (Class.java:12)`, with as much of the place as is known.
    pub fn describe_frame(&self, frame: Frame) -> String {
        let method = self.method(frame.method);
        format!("{method}{}", place(method, frame.line))
    }

    /// The same without the package.
    pub fn describe_frame_briefly(&self, frame: Frame) -> String {
        let method = self.method(frame.method);
        method.short_name() + &place(method, frame.line)
    }

    /// The methods from the root, joined by `;`. A `;` within a name becomes `:`.
    pub fn stack_key(&self, stack: Stack) -> String {
        let name = |frame: &Frame| self.method(frame.method).to_string().replace(';', ":");
        self.frames(stack)
            .iter()
            .map(name)
            .collect::<Vec<_>>()
            .join(";")
    }

    pub(crate) fn push_frame(&mut self, caller: Option<Stack>, frame: Frame) -> Stack {
        let frame = self.stacks.number(frame);
        self.stacks.push((caller, frame))
    }
}
