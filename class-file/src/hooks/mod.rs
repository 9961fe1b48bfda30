//! Hooks for the waiting that never reaches a native method: the signal of a condition, and the
//! park, unpark, sleep and wait for a class of a virtual thread.
//!
//! [`patch`] swaps a few calls in the JDK's classes for calls to the class that [`generate`] writes,
//! which must be defined in the boot loader first. It offers the agent these members:
//!
//! ```java
//! static volatile boolean on;
//! static native void signalled(Object sync, Thread target);
//! static native void parking(long nanos); // 0 if the park has no timeout
//! static native void parked();
//! static native void unparking(Thread target);
//! static native void sleeping(long nanos);
//! static native void slept();
//! static native void awaitsClass(Object virtualThread); // On its carrier
//! ```
//!
//! No native is called unless `on` is set. One is skipped when the stack has no room for it, and
//! `on` may change during a park, so the calls before and after one do not always come in pairs.

mod class;
mod sites;

use std::ops::{Deref, Range};

use crate::ClassError;
use crate::bytecode::{instructions, op};
use crate::class::{Class, POOL_COUNT};
use crate::constants::{NewConstants, tag};

pub use class::generate;
use sites::{Role, SITES, Site};

/// The internal name of the generated class. Its package gives it access to the queues' nodes.
pub const CLASS: &str = "java/util/concurrent/locks/EvtraceHooks";

/// The classes to patch for `signalled`.
pub const CONDITION_CLASSES: [&str; 2] = [
    "java/util/concurrent/locks/AbstractQueuedSynchronizer$ConditionObject",
    "java/util/concurrent/locks/AbstractQueuedLongSynchronizer$ConditionObject",
];

/// The class to patch for `parking`, `parked` and `unparking`.
pub const LOCK_SUPPORT: &str = "java/util/concurrent/locks/LockSupport";

/// The class to patch for `sleeping`, `slept` and `awaitsClass`.
pub const VIRTUAL_THREAD: &str = "java/lang/VirtualThread";

/// The class with its hooks in place, or `None` if it has nothing to hook or is hooked already.
///
/// Constants are only appended and each call keeps its length, so no offset or stack map moves.
pub fn patch(class_name: &str, bytes: &[u8]) -> Result<Option<Vec<u8>>, ClassError> {
    if !CONDITION_CLASSES.contains(&class_name)
        && ![LOCK_SUPPORT, VIRTUAL_THREAD].contains(&class_name)
    {
        return Ok(None);
    }
    let class = Class::parse(bytes)?;
    let mut constants = NewConstants::after(class.pool_count());
    let mut patched = bytes.to_vec();
    for (site, place) in places(class_name, &class) {
        let [high, low] = constants.member(tag::METHOD, site.hook()).to_be_bytes();
        let place = &mut patched[place];
        place.fill(op::NOP);
        place[..3].copy_from_slice(&[op::INVOKESTATIC, high, low]);
    }
    let appended = constants.bytes();
    if appended.is_empty() {
        return Ok(None);
    }
    let count = constants.count().ok_or(ClassError::PoolFull)?;
    patched[POOL_COUNT].copy_from_slice(&count.to_be_bytes());
    patched.splice(class.pool_end..class.pool_end, appended);
    Ok(Some(patched))
}

/// Whether this file of `VirtualThread`, once patched, calls `awaitsClass`.
pub fn shows_class_waits(bytes: &[u8]) -> Result<bool, ClassError> {
    let places = places(VIRTUAL_THREAD, &Class::parse(bytes)?);
    Ok(places
        .iter()
        .any(|(site, _)| site.role == Role::Interruptible))
}

/// The instructions to hook, each with its place in the file.
fn places(class_name: &str, class: &Class<'_>) -> Vec<(&'static Site, Range<usize>)> {
    let mut places = Vec::new();
    for method in &class.methods {
        for call in instructions(method.code) {
            let callee = call.constant().and_then(|index| class.member(index));
            let site = SITES.iter().find(|site| {
                site.is_in(class_name, method.name)
                    && site.opcode == call.opcode
                    && Some(site.callee) == callee
            });
            let place = method.offset + call.bci..method.offset + call.end();
            places.extend(site.map(|site| (site, place)));
        }
    }
    places
}

/// Whether any of a loaded class's methods calls a hook. The pool and the code are as JVMTI gives them.
pub fn is_patched(
    pool_count: u16,
    pool: &[u8],
    methods: impl IntoIterator<Item = impl Deref<Target = [u8]>>,
) -> Result<bool, ClassError> {
    let class = Class::of_pool(pool_count, pool)?;
    Ok(methods.into_iter().any(|code| {
        instructions(&code)
            .filter(|call| call.opcode == op::INVOKESTATIC)
            .filter_map(|call| class.method(call.constant()?))
            .any(|callee| callee.class == CLASS)
    }))
}
