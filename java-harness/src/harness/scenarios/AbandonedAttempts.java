package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * While {@code main} keeps a lock, the thread {@code timed} gives up on it and the thread
 * {@code interrupted} is made to. Both live on. Prints the nanoseconds of each attempt under the
 * thread's name.
 */
public final class AbandonedAttempts implements Scenario {
    private static final int ATTEMPT_MILLIS = 100;

    private final ReentrantLock lock = new ReentrantLock();
    private final CountDownLatch attempts = new CountDownLatch(2);
    private final Map<String, Long> nanos = new ConcurrentSkipListMap<>();

    @Override
    public void run(Args args) throws Exception {
        lock.lock();
        try {
            attempt("timed", () -> lock.tryLock(ATTEMPT_MILLIS, TimeUnit.MILLISECONDS));
            Thread interrupted = attempt("interrupted", lock::lockInterruptibly);
            Threads.until(() -> lock.hasQueuedThread(interrupted));
            Threads.sleep(ATTEMPT_MILLIS);
            interrupted.interrupt();
            attempts.await();
            Threads.sleep(3 * ATTEMPT_MILLIS);
        } finally {
            lock.unlock();
        }
        // Printing takes a ReentrantLock on JDK 21, for which the two threads must not wait.
        nanos.forEach(Console::fact);
    }

    private Thread attempt(String name, Threads.Body body) {
        return Threads.start(name, () -> {
            long begin = System.nanoTime();
            try {
                body.run();
            } catch (InterruptedException expected) {
                // That is one way in which an attempt ends.
            }
            nanos.put(name, System.nanoTime() - begin);
            attempts.countDown();
            Threads.sleep(Long.MAX_VALUE);
        });
    }
}
