//! Any class is patched or refused, and a patched one parses and needs no second patch. The same
//! bytes also serve as a method's code, in which to look for `synchronized` blocks.
#![no_main]

use evtrace_class_file::{MonitorRegions, hooks};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in [hooks::LOCK_SUPPORT, hooks::CONDITION_CLASSES[0]] {
        if let Ok(Some(patched)) = hooks::patch(name, bytes) {
            assert!(matches!(hooks::patch(name, &patched), Ok(None)));
        }
    }
    let regions = MonitorRegions::parse(bytes);
    for bci in 0..bytes.len().min(256) as u32 {
        if let Some(enter) = regions.innermost_enter(bci) {
            const MONITORENTER: u8 = 0xC2;
            assert_eq!(bytes[enter as usize], MONITORENTER);
        }
    }
});
