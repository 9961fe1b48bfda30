//! Safepoints on JDK 8, seen from libjvm's calls into libc.
//!
//! The VM thread makes the polling page unreadable to stop all threads, and readable to let them
//! go. Just before, it formats the operation's name for the event log of a crash report.
//!
//! The hooks run on the VM thread. They do not allocate, leave `errno` alone, and take one lock
//! that is only ever held to copy a few records.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use super::{NO_OPERATION, Record};
use crate::imports::{self, Hooked};
use crate::{Library, Tables, Unsupported};

/// Biased locking can cause tens of thousands of safepoints a second.
const BACKLOG: usize = 2048;
const NAME_BYTES: usize = 40;

/// The event log gets `Executing [KIND ]VM operation: NAME`, and later the same and ` done`.
const EXECUTING: &[u8] = b"Executing ";

/// The polling page while it is watched, and otherwise 0.
static PAGE: AtomicUsize = AtomicUsize::new(0);
static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

static MPROTECT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static VSNPRINTF: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static VSNPRINTF_CHK: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// On x86-64 a `va_list` is passed as a pointer.
type Arguments = *mut c_void;
type Mprotect = unsafe extern "C" fn(*mut c_void, usize, c_int) -> c_int;
type Vsnprintf = unsafe extern "C" fn(*mut c_char, usize, *const c_char, Arguments) -> c_int;
type VsnprintfChk =
    unsafe extern "C" fn(*mut c_char, usize, c_int, usize, *const c_char, Arguments) -> c_int;

#[derive(Clone, Copy)]
struct Safepoint {
    /// Padded with NULs.
    operation: Option<[u8; NAME_BYTES]>,
    coalesced: u32,
    begin_ns: u64,
    end_ns: u64,
}

#[derive(Default)]
struct Watch {
    /// The operation that the VM thread has announced and not finished.
    operation: Option<[u8; NAME_BYTES]>,
    open: Option<Safepoint>,
    ended: Vec<Safepoint>,
    lost: u64,
}

/// Collects safepoints until it is dropped. There is one at a time.
#[derive(Debug)]
pub struct PollingPage {
    mprotect: Hooked,
}

impl PollingPage {
    /// Begins to watch a JVM that has finished starting.
    ///
    /// # Safety
    ///
    /// `inside_libjvm` must be an address in the JVM's library, and this one must stay loaded.
    pub unsafe fn watch(inside_libjvm: *const c_void) -> Result<Self, Unsupported> {
        let tables = Tables::read(Library::containing(inside_libjvm)?, |name| name == "os")?;
        let page = tables.value(&["os::_polling_page"])?;
        let replace = |symbol, hook: *const c_void, original| {
            // SAFETY: each hook below has its symbol's signature, and both libraries stay loaded.
            let hooked = unsafe { imports::replace(inside_libjvm, symbol, hook, original) };
            hooked.map_err(|error| Unsupported(error.to_string()))
        };
        let plain = replace(c"vsnprintf", vsnprintf as Vsnprintf as _, &VSNPRINTF);
        // Distributions build with _FORTIFY_SOURCE, which renames the function.
        let fortified = replace(
            c"__vsnprintf_chk",
            vsnprintf_chk as VsnprintfChk as _,
            &VSNPRINTF_CHK,
        );
        plain.or(fortified)?;
        let mprotect = replace(c"mprotect", mprotect as Mprotect as _, &MPROTECT)?;
        let ended = Vec::with_capacity(BACKLOG);
        *watch() = Some(Watch {
            ended,
            ..Watch::default()
        });
        PAGE.store(page, Ordering::Release);
        Ok(Self { mprotect })
    }

    /// Reports the safepoints that have ended since the last call, and returns how many more did.
    pub fn drain(&mut self, found: impl FnMut(Record)) -> u64 {
        let taken = watch().as_mut().map(|watch| {
            let ended = watch.ended.clone();
            watch.ended.clear();
            (ended, mem::take(&mut watch.lost))
        });
        let (ended, lost) = taken.unwrap_or_default();
        ended.iter().map(Safepoint::record).for_each(found);
        lost
    }

    /// Whether another tool has overwritten the hook.
    pub fn is_displaced(&self) -> bool {
        self.mprotect.is_displaced()
    }
}

impl Drop for PollingPage {
    fn drop(&mut self) {
        PAGE.store(0, Ordering::Release);
        watch().take();
    }
}

