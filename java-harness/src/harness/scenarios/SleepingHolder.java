package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Among virtual threads: {@code holder} sleeps within a monitor for which {@code waiter} waits, and
 * {@code other} within one for which the thread {@code platform} waits. {@code impatient} waits for a
 * lock that {@code main} holds. Prints {@code ready}. At a line on stdin all are interrupted; once
 * they have ended it prints {@code ready} again.
 */
public final class SleepingHolder implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Guard guard = new Guard();
        Guard second = new Guard();
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread other = rest("other", () -> sleepWithin(second));
        Thread platform = Threads.start("platform", () -> pass(second));
        Threads.untilStuck(platform);
        Thread holder = rest("holder", () -> sleepWithin(guard));
        Thread impatient = rest("impatient", () -> lock.tryLock(1, TimeUnit.DAYS));
        Thread waiter = Threads.start("waiter", true, () -> pass(guard));
        Threads.untilStuck(waiter);
        Console.pause("ready");
        for (Thread thread : new Thread[] {other, platform, impatient, holder, waiter}) {
            thread.interrupt();
            thread.join();
        }
        Console.pause("ready");
    }

    private static Thread rest(String name, Threads.Body body) {
        Thread thread = Threads.start(name, true, () -> {
            try {
                body.run();
            } catch (InterruptedException expected) {
                return;
            }
        });
        Threads.untilState(thread, Thread.State.TIMED_WAITING);
        return thread;
    }

    private static void sleepWithin(Guard guard) throws InterruptedException {
        synchronized (guard) {
            TimeUnit.DAYS.sleep(1);
        }
    }

    private static void pass(Guard guard) {
        synchronized (guard) {
            Thread.interrupted();
        }
    }
}
