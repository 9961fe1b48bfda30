//! HotSpot's `ObjectMonitor`, which a contended object has, and who owns it.

use crate::MonitorAddress;

use crate::class_names::ClassNames;
use crate::{CurrentThread, Peek, Tables, ThreadAddress, Threads, Unsupported, read};

/// The lowest bits of an object's header, which say how it is locked.
const LOCK_BITS: usize = 3;
/// How many of the newest monitors are searched for one that has just been made.
const NEWEST_SEARCHED: usize = 1024;

/// What an object's header says once it has a monitor.
#[derive(Clone, Copy, PartialEq)]
enum Header {
    Nothing,
    /// Its lock bits say so, and a table of the VM's has the monitor.
    Marked,
    /// And the rest of it is the monitor's address.
    Pointer,
}

/// What a monitor says about its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MonitorOwner {
    /// It has none.
    Free,
    /// The owner took the lock before it was contended, and has the object on its lock stack.
    Anonymous,
    /// The owner's `JavaThread`, or an address in its stack.
    Address(usize),
    /// The owner's Java id, which may be a virtual thread's.
    Id(u64),
}

/// The layout of monitors in this JVM.
pub struct Monitors {
    owner: usize,
    object: usize,
    /// The count of threads in `Object.wait`.
    waiting: Option<usize>,
    /// The lock bits of an object that has a monitor.
    inflated: Option<usize>,
    object_header: Header,
    /// Where the VM keeps the newest monitor, and where each has the one before it.
    list: Option<(usize, usize)>,
    owners_are_ids: bool,
    stack_locker: Option<usize>,
    /// Within a thread: the offset of its lock stack's top, and of the first entry.
    lock_stack: Option<(usize, usize)>,
    /// Where it keeps its object's header, up to JDK 23.
    header: Option<usize>,
    class_names: Option<ClassNames>,
}

impl Monitors {
    /// Reads the layout. Follow it with [`Self::learn`].
    pub fn new(tables: &Tables, threads: &Threads) -> Result<Self, Unsupported> {
        let lock_stack = || {
            let stack = tables.get(&["JavaThread::_lock_stack"]).ok()?;
            Some((
                stack + tables.get(&["LockStack::_top"]).ok()?,
                stack + tables.get(&["LockStack::_base[0]"]).ok()?,
            ))
        };
        let list = || {
            let list = tables.get(&["ObjectSynchronizer::_in_use_list"]).ok()?;
            let head = list + tables.get(&["MonitorList::_head"]).ok()?;
            Some((head, tables.get(&["ObjectMonitor::_next_om"]).ok()?))
        };
        Ok(Self {
            owner: tables.get(&["ObjectMonitor::_owner"])?,
            object: tables.get(&["ObjectMonitor::_object"])?,
            waiting: tables.place::<u32>(&["ObjectMonitor::_waiters"]).ok(),
            inflated: (tables.get(&["markWord::monitor_value", "markOopDesc::monitor_value"])).ok(),
            object_header: Header::Nothing,
            list: list(),
            owners_are_ids: threads.has_owner_ids(),
            stack_locker: tables.get(&["ObjectMonitor::_stack_locker"]).ok(),
            lock_stack: lock_stack(),
            header: tables.get(&["ObjectMonitor::_header"]).ok(),
            class_names: ClassNames::new(tables).ok(),
        })
    }

    /// Learns what headers say from one whose object the calling thread has just inflated and locked.
    /// Returns whether that monitor was found, with this thread as its owner.
    pub fn learn(&mut self, peek: &Peek, me: CurrentThread<'_>, id: u64, header: usize) -> bool {
        let own = match self.owners_are_ids {
            true => MonitorOwner::Id(id),
            false => MonitorOwner::Address(me.address().0),
        };
        let is_own = |monitor| self.owner(peek, monitor) == Some(own);
        let is_marked = Some(header & LOCK_BITS) == self.inflated;
        let points = is_marked && MonitorAddress::new(header & !LOCK_BITS).is_some_and(is_own);
        let is_listed = |(head, next): (usize, usize)| {
            let at = |address| MonitorAddress::new(peek.word(address)?);
            let newest = std::iter::successors(at(head), |it| at(it.get().checked_add(next)?));
            newest.take(NEWEST_SEARCHED).any(is_own)
        };
        let is_found = points || self.list.is_some_and(is_listed);
        self.object_header = match (is_marked, points) {
            (false, _) => Header::Nothing,
            (true, false) => Header::Marked,
            (true, true) => Header::Pointer,
        };
        is_found && me.owner_id().is_none_or(|own| own == id)
    }

