package harness;

import java.util.concurrent.atomic.AtomicInteger;

/** Lets one thread hold a lock and another ask for it, once in each round. Both only poll. */
public final class Rounds {
    private final AtomicInteger allowed = new AtomicInteger();
    private final AtomicInteger asked = new AtomicInteger();
    private final AtomicInteger finished = new AtomicInteger();

    /** The holder has the lock. Returns once the waiter is stuck at it. */
    public void begin(Thread waiter) {
        int round = allowed.incrementAndGet();
        // Before that, it can seem stuck while it loads a class or, if virtual, begins a sleep.
        while (asked.get() < round) {
            Threads.sleep(1);
        }
        Threads.untilStuck(waiter);
    }

    /** The waiter calls this just before it asks for the lock. */
    public void awaitBeginning() {
        while (isOver()) {
            Threads.sleep(1);
        }
        asked.incrementAndGet();
    }

    /** The waiter has got the lock. */
    public void finish() {
        finished.incrementAndGet();
    }

    public boolean isOver() {
        return finished.get() == allowed.get();
    }

    public int finished() {
        return finished.get();
    }
}
