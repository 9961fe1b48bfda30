package harness.scenarios;

import harness.Args;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import harness.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Three threads wait for a monitor that the thread {@code middle} holds in {@code relay}. That one
 * waits for a {@code ReentrantLock} that {@code main} holds in {@code rootCause}.
 *
 * <pre>millis=400</pre>
 */
public final class ChainedHolders implements Scenario {
    private final Guard outer = new Guard();
    private final Lock inner = new ReentrantLock();
    private final List<Thread> threads = new ArrayList<>();

    @Override
    public void run(Args args) throws Exception {
        rootCause(args.number("millis", 400));
        Threads.join(threads);
    }

    private void rootCause(int millis) {
        inner.lock();
        try {
            startStuck("middle", this::relay);
            for (int victim = 0; victim < 3; victim++) {
                startStuck("victim-" + victim, this::suffer);
            }
            Threads.sleep(millis);
        } finally {
            inner.unlock();
        }
    }

    private void relay() {
        synchronized (outer) {
            inner.lock();
            inner.unlock();
        }
    }

    private void suffer() {
        synchronized (outer) {
            Work.steps(1);
        }
    }

    private void startStuck(String name, Threads.Body body) {
        Thread thread = Threads.start(name, body);
        Threads.untilStuck(thread);
        threads.add(thread);
    }
}
