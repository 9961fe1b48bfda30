package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;

/**
 * The thread {@code holder} calls {@code System.exit} at the first site, while the thread {@code waiter}
 * waits for the lock.
 *
 * <pre>lock=block  virtual=false</pre>
 */
public final class ExitUnderLock implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Sites sites = Sites.of(args.text("lock", "block"));
        Turn never = new Turn("waiter", true);
        Turn last = new Turn("holder", true);
        last.onAcquired(() -> {
            Threads.untilStuck(Threads.start("waiter", () -> sites.visit(0, 1, never, 0)));
            Threads.sleep(100);
            System.exit(0);
        });
        Threads.start("holder", args.flag("virtual"), () -> sites.visit(0, 0, last, 0)).join();
    }
}
