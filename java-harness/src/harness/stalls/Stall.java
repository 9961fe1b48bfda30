package harness.stalls;

import harness.Args;
import harness.Threads;
import harness.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * A program in which threads are held up by a method whose name starts with {@code planted}, or a
 * healthy one that only looks like that.
 *
 * <pre>virtual=false (the clients)  work=sleep|spin (the slow call)</pre>
 */
public abstract class Stall {
    protected Args args;

    /** Does what takes long but is no part of the stall. */
    public void prepare(Args args) throws Exception {
        this.args = args;
    }

    /** Starts its threads. */
    public abstract void start() throws Exception;

    /** Starts threads that each make a request, and then another after a pause. */
    protected final List<Thread> clients(String name, int count, long pauseMillis, Threads.Body request) {
        List<Thread> clients = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            clients.add(Threads.start(name + "-" + index, args.flag("virtual"), () -> {
                while (true) {
                    request.run();
                    Threads.sleep(pauseMillis);
                }
            }));
        }
        return clients;
    }

    /** Stands for a call across the network, or for a computation. */
    protected final void delay(long millis) {
        if (args.text("work", "sleep").equals("spin")) {
            Work.forNanos(1_000_000 * millis);
        } else {
            Threads.sleep(millis);
        }
    }

    protected static ExecutorService pool(int workers) {
        return Executors.newFixedThreadPool(workers, task -> {
            Thread worker = Executors.defaultThreadFactory().newThread(task);
            worker.setDaemon(true);
            return worker;
        });
    }
}
