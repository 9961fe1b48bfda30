//! Puts the ids of spans together from their pieces.

use evtrace_format::IdPiece;
use rustc_hash::FxHashMap;

/// Pieces are ahead of their span only for a moment, so more than this are left over from losses.
const MOST_PENDING: usize = 16_384;

#[derive(Default)]
pub(super) struct Ids(FxHashMap<u64, Vec<u8>>);

impl Ids {
    pub fn add(&mut self, span: u64, piece: IdPiece) {
        if self.0.len() > MOST_PENDING {
            self.0.clear();
        }
        let id = self.0.entry(span).or_default();
        if id.len() < IdPiece::MOST_ID_BYTES {
            id.extend(piece.bytes());
        }
    }

    pub fn finish(&mut self, span: u64, last: IdPiece) -> String {
        let mut id = self.0.remove(&span).unwrap_or_default();
        id.extend(last.bytes());
        String::from_utf8(id).unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into())
    }
}

/// Whether `typed` names the span with `id`. Tracing tools show a hexadecimal id in either case,
/// without its leading zeros, or within a `traceparent` header.
pub(super) fn names(typed: &str, id: &str) -> bool {
    const TRACE_ID_DIGITS: usize = 32;
    let kept = &typed.as_bytes()[..typed.len().min(IdPiece::MOST_ID_BYTES)];
    if id == String::from_utf8_lossy(kept) || id == typed.trim() {
        return true;
    }
    let typed = typed.trim();
    let typed = (typed.strip_prefix("00-"))
        .and_then(|header| header.split('-').next())
        .unwrap_or(typed);
    id.len() == TRACE_ID_DIGITS
        && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (id.trim_start_matches('0')).eq_ignore_ascii_case(typed.trim_start_matches('0'))
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn a_trace_id_is_found_as_tools_show_it() {
        let id = "0af7651916cd43dd8448eb211c80319c";
        for typed in [
            id,
            " AF7651916CD43DD8448EB211C80319C\n",
            "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
        ] {
            assert!(names(typed, id), "{typed}");
        }
        assert!(!names("0af7", id) && !names("7", "07") && !names("a", "A"));
    }
}
