package harness;

import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** One thread's stopwatch, and its record of when it asked for, got and let go of each lock. */
public final class Turn {
    /** Lock, site, requested, acquired, released. */
    static final int FIELDS = 5;

    final String thread;
    long[] records = new long[FIELDS * 1024];
    int length;

    private final boolean sleeps;
    private Runnable onAcquired = () -> {};
    private long holdNanos;
    private long requested;
    private long acquired;
    private long released;

    /** A turn that {@code sleeps} holds its lock off the processor. */
    public Turn(String thread, boolean sleeps) {
        this.thread = thread;
        this.sleeps = sleeps;
    }

    /** Sets what is done with the lock held, before the timed part of each hold. */
    public void onAcquired(Runnable action) {
        onAcquired = action;
    }

    /** Called just before asking for the lock. */
    public void request(long nanos) {
        holdNanos = nanos;
        requested = System.nanoTime();
    }

    /** The whole critical section. */
    public void hold() {
        acquired = System.nanoTime();
        onAcquired.run();
        long deadline = System.nanoTime() + holdNanos;
        released = sleeps ? sleepUntil(deadline) : Work.until(deadline);
    }

    /** A critical section whose only safepoint is that of a loop, which a short hold leaves out. */
    public void poll() {
        long now = acquired = System.nanoTime();
        while (now - acquired < holdNanos) {
            now = System.nanoTime();
        }
        released = now;
    }

    /** Begins a critical section of the site's own, and says how many microseconds it should take. */
    public int begin() {
        acquired = System.nanoTime();
        return (int) (holdNanos / 1000);
    }

    public void end() {
        released = System.nanoTime();
    }

    /** Called after the release, so that growing the record lengthens no hold. */
    public void record(int lock, int site) {
        if (length == records.length) {
            records = Arrays.copyOf(records, 2 * length);
        }
        records[length++] = lock;
        records[length++] = site;
        records[length++] = requested;
        records[length++] = acquired;
        records[length++] = released;
    }

    private static long sleepUntil(long deadline) {
        long now;
        while ((now = System.nanoTime()) < deadline) {
            LockSupport.parkNanos(deadline - now);
        }
        return now;
    }
}
