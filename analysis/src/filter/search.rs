//! Tells a pattern that names something in a trace from one that is mistyped. Both may select no
//! wait, and only the first is good news.

use std::fmt;

use evtrace_format::{Definitions, LoadedClass};

use super::{Filter, Pattern};
use crate::tables::{Tables, stable_class_name};

/// What a pattern is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Subject {
    Thread,
    Span,
    LockClass,
    Method,
    /// A lock's class or a method.
    Scope,
}

/// A pattern that nothing in the traces has matched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoMatch {
    flag: &'static str,
    pattern: Pattern,
    subject: Subject,
    /// The piece of a name that is nearest to the pattern, after its distance.
    nearest: Option<(usize, String)>,
    /// Whether every recording lists all the code that it loaded.
    is_certain: bool,
}

/// Looks for a match of each pattern, in one recording after the other.
#[derive(Clone, Debug, Default)]
pub struct Search {
    unmatched: Vec<NoMatch>,
}

impl Search {
    /// A search for the patterns of `filter`.
    pub fn new(filter: &Filter) -> Self {
        let mut search = Self::default();
        for (flag, subject, patterns) in [
            ("--thread", Subject::Thread, &filter.threads),
            ("--span", Subject::Span, &filter.spans),
            ("--lock-class", Subject::LockClass, &filter.lock_classes),
            ("--include", Subject::Method, &filter.include),
            (EXCLUDE, Subject::Method, &filter.exclude),
            ("--app", Subject::Method, &filter.app),
        ] {
            patterns
                .iter()
                .for_each(|pattern| search.add(flag, subject, pattern));
        }
        search
    }

    /// Also looks for the scope of a budget.
    pub fn add_scope(&mut self, pattern: &Pattern) {
        self.add("the scope", Subject::Scope, pattern);
    }

    /// Also looks for the span that a budget is for.
    pub fn add_span_scope(&mut self, pattern: &Pattern) {
        self.add("the scope", Subject::Span, pattern);
    }

    fn add(&mut self, flag: &'static str, subject: Subject, pattern: &Pattern) {
        self.unmatched.push(NoMatch {
            flag,
            pattern: pattern.clone(),
            subject,
            nearest: None,
            is_certain: true,
        });
    }

    /// Looks through a recording that has been read to its end.
    pub fn look_in(&mut self, definitions: &Definitions) {
        self.unmatched
            .retain_mut(|sought| !sought.is_in(definitions));
    }

    /// Looks at the names that the analysis made up, such as that of a sleep's stand-in for a lock.
    pub fn look_at_locks(&mut self, tables: &Tables) {
        self.unmatched.retain(|sought| {
            let matches = |lock| sought.pattern.matches(&tables.lock_class(lock));
            !(matches!(sought.subject, Subject::LockClass | Subject::Scope)
                && tables.locks().any(matches))
        });
        self.unmatched
            .retain_mut(|sought| !sought.is_span_in(tables));
    }

    /// Fails for the first pattern without a match. Where a trace cannot tell a mistake from quiet
    /// code, only `--exclude` gets the benefit of the doubt: a mistake there hides nothing.
    pub fn finish(self) -> Result<(), NoMatch> {
        let mut unmatched = self.unmatched.into_iter();
        let fault = unmatched.find(|sought| sought.is_certain || sought.flag != EXCLUDE);
        fault.map_or(Ok(()), Err)
    }
}

const EXCLUDE: &str = "--exclude";

impl NoMatch {
    fn is_span_in(&mut self, tables: &Tables) -> bool {
        let (pattern, mut names) = (&self.pattern, tables.all_span_names());
        if self.subject != Subject::Span {
            return self.subject == Subject::Scope && names.any(|name| name == pattern.as_str());
        }
        let wanted = pattern.as_str().to_lowercase();
        let nearest = (tables.all_span_names()).filter_map(|name| nearest_piece(&wanted, name));
        (self.nearest, self.is_certain) = (nearest.chain(self.nearest.take()).min(), true);
        names.any(|name| pattern.matches(name))
    }

    fn is_in(&mut self, definitions: &Definitions) -> bool {
        let (subject, pattern) = (self.subject, &self.pattern);
        let is_found = names(subject, definitions).any(|name| pattern.matches(&name))
            || match subject {
                Subject::Thread => is_other_thread_name(pattern, definitions),
                Subject::LockClass | Subject::Span => false,
                Subject::Method | Subject::Scope => (definitions.loaded_classes()).any(|class| {
                    may_name_unlisted_method(pattern, class)
                        && !has_methods(&class.name, definitions)
                }),
            };
        if !is_found {
            self.is_certain &= subject == Subject::Thread || definitions.lists_all_classes();
            let wanted = pattern
                .as_str()
                .trim_matches(|c: char| !c.is_alphanumeric());
            let wanted = wanted.to_lowercase();
            let nearest =
                names(subject, definitions).filter_map(|name| nearest_piece(&wanted, &name));
            self.nearest = nearest.chain(self.nearest.take()).min();
        }
        is_found
    }
}

