package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import harness.mazes.Maze;
import harness.mazes.Maze0000;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Waits for one lock, each behind a holder with a stack of its own that is some 60 frames deep.
 *
 * <pre>stacks=50000</pre>
 */
public final class ManyStacks implements Scenario {
    private static final int TURNS = 25;

    private final ReentrantLock lock = new ReentrantLock(true);
    private final Semaphore held = new Semaphore(0);

    @Override
    public void run(Args args) throws Exception {
        int stacks = args.number("stacks", 50_000);
        Thread waiter = Threads.start("waiter", () -> {
            for (int path = 0; path < stacks; path++) {
                held.acquire();
                lock.lock();
                lock.unlock();
            }
        });
        Maze maze = new Maze0000();
        for (int path = 0; path < stacks; path++) {
            maze.walk(path, TURNS, () -> hold(waiter));
        }
        waiter.join();
    }

    private void hold(Thread waiter) {
        lock.lock();
        held.release();
        while (!lock.hasQueuedThreads() || waiter.getState() != Thread.State.WAITING) {
            Thread.yield();
        }
        lock.unlock();
    }
}
