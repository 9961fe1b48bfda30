package harness.scenarios;

import evtrace.Trace;
import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.Arrays;
import java.util.Collections;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Three checkouts, each of which sleeps in {@code parse}, queues behind {@code backlog}, and has a
 * worker block in {@code price} on a monitor. The span {@code report} holds that in {@code export},
 * and waits for a lock that {@code refresh} holds. The span {@code wrapped} is carried to the worker,
 * {@code plain} is not, and {@code async} is closed there.
 *
 * <p>For each id and part it prints {@code ID_PART_least} and {@code ID_PART_most}: clock readings
 * from within the part and from around it. The request's thread is {@code virtual} on demand.
 */
public final class Requests implements Scenario {
    private static final String LONG_ID = String.join("", Collections.nCopies(20, "\u00e9\uD83D\uDD12x"));

    private final Object prices = new Object();
    private final ReentrantLock rates = new ReentrantLock();
    private volatile Thread worker;
    private volatile Thread submitter;
    private volatile long pricing;

    @Override
    public void warmUp(Args args) {
        Trace.span("warm-up", 1).close();
    }

    @Override
    public void run(Args args) throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor(task -> worker = new Thread(task, "worker"));
        pool.submit(() -> {}).get();
        for (String id : Arrays.asList("wrapped", "plain", "async")) {
            submitter = null;
            pricing = 0;
            CountDownLatch locked = new CountDownLatch(1);
            CountDownLatch busy = new CountDownLatch(1);
            Thread refresher = Threads.start("refresher", () -> refresh(id, locked));
            locked.await();
            Thread reporter = Threads.start("reporter", this::export);
            Threads.until(rates::hasQueuedThreads);
            pool.execute(() -> backlog(id, busy));
            busy.await();
            Thread request = Threads.start("request-" + id, args.flag("virtual"), () -> checkout(id, pool));
            Threads.join(Arrays.asList(request, refresher, reporter));
            pool.submit(() -> {}).get();
        }
        pool.shutdown();

        Trace.Span joining = Trace.span("joining", LONG_ID);
        Threads.start("helper", () -> parse("joining")).join();
        joining.close();
        joining.close();
        Trace.span(null, null).close();
    }

    private void checkout(String id, ExecutorService pool) throws Exception {
        Trace.Span span = Trace.span("checkout", id);
        Trace.mark(id);
        parse(id);
        long handed = System.nanoTime();
        Runnable task = () -> {
            Console.fact(id + "_queued_most", System.nanoTime() - handed);
            price(id);
        };
        if (id.equals("async")) {
            pool.execute(span.wrap(() -> {
                task.run();
                span.close();
            }));
            span.leave();
            submitter = Thread.currentThread();
            return;
        }
        Future<?> result = pool.submit(id.equals("wrapped") ? span.wrap(task) : task);
        submitter = Thread.currentThread();
        result.get();
        span.close();
    }

    private static void parse(String id) {
        long began = System.nanoTime();
        Threads.sleep(40);
        Console.fact(id + "_parse_least", 40_000_000);
        Console.fact(id + "_parse_most", System.nanoTime() - began);
    }

    private void backlog(String id, CountDownLatch busy) {
        busy.countDown();
        // While the request still runs, the queue is not what it waits for.
        Threads.until(() -> submitter != null && (submitter.getState() == Thread.State.WAITING || !submitter.isAlive()));
        Threads.sleep(120);
        Console.fact(id + "_queued_least", 120_000_000);
    }

    private void price(String id) {
        pricing = System.nanoTime();
        synchronized (prices) {
            Console.fact(id + "_refresh_most", System.nanoTime() - pricing);
        }
    }

    private void export() {
        Trace.Span span = Trace.span("report", null);
        synchronized (prices) {
            rates.lock();
            rates.unlock();
        }
        span.close();
    }

    private void refresh(String id, CountDownLatch locked) {
        rates.lock();
        locked.countDown();
        Threads.until(() -> pricing != 0 && worker.getState() == Thread.State.BLOCKED);
        Threads.sleep(300);
        rates.unlock();
        Console.fact(id + "_refresh_least", 300_000_000);
    }
}
