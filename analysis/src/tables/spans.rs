//! The names of spans, each with those of the spans around it.

use super::{Name, SpanPath, Tables};
use crate::pattern::Pattern;

impl SpanPath {
    /// The key of time outside any span.
    pub const NONE: &'static str = "[no span]";
    /// The name of the span that stands for one which is no longer known.
    pub const UNKNOWN: &'static str = "[unknown]";
}

impl Tables {
    /// Whether a span has begun in what was read.
    pub fn has_spans(&self) -> bool {
        !self.spans.values.is_empty()
    }

    /// The names of a span and of those around it, from the innermost.
    pub fn span_names(&self, path: Option<SpanPath>) -> impl Iterator<Item = &str> {
        self.span_prefixes(path).map(|(_, name)| self.text(name))
    }

    /// The innermost name, or [`SpanPath::NONE`].
    pub fn span_name(&self, path: Option<SpanPath>) -> &str {
        self.span_names(path).next().unwrap_or(SpanPath::NONE)
    }

    /// The outermost name, which is that of the test or of the request.
    pub fn outermost_span(&self, path: Option<SpanPath>) -> Option<&str> {
        self.span_names(path).last()
    }

    /// Whether one of the names matches, or is unknown and might.
    pub(crate) fn may_be_in_span(&self, path: Option<SpanPath>, pattern: &Pattern) -> bool {
        (self.span_names(path)).any(|name| name == SpanPath::UNKNOWN || pattern.matches(name))
    }

    /// A number for the innermost name, which is 0 for none.
    pub(crate) fn span_key(&self, path: Option<SpanPath>) -> u32 {
        (self.span_prefixes(path).next()).map_or(0, |(_, name)| name.index() as u32 + 1)
    }

    /// The name of every span so far, whether it waited or not.
    pub(crate) fn all_span_names(&self) -> impl Iterator<Item = &str> {
        let outermost = self.spans.values.iter().filter(|span| span.0.is_none());
        outermost.map(|&(_, name)| self.text(name))
    }

    /// The span `name` within `outer`. Recursion makes no new path.
    pub(crate) fn push_span(&mut self, outer: Option<SpanPath>, name: Name) -> SpanPath {
        let known = self.span_prefixes(outer).find(|&(_, each)| each == name);
        match known {
            Some((path, _)) => path,
            None => SpanPath::at(self.spans.intern((outer, name))),
        }
    }

    fn span_prefixes(&self, path: Option<SpanPath>) -> impl Iterator<Item = (SpanPath, Name)> {
        let entry = |path: SpanPath| self.spans.values[path.index()];
        std::iter::successors(path, move |&path| entry(path).0).map(move |at| (at, entry(at).1))
    }
}
