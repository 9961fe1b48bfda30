//! Where a thread leaves its buffer between probes, so that the writer can take it from a thread
//! that is blocked or idle. Neither side ever waits, and a buffer has one owner at a time.

use std::ptr;

#[cfg(test)]
use loom::sync::atomic::{AtomicPtr, Ordering};
#[cfg(not(test))]
use std::sync::atomic::{AtomicPtr, Ordering};

/// Null, [`Tray::BUSY`], or a box that the tray owns.
pub struct Tray<T>(AtomicPtr<T>);

/// What the writer finds in a tray.
pub enum Found<T> {
    /// The thread is in a probe, and may yet record an earlier time.
    Busy,
    /// The thread is outside any probe, and this is all that it had.
    Quiet(Option<Box<T>>),
}

impl<T: Send> Tray<T> {
    const BUSY: *mut T = ptr::without_provenance_mut(usize::MAX);

    pub fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Marks the tray busy and takes what it holds.
    #[inline]
    pub fn check_out(&self) -> Option<Box<T>> {
        // SAFETY: the swap took the pointer out.
        unsafe { adopt(self.0.swap(Self::BUSY, Ordering::AcqRel)) }
    }

    /// Ends a check-out. Without one, whatever the tray holds is leaked.
    #[inline]
    pub fn check_in(&self, item: Option<Box<T>>) {
        self.0.store(
            item.map_or(ptr::null_mut(), Box::into_raw),
            Ordering::Release,
        );
    }

    pub fn is_empty(&self) -> bool {
        self.0.load(Ordering::Acquire).is_null()
    }

    /// Takes what the tray holds, unless it is busy.
    pub fn collect(&self) -> Found<T> {
        let seen = self.0.load(Ordering::Acquire);
        if seen.is_null() {
            return Found::Quiet(None);
        }
        if seen == Self::BUSY
            || self
                .0
                .compare_exchange(seen, ptr::null_mut(), Ordering::AcqRel, Ordering::Relaxed)
                .is_err()
        {
            return Found::Busy;
        }
        // SAFETY: the exchange took the pointer out.
        Found::Quiet(unsafe { adopt(seen) })
    }
}

/// # Safety
/// `pointer` was just taken out of a tray.
#[inline]
unsafe fn adopt<T>(pointer: *mut T) -> Option<Box<T>> {
    // SAFETY: any other value came from `Box::into_raw`, and only one taker can get it.
    (!pointer.is_null() && pointer.addr() != usize::MAX).then(|| unsafe { Box::from_raw(pointer) })
}

impl<T> Drop for Tray<T> {
    fn drop(&mut self) {
        // SAFETY: the swap took the pointer out.
        drop(unsafe { adopt(self.0.swap(ptr::null_mut(), Ordering::AcqRel)) });
    }
}

#[cfg(test)]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;

    use super::{Found, Tray};

    fn drain(tray: &Tray<UnsafeCell<Vec<u32>>>, into: &mut Vec<u32>) {
        if let Found::Quiet(Some(buffer)) = tray.collect() {
            // SAFETY: loom fails the test unless this access is exclusive.
            buffer.with_mut(|events| into.append(unsafe { &mut *events }));
        }
    }

    #[test]
    fn every_event_is_collected_once_and_in_order_in_any_interleaving() {
        loom::model(|| {
            let tray = Arc::new(Tray::<UnsafeCell<Vec<u32>>>::new());
            let theirs = tray.clone();
            let thread = loom::thread::spawn(move || {
                for event in 0..3 {
                    let buffer = theirs.check_out().unwrap_or_default();
                    // SAFETY: as in `drain`.
                    buffer.with_mut(|events| unsafe { &mut *events }.push(event));
                    theirs.check_in(Some(buffer));
                }
            });
            let mut collected = Vec::new();
            drain(&tray, &mut collected);
            drain(&tray, &mut collected);
            thread.join().unwrap();
            drain(&tray, &mut collected);
            assert_eq!(collected, [0, 1, 2]);
        });
    }
}
