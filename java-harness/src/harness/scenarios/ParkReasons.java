package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that park once on a {@link Guard}, each named for how that ends: {@code unparked} and
 * {@code interrupted} by {@code main}, {@code timed_out} after 30 ms, {@code deadline} at the wall
 * time that it prints, and {@code immediate} on a permit of its own.
 *
 * <pre>virtual=false</pre>
 */
public final class ParkReasons implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Guard blocker = new Guard();
        boolean virtual = args.flag("virtual");

        Thread unparked = Threads.start("unparked", virtual, () -> LockSupport.park(blocker));
        Threads.untilStuck(unparked);
        LockSupport.unpark(unparked);
        unparked.join();

        Thread interrupted = Threads.start("interrupted", virtual, () -> LockSupport.park(blocker));
        Threads.untilStuck(interrupted);
        interrupted.interrupt();
        interrupted.join();

        Threads.start("timed_out", virtual, () -> LockSupport.parkNanos(blocker, 30_000_000)).join();
        Threads.start("deadline", virtual, () -> {
            long deadline = System.currentTimeMillis() + 100;
            LockSupport.parkUntil(blocker, deadline);
            Console.fact("deadline", deadline);
        }).join();
        Threads.start("immediate", virtual, () -> {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park(blocker);
        }).join();
    }
}
