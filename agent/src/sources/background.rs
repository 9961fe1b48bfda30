//! A thread of the agent's that looks at the application, and the controller's hold on it.

use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use evtrace_format::Event;
use jni_bridge::{Jni, Obj};

use crate::context::{Recording, with_context};
use crate::fault::{Site, fenced};

pub enum Order {
    /// Look at everything now, and send what was seen.
    Dump(Sender<Vec<Event>>),
    Stop,
}

pub struct Background {
    orders: Sender<Order>,
    /// Each order also unparks it.
    thread: Arc<OnceLock<Thread>>,
}

impl Background {
    /// Starts a thread that the JVM knows and the trace does not. `created` sees it before it runs.
    pub fn spawn(
        jni: Jni<'_>,
        recording: Arc<Recording>,
        name: &str,
        created: impl FnOnce(Obj<'_>),
        serve: impl FnOnce(Jni<'_>, &Recording, &Receiver<Order>) + Send + 'static,
    ) -> jni_bridge::Result<Self> {
        let ((orders, inbox), jvmti) = (unbounded(), recording.vm.jvmti);
        let thread = Arc::new(OnceLock::new());
        let own = thread.clone();
        jvmti.spawn(jni, name, created, move |jni| {
            fenced(Site::Sampler, || {
                own.get_or_init(std::thread::current);
                with_context(Site::Sampler, |context| {
                    context.become_own();
                    Some(())
                });
                serve(jni, &recording, &inbox);
                Some(())
            });
        })?;
        Ok(Self { orders, thread })
    }

    fn order(&self, order: Order) {
        let _ = self.orders.send(order);
        self.thread.get().inspect(|thread| thread.unpark());
    }

    /// Asks for a look at everything. The events will come through the channel.
    pub fn dump(&self) -> Receiver<Vec<Event>> {
        let (reply, events) = bounded(1);
        self.order(Order::Dump(reply));
        events
    }

    pub fn stop(&self) {
        self.order(Order::Stop);
    }
}
