package harness.loads;

import harness.Guard;
import harness.Threads;
import harness.Work;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** A monitor and a lock that no other thread wants. */
public final class Uncontended implements Load {
    @Override
    public Threads.Body operation(int worker) {
        Guard guard = new Guard();
        Lock lock = new ReentrantLock();
        return () -> {
            synchronized (guard) {
                Work.steps(20);
            }
            lock.lock();
            try {
                Work.steps(20);
            } finally {
                lock.unlock();
            }
        };
    }
}
