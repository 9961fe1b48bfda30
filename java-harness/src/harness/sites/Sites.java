package harness.sites;

import harness.Turn;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** One lock, and three methods that take it. They do the same, but a report must tell them apart. */
public abstract class Sites {
    public static final int COUNT = 3;

    /** A new lock of the kind that a scenario's {@code lock=} names. */
    public static Sites of(String kind) {
        switch (kind) {
            case "block":
                return new BlockSites();
            case "method":
                return new MethodSites();
            case "polling":
                return new PollingSites();
            case "polling-lock":
                return new PollingLockSites();
            case "chores":
                return new ChoreSites();
            case "fair":
                return exclusive(new ReentrantLock(true));
            case "unfair":
                return exclusive(new ReentrantLock(false));
            case "write":
                return exclusive(new ReentrantReadWriteLock().writeLock());
            case "read-write":
                return shared(new ReentrantReadWriteLock());
            case "write-read":
                ReadWriteLock lock = new ReentrantReadWriteLock();
                return new LockSites(lock.writeLock(), lock.readLock());
            case "stamped":
                return exclusive(new StampedLock().asWriteLock());
            case "stamped-read-write":
                return shared(new StampedLock().asReadWriteLock());
            case "semaphore":
                return new SemaphoreSites();
            case "custom":
                return new SynchronizerSites();
            default:
                throw new IllegalArgumentException("no such kind of lock: " + kind);
        }
    }

    private static Sites exclusive(Lock lock) {
        return new LockSites(lock, lock);
    }

    private static Sites shared(ReadWriteLock lock) {
        return new LockSites(lock.readLock(), lock.writeLock());
    }

    abstract void first(Turn turn);

    abstract void second(Turn turn);

    abstract void third(Turn turn);

    /** Takes the lock at a site, holds it, and logs that under the number {@code lock}. */
    public final void visit(int lock, int site, Turn turn, long holdNanos) {
        turn.request(holdNanos);
        if (site == 0) {
            first(turn);
        } else if (site == 1) {
            second(turn);
        } else {
            third(turn);
        }
        turn.record(lock, site);
    }

    /** Visits every site until the JIT has compiled them, with nobody else about. */
    public final void warmUp(int visits) {
        Turn turn = new Turn("warm-up", false);
        for (int visit = 0; visit < visits; visit++) {
            visit(0, visit % COUNT, turn, warmUpHold(visit));
        }
    }

    long warmUpHold(int visit) {
        return 1000;
    }

    /** The sites as a report names them. */
    public final List<String> names() {
        String prefix = getClass().getName() + ".";
        return Arrays.asList(prefix + "first", prefix + "second", prefix + "third");
    }
}
