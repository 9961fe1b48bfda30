package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;

/** The thread {@code second} needs a class whose static initializer the thread {@code first} runs for 300 ms. */
public final class ClassInitRace implements Scenario {
    static final CountDownLatch INITIALIZING = new CountDownLatch(1);
    static final CountDownLatch ARRIVING = new CountDownLatch(1);

    @Override
    public void run(Args args) throws Exception {
        Thread first = Threads.start("first", () -> Slow.touch());
        INITIALIZING.await();
        Thread second = Threads.start("second", () -> {
            ARRIVING.countDown();
            Slow.touch();
        });
        Threads.join(Arrays.asList(first, second));
    }

    private static final class Slow {
        static {
            INITIALIZING.countDown();
            Threads.until(() -> ARRIVING.getCount() == 0);
            Threads.sleep(300);
        }

        static void touch() {}
    }
}