/// The names that a pattern about `subject` can match.
fn names(subject: Subject, definitions: &Definitions) -> Box<dyn Iterator<Item = String> + '_> {
    match subject {
        Subject::Thread => Box::new(definitions.thread_names()),
        // Only the analysis can tell the names of spans from other texts.
        Subject::Span => Box::new(std::iter::empty()),
        Subject::LockClass => {
            let locked = definitions.locks().map(|lock| &lock.class);
            let loaded = definitions.loaded_classes().map(|class| &class.name);
            Box::new(locked.chain(loaded).flat_map(|class| {
                let class = stable_class_name(class);
                [
                    format!("{class}.class"),
                    format!("class initialization of {class}"),
                ]
            }))
        }
        Subject::Method => {
            let in_stacks = definitions.methods().filter_map(|method| {
                let class = stable_class_name(&definitions.class(method.class)?.name);
                Some(format!("{class}.{}", method.name))
            });
            let loaded = definitions.loaded_classes().flat_map(|class| {
                let name = stable_class_name(&class.name);
                let methods = class.methods.as_deref().unwrap_or_default().split(';');
                methods.map(move |method| format!("{name}.{method}"))
            });
            Box::new(in_stacks.chain(loaded))
        }
        Subject::Scope => Box::new(
            names(Subject::LockClass, definitions).chain(names(Subject::Method, definitions)),
        ),
    }
}

/// A thread's later names are among the texts, and one without a name goes by its number.
fn is_other_thread_name(pattern: &Pattern, definitions: &Definitions) -> bool {
    definitions.texts().any(|text| pattern.matches(text))
        || (definitions.has_unnamed_threads()
            && (pattern.matches("VirtualThread#1")
                || pattern.as_str().starts_with("VirtualThread#")))
}

/// Whether `pattern` is `Class.method` for a class whose methods the trace does not list.
fn may_name_unlisted_method(pattern: &Pattern, class: &LoadedClass) -> bool {
    class.methods.is_none()
        && pattern
            .as_str()
            .rsplit_once('.')
            .is_some_and(|(owner, method)| {
                // After a star, any class at all would do.
                owner.ends_with(char::is_alphanumeric)
                    && pattern.matches(&format!("{}.{method}", stable_class_name(&class.name)))
            })
}

/// A class is listed without its methods until it is linked, and then again.
fn has_methods(name: &str, definitions: &Definitions) -> bool {
    (definitions.loaded_classes()).any(|class| class.methods.is_some() && class.name == name)
}

/// The run of `name`'s dotted segments that is nearest to `wanted` and has as many of them.
fn nearest_piece(wanted: &str, name: &str) -> Option<(usize, String)> {
    let segments: Vec<&str> = name
        .split('.')
        .filter(|segment| !segment.is_empty())
        .collect();
    let words = wanted
        .split(['.', '/', '#', ':'])
        .filter(|word| !word.is_empty());
    let pieces = segments.windows(words.count().min(segments.len()).max(1));
    let distance = |piece: &str| strsim::osa_distance(wanted, &piece.to_lowercase());
    pieces
        .map(|piece| piece.join("."))
        .map(|piece| (distance(&piece), piece))
        .min()
}

impl fmt::Display for NoMatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (flag, pattern) = (self.flag, self.pattern.as_str());
        let what = match self.subject {
            Subject::Thread => "thread",
            Subject::Span => "span",
            Subject::LockClass => "class",
            Subject::Method | Subject::Scope => "class or method",
        };
        write!(out, "{flag} {pattern:?} matches no {what} in the trace")?;
        if let Some((_, nearest)) = &self.nearest {
            write!(out, "\nhelp: the nearest name is {nearest:?}")?;
        }
        if pattern.contains([',', '|']) {
            write!(
                out,
                "\nhelp: a pattern is one name; repeat the flag for each"
            )?;
        }
        if !self.is_certain {
            write!(
                out,
                "\nhelp: this trace does not list all the code that was loaded, so a name that never \
                 waited looks mistyped; record it again with this evtrace, or with a larger `roll`, `maxsize` or `memory`"
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for NoMatch {}
