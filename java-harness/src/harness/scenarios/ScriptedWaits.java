package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Journal;
import harness.Rounds;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;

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
        Rounds rounds = new Rounds();

        Turn waiting = journal.turnFor("waiter");
        Thread waiter = Threads.start("waiter", args.flag("virtual"), () -> {
            while (rounds.finished() < waits) {
                rounds.awaitBeginning();
                sites.visit(0, 1, waiting, 0);
                rounds.finish();
            }
        });
        Turn holding = journal.turnFor("main");
        holding.onAcquired(() -> {
            rounds.begin(waiter);
            if (collect) {
                System.gc();
            }
        });
        while (rounds.finished() < waits) {
            sites.visit(0, 0, holding, 1_000_000L * args.number("hold", 2));
            Threads.until(rounds::isOver);
            if (collect) {
                System.gc();
            }
        }
        waiter.join();
        journal.write(sites.names());
        Console.fact("waits", rounds.finished());
        if (args.number("status", 0) != 0) {
            System.exit(args.number("status", 0));
        }
    }
}
