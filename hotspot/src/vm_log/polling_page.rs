//! Safepoints on JDK 8, seen from libjvm's calls into libc.
//!
//! The VM thread makes the polling page unreadable to stop all threads, and readable to let them
//! go. Just before, it formats the operation's name for the event log of a crash report.
//!
//! The hooks run on the VM thread. They do not allocate, leave `errno` alone, wait for no lock,
//! and do their work inside the fence that they are given.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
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
/// The VM thread only tries this lock, which others take only to begin and to end a watch.
static WATCH: Mutex<Option<Watch>> = Mutex::new(None);
static FENCE: OnceLock<Fence> = OnceLock::new();

/// Runs a part of a hook, and lets no panic out.
pub type Fence = fn(&mut dyn FnMut());

static MPROTECT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static VSNPRINTF: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static VSNPRINTF_CHK: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// On x86-64 and arm64 a `va_list` is passed as a pointer.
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

struct Watch {
    /// The operation that the VM thread has announced and not finished.
    operation: Option<[u8; NAME_BYTES]>,
    open: Option<Safepoint>,
    ended: SyncSender<Safepoint>,
    lost: Arc<AtomicU64>,
}

/// Collects safepoints until it is dropped. There is one at a time.
pub struct PollingPage {
    hooks: Vec<Hooked>,
    ended: Receiver<Safepoint>,
    lost: Arc<AtomicU64>,
}

impl PollingPage {
    /// Begins to watch a JVM that has finished starting.
    ///
    /// # Safety
    ///
    /// `inside_libjvm` must be an address in the JVM's library, and this one must stay loaded.
    pub unsafe fn watch(inside_libjvm: *const c_void, fence: Fence) -> Result<Self, Unsupported> {
        let tables = Tables::read(Library::containing(inside_libjvm)?, |name| name == "os")?;
        let page = tables.value(&["os::_polling_page"])?;
        let replace = |symbol, hook: *const c_void, original| {
            // SAFETY: each hook below has its symbol's signature, and both libraries stay loaded.
            let hooked = unsafe { imports::replace(inside_libjvm, symbol, hook, original) };
            hooked.map_err(|error| Unsupported(error.to_string()))
        };
        FENCE.get_or_init(|| fence);
        let (sender, ended) = sync_channel(BACKLOG);
        // Dropping it removes the hooks that went in before one failed.
        let mut watching = Self {
            hooks: Vec::new(),
            ended,
            lost: Arc::default(),
        };
        let names = [
            replace(c"vsnprintf", vsnprintf as Vsnprintf as _, &VSNPRINTF),
            // Distributions build with _FORTIFY_SOURCE, which renames the function.
            replace(
                c"__vsnprintf_chk",
                vsnprintf_chk as VsnprintfChk as _,
                &VSNPRINTF_CHK,
            ),
        ];
        if let [Err(_), Err(refusal)] = names {
            return Err(refusal);
        }
        watching.hooks.extend(names.into_iter().flatten());
        watching
            .hooks
            .push(replace(c"mprotect", mprotect as Mprotect as _, &MPROTECT)?);
        WATCH.clear_poison();
        *watch() = Some(Watch {
            operation: None,
            open: None,
            ended: sender,
            lost: watching.lost.clone(),
        });
        PAGE.store(page, Ordering::Release);
        Ok(watching)
    }

    /// Reports the safepoints that have ended since the last call, and returns how many more did.
    pub fn drain(&mut self, found: impl FnMut(Record)) -> u64 {
        self.ended
            .try_iter()
            .take(BACKLOG)
            .map(|safepoint| safepoint.record())
            .for_each(found);
        self.lost.swap(0, Ordering::Relaxed)
    }

    /// Whether another tool has overwritten a hook.
    pub fn is_displaced(&self) -> bool {
        self.hooks.iter().any(Hooked::is_displaced)
    }
}

impl Drop for PollingPage {
    fn drop(&mut self) {
        PAGE.store(0, Ordering::Release);
        self.hooks.drain(..).for_each(Hooked::remove);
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
            let is_lost = self
                .ended
                .try_send(Safepoint {
                    end_ns: now_ns,
                    ..open
                })
                .is_err();
            self.lost.fetch_add(is_lost.into(), Ordering::Relaxed);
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

/// All that a hook does with what it has seen.
fn update(mut change: impl FnMut(&mut Watch)) {
    // SAFETY: the function has no preconditions.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: it is this thread's `errno`.
    let saved = unsafe { errno.read() };
    if let Some(fence) = FENCE.get() {
        fence(&mut || {
            if let Ok(Some(watch)) = WATCH.try_lock().as_deref_mut() {
                change(watch);
            }
        });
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
        update(|watch| watch.page_changed(protection != libc::PROT_NONE, now_ns()));
    }
    // SAFETY: the original is stored before this hook can be reached.
    let original: Mprotect = unsafe { mem::transmute(imports::original(&MPROTECT)) };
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
    let original: Vsnprintf = unsafe { mem::transmute(imports::original(&VSNPRINTF)) };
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
    let original: VsnprintfChk = unsafe { mem::transmute(imports::original(&VSNPRINTF_CHK)) };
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
