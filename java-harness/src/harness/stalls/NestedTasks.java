package harness.stalls;

import harness.Threads;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;

/** Each worker of a pool waits for a task that it gave to the same pool. */
public final class NestedTasks extends Stall {
    private final ExecutorService pool = pool(2);
    private final List<Thread> workers = new CopyOnWriteArrayList<>();
    private final AtomicInteger parts = new AtomicInteger();

    @Override
    public void start() {
        clients("client", 2, 5, () -> pool.submit(this::plantedSplit).get());
        Threads.until(() -> workers.size() == 2);
        workers.forEach(Threads::untilStuck);
    }

    private int plantedSplit() throws Exception {
        workers.add(Thread.currentThread());
        Threads.until(() -> workers.size() == 2);
        return pool.submit(parts::incrementAndGet).get();
    }
}
