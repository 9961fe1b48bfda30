//! Which class a thread waits to see initialized, and which thread initializes it.
//!
//! No table leads from a waiting thread to its class. But the thread has the class's address in its
//! own structure, or among the VM's frames on its stack, and a class says whether it is being
//! initialized. Everything is read through [`Peek`], so a word that is no class is just rejected.

use crate::{Heap, MonitorAddress, Monitors, Peek, Tables, ThreadAddress, Threads, Unsupported};

/// The VM's frames between Java code and the wait take a few kilobytes.
const STACK_SEARCHED: usize = 16 << 10;
/// A `Class` object's own fields, without its statics, are within this many bytes.
const MIRROR_SEARCHED: usize = 256;
/// So is the monitor within a waiter's place in its queue.
const PLACE_SEARCHED: usize = 64;

fn is_pointer(word: &usize) -> bool {
    *word > usize::from(u16::MAX) && word.is_multiple_of(8)
}

/// The address of an `InstanceKlass`, which is not unloaded while it is being initialized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassAddress(usize);

/// The layout of classes in this JVM.
pub struct Initializations {
    peek: &'static Peek,
    threads: &'static Threads,
    monitors: &'static Monitors,
    heap: Option<&'static Heap>,
    thread_size: usize,
    state: usize,
    being_initialized: u8,
    initializer: usize,
    pool: usize,
    pool_holder: usize,
    name: usize,
    name_length: usize,
    name_text: usize,
    mirror: usize,
    has_mirror_handles: bool,
    mirror_size: usize,
    /// Where a `Class` object has the address of its class.
    pub class_in_mirror: usize,
}

impl Initializations {
    /// Learns the layout. With `has_mirror_handles` a class refers to its object through a handle.
    pub fn new(
        tables: &Tables,
        peek: &'static Peek,
        threads: &'static Threads,
        monitors: &'static Monitors,
        heap: Option<&'static Heap>,
        has_mirror_handles: bool,
    ) -> Result<Self, Unsupported> {
        Ok(Self {
            peek,
            threads,
            monitors,
            heap,
            thread_size: tables.get(&["JavaThread"])?,
            state: tables.get(&["InstanceKlass::_init_state"])?,
            being_initialized: tables.get(&["InstanceKlass::being_initialized"])? as u8,
            initializer: tables.get(&["InstanceKlass::_init_thread"])?,
            pool: tables.get(&["InstanceKlass::_constants"])?,
            pool_holder: tables.get(&["ConstantPool::_pool_holder"])?,
            name: tables.get(&["Klass::_name"])?,
            name_length: tables.get(&["Symbol::_length"])?,
            name_text: tables.get(&["Symbol::_body"])?,
            mirror: tables.get(&["Klass::_java_mirror"])?,
            has_mirror_handles,
            class_in_mirror: tables.value::<u32>(&["java_lang_Class::_klass_offset"])? as usize,
            mirror_size: tables.value::<u32>(&["java_lang_Class::_oop_size_offset"])? as usize,
        })
    }

    /// The thread that initializes the class, until it has finished.
    pub fn initializer(&self, class: ClassAddress) -> Option<ThreadAddress> {
        (self.peek.bytes(class.0.checked_add(self.state)?)? == [self.being_initialized])
            .then_some(())?;
        self.peek
            .word(class.0.checked_add(self.initializer)?)
            .filter(|&thread| thread != 0)
            .map(ThreadAddress)
    }

