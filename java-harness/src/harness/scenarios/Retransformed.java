package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Retransformer;
import harness.Scenario;
import harness.Threads;
import harness.sites.Sites;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs {@link ScriptedWaits}, with its arguments, while another agent retransforms the holder's class
 * and {@code LockSupport} every 10 ms. Prints {@code retransformations}.
 */
public final class Retransformed implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Class<?> holder = Sites.of(args.text("lock", "block")).getClass();
        AtomicBoolean running = new AtomicBoolean(true);
        AtomicInteger count = new AtomicInteger();
        Thread agent = Threads.start("other-agent", () -> {
            while (running.get()) {
                Retransformer.retransform(holder, LockSupport.class);
                count.incrementAndGet();
                Threads.sleep(10);
            }
        });
        new ScriptedWaits().run(args);
        running.set(false);
        agent.join();
        Console.fact("retransformations", count.get());
    }
}
