package harness.scenarios;

import harness.Args;
import harness.Journal;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;

/**
 * The thread {@code main} causes nearly all the waiting at the first site, and never waits itself,
 * so no waiter's stack leads to it.
 *
 * <pre>
 * lock=block  rounds=40  hold=10000 (microseconds)  waiters=3  work=spin|sleep  truth=FILE
 * lag=0   if not 0, waiters come this many milliseconds after the holder sets out. Otherwise it calls
 *         them with the lock held, which makes the JIT discard the code from the warm-up
 * </pre>
 */
public final class QuietHolder implements Scenario {
    private static final long WAITERS_HOLD_NANOS = 300_000;

    private Sites sites;

    @Override
    public void warmUp(Args args) {
        sites = Sites.of(args.text("lock", "block"));
        sites.warmUp(args.number("warm", 60_000));
    }

    @Override
    public void run(Args args) throws Exception {
        int rounds = args.number("rounds", 40);
        int count = args.number("waiters", 3);
        int lag = args.number("lag", 0);
        Journal journal = new Journal(args);
        // Two phases a round: the holder has the lock, and the waiters are through.
        Phaser phaser = new Phaser(count + 1);

        List<Thread> waiters = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            Turn turn = journal.turnFor("waiter-" + index);
            waiters.add(Threads.start("waiter-" + index, args.flag("virtual"), () -> {
                for (int round = 0; round < rounds; round++) {
                    phaser.arriveAndAwaitAdvance();
                    if (lag > 0) {
                        Threads.sleep(lag);
                    }
                    sites.visit(0, 1, turn, WAITERS_HOLD_NANOS);
                    phaser.arriveAndAwaitAdvance();
                }
            }));
        }
        Turn turn = journal.turnFor("main");
        if (lag == 0) {
            turn.onAcquired(phaser::arriveAndAwaitAdvance);
        }
        for (int round = 0; round < rounds; round++) {
            if (lag > 0) {
                phaser.arriveAndAwaitAdvance();
            }
            sites.visit(0, 0, turn, 1000L * args.number("hold", 10_000));
            phaser.arriveAndAwaitAdvance();
        }
        Threads.join(waiters);
        journal.write(sites.names());
    }
}
