package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/**
 * {@code main} keeps a lock in {@code keep}, and runs there, until eight threads have each asked for
 * it in vain for a millisecond, again and again.
 *
 * <pre>virtual=false (the eight)</pre>
 */
public final class PolledLock implements Scenario {
    private static final int POLLERS = 8;
    private static final int ATTEMPTS = 600;

    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicInteger finished = new AtomicInteger();

    @Override
    public void run(Args args) throws Exception {
        Threads.join(keep(args.flag("virtual")));
    }

    private List<Thread> keep(boolean virtual) {
        List<Thread> pollers = new ArrayList<>();
        lock.lock();
        try {
            while (pollers.size() < POLLERS) {
                pollers.add(Threads.start("poller", virtual, this::poll));
            }
            while (finished.get() < POLLERS) {
                Thread.yield();
            }
        } finally {
            lock.unlock();
        }
        return pollers;
    }

    private void poll() throws InterruptedException {
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            if (lock.tryLock(1, TimeUnit.MILLISECONDS)) {
                throw new AssertionError("the lock was free");
            }
        }
        finished.incrementAndGet();
    }
}
