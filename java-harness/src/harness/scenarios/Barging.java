package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Rounds;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The thread {@code waiter} waits exactly {@code waits} times for an unfair lock, and in each is woken
 * in vain whenever {@code main} gets the lock back first. Prints {@code barges}.
 *
 * <pre>waits=20</pre>
 */
public final class Barging implements Scenario {
    private static final int MOST_BARGES_PER_WAIT = 4;

    private final ReentrantLock lock = new ReentrantLock(false);
    private final Rounds rounds = new Rounds();

    @Override
    public void run(Args args) throws Exception {
        int waits = args.number("waits", 20);
        Thread waiter = Threads.start("waiter", () -> {
            while (rounds.finished() < waits) {
                rounds.awaitBeginning();
                queue();
            }
        });
        int barges = 0;
        while (rounds.finished() < waits) {
            barges += barge(waiter);
            Threads.until(() -> rounds.isOver() && !lock.isLocked());
        }
        waiter.join();
        Console.fact("barges", barges);
    }

    private void queue() {
        lock.lock();
        rounds.finish();
        lock.unlock();
    }

    private int barge(Thread waiter) {
        lock.lock();
        rounds.begin(waiter);
        for (int barges = 0; ; barges++) {
            lock.unlock();
            if (barges == MOST_BARGES_PER_WAIT || !lock.tryLock()) {
                return barges;
            }
            if (rounds.isOver()) {
                lock.unlock();
                return barges;
            }
            // The waiter's state does not show whether it has woken yet.
            Threads.sleep(2);
            Threads.untilStuck(waiter);
        }
    }
}
