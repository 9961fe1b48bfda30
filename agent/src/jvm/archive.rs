//! Class data sharing.

use jni_bridge::Jni;

/// Whether the JVM is to write the classes that it loads to an archive or an AOT cache. It then
/// warns on stdout of each that an agent has defined or redefined, and leaves it out.
pub fn is_being_recorded(jni: Jni<'_>) -> bool {
    let answer = jni.scope(|jni| {
        // A JDK without this class cannot archive the classes of a running application.
        let class = jni.find_class(c"jdk/internal/misc/CDS")?;
        // SAFETY: `class` is a class.
        let method = unsafe { jni.static_method(class, c"isDumpingArchive", c"()Z") }?;
        // SAFETY: a static method of it that takes nothing.
        unsafe { jni.call_static_bool(class, method, &[]) }
    });
    answer == Ok(true)
}
