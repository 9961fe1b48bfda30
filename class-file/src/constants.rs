//! The constant pool: references to members, and new entries for a class's pool.

pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
}

/// A field or method, as the constant pool names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Member<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub descriptor: &'a str,
}

impl<'a> Member<'a> {
    pub const fn new(class: &'a str, name: &'a str, descriptor: &'a str) -> Self {
        Self {
            class,
            name,
            descriptor,
        }
    }
}

/// Entries to put at the end of a pool. All our names are short and ASCII.
pub(crate) struct NewConstants {
    first_index: usize,
    entries: Vec<Vec<u8>>,
}

impl NewConstants {
    /// For a pool whose `constant_pool_count` is `count`; 1 for an empty one.
    pub fn after(count: u16) -> Self {
        Self {
            first_index: count.into(),
            entries: Vec::new(),
        }
    }

    /// The new `constant_pool_count`. If there is none, the pool overflowed and no index is valid.
    pub fn count(&self) -> Option<u16> {
        (self.first_index + self.entries.len()).try_into().ok()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.entries.concat()
    }

    pub fn utf8(&mut self, text: &str) -> u16 {
        self.add(tag::UTF8, &[text.len() as u16], text.as_bytes())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.add(tag::CLASS, &[name], &[])
    }

    pub fn string(&mut self, text: &str) -> u16 {
        let text = self.utf8(text);
        self.add(tag::STRING, &[text], &[])
    }

    pub fn member(&mut self, tag: u8, member: Member) -> u16 {
        let class = self.class(member.class);
        let parts = [self.utf8(member.name), self.utf8(member.descriptor)];
        let name_and_type = self.add(tag::NAME_AND_TYPE, &parts, &[]);
        self.add(tag, &[class, name_and_type], &[])
    }

    fn add(&mut self, tag: u8, words: &[u16], text: &[u8]) -> u16 {
        let mut entry = vec![tag];
        put(&mut entry, words);
        entry.extend(text);
        let position = self
            .entries
            .iter()
            .position(|known| *known == entry)
            .unwrap_or_else(|| {
                self.entries.push(entry);
                self.entries.len() - 1
            });
        (self.first_index + position) as u16
    }
}

/// Appends big-endian 16-bit words, of which most of a class file consists.
pub(crate) fn put(out: &mut Vec<u8>, words: &[u16]) {
    out.extend(words.iter().flat_map(|word| word.to_be_bytes()));
}
