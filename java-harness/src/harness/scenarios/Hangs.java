package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Hangs that are no cycles of lock owners, all at once and each among threads of its own. Prints
 * {@code stuck} when they have formed, and ends at the next line.
 *
 * <pre>idlers=1 (how many threads wait for a latch)</pre>
 */
public final class Hangs implements Scenario {
    private final CountDownLatch never = new CountDownLatch(1);
    private final Semaphore permits = new Semaphore(0);
    private final Semaphore signals = new Semaphore(0);
    private final LinkedBlockingQueue<String> spares = new LinkedBlockingQueue<>();
    private final LinkedBlockingQueue<String> inbox = new LinkedBlockingQueue<>();

    @Override
    public void run(Args args) throws Exception {
        waitForNothing(args.number("idlers", 1));
        keepLocks();
        upgrade();
        starvePool();
        stick("borrower", this::usePermit);
        stick("signalled", this::passSignalOn);
        stick("lessee", this::useSpare);
        stick("stage", this::passItemOn);
        Console.pause("stuck");
        System.exit(0);
    }

    private static void stick(String name, Threads.Body body) {
        Threads.untilStuck(Threads.start(name, body));
    }

    private void waitForNothing(int idlers) {
        Guard guard = new Guard();
        for (String name : new String[] {"notified-0", "notified-1"}) {
            Threads.untilState(Threads.start(name, () -> awaitNotice(guard)), Thread.State.WAITING);
        }
        for (int index = 0; index < idlers; index++) {
            stick("idler-" + index, this::idle);
        }
        Threads.untilState(Threads.start("patient", () -> never.await(1, TimeUnit.DAYS)), Thread.State.TIMED_WAITING);
    }

    private static void awaitNotice(Guard guard) throws InterruptedException {
        synchronized (guard) {
            guard.wait();
        }
    }

    private void idle() throws InterruptedException {
        never.await();
    }

    /** One owner has ended, one has moved on, and one still means to unlock. */
    private void keepLocks() throws InterruptedException {
        Lock[] locks = {new ReentrantLock(), new ReentrantLock(), new ReentrantLock()};
        Threads.start("departed", locks[0]::lock).join();
        stick("forgetful", () -> {
            locks[1].lock();
            inbox.take();
        });
        stick("slow", () -> hold(locks[2], this::idle));
        for (int index = 0; index < locks.length; index++) {
            stick("victim-" + index, locks[index]::lock);
        }
    }

    private static void hold(Lock lock, Threads.Body body) throws Exception {
        lock.lock();
        try {
            body.run();
        } finally {
            lock.unlock();
        }
    }

    /** The lock itself names only the first reader and the last. */
    private void upgrade() {
        ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
        for (int index = 0; index < 3; index++) {
            stick("reader-" + index, () -> hold(lock.readLock(), this::idle));
        }
        stick("former-reader", () -> {
            hold(lock.readLock(), () -> {});
            idle();
        });
        stick("upgrader", () -> hold(lock.readLock(), () -> store(lock.writeLock())));
        stick("late-reader", lock.readLock()::lock);
    }

    private static void store(Lock lock) {
        lock.lock();
        lock.unlock();
    }

    /** Two workers wait for tasks of their own pool, and one for the task that another runs. */
    private void starvePool() throws InterruptedException {
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(3, task -> new Thread(() -> task.run()));
        CountDownLatch busy = new CountDownLatch(3);
        Thread[] workers = new Thread[3];
        Future<?> first = pool.submit(work(workers, 0, busy, () -> pool.submit(() -> 1).get()));
        pool.submit(work(workers, 1, busy, () -> CompletableFuture.supplyAsync(() -> 1, pool).thenApply(one -> 2).join()));
        pool.submit(work(workers, 2, busy, first::get));
        busy.await();
        Threads.until(() -> pool.getQueue().size() == 2);
        for (Thread worker : workers) {
            Threads.untilStuck(worker);
        }
    }

    private static Runnable work(Thread[] workers, int index, CountDownLatch busy, Threads.Body body) {
        return Threads.unchecked(() -> {
            workers[index] = Thread.currentThread();
            workers[index].setName("worker-" + index);
            busy.countDown();
            Threads.until(() -> busy.getCount() == 0);
            body.run();
        });
    }

    private void usePermit() throws InterruptedException {
        permits.acquire();
        permits.release();
    }

    private void passSignalOn() throws InterruptedException {
        signals.acquire();
        permits.release();
    }

    private void useSpare() throws InterruptedException {
        String spare = spares.take();
        spares.offer(spare.trim(), spare.length() + 1L, TimeUnit.SECONDS);
    }

    private void passItemOn() throws InterruptedException {
        spares.put(inbox.take());
    }
}
