package harness.stalls;

import harness.Threads;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A reader calls a method that asks for the write lock. */
public final class ReadThenWrite extends Stall {
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    @Override
    public void start() {
        Threads.untilStuck(Threads.start("upgrader", this::plantedRefresh));
        clients("client", 2, 5, lock.readLock()::lock).forEach(Threads::untilStuck);
    }

    private void plantedRefresh() {
        lock.readLock().lock();
        try {
            replace();
        } finally {
            lock.readLock().unlock();
        }
    }

    private void replace() {
        lock.writeLock().lock();
        lock.writeLock().unlock();
    }
}
