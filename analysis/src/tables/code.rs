//! Tells the application's code from that of libraries and the JDK.
//!
//! Unless patterns say what it is, a class is the application's if it came from a folder. Otherwise
//! it is not if it belongs to a known library, or if it came from a jar other than the program's
//! and shares its root package with none of the application's classes.

use rustc_hash::FxHashSet;

use super::libraries::{is_jdk, library_of};
use super::{Method, MethodInfo, Tables};
use crate::pattern::Pattern;

/// Whose code a method is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Jdk,
    Library,
    App,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Folder,
    /// The program's own jar, or one that the trace does not name.
    Program,
    OtherJar,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Authors {
    patterns: Vec<Pattern>,
    /// The jars of the programs, and those that have classes in one of the `roots`.
    jars: FxHashSet<String>,
    roots: FxHashSet<String>,
    /// By method.
    codes: Vec<(Origin, Code)>,
}

impl Authors {
    fn code(&self, method: &MethodInfo, origin: Origin) -> Code {
        let class = &method.class;
        let is_app = match origin {
            _ if class.is_empty() || is_jdk(class) => return Code::Jdk,
            _ if !self.patterns.is_empty() => Pattern::selects(&self.patterns, &method.to_string()),
            Origin::Folder => true,
            _ if library_of(class).is_some() => false,
            Origin::Program => true,
            Origin::OtherJar => self.roots.is_empty() || self.roots.contains(root(class)),
        };
        if is_app { Code::App } else { Code::Library }
    }
}

/// `com.acme` of `com.acme.shop.Cart`, and `shop` of `shop.web.Cart`.
fn root(class: &str) -> &str {
    let package = class.rsplit_once('.').map_or("", |(package, _)| package);
    let is_domain = package.find('.').is_some_and(|length| length <= 3);
    let parts = 1 + usize::from(is_domain) + usize::from(package.contains(".github."));
    let end = package.match_indices('.').nth(parts - 1);
    &package[..end.map_or(package.len(), |(end, _)| end)]
}

impl Tables {
    /// Tables in which `app` says which methods are the application's. If it is empty, that is inferred.
    pub(crate) fn with_app(app: &[Pattern]) -> Self {
        let mut tables = Self::default();
        tables.authors.patterns = app.to_vec();
        tables
    }

    /// Whether a method is the application's, and not a library's or the JDK's.
    pub fn is_app(&self, method: Method) -> bool {
        self.code(method) == Code::App
    }

    #[inline]
    pub(crate) fn code(&self, method: Method) -> Code {
        self.authors.codes[method.index()].1
    }

    /// Takes note of the next recording's main class or jar.
    pub(crate) fn begin_program(&mut self, program: &str) {
        let name = program.rsplit('/').next().unwrap_or(program);
        if name.ends_with(".jar") || name.ends_with(".war") {
            self.authors.jars.insert(name.to_owned());
        } else if !name.is_empty() {
            self.add_root(name);
        }
    }

    /// Decides whose a new method is, whose class came from the jar or folder `origin`.
    pub(super) fn add_code(&mut self, method: Method, origin: &str) {
        let is_known = !origin.is_empty();
        if is_known
            && self
                .authors
                .roots
                .contains(root(&self.method(method).class))
        {
            self.authors.jars.insert(origin.to_owned());
        }
        let origin = match origin {
            _ if origin.ends_with('/') => Origin::Folder,
            _ if !is_known || self.authors.jars.contains(origin) => Origin::Program,
            _ => Origin::OtherJar,
        };
        let code = self.authors.code(self.method(method), origin);
        self.authors.codes.push((origin, code));
        if is_known && origin != Origin::OtherJar {
            self.add_root(&self.method(method).class.clone());
        }
    }

    fn add_root(&mut self, class: &str) {
        let authors = &mut self.authors;
        if is_jdk(class)
            || library_of(class).is_some()
            || !authors.roots.insert(root(class).to_owned())
        {
            return;
        }
        for (index, method) in self.methods.values.iter().enumerate() {
            if let Some(&(origin @ Origin::OtherJar, _)) = authors.codes.get(index) {
                authors.codes[index].1 = authors.code(method, origin);
            }
        }
    }
}
