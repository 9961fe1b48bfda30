package harness.scenarios;

import harness.Args;
import harness.Journal;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;
import java.util.ArrayList;
import java.util.List;

/**
 * The threads {@code holder-1} to {@code holder-5} queue, and hold for that many units each.
 *
 * <pre>lock=block  unit=100 (milliseconds)  work=spin|sleep  truth=FILE</pre>
 */
public final class QueueOfFive implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Sites sites = Sites.of(args.text("lock", "block"));
        long unit = 1_000_000L * args.number("unit", 100);
        Journal journal = new Journal(args);
        List<Turn> turns = new ArrayList<>();
        for (int place = 1; place <= 5; place++) {
            turns.add(journal.turnFor("holder-" + place));
        }

        List<Thread> queue = new ArrayList<>();
        turns.get(0).onAcquired(() -> {
            for (int place = 2; place <= 5; place++) {
                Turn turn = turns.get(place - 1);
                long hold = place * unit;
                Thread thread = Threads.start("holder-" + place, () -> sites.visit(0, 1, turn, hold));
                Threads.untilStuck(thread);
                queue.add(thread);
            }
        });
        Threads.start("holder-1", () -> sites.visit(0, 0, turns.get(0), unit)).join();
        Threads.join(queue);
        journal.write(sites.names());
    }
}
