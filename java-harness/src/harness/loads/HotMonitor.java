package harness.loads;

import harness.Guard;
import harness.Threads;
import harness.Work;

/** Holds of about 2 microseconds on one monitor, with as long between them. */
public final class HotMonitor implements Load {
    private final Guard guard = new Guard();

    @Override
    public Threads.Body operation(int worker) {
        return () -> {
            synchronized (guard) {
                Work.steps(1000);
            }
            Work.steps(1000);
        };
    }
}
