package harness.stalls;

import harness.Threads;
import java.util.concurrent.ExecutorService;

/** A thread has a lock and waits for a task that needs it. */
public final class LockAndFuture extends Stall {
    private final ExecutorService pool = pool(1);
    private volatile Thread worker;

    @Override
    public void start() {
        Threads.untilStuck(Threads.start("caller", this::plantedFlush));
        Threads.until(() -> worker != null);
        Threads.untilStuck(worker);
    }

    private synchronized void plantedFlush() throws Exception {
        pool.submit(() -> {
            worker = Thread.currentThread();
            plantedCount();
        }).get();
    }

    private synchronized void plantedCount() {}
}
