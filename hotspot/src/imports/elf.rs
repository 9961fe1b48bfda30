//! Finds a symbol's import slots in the dynamic section of a loaded 64-bit library.
//!
//! Every read is checked against the library's segments, so an odd table gives no answer rather
//! than a crash.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use super::slot::Slot;
use crate::cpu::{GLOB_DAT, JUMP_SLOT};

const DT_NULL: usize = 0;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const DT_VERSYM: usize = 0x6fff_fff0;
const DT_VERNEED: usize = 0x6fff_fffe;

const VERSION_INDEX_MASK: u16 = 0x7fff;

/// A type for which any bytes are a value.
trait Plain: Copy {}
impl Plain for u16 {}
impl Plain for [usize; 2] {}
impl Plain for libc::Elf64_Sym {}
impl Plain for Relocation {}
impl Plain for NeededLibrary {}
impl Plain for NeededVersion {}

/// `Elf64_Rela`, little-endian.
#[derive(Clone, Copy)]
#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    _addend: isize,
}

/// `Elf64_Verneed`.
#[derive(Clone, Copy)]
#[repr(C)]
struct NeededLibrary {
    _revision: u16,
    versions: u16,
    _file: u32,
    first_version: u32,
    next: u32,
}

/// `Elf64_Vernaux`.
#[derive(Clone, Copy)]
#[repr(C)]
struct NeededVersion {
    _hash: u32,
    _flags: u16,
    index: u16,
    name: u32,
    next: u32,
}

/// How a library reaches one function. Builds without a PLT have a `GLOB_DAT` slot, others a
/// `JUMP_SLOT`, and some both.
pub(super) struct Import {
    pub slots: Vec<Slot>,
    pub version: Option<&'static CStr>,
    /// Where calls go now, unless no slot is bound yet.
    pub bound: Option<*mut c_void>,
}

pub(super) struct Library {
    base: usize,
    segments: Vec<Range<usize>>,
    dynamic: usize,
}

struct Search {
    address: usize,
    found: Option<Library>,
}

impl Library {
    /// # Safety
    ///
    /// The library at `address`, if there is one, must never be unloaded.
    pub(super) unsafe fn containing(address: usize) -> Option<Self> {
        let mut search = Search {
            address,
            found: None,
        };
        // SAFETY: `visit` expects a `Search`, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.found
    }

    fn contains(&self, address: usize) -> bool {
        self.segments
            .iter()
            .any(|segment| segment.contains(&address))
    }

    pub(super) fn import(&self, symbol: &CStr) -> Option<Import> {
        let (symbols, strings) = (self.table(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        // The linker sorts relative relocations first, and libjvm has about 100,000 of them.
        let relative = self.value(DT_RELACOUNT).unwrap_or(0);
        let calls = self.relocations(DT_JMPREL, DT_PLTRELSZ, 0);
        let mut import = Import {
            slots: Vec::new(),
            version: None,
            bound: None,
        };
        for relocation in calls.chain(self.relocations(DT_RELA, DT_RELASZ, relative)) {
            if !matches!(relocation.kind, GLOB_DAT | JUMP_SLOT) {
                continue;
            }
            let entry: libc::Elf64_Sym = self.element(symbols, relocation.symbol as usize)?;
            let address = self.base + relocation.offset;
            if self.string(strings, entry.st_name)? == symbol && self.contains(address) {
                // SAFETY: the relocation says that this is a slot, and the library stays loaded.
                let slot = unsafe { Slot::at(address) };
                // Until its first call, a lazily bound slot leads to a resolver in the library.
                let target = slot.target();
                let lazy = relocation.kind == JUMP_SLOT && self.contains(target.addr());
                if !lazy && !target.is_null() {
                    import.bound.get_or_insert(target);
                }
                import.slots.push(slot);
                import.version = self.version(relocation.symbol, strings);
            }
        }
        (!import.slots.is_empty()).then_some(import)
    }

    fn relocations(
        &self,
        table: usize,
        size: usize,
        skip: usize,
    ) -> impl Iterator<Item = Relocation> {
        let start = self.table(table);
        let count = self.value(size).unwrap_or(0) / size_of::<Relocation>();
        (skip..count).map_while(move |index| self.element(start?, index))
    }

    fn version(&self, symbol: u32, strings: usize) -> Option<&'static CStr> {
        let index =
            self.element::<u16>(self.table(DT_VERSYM)?, symbol as usize)? & VERSION_INDEX_MASK;
        let mut library_at = self.table(DT_VERNEED)?;
        loop {
            let library: NeededLibrary = self.element(library_at, 0)?;
            let mut version_at = library_at + library.first_version as usize;
            for _ in 0..library.versions {
                let version: NeededVersion = self.element(version_at, 0)?;
                if version.index == index {
                    return self.string(strings, version.name);
                }
                version_at += version.next as usize;
            }
            if library.next == 0 {
                return None;
            }
            library_at += library.next as usize;
        }
    }

    /// glibc relocates some addresses in the dynamic section, and musl none.
    fn table(&self, tag: usize) -> Option<usize> {
        let value = self.value(tag)?;
        Some(if self.contains(value) {
            value
        } else {
            self.base + value
        })
    }

    fn value(&self, wanted: usize) -> Option<usize> {
        (0..)
            .map_while(|index| self.element::<[usize; 2]>(self.dynamic, index))
            .take_while(|&[tag, _]| tag != DT_NULL)
            .find_map(|[tag, value]| (tag == wanted).then_some(value))
    }

    fn element<T: Plain>(&self, table: usize, index: usize) -> Option<T> {
        let start = table.checked_add(index.checked_mul(size_of::<T>())?)?;
        let inside = self.contains(start) && self.contains(start + size_of::<T>() - 1);
        // SAFETY: the bytes are mapped, and any bytes are a `T`.
        inside.then(|| unsafe { (start as *const T).read_unaligned() })
    }

    fn string(&self, strings: usize, offset: u32) -> Option<&'static CStr> {
        let start = strings + offset as usize;
        // SAFETY: a string table ends in a NUL, and the library stays loaded.
        self.contains(start)
            .then(|| unsafe { CStr::from_ptr(start as *const _) })
    }
}

unsafe extern "C" fn visit(
    info: *mut libc::dl_phdr_info,
    _size: usize,
    search: *mut c_void,
) -> c_int {
    // SAFETY: the dynamic linker lends `info` for this call.
    let info = unsafe { &*info };
    // SAFETY: `Library::containing` passed its `Search`.
    let search = unsafe { &mut *search.cast::<Search>() };
    // SAFETY: the library has that many program headers there.
    let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let base = info.dlpi_addr as usize;
    let ranges = |kind: u32| {
        let of_kind = headers.iter().filter(move |header| header.p_type == kind);
        of_kind.map(|header| {
            let start = base.wrapping_add(header.p_vaddr as usize);
            start..start.wrapping_add(header.p_memsz as usize)
        })
    };
    if !ranges(libc::PT_LOAD).any(|segment| segment.contains(&search.address)) {
        return 0;
    }
    search.found = ranges(libc::PT_DYNAMIC).next().map(|dynamic| Library {
        base,
        segments: ranges(libc::PT_LOAD).collect(),
        dynamic: dynamic.start,
    });
    1
}
