package harness.chaos;

import harness.Retransformer;
import harness.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.LockSupport;

/** Runs every activity on threads of its own. The seed fixes what each does, but not the timing. */
public final class Mayhem {
    static final boolean HAS_VIRTUAL_THREADS = hasVirtualThreads();

    private static final Class<?>[] RETRANSFORMED = {
        Account.class, Overflow.class, LockSupport.class, AbstractQueuedSynchronizer.ConditionObject.class,
    };

    private final List<Thread> threads = new ArrayList<>();
    private final Bank bank = new Bank();
    private final Heap heap = new Heap();
    private final Random seeds;
    private volatile boolean stopping;

    /** Returns when every activity has done a round, and so has loaded and linked what it needs. */
    public Mayhem(int seed) throws InterruptedException {
        seeds = new Random(seed);
        start("bank", 4, 4, Heap.expose(bank));
        start("overflow", 2, 200, heap.spare(new Overflow()));
        start("threads", 1, 20, heap.spare(new ThreadChurn(false)));
        if (HAS_VIRTUAL_THREADS) {
            start("virtual", 1, 20, heap.spare(new ThreadChurn(true)));
        }
        start("hand-off", 1, 30, heap.spare(new HandOff()));
        start("loaders", 1, 40, heap.spare(new LoaderChurn()));
        start("deoptimization", 1, 60, heap.spare(new Deoptimization()));
        start("retransformation", 1, 1000, heap.spare(
                random -> Retransformer.retransform(RETRANSFORMED[random.nextInt(RETRANSFORMED.length)])));
    }

    /** Fills the heap for a moment. */
    public void exhaustHeap() {
        heap.exhaust();
    }

    /** Ends all activities, and checks what is left to check. */
    public void stop() throws InterruptedException {
        stopping = true;
        threads.forEach(LockSupport::unpark);
        Threads.join(threads);
        bank.audit();
    }

    private void start(String name, int count, int maxPauseMillis, Activity activity) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(count);
        for (int index = 0; index < count; index++) {
            Random random = new Random(seeds.nextLong());
            threads.add(Threads.start(name + "-" + index, () -> {
                while (!stopping) {
                    activity.round(random);
                    started.countDown();
                    LockSupport.parkNanos(random.nextInt(maxPauseMillis) * 1_000_000L);
                }
            }));
        }
        started.await();
    }

    private static boolean hasVirtualThreads() {
        String version = System.getProperty("java.specification.version");
        return !version.startsWith("1.") && Integer.parseInt(version) >= 21;
    }
}
