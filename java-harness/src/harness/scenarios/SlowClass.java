package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.CountDownLatch;

/**
 * The thread {@code waiter} needs the class {@code Slow} in {@code need}, while {@code main} takes
 * {@code millis} to initialize it, half of them within the initializer of another class. Prints
 * {@code waited}, in nanoseconds.
 *
 * <pre>millis=300  virtual=false</pre>
 */
public final class SlowClass implements Scenario {
    static final CountDownLatch BEGUN = new CountDownLatch(1);
    static int millis;

    @Override
    public void run(Args args) throws Exception {
        millis = args.number("millis", 300);
        Thread waiter = Threads.start("waiter", args.flag("virtual"), SlowClass::need);
        Slow.touch();
        waiter.join();
    }

    private static void need() throws InterruptedException {
        BEGUN.await();
        long begin = System.nanoTime();
        Slow.touch();
        Console.fact("waited", System.nanoTime() - begin);
    }

    static final class Slow {
        static {
            Inner.touch();
            Threads.sleep(millis / 2);
        }

        static void touch() {}
    }

    static final class Inner {
        static {
            BEGUN.countDown();
            Threads.sleep(millis / 2);
        }

        static void touch() {}
    }
}
