//! The code of the hook class. Each hook makes the call that it replaced, whatever else happens.

use super::CLASS;
use super::sites::{LANG_ACCESS, Role, SITES, Site};
use crate::assembler::{Assembler, Code};
use crate::bytecode::op::*;
use crate::constants::Member;

const ON: Member = Member::new(CLASS, "on", "Z");
const SIGNALLED: Member = Member::new(
    CLASS,
    "signalled",
    "(Ljava/lang/Object;Ljava/lang/Thread;)V",
);
const PARKING: Member = Member::new(CLASS, "parking", "(J)V");
const PARKED: Member = Member::new(CLASS, "parked", "()V");
const UNPARKING: Member = Member::new(CLASS, "unparking", "(Ljava/lang/Thread;)V");
const SLEEPING: Member = Member::new(CLASS, "sleeping", "(J)V");
const SLEPT: Member = Member::new(CLASS, "slept", "()V");
const AWAITS_CLASS: Member = Member::new(CLASS, "awaitsClass", "(Ljava/lang/Object;)V");

const UNSAFE: &str = "jdk/internal/misc/Unsafe";
const GET_UNSAFE: Member = Member::new(UNSAFE, "getUnsafe", "()Ljdk/internal/misc/Unsafe;");
const FIELD_OFFSET: Member = Member::new(
    UNSAFE,
    "objectFieldOffset",
    "(Ljava/lang/Class;Ljava/lang/String;)J",
);
const GET_BOOLEAN: Member = Member::new(UNSAFE, "getBooleanVolatile", "(Ljava/lang/Object;J)Z");
const GET_CLASS: Member = Member::new("java/lang/Object", "getClass", "()Ljava/lang/Class;");

const GET_LANG_ACCESS: Member = Member::new(
    "jdk/internal/access/SharedSecrets",
    "getJavaLangAccess",
    "()Ljdk/internal/access/JavaLangAccess;",
);
const PARK_VIRTUAL_THREAD: Member = Member::new(LANG_ACCESS, "parkVirtualThread", "(J)V");
const TIME_UNIT: &str = "java/util/concurrent/TimeUnit";
const MILLISECONDS: Member =
    Member::new(TIME_UNIT, "MILLISECONDS", "Ljava/util/concurrent/TimeUnit;");
const TO_NANOS: Member = Member::new(TIME_UNIT, "toNanos", "(J)J");
const NOW_MILLIS: Member = Member::new("java/lang/System", "currentTimeMillis", "()J");
const MAX: Member = Member::new("java/lang/Math", "max", "(JJ)J");

/// The class file of the hooks for a JDK. It declares all natives on every JDK.
pub fn generate(has_virtual_threads: bool) -> Vec<u8> {
    let mut class = Assembler::new(CLASS);
    class.volatile_field(ON);
    for native in [
        SIGNALLED,
        PARKING,
        PARKED,
        UNPARKING,
        SLEEPING,
        SLEPT,
        AWAITS_CLASS,
    ] {
        class.native_method(native);
    }

    for site in SITES
        .iter()
        .filter(|site| site.is_signal() || has_virtual_threads)
    {
        // The callers outside the package.
        let is_public = matches!(site.role, Role::Sleep | Role::Interruptible);
        class.method(site.hook(), is_public, |code| match site.role {
            Role::Transfer | Role::Enqueue => signal(code, site),
            Role::Park | Role::ParkNanos | Role::ParkUntil => park(code, site, [PARKING, PARKED]),
            Role::Sleep => park(code, site, [SLEEPING, SLEPT]),
            Role::Unpark => unpark(code, site),
            Role::Interruptible => interruptible(code, site),
        });
    }
    class.finish()
}

/// ```java
/// Thread target = node.thread;
/// boolean moved = sync.transferForSignal(node);
/// if (moved) tell(signalled(sync, target));
/// return moved;
/// ```
///
/// The node has left the condition by now, and its thread would sleep for ever if it did not reach
/// the lock's queue. So nothing that can fail comes before the original call.
fn signal(code: &mut Code, site: &Site) {
    let (sync, node, target, moved) = (0, 1, 2, 3);
    let field = if site.role == Role::Transfer {
        "thread"
    } else {
        "waiter"
    };
    let field = Member::new(site.node_class(), field, "Ljava/lang/Thread;");
    let tell_signalled = |code: &mut Code| {
        tell(code, SIGNALLED, |code| {
            code.local(ALOAD, sync).local(ALOAD, target);
        });
    };
    code.local(ALOAD, node).cast(site.node_class());
    code.get(GETFIELD, field).local(ASTORE, target);
    code.local(ALOAD, sync).cast(site.callee.class);
    code.local(ALOAD, node).cast(site.node_class());
    code.call(INVOKEVIRTUAL, site.callee);
    if site.role == Role::Transfer {
        code.local(ISTORE, moved)
            .local(ILOAD, moved)
            .if_true(tell_signalled);
        code.local(ILOAD, moved).op(IRETURN);
    } else {
        tell_signalled(code);
        code.op(RETURN);
    }
}

