package harness.loads;

import harness.Threads;
import harness.Work;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Hands a short task to a pool of four threads, and waits for its result. */
public final class HandOff implements Load {
    private final ExecutorService pool = Executors.newFixedThreadPool(4);

    @Override
    public Threads.Body operation(int worker) {
        return () -> pool.submit(() -> Work.steps(100)).get();
    }
}
