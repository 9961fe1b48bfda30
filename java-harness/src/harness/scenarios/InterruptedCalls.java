package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import harness.Work;
import java.io.FileDescriptor;
import java.lang.reflect.Method;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.List;

/**
 * Holders of a contended monitor compute, and then call {@code poll}, which no signal handler's
 * {@code SA_RESTART} restarts. Prints {@code polls}, and {@code cut} for those that returned early.
 *
 * <p>Java's public I/O hides {@code EINTR}, as a user's native library would not. So this calls the
 * JDK's own thin wrapper, which from JDK 9 on takes {@code --add-opens=java.base/sun.nio.ch=ALL-UNNAMED}.
 *
 * <pre>polls=300</pre>
 */
public final class InterruptedCalls implements Scenario {
    private static final int POLLIN = 1;

    private int polls;
    private int cut;

    @Override
    public void run(Args args) throws Exception {
        Method poll = Class.forName("sun.nio.ch.Net").getDeclaredMethod("poll", FileDescriptor.class, int.class, long.class);
        poll.setAccessible(true);
        Pipe silent = Pipe.open();
        Method descriptorOf = silent.source().getClass().getMethod("getFD");
        descriptorOf.setAccessible(true);
        Object descriptor = descriptorOf.invoke(silent.source());

        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < 3; index++) {
            threads.add(Threads.start("worker-" + index, () -> {
                while (hold(() -> poll.invoke(null, descriptor, POLLIN, 1L)) < args.number("polls", 300)) {
                    Thread.yield();
                }
            }));
        }
        Threads.join(threads);
        silent.sink().close();
        Console.fact("polls", polls);
        Console.fact("cut", cut);
    }

    private synchronized int hold(Threads.Body pollOneMillisecond) throws Exception {
        Work.forNanos(1_000_000);
        long begin = System.nanoTime();
        pollOneMillisecond.run();
        if (System.nanoTime() - begin < 1_000_000) {
            cut++;
        }
        return ++polls;
    }
}
