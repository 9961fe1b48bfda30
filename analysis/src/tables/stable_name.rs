//! Takes the addresses, counters and random suffixes out of the names of generated classes.

use std::borrow::Cow;

/// What follows one of these differs from run to run.
const GENERATED: [&str; 9] = [
    "$$Lambda",
    "$$EnhancerBySpringCGLIB",
    "$$FastClassBySpringCGLIB",
    "$$EnhancerByCGLIB",
    "$$FastClassByCGLIB",
    "$$EnhancerByGuice",
    "$ByteBuddy",
    "$HibernateProxy",
    "$MockitoMock",
];

/// The JDK numbers these classes in the order in which it needs them.
const NUMBERED: [&str; 4] = [
    "$Proxy",
    ".GeneratedMethodAccessor",
    ".GeneratedConstructorAccessor",
    ".GeneratedSerializationConstructorAccessor",
];

/// The name of a class as it is in every run of the program.
pub fn stable_class_name(name: &str) -> Cow<'_, str> {
    let name = without_address(name);
    if let Some(end) = GENERATED
        .iter()
        .find_map(|mark| Some(name.find(mark)? + mark.len()))
        && name[end..].starts_with('$')
    {
        return Cow::Borrowed(&name[..end]);
    }
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if !NUMBERED.iter().any(|suffix| stem.ends_with(suffix)) {
        Cow::Borrowed(name)
    } else if stem.starts_with("jdk.proxy") || stem.starts_with("com.sun.proxy.") {
        // The package has a number too.
        Cow::Borrowed("jdk.proxy.$Proxy")
    } else {
        Cow::Borrowed(stem)
    }
}

/// A hidden class ends in `/0x7f...`, or in a decimal hash on JDK 8. No identifier starts with a digit.
fn without_address(name: &str) -> &str {
    match name.rsplit_once(['/', '.', '+']) {
        Some((class, suffix)) if suffix.starts_with(|c: char| c.is_ascii_digit()) => class,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::stable_class_name;

    #[test]
    fn generated_names_lose_what_varies() {
        for (raw, stable) in [
            ("a.B$$Lambda$14/0x0000000800c03000", "a.B$$Lambda"),
            ("a.B$$Lambda/0x00007f1234", "a.B$$Lambda"),
            ("a.B$$Lambda$1.834600351", "a.B$$Lambda"),
            (
                "java.lang.invoke.LambdaForm$MH/0x0800",
                "java.lang.invoke.LambdaForm$MH",
            ),
            ("jdk.proxy2.$Proxy17", "jdk.proxy.$Proxy"),
            ("com.sun.proxy.$Proxy0", "jdk.proxy.$Proxy"),
            ("a.$Proxy3", "a.$Proxy"),
            (
                "sun.reflect.GeneratedMethodAccessor12",
                "sun.reflect.GeneratedMethodAccessor",
            ),
            (
                "a.B$$EnhancerBySpringCGLIB$$1f2e",
                "a.B$$EnhancerBySpringCGLIB",
            ),
        ] {
            assert_eq!(stable_class_name(raw), stable);
        }
    }

    #[test]
    fn ordinary_names_stay() {
        for name in [
            "a.B$1",
            "org.h2.Md5",
            "a.B$ByteBuddyPlugin",
            "int[]",
            "",
            "😀.é2",
        ] {
            assert_eq!(stable_class_name(name), name);
        }
    }
}
