//! Reads a Java name as words.

/// The words of `name`, such as `await` and `Work` of `awaitWork`, `await_work` or `await$work`.
pub(crate) fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic())
        .flat_map(|run| {
            let same_word = |a: &u8, b: &u8| a.is_ascii_uppercase() || b.is_ascii_lowercase();
            let chunks = run.as_bytes().chunk_by(same_word);
            chunks.filter_map(|word| std::str::from_utf8(word).ok())
        })
}

/// Whether `word` is one of those in `list`, which has spaces between them, in any case.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|each| each.eq_ignore_ascii_case(word))
}

/// Whether any word of `name` is in `list`.
pub(crate) fn has_word(name: &str, list: &str) -> bool {
    words(name).any(|word| is_among(word, list))
}

/// Whether the first word of `name` is in `list`.
pub(crate) fn begins_with(name: &str, list: &str) -> bool {
    words(name).next().is_some_and(|word| is_among(word, list))
}
