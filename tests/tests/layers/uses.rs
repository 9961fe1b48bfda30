//! Finds the paths in a crate's source that start at its root, and the modules that they lead to.
//! What the root re-exports counts for the module that it comes from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each top-level module, the others that it uses.
pub type Uses = BTreeMap<String, BTreeSet<String>>;

const DECLARING: [&str; 8] = [
    "struct", "enum", "fn", "type", "const", "static", "trait", "mod",
];

#[derive(Default)]
struct Module {
    /// The first names of its paths from the crate's root.
    mentioned: BTreeSet<String>,
    declared: BTreeSet<String>,
}

/// Reads the crate whose root is this file.
pub fn read(root: &Path) -> Uses {
    let (tokens, folder) = (tokens_of(root), root.parent().unwrap());
    let mut modules = BTreeMap::new();
    // The module behind each name that the root imports, and those from which it imports all.
    let (mut origins, mut globbed) = (BTreeMap::new(), Vec::new());
    for statement in tokens.split(|token| word(token) == ";") {
        let words: Vec<_> = statement.iter().map(word).collect();
        if let [.., keyword, name] = &words[..]
            && keyword == "mod"
            && name != "tests"
        {
            let mut module = Module::default();
            module.read_file(folder, name, 1);
            modules.insert(name.clone(), module);
        } else if let Some(start) = words.iter().position(|word| word == "use") {
            let mut names = leaves(&statement[start + 1..]).into_iter();
            let origin = names
                .find(|name| !["crate", "self", ":"].contains(&&**name))
                .unwrap();
            for name in names {
                globbed.extend((name == "*").then(|| origin.clone()));
                origins.insert(name, origin.clone());
            }
        }
    }
    let home = |name: &String| {
        let declares = |origin: &&String| {
            modules
                .get(*origin)
                .is_some_and(|module| module.declared.contains(name))
        };
        let candidates = [Some(name), origins.get(name), globbed.iter().find(declares)];
        candidates
            .into_iter()
            .flatten()
            .find(|module| modules.contains_key(*module))
            .cloned()
    };
    let used_by = |(name, module): (&String, &Module)| {
        let used = module.mentioned.iter().filter_map(home);
        (name.clone(), used.filter(|other| other != name).collect())
    };
    modules.iter().map(used_by).collect()
}

impl Module {
    /// Reads the module `name`, which is `depth` below the root and has its file in `folder`.
    fn read_file(&mut self, folder: &Path, name: &str, depth: usize) {
        let files = [format!("{name}.rs"), format!("{name}/mod.rs")].map(|file| folder.join(file));
        let file = files.iter().find(|file| file.exists()).unwrap_or(&files[0]);
        self.read(&tokens_of(file), &folder.join(name), depth);
    }

    fn read(&mut self, tokens: &[TokenTree], folder: &Path, depth: usize) {
        let words: Vec<_> = tokens.iter().map(word).collect();
        let before =
            |index: usize, steps| index.checked_sub(steps).map_or("", |index| &*words[index]);
        let to_root = ["super", ":", ":"].repeat(depth);
        for (index, token) in tokens.iter().enumerate() {
            let in_module = (before(index, 2) == "mod").then(|| before(index, 1));
            match (token, in_module) {
                (_, Some("tests")) => {}
                (TokenTree::Group(body), Some(name)) => {
                    self.read(&list(body.stream()), &folder.join(name), depth + 1)
                }
                (_, Some(name)) => self.read_file(folder, name, depth + 1),
                (TokenTree::Group(group), None) => self.read(&list(group.stream()), folder, depth),
                _ if DECLARING.contains(&before(index, 1)) => self.declared.extend([word(token)]),
                _ => {}
            }
            let follows = |prefix: &[&str]| {
                index >= prefix.len() && words[index - prefix.len()..index] == *prefix
            };
            if follows(&["crate", ":", ":"]) || follows(&to_root) {
                self.mentioned.extend(first_names(token));
            }
        }
    }
}

/// `a` for `a`, and `a` and `c` for `{a::b, c}`.
fn first_names(token: &TokenTree) -> Vec<String> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let paths = list(group.stream());
            let firsts = paths
                .split(|token| word(token) == ",")
                .filter_map(<[_]>::first);
            firsts.flat_map(first_names).collect()
        }
        _ => vec![word(token)],
    }
}

fn leaves(tokens: &[TokenTree]) -> Vec<String> {
    let within = |token: &TokenTree| match token {
        TokenTree::Group(group) => leaves(&list(group.stream())),
        _ => vec![word(token)],
    };
    tokens.iter().flat_map(within).collect()
}

/// The text of a name or a mark. Groups and literals have none.
fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Ident(_) | TokenTree::Punct(_) => token.to_string(),
        TokenTree::Group(_) | TokenTree::Literal(_) => String::new(),
    }
}

fn list(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

fn tokens_of(file: &Path) -> Vec<TokenTree> {
    let text =
        fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    list(text.parse().unwrap())
}
