package harness.scenarios;

import harness.Args;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Threads that wait for work, a condition, a notification, a latch, a future and the clock, and none
 * for a lock. {@code main} ends the wait of the thread {@code latch}.
 *
 * <pre>millis=300</pre>
 */
public final class IdlePool implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        int millis = args.number("millis", 300);
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(4, IdlePool::poolThread);
        // One at a time, or they would contend for the queue's lock on their way in.
        while (pool.prestartCoreThread()) {
            Threads.sleep(10);
        }

        ReentrantLock lock = new ReentrantLock();
        Guard guard = new Guard();
        CountDownLatch latch = new CountDownLatch(1);
        idle("condition", () -> {
            lock.lock();
            lock.newCondition().await();
        });
        idle("monitor", () -> {
            synchronized (guard) {
                guard.wait();
            }
        });
        idle("future", () -> new CompletableFuture<Void>().get());
        Thread onLatch = idle("latch", latch::await);
        Thread sleeper = Threads.start("sleeper", () -> TimeUnit.MILLISECONDS.sleep(millis));

        sleeper.join();
        latch.countDown();
        onLatch.join();
    }

    private static Thread idle(String name, Threads.Body body) {
        Thread thread = Threads.start(name, body);
        Threads.untilState(thread, Thread.State.WAITING);
        return thread;
    }

    private static Thread poolThread(Runnable worker) {
        Thread thread = new Thread(worker, "pool");
        thread.setDaemon(true);
        return thread;
    }
}
