//! Where a class came from: the last part of its code source. Any thread may ask, since this runs no
//! Java code, and no guard of its map is held across a call into the JVM.

use std::ffi::c_void;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use jni_bridge::{Field, Jni, Jvmti, Obj, Result, Weak};
use percent_encoding::percent_decode_str;

use super::{Class, Jvm};
use crate::sync::Map;

/// There is a protection domain for each jar, but some loaders make one for each class.
const MOST_REMEMBERED: usize = 2048;

type GetDomain = for<'a> unsafe extern "system" fn(Jni<'a>, Obj<'_>) -> Option<Obj<'a>>;

/// Where a class has its protection domain.
#[derive(Clone, Copy)]
enum Domain {
    /// In a field that only the JVM knows.
    Hidden(GetDomain),
    Field(Field),
}

pub struct Origins {
    jvmti: Jvmti,
    java_home: Option<String>,
    domain: Domain,
    code_source: Field,
    location: Field,
    protocol: Field,
    path: Field,
    /// By the domain's identity hash.
    known: Map<i32, Arc<(Weak, String)>>,
}

impl Origins {
    pub(super) fn new(jni: Jni<'_>, jvm: &Jvm) -> Result<Self> {
        const TEXT: &std::ffi::CStr = c"Ljava/lang/String;";
        let class = |name| Class::find(jni, name);
        let domain = match jvm
            .hotspot
            .and_then(|library| library.symbol(c"JVM_GetProtectionDomain").ok())
        {
            // SAFETY: it is the native method `Class.getProtectionDomain0`.
            Some(function) => Domain::Hidden(unsafe {
                mem::transmute::<*mut c_void, GetDomain>(function.as_ptr())
            }),
            None => Domain::Field(class(c"java/lang/Class")?.field(
                jni,
                c"protectionDomain",
                c"Ljava/security/ProtectionDomain;",
            )?),
        };
        let url = class(c"java/net/URL")?;
        Ok(Self {
            jvmti: jvm.jvmti,
            java_home: jvm.jvmti.property(c"java.home"),
            domain,
            code_source: class(c"java/security/ProtectionDomain")?.field(
                jni,
                c"codesource",
                c"Ljava/security/CodeSource;",
            )?,
            location: class(c"java/security/CodeSource")?.field(
                jni,
                c"location",
                c"Ljava/net/URL;",
            )?,
            protocol: url.field(jni, c"protocol", TEXT)?,
            path: url.field(jni, c"path", TEXT)?,
            known: Map::default(),
        })
    }

    /// # Safety
    /// `class` is a `Class`.
    pub unsafe fn of(&self, jni: Jni<'_>, class: Obj<'_>) -> Option<String> {
        let domain = match self.domain {
            // SAFETY: the caller's promise. It throws only for null.
            Domain::Hidden(function) => unsafe { function(jni, class) },
            // SAFETY: the caller's promise, and an object field of `Class`.
            Domain::Field(field) => unsafe { jni.get_object(class, field) },
        }?;
        let hash = self.jvmti.hash_code(domain).ok()?;
        let known = self.known.get(&hash).map(|known| known.clone());
        if let Some(known) = known.filter(|known| known.0.is(jni, domain)) {
            return Some(known.1.clone());
        }
        // SAFETY: each use below gives an object field of the class that the previous field has.
        let follow = |object: Obj<'_>, field| unsafe { jni.get_object(object, field) };
        let read = || {
            let url = follow(follow(domain, self.code_source)?, self.location)?;
            // SAFETY: both fields are strings.
            let text = |field| unsafe { jni.text(follow(url, field)?) }.ok();
            origin(
                &text(self.protocol)?,
                &text(self.path)?,
                self.java_home.as_deref(),
            )
        };
        let origin = read().unwrap_or_default();
        if self.known.len() >= MOST_REMEMBERED {
            self.known.clear();
        }
        self.known.insert(
            hash,
            Arc::new((Weak::new(jni, domain).ok()?, origin.clone())),
        );
        Some(origin)
    }
}

/// The origin in a code source's URL. None for the JDK's own.
fn origin(protocol: &str, path: &str, java_home: Option<&str>) -> Option<String> {
    let path = percent_decode_str(path).decode_utf8_lossy();
    if protocol == "jrt" {
        // An image that `jlink` made has the application's modules too.
        let module = path.trim_matches('/');
        return (!module.starts_with("java.") && !module.starts_with("jdk."))
            .then(|| format!("{module}/"));
    }
    if java_home.is_some_and(|home| Path::new(&*path).starts_with(Path::new(home).join("lib"))) {
        return None;
    }
    // `!/` closes an archive. Spring Boot also writes it after a folder within one.
    let (path, is_closed) = path
        .strip_suffix("!/")
        .map_or((&*path, false), |path| (path, true));
    let name = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()?
        .trim_start_matches('!');
    let is_folder = path.ends_with('/') || is_closed && !name.contains('.');
    (is_folder || !name.is_empty()).then(|| format!("{name}{}", if is_folder { "/" } else { "" }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_origin_is_the_last_part_of_a_location() {
        for (url, expected) in [
            ("file:/home/ann/lib/guava-33.jar", "guava-33.jar"),
            ("file:/home/ann/target/classes/", "classes/"),
            ("file:/home/ann/my%20shop.jar", "my shop.jar"),
            ("file:/", "/"),
            ("jar:file:/app.jar!/", "app.jar"),
            ("jar:file:/app.jar!/BOOT-INF/classes!/", "classes/"),
            (
                "jar:file:/app.jar!/BOOT-INF/lib/HikariCP-5.jar!/",
                "HikariCP-5.jar",
            ),
            ("jar:nested:/app.jar/!BOOT-INF/classes/!/", "classes/"),
            (
                "jar:nested:/app.jar/!BOOT-INF/lib/HikariCP-5.jar!/",
                "HikariCP-5.jar",
            ),
            ("jrt:/com.shop", "com.shop/"),
            ("jrt:/java.sql", ""),
            ("file:/opt/jre/lib/ext/sunec.jar", ""),
            ("file:/opt/jre/library.jar", "library.jar"),
            ("memory:", ""),
        ] {
            let (protocol, path) = url.split_once(':').unwrap();
            assert_eq!(
                super::origin(protocol, path, Some("/opt/jre")).unwrap_or_default(),
                expected,
                "{url}"
            );
        }
    }
}
