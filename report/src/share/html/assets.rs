//! The scripts and styles of report/web, ready for inlining.
//!
//! Each script stays a module of its own: an import map gives its text as a `data:` address. Such an
//! address has no folder, so modules import each other by the names that package.json also maps.

use std::collections::BTreeMap;

use askama::filters::urlencode;
use serde_json::json;

macro_rules! text_of {
    ($folder:literal, $file:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/web/",
            $folder,
            "/",
            $file
        ))
    };
}

macro_rules! styles {
    ($($file:literal),+) => { concat!($(text_of!("style", $file)),+) };
}

macro_rules! modules {
    ($($file:literal),+) => { &[$((concat!("#page/", $file), text_of!("page", $file))),+] };
}

pub const PAGE_STYLE: &str = styles![
    "base.css",
    "tones.css",
    "findings.css",
    "timeline.css",
    "views.css"
];
pub const DIFF_STYLE: &str = styles!["base.css", "tones.css", "diff.css"];

pub fn page_script() -> String {
    script_elements(modules![
        "main.js",
        "aspects.js",
        "brush.js",
        "chart.js",
        "chips.js",
        "data.js",
        "dom.js",
        "findings.js",
        "flame-tree.js",
        "flame.js",
        "format.js",
        "lanes.js",
        "locks.js",
        "longest.js",
        "palette.js",
        "query.js",
        "selection.js",
        "slices.js",
        "theme.js",
        "tooltip.js",
        "tree.js"
    ])
}

pub fn diff_script() -> String {
    script_elements(modules!["theme.js", "dom.js"])
}

/// The elements that define `modules`, which are names with their texts, and run the first.
fn script_elements(modules: &[(&str, &str)]) -> String {
    let address = |text| {
        let Ok(encoded) = urlencode(text);
        format!("data:text/javascript,{}", encoded.0)
    };
    let imports: BTreeMap<_, _> = modules
        .iter()
        .map(|&(name, text)| (name, address(text)))
        .collect();
    format!(
        "<script type=\"importmap\">{}</script>\n<script type=\"module\">import \"{}\";</script>",
        json!({ "imports": imports }),
        modules[0].0
    )
}
