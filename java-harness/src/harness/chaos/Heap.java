package harness.chaos;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Fills the heap to the last byte for a moment. Starting threads and loading classes cannot be
 * relied on to survive that, so the activities that do such things sit it out.
 */
final class Heap {
    private static final long POLL_NANOS = 2_000_000;
    private static final long FULL_NANOS = 100_000_000;
    /** Shenandoah can collect for minutes before it admits that the heap is full. */
    private static final long MOST_FILL_NANOS = 5_000_000_000L;

    private final AtomicInteger users = new AtomicInteger();
    private volatile boolean claimed;
    private Object[] ballast;

    /** The same activity, kept apart from a full heap. */
    Activity spare(Activity activity) {
        return random -> {
            users.incrementAndGet();
            try {
                if (!claimed) {
                    activity.round(random);
                }
            } finally {
                users.decrementAndGet();
            }
        };
    }

    /** The same activity, which may run out of memory. */
    static Activity expose(Activity activity) {
        return random -> {
            try {
                activity.round(random);
            } catch (OutOfMemoryError expected) {
                // The next round tries again.
            }
        };
    }

    void exhaust() {
        claimed = true;
        while (users.get() > 0) {
            LockSupport.parkNanos(POLL_NANOS);
        }
        fill();
        LockSupport.parkNanos(FULL_NANOS);
        ballast = null;
        System.gc();
        claimed = false;
    }

    private void fill() {
        long start = System.nanoTime();
        for (int length = 1 << 15; length > 0; length >>= 5) {
            try {
                while (System.nanoTime() - start < MOST_FILL_NANOS) {
                    Object[] link = new Object[length];
                    link[0] = ballast;
                    ballast = link;
                }
            } catch (OutOfMemoryError expected) {
                // Smaller pieces may still fit.
            }
        }
    }
}
