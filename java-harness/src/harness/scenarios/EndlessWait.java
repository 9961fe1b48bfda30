package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * The thread {@code holder} takes a lock at the first site and never lets go, so the wait of the
 * thread {@code waiter} never ends. Prints {@code stuck}, then lingers.
 *
 * <pre>lock=block  millis=300  early=false (whether to get stuck in the warm-up)  virtual=false</pre>
 */
public final class EndlessWait implements Scenario {
    @Override
    public void warmUp(Args args) throws Exception {
        if (args.flag("early")) {
            getStuck(args);
        }
    }

    @Override
    public void run(Args args) throws Exception {
        if (!args.flag("early")) {
            getStuck(args);
        }
        Threads.sleep(args.number("millis", 300));
    }

    private static void getStuck(Args args) throws InterruptedException {
        Sites sites = Sites.of(args.text("lock", "block"));
        boolean virtual = args.flag("virtual");
        CountDownLatch held = new CountDownLatch(1);
        Turn forever = new Turn("holder", true);
        forever.onAcquired(held::countDown);
        Thread holder = Threads.start("holder", virtual, () -> sites.visit(0, 0, forever, TimeUnit.DAYS.toNanos(1)));
        held.await();
        // Otherwise the waiter could meet it on its way to sleep, as while it initializes a class.
        Threads.untilState(holder, Thread.State.TIMED_WAITING);
        Turn never = new Turn("waiter", true);
        Threads.untilStuck(Threads.start("waiter", virtual, () -> sites.visit(0, 1, never, 0)));
        Console.say("stuck");
    }
}