    /// The class's internal name, such as `a/b/C`.
    pub fn name(&self, class: ClassAddress) -> Option<String> {
        let symbol = self.peek.word(class.0 + self.name)?;
        let length = u16::from_ne_bytes(self.peek.bytes(symbol.checked_add(self.name_length)?)?);
        let text = self.peek.range(symbol + self.name_text, length.into())?;
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    /// The class for whose initialization `waiter` waits on `monitor`, if that is what it does.
    /// `is_thread` says whether a thread lives. On JDK 8 and 11, a collection can spoil one attempt.
    pub fn awaited_by(
        &self,
        waiter: ThreadAddress,
        monitor: MonitorAddress,
        is_thread: impl Fn(ThreadAddress) -> bool,
    ) -> Option<ClassAddress> {
        (self.threads.waiting_monitor(self.peek, waiter)? == monitor).then_some(())?;
        let stack = self.threads.facts(self.peek, waiter)?.stack;
        let is_candidate = |word: &usize| {
            is_pointer(word)
                && !stack.contains(word)
                && self
                    .initializer(ClassAddress(*word))
                    .is_some_and(|thread| thread != waiter && is_thread(thread))
                && self.is_class(*word) == Some(true)
        };
        // From JDK 17 on the thread notes the class, for thread dumps.
        let mut noted = self.peek.words(waiter.0, self.thread_size)?;
        noted.retain(is_candidate);
        noted.dedup();
        let is_awaited = |&class: &usize| {
            (self.heap).is_some_and(|heap| self.is_guarded_by(heap, class, monitor) == Some(true))
        };
        let on_stack = || {
            let end = self
                .heap
                .and(self.threads.last_java_sp(self.peek, waiter))?;
            // If the caller is the waiter, nothing below its own frame is in use.
            let here = Some(&raw const end as usize).filter(|here| stack.contains(here));
            let start = here
                .unwrap_or(stack.start)
                .max(end.saturating_sub(STACK_SEARCHED));
            let words = self.peek.words(start, end.checked_sub(start)?)?;
            words
                .into_iter()
                .rev()
                .filter(is_candidate)
                .find(is_awaited)
        };
        // Where the heap cannot be read or is being moved, there is only the thread's own note.
        let only = noted.first().copied().filter(|_| noted.len() == 1);
        let proven = noted.into_iter().find(is_awaited).or_else(on_stack);
        proven.or(only).map(ClassAddress)
    }

    /// A class and its constant pool point to each other. A list of threads can pass the other tests.
    fn is_class(&self, address: usize) -> Option<bool> {
        let pool = self.peek.word(address.checked_add(self.pool)?)?;
        Some(self.peek.word(pool.checked_add(self.pool_holder)?)? == address)
    }

    /// What may be the monitor on which an unmounted thread waits. One of the `words` of its object
    /// leads to its place in that monitor's queue, which names the monitor.
    pub fn monitors_behind(&self, words: impl Iterator<Item = usize>) -> Vec<MonitorAddress> {
        let places = words
            .filter(is_pointer)
            .filter_map(|word| self.peek.words(word, PLACE_SEARCHED));
        let monitors = places
            .flatten()
            .filter(is_pointer)
            .filter_map(MonitorAddress::new);
        monitors
            .filter(|&monitor| self.monitors.has_waiting(self.peek, monitor))
            .collect()
    }

    /// Which of `monitors` is that of the class at `address`, if it is being initialized.
    pub fn guard_among(
        &self,
        address: usize,
        monitors: &[MonitorAddress],
    ) -> Option<(MonitorAddress, ClassAddress)> {
        let (heap, class) = (self.heap?, ClassAddress(address));
        self.initializer(class)?;
        let guards =
            |monitor: &&MonitorAddress| self.is_guarded_by(heap, address, **monitor) == Some(true);
        Some((*monitors.iter().find(guards)?, class))
    }

    /// Whether the class's object refers to the monitor's, which is then its lock for initialization.
    fn is_guarded_by(&self, heap: &Heap, class: usize, monitor: MonitorAddress) -> Option<bool> {
        let mut mirror = self.peek.word(class + self.mirror)?;
        if self.has_mirror_handles {
            mirror = heap.resolve(mirror)?;
        }
        let size = self.peek.int(mirror.checked_add(self.mirror_size)?)? as usize * 8;
        // The object up to JDK 11, and a handle of it later.
        let object = self.monitors.object_word(self.peek, monitor)?;
        let objects = [Some(object), heap.resolve(object)];
        let mut fields = heap.references(mirror, size.min(MIRROR_SEARCHED));
        Some(fields.any(|field| objects.contains(&Some(field))))
    }
}
