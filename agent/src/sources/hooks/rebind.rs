//! Puts our functions behind the JDK's native methods for parking, sleeping, notifying, starting,
//! interrupting and renaming. Each is bound once and stays, since every rebinding leaks code cache
//! (JDK-8369219).

use std::ffi::{CStr, c_void};
use std::sync::Mutex;
use std::sync::atomic::{Ordering, fence};

use evtrace_format::Nanos;
use jni_bridge::{Error, Jni, Native, Obj, Result};
use once_cell::sync::OnceCell;

use super::park::Timeout;
use super::{hook_class, notification, park, ping, thread};

use crate::gate;
use crate::jvm::{JavaThread, Jvm, boot_caller};
use crate::sync::locked;

type Receiver<'a> = Option<Obj<'a>>;
type Park = unsafe extern "system" fn(Jni<'_>, Receiver<'_>, u8, i64);
type WithObject = unsafe extern "system" fn(Jni<'_>, Receiver<'_>, Option<Obj<'_>>);
type WithLong = unsafe extern "system" fn(Jni<'_>, Receiver<'_>, i64);
type GetLong = unsafe extern "system" fn(Jni<'_>, Receiver<'_>, Obj<'_>, i64) -> i64;
type Plain = unsafe extern "system" fn(Jni<'_>, Receiver<'_>);

/// The function that a hook replaced. It is set before the hook is bound.
struct Original<F>(OnceCell<F>);

impl<F: Copy> Original<F> {
    const fn new() -> Self {
        Self(OnceCell::new())
    }

    /// # Safety
    /// `address` is a function of type `F`.
    unsafe fn set(&self, address: usize) {
        // SAFETY: the caller's promise; `F` is a function pointer.
        self.0
            .get_or_init(|| unsafe { std::mem::transmute_copy(&address) });
    }

    #[inline]
    fn get(&self) -> F {
        // On arm64 nothing else keeps this read after the JVM's read of the hook's address.
        fence(Ordering::Acquire);
        // SAFETY: no hook is bound before its original is set.
        unsafe { *self.0.get_unchecked() }
    }
}

static PARK: Original<Park> = Original::new();
static UNPARK: Original<WithObject> = Original::new();
static SLEEP: Original<WithLong> = Original::new();
static START: Original<Plain> = Original::new();
static INTERRUPT: Original<Plain> = Original::new();
static SET_NAME: Original<WithObject> = Original::new();
static NOTIFY: Original<Plain> = Original::new();
static NOTIFY_ALL: Original<Plain> = Original::new();
/// `Unsafe.getLong`, which reads an object safely under any collector and ignores its receiver.
static GET_LONG: Original<GetLong> = Original::new();

extern "system" fn park(jni: Jni<'_>, this: Receiver<'_>, is_absolute: u8, time: i64) {
    if ping::answer(jni) {
        return;
    }
    let begun = park::before_park(
        jni,
        Timeout {
            time,
            is_absolute: is_absolute != 0,
        },
    );
    // SAFETY: the JVM's own arguments, as in all the hooks below.
    unsafe { PARK.get()(jni, this, is_absolute, time) };
    // `Thread.stop` and a debugger can leave an exception, but only once we have returned.
    begun.inspect(|&serial| park::after_park(jni, serial));
}

extern "system" fn unpark(jni: Jni<'_>, this: Receiver<'_>, target: Option<Obj<'_>>) {
    if ping::answer(jni) {
        return;
    }
    // SAFETY: as in `park`.
    let mut wake = Some(|| unsafe { UNPARK.get()(jni, this, target) });
    if let Some(target) = target {
        // SAFETY: the VM takes it for a thread too.
        park::unpark(jni, unsafe { JavaThread::new(target) }, false, || {
            wake.take().map_or((), |wake| wake())
        });
    }
    wake.inspect(|wake| wake());
}

extern "system" fn sleep<const NANOS_PER_UNIT: u64>(jni: Jni<'_>, class: Receiver<'_>, time: i64) {
    if ping::answer(jni) {
        return;
    }
    let begun = u64::try_from(time)
        .ok()
        .and_then(|time| thread::before_sleep(jni, Nanos(time.saturating_mul(NANOS_PER_UNIT))));
    // SAFETY: as in `park`.
    unsafe { SLEEP.get()(jni, class, time) };
    begun.inspect(|&begun| thread::after_sleep(begun));
}

extern "system" fn start(jni: Jni<'_>, this: Receiver<'_>) {
    // SAFETY: the receiver of a method of `Thread`.
    this.inspect(|&this| thread::before_start(jni, unsafe { JavaThread::new(this) }));
    // SAFETY: as in `park`.
    unsafe { START.get()(jni, this) };
}

extern "system" fn interrupt(jni: Jni<'_>, this: Receiver<'_>) {
    // SAFETY: the receiver of a method of `Thread`.
    this.inspect(|&this| thread::before_interrupt(jni, unsafe { JavaThread::new(this) }));
    // SAFETY: as in `park`.
    unsafe { INTERRUPT.get()(jni, this) };
}

extern "system" fn set_name(jni: Jni<'_>, this: Receiver<'_>, name: Option<Obj<'_>>) {
    // SAFETY: the receiver of a method of `Thread`.
    this.inspect(|&this| thread::renamed(jni, unsafe { JavaThread::new(this) }));
    // SAFETY: as in `park`.
    unsafe { SET_NAME.get()(jni, this, name) };
}

extern "system" fn notify<const ALL: bool>(jni: Jni<'_>, this: Receiver<'_>) {
    if ping::answer(jni) {
        return;
    }
    // SAFETY: as in `park`.
    let send = || unsafe { if ALL { &NOTIFY_ALL } else { &NOTIFY }.get()(jni, this) };
    match this.zip(Jvm::get()).filter(|_| gate::is_open()) {
        Some((this, jvm)) => {
            // SAFETY: every object begins with a word of header.
            let read = |get_long: &GetLong| unsafe { get_long(jni, None, this, 0) } as usize;
            // JDK 25 gives 0 while an asynchronous exception is pending.
            let header = || GET_LONG.0.get().map(read).filter(|&header| header != 0);
            // SAFETY: both are of `this`.
            unsafe { notification::send(jni, jvm, this, ALL, header, send) }
        }
        None => send(),
    }
}

/// The sets of natives that are bound together.
#[derive(Clone, Copy, PartialEq)]
pub enum Natives {
    Parks,
    /// Starts, interrupts and renames.
    Threads,
    /// Sleeps and notifications.
    Idling,
    /// The natives of the hook class, which must have been defined.
    HookClass,
}

static BOUND: Mutex<Vec<Natives>> = Mutex::new(Vec::new());

/// Binds the hooks, unless that has been done and no other tool has displaced them since.
pub fn install(jni: Jni<'_>, jvm: &'static Jvm, natives: Natives) -> Result<()> {
    let is_bound = locked(&BOUND).contains(&natives);
    if is_bound && !is_displaced(jni, natives) {
        return Ok(());
    }
    let bind = move |jni: Jni<'_>| match natives {
        Natives::Parks => bind_parks(jni, jvm),
        Natives::Threads => bind_threads(jni, jvm),
        Natives::Idling => bind_idling(jni, jvm),
        Natives::HookClass => hook_class::bind(jni),
    };
    jni.scope(|jni| boot_caller::run(jni, jvm, bind))?;
    locked(&BOUND).extend((!is_bound).then_some(natives));
    Ok(())
}

/// Binds `hook` to a method whose function is at `original`.
///
/// # Safety
/// `class` is a class, and the method, `hook` and `original` all have the signature `F`.
unsafe fn replace<F: Copy>(
    jni: Jni<'_>,
    class: Obj<'_>,
    method: (&CStr, &CStr),
    slot: &Original<F>,
    original: usize,
    hook: F,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { slot.set(original) };
    // SAFETY: `F` is a function pointer.
    let function: *const c_void = unsafe { std::mem::transmute_copy(&hook) };
    // SAFETY: the caller's promise.
    unsafe {
        jni.register_natives(
            class,
            &[Native {
                name: method.0,
                signature: method.1,
                function,
            }],
        )
    }
}

fn exported(jvm: &Jvm, name: &CStr) -> Result<usize> {
    let function = jvm.hotspot.and_then(|library| library.symbol(name).ok());
    function
        .map(|function| function.as_ptr() as usize)
        .ok_or_else(|| Error::Missing(name.to_string_lossy().into_owned()))
}

fn bind_parks(jni: Jni<'_>, jvm: &Jvm) -> Result<()> {
    jvm.hotspot
        .ok_or_else(|| Error::Missing("known way to watch parks".to_owned()))?;
    let class = jni.find_class(jvm.capabilities.unsafe_class)?;
    // SAFETY: `class` is a class, and only the controller comes here.
    let natives = unsafe { jni.natives_of(jvm.jvmti, class) }?;
    let original = |(name, signature): (&CStr, &CStr)| {
        let mut bindings = natives.iter();
        let found =
            bindings.find(|native| *native.name == *name && *native.signature == *signature);
        found
            .map(|native| native.function)
            .ok_or_else(|| Error::Missing(format!("Unsafe.{}", name.to_string_lossy())))
    };
    if let Ok(get_long) = original((c"getLong", c"(Ljava/lang/Object;J)J")) {
        // SAFETY: the types follow the descriptors, here and below.
        unsafe { GET_LONG.set(get_long) };
    }
    let method = (c"unpark", c"(Ljava/lang/Object;)V");
    // SAFETY: as above.
    unsafe { replace(jni, class, method, &UNPARK, original(method)?, unpark) }?;
    let method = (c"park", c"(ZJ)V");
    // SAFETY: as above.
    unsafe { replace(jni, class, method, &PARK, original(method)?, park) }
}

fn bind_threads(jni: Jni<'_>, jvm: &Jvm) -> Result<()> {
    let class = jni.find_class(c"java/lang/Thread")?;
    // SAFETY: as in `bind_parks`.
    unsafe {
        replace(
            jni,
            class,
            (c"interrupt0", c"()V"),
            &INTERRUPT,
            exported(jvm, c"JVM_Interrupt")?,
            interrupt,
        )
    }?;
    let original = exported(jvm, c"JVM_StartThread")?;
    // SAFETY: as in `bind_parks`.
    unsafe { replace(jni, class, (c"start0", c"()V"), &START, original, start) }?;
    let original = exported(jvm, c"JVM_SetNativeThreadName")?;
    // SAFETY: as in `bind_parks`.
    unsafe {
        replace(
            jni,
            class,
            (c"setNativeName", c"(Ljava/lang/String;)V"),
            &SET_NAME,
            original,
            set_name,
        )
    }
}

fn bind_idling(jni: Jni<'_>, jvm: &Jvm) -> Result<()> {
    let object = jni.find_class(c"java/lang/Object")?;
    // SAFETY: as in `bind_parks`.
    unsafe {
        replace(
            jni,
            object,
            (c"notify", c"()V"),
            &NOTIFY,
            exported(jvm, c"JVM_MonitorNotify")?,
            notify::<false>,
        )
    }?;
    // SAFETY: as in `bind_parks`.
    unsafe {
        replace(
            jni,
            object,
            (c"notifyAll", c"()V"),
            &NOTIFY_ALL,
            exported(jvm, c"JVM_MonitorNotifyAll")?,
            notify::<true>,
        )
    }?;
    let method = jvm.capabilities.sleep;
    let hook: WithLong = if method.takes_nanos {
        sleep::<1>
    } else {
        sleep::<1_000_000>
    };
    // SAFETY: as in `bind_parks`.
    unsafe {
        replace(
            jni,
            jni.find_class(c"java/lang/Thread")?,
            (method.name, c"(J)V"),
            &SLEEP,
            exported(jvm, method.function)?,
            hook,
        )
    }
}

/// Whether another tool has since bound one of `natives` to a function that does not lead to ours.
pub fn is_displaced(jni: Jni<'_>, natives: Natives) -> bool {
    let reaches_us = match natives {
        Natives::Parks => ping::parks,
        Natives::Idling => ping::idling,
        Natives::Threads | Natives::HookClass => return false,
    };
    let is_bound = locked(&BOUND).contains(&natives);
    is_bound && matches!(reaches_us(jni), Ok(false))
}
