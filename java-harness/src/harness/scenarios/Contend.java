package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Journal;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.Work;
import harness.sites.Sites;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Threads compete freely for a lock that three sites hold for unequal times.
 *
 * <pre>
 * lock=block           the kind of lock: see {@link Sites#of}
 * holds=300,900,2700   each site's hold in microseconds
 * think=300            the mean time between a thread's holds in microseconds
 * mixed=false          whether each thread visits all sites, or keeps to one
 * threads=6  locks=1  millis=1000  virtual=false  work=spin|sleep  warm=60000  truth=FILE
 * </pre>
 */
public final class Contend implements Scenario {
    private Sites[] locks;
    private volatile boolean stopped;

    @Override
    public void warmUp(Args args) {
        locks = new Sites[args.number("locks", 1)];
        for (int lock = 0; lock < locks.length; lock++) {
            locks[lock] = Sites.of(args.text("lock", "block"));
        }
        locks[0].warmUp(args.number("warm", 60_000));
    }

    @Override
    public void run(Args args) throws Exception {
        int[] holds = args.numbers("holds", "300,900,2700");
        int think = args.number("think", 300);
        boolean mixed = args.flag("mixed");
        boolean virtual = args.flag("virtual");
        Journal journal = new Journal(args);

        List<Thread> workers = new ArrayList<>();
        for (int count = 0; count < args.number("threads", 6); count++) {
            int index = count;
            String name = "worker-" + index;
            Turn turn = journal.turnFor(name);
            Random random = new Random(index);
            workers.add(Threads.start(name, virtual, () -> {
                while (!stopped) {
                    int lock = random.nextInt(locks.length);
                    int site = mixed ? random.nextInt(Sites.COUNT) : index % Sites.COUNT;
                    locks[lock].visit(lock, site, turn, 1000L * holds[site]);
                    Work.forNanos(random.nextInt(2000 * think + 1));
                    if (virtual) {
                        // Nothing else makes a virtual thread share its carrier.
                        Thread.yield();
                    }
                }
            }));
        }
        Threads.sleep(args.number("millis", 1000));
        stopped = true;
        Threads.join(workers);
        journal.write(locks[0].names());
        Console.fact("workers", workers.size());
    }
}
