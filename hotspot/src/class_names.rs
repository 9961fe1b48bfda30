//! The name of an object's class, for an object to which there is no JNI reference. Only JDK 21
//! needs this, and only its tables have these entries.

use crate::{Peek, Tables, Unsupported};

/// An object's class follows the first word of its header.
const CLASS_IN_OBJECT: usize = 8;

pub(crate) struct ClassNames {
    /// The base and shift of compressed class pointers.
    compressed: Option<(usize, u32)>,
    name: usize,
    length: usize,
    text: usize,
}

impl ClassNames {
    pub fn new(tables: &Tables) -> Result<Self, Unsupported> {
        let base = tables.value(&["CompressedKlassPointers::_narrow_klass._base"])?;
        let shift = tables.value(&["CompressedKlassPointers::_narrow_klass._shift"])?;
        Ok(Self {
            compressed: (tables.flag("UseCompressedClassPointers")).then_some((base, shift)),
            name: tables.get(&["Klass::_name"])?,
            length: tables.get(&["Symbol::_length"])?,
            text: tables.get(&["Symbol::_body"])?,
        })
    }

    /// Such as `La/b/C;` or `[I`.
    pub fn signature(&self, peek: &Peek, object: usize) -> Option<String> {
        let place = object.checked_add(CLASS_IN_OBJECT)?;
        let class = match self.compressed {
            Some((base, shift)) => base + ((peek.int(place)? as usize) << shift),
            None => peek.word(place)?,
        };
        let symbol = peek.word(class.checked_add(self.name)?)?;
        let length = u16::from_ne_bytes(peek.bytes(symbol.checked_add(self.length)?)?);
        let name = String::from_utf8(peek.range(symbol + self.text, length.into())?).ok()?;
        Some(match name.starts_with('[') {
            true => name,
            false => format!("L{name};"),
        })
    }
}
