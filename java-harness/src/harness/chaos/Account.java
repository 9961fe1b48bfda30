package harness.chaos;

import harness.Work;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** A counter under one of several sorts of lock. It loses counts unless the lock excludes. */
final class Account {
    enum Kind { BLOCK, METHOD, FAIR, UNFAIR, READ_WRITE, STAMPED, SEMAPHORE }

    private static final Kind[] KINDS = Kind.values();

    private final Kind kind;
    private final Object monitor = new Object();
    private final Semaphore permit = new Semaphore(1);
    private final Lock writing;
    private final Lock reading;
    private volatile long balance;

    Account(Kind kind) {
        this.kind = kind;
        ReadWriteLock both = kind == Kind.STAMPED ? new StampedLock().asReadWriteLock() : new ReentrantReadWriteLock();
        boolean isShared = kind == Kind.STAMPED || kind == Kind.READ_WRITE;
        writing = isShared ? both.writeLock() : new ReentrantLock(kind == Kind.FAIR);
        reading = isShared ? both.readLock() : null;
    }

    static Account any(Random random) {
        return new Account(KINDS[random.nextInt(KINDS.length)]);
    }

    long balance() {
        return balance;
    }

    /** Adds one. If it throws {@code OutOfMemoryError}, it has added nothing. */
    void deposit(Random random) {
        int effort = random.nextInt(2000);
        if (kind == Kind.BLOCK) {
            synchronized (monitor) {
                add(effort);
            }
        } else if (kind == Kind.METHOD) {
            addSynchronized(effort);
        } else if (kind == Kind.SEMAPHORE) {
            permit.acquireUninterruptibly();
            add(effort);
            permit.release();
        } else {
            if (reading != null) {
                reading.lock();
                long before = balance;
                dawdle(effort);
                Activity.check(balance == before, "a writer ran beside a reader");
                reading.unlock();
            }
            writing.lock();
            add(effort);
            writing.unlock();
        }
    }

    private synchronized void addSynchronized(int effort) {
        add(effort);
    }

    private void add(int effort) {
        long before = balance;
        dawdle(effort);
        balance = before + 1;
    }

    /** Now and then leaves the processor, so that others queue up even on a single core. */
    private static void dawdle(int effort) {
        if (effort % 32 == 0) {
            LockSupport.parkNanos(effort * 100L);
        } else {
            Work.steps(effort);
        }
    }
}
