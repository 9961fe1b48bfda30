package harness.loads;

import harness.Threads;
import java.util.concurrent.CountDownLatch;

/** Starts 100,000 virtual threads that each take one monitor. A holder yields, so nearly all must wait. */
public final class VirtualMonitor implements Load {
    private static final int THREADS = 100_000;

    private final Object guard = new Object();

    @Override
    public Threads.Body operation(int worker) {
        return () -> {
            CountDownLatch ended = new CountDownLatch(THREADS);
            for (int thread = 0; thread < THREADS; thread++) {
                Threads.start("", true, () -> {
                    synchronized (guard) {
                        Thread.yield();
                    }
                    ended.countDown();
                });
            }
            ended.await();
        };
    }
}
