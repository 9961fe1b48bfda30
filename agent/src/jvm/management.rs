//! Asks `ThreadMXBean` which monitor a thread waits for. After an attach, JVMTI will not tell.

use std::ffi::CStr;

use evtrace_format::ThreadId;
use jni_bridge::{Arg, Error, Global, Jni, Method, Obj, Result};

/// A monitor that a thread is blocked or waiting on. The object itself is out of reach.
pub struct AwaitedMonitor {
    pub class: String,
    pub identity_hash: i32,
    pub owner: Option<ThreadId>,
}

pub struct Management {
    bean: Global,
    thread_info: Method,
    lock_name: Method,
    lock_owner: Method,
}

fn method(jni: Jni<'_>, class: &CStr, name: &CStr, signature: &CStr) -> Result<Method> {
    // SAFETY: `find_class` gives a class.
    unsafe { jni.method(jni.find_class(class)?, name, signature) }
}

impl Management {
    /// Loads `java.management`, which a trimmed runtime may lack.
    pub fn new(jni: Jni<'_>) -> Result<Self> {
        const INFO: &CStr = c"java/lang/management/ThreadInfo";
        let factory = jni.find_class(c"java/lang/management/ManagementFactory")?;
        // SAFETY: `factory` is a class.
        let get_bean = unsafe {
            jni.static_method(
                factory,
                c"getThreadMXBean",
                c"()Ljava/lang/management/ThreadMXBean;",
            )
        }?;
        // SAFETY: a static method of `factory` that takes nothing.
        let bean = unsafe { jni.call_static_object(factory, get_bean, &[]) }?
            .ok_or(Error::Threw("getThreadMXBean"))?;
        Ok(Self {
            bean: Global::new(jni, bean)?,
            thread_info: method(
                jni,
                c"java/lang/management/ThreadMXBean",
                c"getThreadInfo",
                c"(J)Ljava/lang/management/ThreadInfo;",
            )?,
            lock_name: method(jni, INFO, c"getLockName", c"()Ljava/lang/String;")?,
            lock_owner: method(jni, INFO, c"getLockOwnerId", c"()J")?,
        })
    }

    pub fn awaited_monitor(&self, jni: Jni<'_>, thread: ThreadId) -> Option<AwaitedMonitor> {
        jni.scope(|jni| {
            // SAFETY: a method of the bean that takes a `long`.
            let info: Obj<'_> = unsafe {
                jni.call_object(
                    self.bean.get(),
                    self.thread_info,
                    &[Arg::Long(thread.get() as i64)],
                )
            }
            .ok()??;
            // SAFETY: a method of `ThreadInfo` that takes nothing.
            let name = unsafe { jni.call_object(info, self.lock_name, &[]) }.ok()??;
            // SAFETY: as above.
            let owner = unsafe { jni.call_long(info, self.lock_owner, &[]) }.ok()?;
            // SAFETY: `getLockName` returns a string.
            let name = unsafe { jni.text(name) }.ok()?;
            let (class, hash) = name.rsplit_once('@')?;
            Some(AwaitedMonitor {
                class: if class.starts_with('[') {
                    jni_bridge::java_name(&class.replace('.', "/"))
                } else {
                    class.to_owned()
                },
                identity_hash: u32::from_str_radix(hash, 16).ok()? as i32,
                owner: u64::try_from(owner).ok().and_then(ThreadId::new),
            })
        })
    }
}
