package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Journal;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The thread {@code waiter} waits exactly {@code waits} times at the second site of one lock, which
 * {@code main} holds at the first. Prints {@code waits}.
 *
 * <pre>
 * hold=2     milliseconds for which each hold goes on once the waiter is stuck
 * gc=false   whether to collect, and so move the lock, during and between the waits
 * lock=block  waits=20  virtual=false  work=spin|sleep  status=0 (of the exit)  truth=FILE
 * </pre>
 */
public final class ScriptedWaits implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Sites sites = Sites.of(args.text("lock", "block"));
        int waits = args.number("waits", 20);
        boolean collect = args.flag("gc");
        Journal journal = new Journal(args);
        AtomicInteger allowed = new AtomicInteger();
        AtomicInteger asking = new AtomicInteger();
        AtomicInteger finished = new AtomicInteger();

        Turn waiting = journal.turnFor("waiter");
        Thread waiter = Threads.start("waiter", args.flag("virtual"), () -> {
            while (finished.get() < waits) {
                Threads.until(() -> allowed.get() > finished.get());
                asking.incrementAndGet();
                sites.visit(0, 1, waiting, 0);
                finished.incrementAndGet();
            }
        });
        Turn holding = journal.turnFor("main");
        holding.onAcquired(() -> {
            int round = allowed.incrementAndGet();
            // Before that, it can seem stuck while it loads a class or, if virtual, begins a sleep.
            while (asking.get() < round) {
                Threads.sleep(1);
            }
            Threads.untilStuck(waiter);
            if (collect) {
                System.gc();
            }
        });
        while (finished.get() < waits) {
            sites.visit(0, 0, holding, 1_000_000L * args.number("hold", 2));
            Threads.until(() -> finished.get() == allowed.get());
            if (collect) {
                System.gc();
            }
        }
        waiter.join();
        journal.write(sites.names());
        Console.fact("waits", finished.get());
        if (args.number("status", 0) != 0) {
            System.exit(args.number("status", 0));
        }
    }
}
