//! Puts the lists of loaded code into each file, so that a rolled one stands alone.

use evtrace_format::CodeList;

use super::Writer;

impl Writer {
    /// The size of the lists that the current file lacks.
    pub(super) fn unlisted_bytes(&self) -> u64 {
        let lists = self.inputs.outbox.code(self.code_lists);
        lists.iter().map(|list| list.bytes() as u64).sum()
    }

    pub(super) fn list_code(&mut self) -> Option<()> {
        for list in self.inputs.outbox.code(self.code_lists) {
            self.code_lists += 1;
            self.write_list(&list)?;
        }
        Some(())
    }

    /// For a file that is about to end, and may be nearly full.
    pub(super) fn list_last_code(&mut self) -> Option<()> {
        match self.unlisted_bytes() {
            0 => Some(()),
            bytes if self.output.can_end(self.bytes_after_flush()? + bytes) => self.list_code(),
            _ => self.write_list(&CodeList::OMISSION),
        }
    }

    fn write_list(&mut self, list: &CodeList) -> Option<()> {
        self.make_room(list.bytes() as u64)?;
        let written = self.trace.as_mut()?.file.list_code(list);
        self.checked(written)
    }
}