/// ```java
/// tell(before(nanos));
/// try { original(nanos); } finally { tell(after()); }
/// ```
fn park(code: &mut Code, site: &Site, [before, after]: [Member; 2]) {
    let thrown = 3;
    tell(code, before, |code| timeout_nanos(code, site));
    let rethrow = |code: &mut Code| {
        code.local(ASTORE, thrown);
        tell(code, after, |_| {});
        code.local(ALOAD, thrown).op(ATHROW);
    };
    code.try_catch(|code| original(code, site), None, rethrow);
    tell(code, after, |_| {});
    code.op(RETURN);
}

/// ```java
/// tell(unparking(target));
/// original(target);
/// ```
fn unpark(code: &mut Code, site: &Site) {
    tell(code, UNPARKING, |code| {
        code.local(ALOAD, argument(site));
    });
    original(code, site);
    code.op(RETURN);
}

/// ```java
/// boolean value = thread.interruptibleWait; // Through Unsafe, since it is private.
/// if (!value) tell(awaitsClass(thread));
/// return value;
/// ```
fn interruptible(code: &mut Code, site: &Site) {
    let (thread, value) = (0, 1);
    code.call(INVOKESTATIC, GET_UNSAFE).local(ALOAD, thread);
    code.call(INVOKESTATIC, GET_UNSAFE).local(ALOAD, thread);
    code.call(INVOKEVIRTUAL, GET_CLASS).string(site.callee.name);
    code.call(INVOKEVIRTUAL, FIELD_OFFSET);
    code.call(INVOKEVIRTUAL, GET_BOOLEAN).local(ISTORE, value);
    code.local(ILOAD, value)
        .op(ICONST_1)
        .op(IXOR)
        .if_true(|code| {
            tell(code, AWAITS_CLASS, |code| {
                code.local(ALOAD, thread);
            });
        });
    code.local(ILOAD, value).op(IRETURN);
}

/// ```java
/// if (on) try { method(arguments); } catch (StackOverflowError e) {}
/// ```
///
/// This is written out in each hook, because the call of a helper could itself overflow.
fn tell(code: &mut Code, method: Member, arguments: impl FnOnce(&mut Code)) {
    code.get(GETSTATIC, ON).if_true(|code| {
        let call = |code: &mut Code| {
            arguments(code);
            code.call(INVOKESTATIC, method);
        };
        code.try_catch(call, Some("java/lang/StackOverflowError"), |code| {
            code.op(POP);
        });
    });
}

/// A deadline that has passed gives 1, since 0 stands for no timeout.
fn timeout_nanos(code: &mut Code, site: &Site) {
    match site.role {
        Role::ParkNanos | Role::Sleep => code.local(LLOAD, argument(site)),
        Role::ParkUntil => {
            code.get(GETSTATIC, MILLISECONDS)
                .local(LLOAD, argument(site));
            code.call(INVOKESTATIC, NOW_MILLIS)
                .op(LSUB)
                .call(INVOKEVIRTUAL, TO_NANOS)
        }
        _ => {
            code.op(LCONST_0);
            return;
        }
    };
    code.op(LCONST_1).call(INVOKESTATIC, MAX);
}

/// The park or unpark that the hook replaced.
fn original(code: &mut Code, site: &Site) {
    if site.role == Role::Sleep {
        // The callee is private to its package. This calls it on the current thread, which sleeps.
        code.call(INVOKESTATIC, GET_LANG_ACCESS)
            .local(LLOAD, argument(site));
        code.call_interface(PARK_VIRTUAL_THREAD, 3);
        return;
    }
    if site.has_receiver() {
        code.local(ALOAD, 0).cast(site.callee.class);
    }
    let (code, argument_slots) = match site.role {
        Role::ParkNanos | Role::ParkUntil => (code.local(LLOAD, argument(site)), 2),
        Role::Unpark => (code.local(ALOAD, argument(site)), 1),
        _ => (code, 0),
    };
    if site.has_receiver() {
        code.call_interface(site.callee, 1 + argument_slots);
    } else {
        code.call(INVOKESTATIC, site.callee);
    }
}

/// The local variable of the first argument after any receiver.
fn argument(site: &Site) -> u8 {
    site.has_receiver().into()
}
