package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The threads {@code north} and {@code south} deadlock, and {@code bystander} waits behind them.
 * Prints {@code deadlocked}, then lingers.
 *
 * <pre>
 * locks=monitors|reentrant|mixed   the two locks of the cycle
 * early=false                      whether to deadlock in the warm-up, before a test attaches
 * millis=100  virtual=false
 * </pre>
 */
public final class Deadlock implements Scenario {
    private final AtomicInteger holders = new AtomicInteger();
    private final AtomicInteger crossing = new AtomicInteger();

    @Override
    public void warmUp(Args args) {
        if (args.flag("early")) {
            deadlock(args);
        }
    }

    @Override
    public void run(Args args) {
        if (!args.flag("early")) {
            deadlock(args);
        }
        Threads.sleep(args.number("millis", 100));
    }

    private void deadlock(Args args) {
        String locks = args.text("locks", "monitors");
        boolean virtual = args.flag("virtual");
        Object left = locks.equals("reentrant") ? new ReentrantLock() : new Guard();
        Object right = locks.equals("monitors") ? new Guard() : new ReentrantLock();
        Thread north = Threads.start("north", virtual, () -> holdThenCross(left, right));
        Thread south = Threads.start("south", virtual, () -> holdThenCross(right, left));
        Threads.until(() -> crossing.get() == 2);
        Threads.untilStuck(north);
        Threads.untilStuck(south);
        Threads.untilStuck(Threads.start("bystander", () -> take(left)));
        Console.say("deadlocked");
    }

    private void holdThenCross(Object own, Object other) {
        if (own instanceof ReentrantLock) {
            ((ReentrantLock) own).lock();
            try {
                cross(other);
            } finally {
                ((ReentrantLock) own).unlock();
            }
        } else {
            synchronized (own) {
                cross(other);
            }
        }
    }

    private void cross(Object other) {
        holders.incrementAndGet();
        Threads.until(() -> holders.get() == 2);
        crossing.incrementAndGet();
        take(other);
    }

    private static void take(Object lock) {
        if (lock instanceof ReentrantLock) {
            ((ReentrantLock) lock).lock();
            throw new AssertionError("the lock was free");
        }
        synchronized (lock) {
            throw new AssertionError("the monitor was free");
        }
    }
}
