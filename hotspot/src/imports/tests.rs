//! The test binary hooks its own imports. Each test takes a function that nothing else calls.

use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::ptr;

use super::*;

type Getter = extern "C" fn() -> u32;

fn here() -> *const c_void {
    here as fn() -> _ as _
}

fn hook(
    symbol: &CStr,
    function: Getter,
    original: &AtomicPtr<c_void>,
) -> Result<Hooked, ImportError> {
    // SAFETY: the tests only hook functions without parameters that return 32 bits.
    unsafe { replace(here(), symbol, function as _, original) }
}

fn chain(original: &AtomicPtr<c_void>) -> u32 {
    // SAFETY: `replace` stored a function of this type.
    let original: Getter = unsafe { std::mem::transmute(original.load(Ordering::Acquire)) };
    original()
}

/// On arm64 the slot is a lazy one, which seems unbound while it leads into its own binary.
#[test]
#[cfg(target_arch = "x86_64")]
fn hooks_chain_and_the_earlier_one_knows_that_it_is_displaced() {
    static FIRST: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    static SECOND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    extern "C" fn add_1() -> u32 {
        chain(&FIRST) + 1
    }
    extern "C" fn add_10() -> u32 {
        chain(&SECOND) + 10
    }
    // Out of line, so that the compiler reads the slot anew for each call.
    #[inline(never)]
    fn group() -> u32 {
        // SAFETY: the function has no preconditions.
        black_box(unsafe { libc::getpgrp() }) as u32
    }

    let real = group();
    let first = hook(c"getpgrp", add_1, &FIRST).unwrap();
    assert_eq!((group(), first.is_displaced()), (real + 1, false));
    let second = hook(c"getpgrp", add_10, &SECOND).unwrap();
    assert_eq!(
        (group(), first.is_displaced(), second.is_displaced()),
        (real + 11, true, false)
    );
    assert!(
        second.slots.iter().all(|slot| slot.is_read_only().unwrap()),
        "RELRO is restored"
    );

    let again = hook(c"getpgrp", add_1, &FIRST).unwrap();
    assert_eq!(
        (group(), again.is_displaced()),
        (real + 11, true),
        "no circle of hooks"
    );

    first.remove();
    assert_eq!(group(), real + 11, "a displaced hook stays in the chain");
    second.remove();
    assert_eq!(group(), real + 1);
    again.remove();
    assert_eq!(group(), real);
    hook(c"getpgrp", add_10, &SECOND).unwrap();
    assert_eq!(group(), real + 10, "a removed hook chains anew");
}

#[test]
fn a_slot_that_cannot_be_made_writable_is_an_error_each_time() {
    extern "C" fn unused() {}
    // The mapping of a file that is open for reading only can never be shared and writable.
    let file = std::fs::File::open("/proc/self/exe").unwrap();
    // SAFETY: a new mapping, which is never removed.
    let page = unsafe {
        libc::mmap(
            ptr::null_mut(),
            8,
            libc::PROT_READ,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            0,
        )
    };
    assert_ne!(page, libc::MAP_FAILED);
    let original = AtomicPtr::default();
    for _ in 0..2 {
        // SAFETY: nobody calls through this entry.
        let outcome = unsafe { replace_entry(page, unused as _, &original) };
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::PermissionDenied);
    }
}

#[test]
fn a_writable_slot_stays_writable() {
    let mut word = ptr::null_mut::<c_void>();
    // SAFETY: the slot is dropped before `word`.
    let slot = unsafe { Slot::at((&raw mut word).expose_provenance()) };
    // SAFETY: nobody calls through this slot.
    unsafe { slot.redirect(here()) }.unwrap();
    assert_eq!(
        (slot.target().cast_const(), slot.is_read_only().unwrap()),
        (here(), false)
    );
}

#[test]
fn a_missing_import_or_library_is_named() {
    extern "C" fn unused() -> u32 {
        0
    }
    let original = AtomicPtr::default();
    let error = hook(c"no_such_function", unused, &original).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the library does not import no_such_function"
    );
    // SAFETY: no library is there, so nothing is patched.
    let error = unsafe { replace(ptr::without_provenance(8), c"getpgrp", here(), &original) };
    assert_eq!(
        error.unwrap_err().to_string(),
        "no loaded library contains the address 0x8"
    );
    assert!(original.into_inner().is_null());
}

#[test]
#[cfg(all(target_env = "gnu", target_arch = "x86_64"))]
fn an_unbound_slot_resolves_to_the_version_that_the_library_needs() {
    let symbol = c"pthread_cond_wait";
    let linked = black_box(libc::pthread_cond_wait as *mut c_void);
    // SAFETY: the test binary stays loaded.
    let library = unsafe { Library::containing(here().addr()) }.unwrap();
    let version = library.import(symbol).unwrap().version;
    assert_eq!(version, Some(c"GLIBC_2.3.2"));
    assert_eq!(definition(symbol, version), Some(linked));
    assert_ne!(definition(symbol, Some(c"GLIBC_2.2.5")), Some(linked));
}
