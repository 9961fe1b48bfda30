//! Any option string is parsed or refused with a message, and any path survives being escaped.
#![no_main]

use evtrace_control::options::{Options, escape};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    match Options::parse(&text) {
        Ok(options) => assert!(options.roll.is_none_or(|roll| roll <= options.maxsize)),
        Err(error) => assert!(!error.to_string().contains('\n'), "a refusal is one line"),
    }
    if !text.is_empty() && !text.contains('\0') && !text.starts_with("~/") {
        let options = Options::parse(&format!("out={},depth=3", escape(&text)));
        assert_eq!(
            options.map(|options| (options.out, options.depth)),
            Ok((text.into_owned(), 3))
        );
    }
});
