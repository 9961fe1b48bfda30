package harness.scenarios;

import harness.Args;
import harness.Journal;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Lender;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads share a pool, whose things three sites keep for very unequal times. The slowest is the rarest.
 *
 * <pre>
 * pool=harness.sites.Lender$Queued   a {@link Lender}'s class
 * holds=1,9,90                       each site's hold in milliseconds, for 60, 32 and 8% of the calls
 * pause=2                            the mean time between a thread's holds in milliseconds
 * threads=10  millis=2000  virtual=false  work=spin|sleep  truth=FILE
 * </pre>
 */
public final class Borrow implements Scenario {
    private Lender pool;
    private volatile boolean stopped;

    @Override
    public void warmUp(Args args) throws Exception {
        pool = Class.forName(args.text("pool", null)).asSubclass(Lender.class).getConstructor().newInstance();
        for (int site = 0; site < 3; site++) {
            visit(site, new Turn("warm-up", false), 0);
        }
        waitOnce();
    }

    /** The first wait loads classes, which the log would take for waiting at the pool. */
    private void waitOnce() throws Exception {
        LockSupport.parkNanos(1);
        Object[] things = new Object[Lender.SIZE];
        for (int index = 0; index < things.length; index++) {
            things[index] = pool.take();
        }
        Thread waiter = Threads.start("warm-up", () -> pool.give(pool.take()));
        Threads.until(() -> waiter.getState() != Thread.State.RUNNABLE);
        for (Object thing : things) {
            pool.give(thing);
        }
        waiter.join();
    }

    @Override
    public void run(Args args) throws Exception {
        int[] holds = args.numbers("holds", "1,9,90");
        Journal journal = new Journal(args);
        List<Thread> users = new ArrayList<>();
        for (int index = 0; index < args.number("threads", 10); index++) {
            Turn turn = journal.turnFor("user-" + index);
            Random random = new Random(index);
            users.add(Threads.start("user-" + index, args.flag("virtual"), () -> {
                while (!stopped) {
                    Threads.sleep(random.nextInt(2 * args.number("pause", 2) + 1));
                    int draw = random.nextInt(100);
                    int site = draw < 60 ? 0 : draw < 92 ? 1 : 2;
                    visit(site, turn, holds[site]);
                }
            }));
        }
        Threads.sleep(args.number("millis", 2000));
        stopped = true;
        Threads.join(users);
        String prefix = getClass().getName() + ".";
        journal.write(Arrays.asList(prefix + "first", prefix + "second", prefix + "third"));
    }

    private void visit(int site, Turn turn, long holdMillis) throws Exception {
        turn.request(1_000_000 * holdMillis);
        if (site == 0) {
            first(turn);
        } else if (site == 1) {
            second(turn);
        } else {
            third(turn);
        }
        turn.record(0, site);
    }

    private void first(Turn turn) throws Exception {
        Object thing = pool.take();
        turn.hold();
        pool.give(thing);
    }

    private void second(Turn turn) throws Exception {
        Object thing = pool.take();
        turn.hold();
        pool.give(thing);
    }

    private void third(Turn turn) throws Exception {
        Object thing = pool.take();
        turn.hold();
        pool.give(thing);
    }
}
