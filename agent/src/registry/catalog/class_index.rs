//! Which class each method id belongs to.
//!
//! Asking the JVM about a method whose class is being unloaded can crash it. A method that is not on
//! the asking thread's stack is therefore looked up here first, and its class held while we ask.
//! Indexing a class also creates its method ids, without which `AsyncGetCallTrace` names nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crossbeam_channel::{Receiver, Sender, unbounded};
use jni_bridge::{Jni, Jvmti, MethodRef, Obj, Weak};

/// Method ids that are neighbours, as those of one class mostly are.
struct Run {
    first: MethodRef,
    last: MethodRef,
    class: Arc<Weak>,
}

#[derive(Default)]
struct Runs {
    by_first: BTreeMap<MethodRef, Run>,
    after_last_prune: usize,
}

pub struct ClassIndex {
    /// Application threads only send; the agent's threads take the lock.
    arrivals: (Sender<Run>, Receiver<Run>),
    runs: Mutex<Runs>,
    /// The bits of all ids so far. The lowest is the step between neighbours: a word where ids are
    /// addresses, and 1 from JDK 26 on, where they are counted.
    id_bits: AtomicUsize,
}

impl ClassIndex {
    pub fn new() -> Self {
        Self {
            arrivals: unbounded(),
            runs: Mutex::default(),
            id_bits: AtomicUsize::new(size_of::<usize>()),
        }
    }

    /// Adds a class, unless it is an array or not yet prepared.
    pub fn add(&self, jni: Jni<'_>, jvmti: Jvmti, class: Obj<'_>) -> Option<()> {
        let mut methods = jvmti
            .class_methods(class)
            .ok()
            .filter(|methods| !methods.is_empty())?;
        methods.sort_unstable();
        let class = Arc::new(Weak::new(jni, class).ok()?);
        let bits = methods.iter().fold(0, |bits, method| bits | method.0);
        let step = 1 << (self.id_bits.fetch_or(bits, Relaxed) | bits).trailing_zeros();
        for run in methods.chunk_by(|one, next| next.0 - one.0 == step) {
            self.arrivals
                .0
                .send(Run {
                    first: run[0],
                    last: run[run.len() - 1],
                    class: class.clone(),
                })
                .ok()?;
        }
        Some(())
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        runs.by_first
            .extend(self.arrivals.1.try_iter().map(|run| (run.first, run)));
        runs
    }

    /// The method's class, which stays loaded while the reference lives.
    pub fn hold<'a>(&self, jni: Jni<'a>, method: MethodRef) -> Option<Obj<'a>> {
        let runs = self.runs();
        let (_, run) = runs
            .by_first
            .range(..=method)
            .next_back()
            .filter(|(_, run)| method <= run.last)?;
        run.class.upgrade(jni)
    }

    /// As [`hold`](Self::hold), if the JVM may be asked about the method. A redefinition can delete
    /// one, and older JVMs then leave its id dangling.
    pub fn declaring_class<'a>(
        &self,
        jni: Jni<'a>,
        jvmti: Jvmti,
        method: MethodRef,
    ) -> Option<Obj<'a>> {
        let lists = |&class: &Obj<'_>| {
            jvmti
                .class_methods(class)
                .is_ok_and(|methods| methods.contains(&method))
        };
        self.hold(jni, method).filter(lists)
    }

    /// Forgets unloaded classes, once the index has grown enough to be worth it.
    pub fn prune(&self, jni: Jni<'_>) {
        let mut runs = self.runs();
        if runs.by_first.len() > runs.after_last_prune + runs.after_last_prune / 4 {
            runs.by_first.retain(|_, run| !run.class.is_cleared(jni));
            runs.after_last_prune = runs.by_first.len();
        }
    }
}
