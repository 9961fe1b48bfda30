package harness.loads;

import harness.Threads;
import harness.Work;
import java.util.concurrent.locks.ReentrantLock;

/** Short holds of a fair lock, so that nearly every one parks and unparks a thread. */
public final class FairLock implements Load {
    private final ReentrantLock lock = new ReentrantLock(true);

    @Override
    public Threads.Body operation(int worker) {
        return () -> {
            lock.lock();
            try {
                Work.steps(100);
                // Once the queue has emptied, one thread would run on alone, a hundred times as fast.
                if (!lock.hasQueuedThreads()) {
                    Thread.yield();
                }
            } finally {
                lock.unlock();
            }
            Work.steps(100);
        };
    }
}
