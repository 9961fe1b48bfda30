//! Finds the frame of a stack that its author would recognize as the place.

use super::words::{begins_with, is_among};
use super::{Code, Frame, Stack, Tables};

/// Helpers that only pass time. Their caller says why.
const PASTIMES: &str = "sleep nap pause delay spin burn busy wait await park";
/// Methods whose name an interface dictates. What they call says more.
const CALLBACKS: &str = "run call get apply accept load append write publish emit create compute \
    handle process execute invoke onEvent onNext doAppend makeObject";

impl Tables {
    /// Whether the top frame is one that the application's authors wrote, and says what it is for.
    pub(crate) fn is_own(&self, stack: Stack) -> bool {
        let method = self.top_method(stack);
        self.is_app(self.top(stack).method)
            && !method.class.contains("$$")
            && !begins_with(&method.name, PASTIMES)
    }

    /// The stack up to its innermost frame outside the JDK.
    pub(crate) fn past_jdk(&self, stack: Stack) -> Option<Stack> {
        self.prefixes(stack)
            .find(|&at| self.code(self.top(at).method) != Code::Jdk)
    }

    /// The stack up to its innermost frame of the application, or else of a library.
    pub fn own_frame(&self, stack: Stack) -> Stack {
        let own = self.prefixes(stack).find(|&at| self.is_own(at));
        own.or_else(|| self.past_jdk(stack)).unwrap_or(stack)
    }

    /// The `most` innermost frames, and beyond them the application's until as many of those are
    /// shown. Each run of frames that is left out appears as its length.
    pub fn shortened(&self, stack: Option<Stack>, most: usize) -> Vec<Result<Frame, usize>> {
        let (mut lines, mut own) = (Vec::new(), 0);
        for (index, at) in stack
            .into_iter()
            .flat_map(|stack| self.prefixes(stack))
            .enumerate()
        {
            let is_own = own < most && self.is_own(at);
            own += usize::from(is_own);
            match lines.last_mut() {
                _ if index < most || is_own => lines.push(Ok(self.top(at))),
                Some(Err(skipped)) => *skipped += 1,
                _ => lines.push(Err(1)),
            }
        }
        lines
    }

    /// The application's method that `full` has entered after it parted from `anchor`.
    pub(crate) fn entered_after(&self, anchor: Stack, full: Stack) -> Option<Stack> {
        let shared: Vec<Stack> = self.prefixes(anchor).map(|at| self.path(at)).collect();
        let mut above: Vec<Stack> = (self.prefixes(full))
            .take_while(|&at| !shared.contains(&self.path(at)))
            .collect();
        while !self.is_own(*above.last()?) {
            above.pop();
        }
        let mut entered = above.pop()?;
        while let Some(callee) = above.pop().filter(|&callee| self.is_own(callee)) {
            let name = &self.top_method(entered).name;
            // The target of a method reference has a name of its author's choice.
            let is_referred_to = (self.caller(entered))
                .is_some_and(|at| self.top_method(at).class.ends_with("$$Lambda"));
            if !name.starts_with("lambda$") && (is_referred_to || !is_among(name, CALLBACKS)) {
                break;
            }
            entered = callee;
        }
        Some(entered)
    }
}