    /// The monitor that the calling thread is blocked on, and its owner.
    #[inline]
    pub fn blocking(&self, thread: CurrentThread<'_>) -> Option<(MonitorAddress, MonitorOwner)> {
        let monitor = thread.pending_monitor()?;
        // SAFETY: the JVM keeps a monitor while a thread is blocked on it.
        let owner = self.decode(monitor, |address| Some(unsafe { read(address) }))?;
        Some((monitor, owner))
    }

    /// Whether a thread may be within `wait` on an object, be it notified already.
    ///
    /// # Safety
    /// `header` is the first word of an object whose monitor the calling thread holds.
    #[inline]
    pub unsafe fn may_have_waiting(&self, header: usize) -> bool {
        match (self.of_header(header), self.waiting) {
            // SAFETY: the JVM keeps a monitor while a thread holds it.
            (Some(monitor), Some(field)) => unsafe { read::<u32>(monitor.get() + field) > 0 },
            _ => self.may_be_inflated(header),
        }
    }

    /// Whether the object with this header may have a monitor, without which nobody waits on it.
    #[inline]
    pub fn may_be_inflated(&self, header: usize) -> bool {
        self.object_header == Header::Nothing || Some(header & LOCK_BITS) == self.inflated
    }

    /// Whether there can be a monitor at this address, with threads within `wait`.
    pub(crate) fn has_waiting(&self, peek: &Peek, monitor: MonitorAddress) -> bool {
        const MOST_THREADS: u32 = 1 << 26;
        let count = || peek.int(monitor.get().checked_add(self.waiting?)?);
        count().is_some_and(|count| (1..MOST_THREADS).contains(&count))
    }

    /// What any monitor has in its field for its object.
    pub(crate) fn object_word(&self, peek: &Peek, monitor: MonitorAddress) -> Option<usize> {
        peek.word(monitor.get() + self.object)
    }

    /// The monitor that an object's header points at.
    #[inline]
    pub fn of_header(&self, header: usize) -> Option<MonitorAddress> {
        let points = self.object_header == Header::Pointer && self.may_be_inflated(header);
        MonitorAddress::new(header & !LOCK_BITS).filter(|_| points)
    }

    /// The type signature of a monitor's object, and its identity hash if it has one. They are
    /// garbage if the monitor has been freed.
    pub fn object_of(&self, peek: &Peek, monitor: MonitorAddress) -> (Option<String>, Option<i32>) {
        const HASH_SHIFT: u32 = 8;
        let object = || peek.word(self.object_word(peek, monitor)?);
        let class = || {
            let before = object()?;
            let signature = self.class_names.as_ref()?.signature(peek, before);
            // Unless the collector moved it meanwhile.
            signature.filter(|_| object() == Some(before))
        };
        let header = self.header.and_then(|at| peek.word(monitor.get() + at));
        let hash = header.map(|header| (header >> HASH_SHIFT) as i32 & i32::MAX);
        (class(), hash.filter(|&hash| hash != 0))
    }

    /// The owner of any monitor. It is garbage if the monitor has been freed.
    pub fn owner(&self, peek: &Peek, monitor: MonitorAddress) -> Option<MonitorOwner> {
        self.decode(monitor, |address| peek.word(address))
    }

    #[inline]
    fn decode(
        &self,
        monitor: MonitorAddress,
        word: impl Fn(usize) -> Option<usize>,
    ) -> Option<MonitorOwner> {
        const ANONYMOUS: usize = 1;
        const BEING_DEFLATED: usize = 2;
        Some(match word(monitor.get().checked_add(self.owner)?)? {
            0 | BEING_DEFLATED | usize::MAX => MonitorOwner::Free,
            ANONYMOUS => match self
                .stack_locker
                .and_then(|field| word(monitor.get() + field))
            {
                None | Some(0) => MonitorOwner::Anonymous,
                Some(address) => MonitorOwner::Address(address),
            },
            id if self.owners_are_ids => MonitorOwner::Id(id as u64),
            address => MonitorOwner::Address(address),
        })
    }

    /// A test for whether a thread has the monitor's object on its lock stack. It fails for all
    /// threads if the collector moves the object meanwhile, or colours its pointers as ZGC does.
    pub fn lock_stack_test<'a>(
        &self,
        peek: &'a Peek,
        monitor: MonitorAddress,
    ) -> Option<impl Fn(ThreadAddress) -> bool + use<'a>> {
        const CAPACITY: usize = 8;
        let (top, first) = self.lock_stack?;
        let object = peek.word(peek.word(monitor.get() + self.object)?)?;
        Some(move |thread: ThreadAddress| {
            // The top is an offset from the start of the thread.
            let end = peek.int(thread.0 + top).map_or(first, |end| end as usize);
            (first..end)
                .step_by(8)
                .take(CAPACITY)
                .any(|entry| peek.word(thread.0 + entry) == Some(object))
        })
    }
}
