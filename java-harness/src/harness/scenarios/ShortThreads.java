package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A virtual thread for each task, in waves. All threads of a wave queue at one lock, pass it and end.
 * With {@code name=} they are numbered, as a web server's are.
 *
 * <pre>threads=1000000  wave=1000  name=</pre>
 */
public final class ShortThreads implements Scenario {
    private final ReentrantLock lock = new ReentrantLock();

    @Override
    public void run(Args args) throws Exception {
        int threads = args.number("threads", 1_000_000);
        int wave = args.number("wave", 1000);
        String name = args.text("name", "");
        for (int started = 0; started < threads; ) {
            CountDownLatch came = new CountDownLatch(wave);
            CountDownLatch left = new CountDownLatch(wave);
            lock.lock();
            for (int end = started + wave; started < end; started++) {
                Threads.start(name.isEmpty() ? name : name + started, true, () -> pass(came, left));
            }
            came.await();
            lock.unlock();
            left.await();
        }
    }

    private void pass(CountDownLatch came, CountDownLatch left) {
        came.countDown();
        lock.lock();
        lock.unlock();
        left.countDown();
    }
}
