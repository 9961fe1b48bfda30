package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.atomic.AtomicInteger;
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
    private final AtomicInteger allowed = new AtomicInteger();
    private final AtomicInteger finished = new AtomicInteger();

    @Override
    public void run(Args args) throws Exception {
        int waits = args.number("waits", 20);
        Thread waiter = Threads.start("waiter", () -> {
            while (finished.get() < waits) {
                Threads.until(() -> allowed.get() > finished.get());
                queue();
            }
        });
        // Until it polls, it may block for a class that this thread is loading.
        Threads.untilState(waiter, Thread.State.TIMED_WAITING);
        int barges = 0;
        while (finished.get() < waits) {
            barges += barge(waiter);
            Threads.until(() -> finished.get() == allowed.get() && !lock.isLocked());
        }
        waiter.join();
        Console.fact("barges", barges);
    }

    private void queue() {
        lock.lock();
        finished.incrementAndGet();
        lock.unlock();
    }

    private int barge(Thread waiter) {
        lock.lock();
        int round = allowed.incrementAndGet();
        Threads.untilStuck(waiter);
        for (int barges = 0; ; barges++) {
            lock.unlock();
            if (barges == MOST_BARGES_PER_WAIT || !lock.tryLock()) {
                return barges;
            }
            if (finished.get() == round) {
                lock.unlock();
                return barges;
            }
            // The waiter's state does not show whether it has woken yet.
            Threads.sleep(2);
            Threads.untilStuck(waiter);
        }
    }
}
