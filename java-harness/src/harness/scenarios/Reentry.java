package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The thread {@code sleeper} waits idly for 300 ms. Then {@code main} wakes it in {@code wakeAndHold},
 * and keeps the lock for 200 ms more. Prints those as {@code held}, in nanoseconds.
 *
 * <pre>lock=monitor|reentrant  all=false (whether to wake all)  virtual=false</pre>
 */
public final class Reentry implements Scenario {
    private final Guard guard = new Guard();
    private final Lock lock = new ReentrantLock();
    private final Condition condition = lock.newCondition();
    private boolean woken;

    @Override
    public void run(Args args) throws Exception {
        boolean monitor = args.text("lock", "monitor").equals("monitor");
        Thread sleeper = Threads.start("sleeper", args.flag("virtual"), monitor ? this::waitOnMonitor : this::await);
        Threads.untilState(sleeper, Thread.State.WAITING);
        Threads.sleep(300);
        long held = monitor ? wakeAndHold(guard, args.flag("all")) : wakeAndHold(condition, args.flag("all"));
        sleeper.join();
        Console.fact("held", held);
    }

    private void waitOnMonitor() throws InterruptedException {
        synchronized (guard) {
            while (!woken) {
                guard.wait();
            }
        }
    }

    private void await() throws InterruptedException {
        lock.lock();
        try {
            while (!woken) {
                condition.await();
            }
        } finally {
            lock.unlock();
        }
    }

    private long wakeAndHold(Guard monitor, boolean all) {
        synchronized (monitor) {
            if (all) {
                monitor.notifyAll();
            } else {
                monitor.notify();
            }
            return linger();
        }
    }

    private long wakeAndHold(Condition awaited, boolean all) {
        lock.lock();
        try {
            if (all) {
                awaited.signalAll();
            } else {
                awaited.signal();
            }
            return linger();
        } finally {
            lock.unlock();
        }
    }

    private long linger() {
        long begin = System.nanoTime();
        woken = true;
        Threads.sleep(200);
        return System.nanoTime() - begin;
    }
}
