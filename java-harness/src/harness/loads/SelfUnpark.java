package harness.loads;

import harness.Threads;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Unparks itself and parks on a lock's blocker: the probes' cost, without the scheduler's. */
public final class SelfUnpark implements Load {
    @Override
    public Threads.Body operation(int worker) throws Exception {
        Object blocker = blockerOfSomeLock();
        return () -> {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park(blocker);
        };
    }

    private static Object blockerOfSomeLock() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread waiter = Threads.start("blocker-finder", () -> {
            lock.lock();
            lock.unlock();
        });
        Threads.untilStuck(waiter);
        Object blocker = LockSupport.getBlocker(waiter);
        lock.unlock();
        waiter.join();
        return blocker;
    }
}
