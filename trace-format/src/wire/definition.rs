//! Definition records: a type, the id, then what it stands for.

use super::Invalid;
use super::record::{put, put_record, take};
use crate::limits::{self, Limit};
use crate::{ClassDef, Definition};

const THREAD: u32 = 1;
const LOCK: u32 = 2;
const STACK: u32 = 3;
const METHOD: u32 = 4;
const CLASS: u32 = 5;
const TEXT: u32 = 6;

/// Appends the record, with names and stacks cut to the format's limits.
pub(crate) fn encode(definition: &Definition, out: &mut Vec<u8>) {
    put_record(out, |out| match definition {
        Definition::Thread(id, def) => put(out, (THREAD, id, clip(&def.name), def.is_virtual)),
        Definition::Lock(id, def) => put(out, (LOCK, id, clip(&def.class), def.kind)),
        Definition::Stack(id, def) => {
            let frames = &def.frames[..def.frames.len().min(limits::STACK_DEPTH)];
            let cut = def.cut || frames.len() < def.frames.len();
            put(out, (STACK, id, frames, cut));
        }
        Definition::Method(id, def) => {
            put(
                out,
                (METHOD, id, def.class, clip(&def.name), clip(&def.signature)),
            );
        }
        Definition::Class(id, def) => put(
            out,
            (
                CLASS,
                id,
                clip(&def.name),
                clip(&def.file),
                clip(&def.origin),
            ),
        ),
        Definition::Text(id, text) => put(out, (TEXT, id, clip(text))),
    });
}

/// `None` for a type that this build does not know.
pub(crate) fn decode(mut body: &[u8]) -> Result<Option<Definition>, Invalid> {
    let body = &mut body;
    let definition = match take(body)? {
        THREAD => Definition::Thread(take(body)?, take(body)?),
        LOCK => Definition::Lock(take(body)?, take(body)?),
        STACK => {
            let id = take(body)?;
            let depth: u64 = take(&mut { *body })?;
            if depth > limits::STACK_DEPTH as u64 {
                return Err(Limit::StackDepth.into());
            }
            Definition::Stack(id, take(body)?)
        }
        METHOD => Definition::Method(take(body)?, take(body)?),
        CLASS => {
            let (id, name, file) = take(body)?;
            let origin = if body.is_empty() {
                String::new()
            } else {
                take(body)?
            };
            Definition::Class(id, ClassDef { name, file, origin })
        }
        TEXT => Definition::Text(take(body)?, take(body)?),
        _ => return Ok(None),
    };
    if names(&definition)
        .iter()
        .any(|name| name.len() > limits::NAME_BYTES)
    {
        return Err(Limit::Name.into());
    }
    Ok(Some(definition))
}

/// The texts in a definition, padded with empty ones.
pub(crate) fn names(definition: &Definition) -> [&str; 3] {
    match definition {
        Definition::Thread(_, def) => [&def.name, "", ""],
        Definition::Lock(_, def) => [&def.class, "", ""],
        Definition::Stack(..) => [""; 3],
        Definition::Method(_, def) => [&def.name, &def.signature, ""],
        Definition::Class(_, def) => [&def.name, &def.file, &def.origin],
        Definition::Text(_, text) => [text, "", ""],
    }
}

/// As much of `name` as the format allows, in whole characters.
pub(crate) fn clip(name: &str) -> &str {
    let mut end = name.len().min(limits::NAME_BYTES);
    while !name.is_char_boundary(end) {
        end -= 1;
    }
    &name[..end]
}
