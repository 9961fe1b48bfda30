//! Decides where the `*_metadata` lines go: each class, method and stack is introduced before the
//! first line that uses it, and again after a metadata reset.

use evtrace_format::{Definitions, EventKind, Reference, StackId};
use rustc_hash::FxHashSet;

use super::{Fact, Line};

/// What has been introduced so far.
#[derive(Default)]
pub struct Glossary(FxHashSet<Reference>);

impl Glossary {
    /// The classes, methods and stacks that are new in `line`, each after those that it uses.
    pub fn introduce(&mut self, line: &Line, definitions: &Definitions) -> Vec<Reference> {
        let mut new = Vec::new();
        let mut add = |id| self.add(id, definitions, &mut new);
        let mut add_stack =
            |stack: Option<StackId>| stack.map(Reference::Stack).map_or((), &mut add);
        match &line.fact {
            Fact::Event(EventKind::MetadataReset) => self.0.clear(),
            Fact::Event(kind) => kind.references(add),
            Fact::ParkEnd(end) => add_stack(end.unpark.and_then(|unpark| unpark.stack)),
            Fact::Group(group) => add_stack(group.stack),
            Fact::MonitorDump(locks) => {
                for lock in locks {
                    add_stack(lock.owner_stack);
                    lock.entering
                        .iter()
                        .chain(&lock.waiting)
                        .for_each(|waiter| add_stack(waiter.stack));
                }
            }
            Fact::MonitorEntered { stack, .. } => add_stack(*stack),
            Fact::StateChange(_) => {}
        }
        new
    }

    fn add(&mut self, id: Reference, definitions: &Definitions, new: &mut Vec<Reference>) {
        let has_line = matches!(
            id,
            Reference::Stack(_) | Reference::Method(_) | Reference::Class(_)
        );
        if !has_line || !self.0.insert(id) {
            return;
        }
        match id {
            Reference::Stack(id) => {
                for frame in definitions
                    .stack(id)
                    .into_iter()
                    .flat_map(|stack| stack.frames)
                {
                    self.add(Reference::Method(frame.method), definitions, new);
                }
            }
            Reference::Method(id) => {
                if let Some(method) = definitions.method(id) {
                    self.add(Reference::Class(method.class), definitions, new);
                }
            }
            _ => {}
        }
        new.push(id);
    }
}
