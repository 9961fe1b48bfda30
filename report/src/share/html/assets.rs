//! The scripts and styles of report/web, joined for inlining.

macro_rules! joined {
    ($folder:literal: $($file:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/web/", $folder, "/", $file))),+)
    };
}

pub const PAGE_STYLE: &str =
    joined!("style": "base.css", "tones.css", "findings.css", "timeline.css", "views.css");
pub const DIFF_STYLE: &str = joined!("style": "base.css", "tones.css", "diff.css");

pub fn page_script() -> String {
    // Each module comes after those that it imports.
    without_imports(joined!("page":
        "dom.js", "theme.js", "data.js", "format.js", "selection.js", "query.js", "palette.js", "tooltip.js",
        "slices.js", "findings.js", "chips.js", "chart.js", "lanes.js", "brush.js", "flame-tree.js", "flame.js",
        "aspects.js", "tree.js", "locks.js", "longest.js", "main.js"
    ))
}

pub fn diff_script() -> String {
    without_imports(joined!("page": "dom.js", "theme.js"))
}

/// Turns modules into one. Their top-level names are all distinct, so only the imports have to go.
fn without_imports(modules: &str) -> String {
    let mut in_import = false;
    let is_kept = |line: &&str| {
        let is_import = in_import || line.starts_with("import ");
        in_import = is_import && !line.trim_end().ends_with(';');
        !is_import
    };
    modules.split_inclusive('\n').filter(is_kept).collect()
}

#[cfg(test)]
mod tests {
    use super::without_imports;

    #[test]
    fn imports_of_one_line_or_several_are_dropped() {
        let modules = "import { a } from \"./a.js\";\nimport {\n  b,\n} from \"./b.js\";\nexport const c = a + b;\n";
        assert_eq!(without_imports(modules), "export const c = a + b;\n");
    }
}
