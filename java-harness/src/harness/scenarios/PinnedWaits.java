package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Two virtual threads wait 100 ms for a lock that {@code main} holds. The one called {@code pinned}
 * does so in a static initializer, which keeps it on its carrier on every JDK; {@code free} does not.
 */
public final class PinnedWaits implements Scenario {
    static final ReentrantLock LOCK = new ReentrantLock();

    @Override
    public void run(Args args) throws Exception {
        List<Thread> waiters;
        LOCK.lock();
        try {
            waiters = Arrays.asList(
                    Threads.start("free", true, PinnedWaits::pass),
                    Threads.start("pinned", true, () -> Initializer.touch()));
            waiters.forEach(Threads::untilStuck);
            Threads.sleep(100);
        } finally {
            LOCK.unlock();
        }
        Threads.join(waiters);
    }

    static void pass() {
        LOCK.lock();
        LOCK.unlock();
    }

    private static final class Initializer {
        static {
            pass();
        }

        static void touch() {}
    }
}
