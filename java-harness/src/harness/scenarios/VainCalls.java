package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;

/**
 * Around one real wait and its notification, {@code main} notifies nobody a thousand times, and
 * once calls {@code wait} without the monitor. Prints whether that was {@code refused}.
 */
public final class VainCalls implements Scenario {
    private final Guard guard = new Guard();
    private boolean woken;

    @Override
    public void run(Args args) throws Exception {
        notifyNobody();
        Thread sleeper = Threads.start("sleeper", () -> {
            synchronized (guard) {
                while (!woken) {
                    guard.wait();
                }
            }
        });
        Threads.untilState(sleeper, Thread.State.WAITING);
        try {
            guard.wait();
        } catch (IllegalMonitorStateException expected) {
            Console.fact("refused", true);
        }
        synchronized (guard) {
            woken = true;
            guard.notify();
        }
        sleeper.join();
        notifyNobody();
    }

    private void notifyNobody() {
        for (int count = 0; count < 500; count++) {
            synchronized (guard) {
                guard.notifyAll();
            }
        }
    }
}