impl Safepoint {
    fn record(&self) -> Record {
        let name = self
            .operation
            .as_ref()
            .map(|name| String::from_utf8_lossy(name));
        Record::Safepoint {
            operation: name
                .as_deref()
                .unwrap_or(NO_OPERATION)
                .trim_end_matches('\0')
                .to_owned(),
            // Older updates do not announce coalesced operations, so silence does not mean one.
            operations: if self.coalesced > 0 {
                self.coalesced + 1
            } else {
                0
            },
            begin_ns: self.begin_ns,
            end_ns: self.end_ns,
        }
    }
}

impl Watch {
    fn page_changed(&mut self, readable: bool, now_ns: u64) {
        if !readable {
            let operation = self.operation.take();
            self.open = Some(Safepoint {
                operation,
                coalesced: 0,
                begin_ns: now_ns,
                end_ns: now_ns,
            });
        } else if let Some(open) = self.open.take() {
            if self.ended.len() < BACKLOG {
                self.ended.push(Safepoint {
                    end_ns: now_ns,
                    ..open
                });
            } else {
                self.lost += 1;
            }
        }
    }

    /// Each line is formatted from its parts once, and then copied into the log.
    fn logged(&mut self, line: &str, is_copy: bool) {
        let Some((kind, name)) = line.split_once("VM operation: ") else {
            return;
        };
        match &mut self.open {
            // An operation that needed no safepoint must not lend its name to the next one.
            _ if name.ends_with(" done") => self.operation = None,
            _ if is_copy => {}
            Some(open) => open.coalesced += u32::from(kind.contains("coalesced")),
            None => {
                let byte = |index| name.as_bytes().get(index).copied().unwrap_or(0);
                self.operation = Some(std::array::from_fn(byte));
            }
        }
    }
}

fn watch() -> MutexGuard<'static, Option<Watch>> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A contended lock makes system calls, which may set `errno`.
fn update(change: impl FnOnce(&mut Watch)) {
    // SAFETY: the function has no preconditions.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: it is this thread's `errno`.
    let saved = unsafe { errno.read() };
    if let Some(watch) = watch().as_mut() {
        change(watch);
    }
    // SAFETY: as above.
    unsafe { errno.write(saved) };
}

fn now_ns() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

unsafe extern "C" fn mprotect(address: *mut c_void, length: usize, protection: c_int) -> c_int {
    if !address.is_null() && address.addr() == PAGE.load(Ordering::Acquire) {
        let now_ns = now_ns();
        update(|watch| watch.page_changed(protection != libc::PROT_NONE, now_ns));
    }
    // SAFETY: the original is stored before this hook can be reached.
    let original: Mprotect = unsafe { mem::transmute(MPROTECT.load(Ordering::Acquire)) };
    // SAFETY: these are the JVM's own arguments.
    unsafe { original(address, length, protection) }
}

unsafe extern "C" fn vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    arguments: Arguments,
) -> c_int {
    // SAFETY: the original is stored before this hook can be reached.
    let original: Vsnprintf = unsafe { mem::transmute(VSNPRINTF.load(Ordering::Acquire)) };
    // SAFETY: these are the JVM's own arguments.
    let length = unsafe { original(buffer, size, format, arguments) };
    // SAFETY: the call has just returned.
    unsafe { formatted(buffer, size, format, length) };
    length
}

unsafe extern "C" fn vsnprintf_chk(
    buffer: *mut c_char,
    size: usize,
    flag: c_int,
    capacity: usize,
    format: *const c_char,
    arguments: Arguments,
) -> c_int {
    // SAFETY: the original is stored before this hook can be reached.
    let original: VsnprintfChk = unsafe { mem::transmute(VSNPRINTF_CHK.load(Ordering::Acquire)) };
    // SAFETY: these are the JVM's own arguments.
    let length = unsafe { original(buffer, size, flag, capacity, format, arguments) };
    // SAFETY: the call has just returned.
    unsafe { formatted(buffer, size, format, length) };
    length
}

/// # Safety
///
/// The parameters must be the arguments and the result of a call of `vsnprintf`.
unsafe fn formatted(buffer: *const c_char, size: usize, format: *const c_char, length: c_int) {
    if PAGE.load(Ordering::Relaxed) == 0 || size == 0 || length < 0 {
        return;
    }
    // SAFETY: a call that succeeds on a buffer with room leaves a C string in it.
    let text = unsafe { CStr::from_ptr(buffer) };
    if text.to_bytes().starts_with(EXECUTING)
        && let Ok(line) = text.to_str()
    {
        // SAFETY: a format is a C string.
        let is_copy = !unsafe { CStr::from_ptr(format) }
            .to_bytes()
            .starts_with(EXECUTING);
        update(|watch| watch.logged(line, is_copy));
    }
}
