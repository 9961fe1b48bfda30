package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes events at a steady rate until the test sends a line, and never blocks itself. Prints
 * {@code started} (of {@code nanoTime}), {@code parks} for each {@code report} parks, and at the end
 * {@code total}.
 *
 * <pre>
 * burst=200 (parks a millisecond)  report=100000
 * </pre>
 */
public final class SteadyParks implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        AtomicBoolean stopped = new AtomicBoolean();
        Threads.start("listener", () -> {
            Console.readLine();
            stopped.set(true);
        });
        int burst = args.number("burst", 200);
        int report = args.number("report", 100_000);
        Console.fact("started", System.nanoTime());
        long parks = 0;
        while (!stopped.get()) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park(this);
            if (++parks % report == 0) {
                Console.fact("parks", parks);
            }
            if (parks % burst == 0) {
                Threads.sleep(1);
            }
        }
        Console.fact("total", parks);
    }
}
