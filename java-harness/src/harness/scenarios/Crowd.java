package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * Virtual threads that each wait for work at a queue of their own, and behind them a
 * {@link Deadlock} with the same arguments. Half are named {@code idle-N}; the others have no name
 * and belong to an executor. Prints {@code ready}, and again after the many short parks
 * that each line of stdin asks for.
 *
 * <pre>
 * idle=100000
 * </pre>
 */
public final class Crowd implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Executor executor = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Thread[] threads = new Thread[args.number("idle", 100_000)];
        for (int i = 0; i < threads.length; i++) {
            int index = i;
            Threads.Body body = () -> idle(threads, index);
            if (i % 2 == 0) {
                Threads.start("idle-" + i, true, body);
            } else {
                executor.execute(Threads.unchecked(body));
            }
        }
        for (int i = 0; i < threads.length; i++) {
            int index = i;
            Threads.until(() -> threads[index] != null);
            Threads.untilStuck(threads[i]);
        }
        new Deadlock().run(args);
        while (Console.pause("ready") != null) {
            for (int i = 0; i < 20_000; i++) {
                LockSupport.unpark(Thread.currentThread());
                LockSupport.park();
            }
        }
    }

    private static void idle(Thread[] threads, int index) throws InterruptedException {
        threads[index] = Thread.currentThread();
        new LinkedBlockingQueue<Object>().take();
    }
}
