package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;

/** The thread {@code waiter} waits 100 ms for the monitor of this class, which {@code main} holds. */
public final class StaticLock implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        hold().join();
    }

    private static synchronized Thread hold() {
        Thread waiter = Threads.start("waiter", StaticLock::enter);
        Threads.untilStuck(waiter);
        Threads.sleep(100);
        return waiter;
    }

    private static synchronized void enter() {}
}
