package harness.stalls;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A reader holds up a writer, behind which all other readers queue. {@code read=100} is its time. */
public final class LongRead extends Stall {
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    @Override
    public void start() {
        clients("reporter", 1, 10, this::plantedReport);
        clients("writer", 1, 10, () -> touch(lock.writeLock()));
        clients("client", 3, 5, () -> touch(lock.readLock()));
    }

    private void plantedReport() {
        lock.readLock().lock();
        try {
            delay(args.number("read", 100));
        } finally {
            lock.readLock().unlock();
        }
    }

    private static void touch(Lock lock) {
        lock.lock();
        lock.unlock();
    }
}
