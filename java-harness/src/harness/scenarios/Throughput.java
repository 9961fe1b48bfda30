package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Peers;
import harness.Scenario;
import harness.Threads;
import harness.loads.Load;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * Workers repeat a {@link Load} for slices of time, and rest in between. With {@code millis=} it runs
 * one slice. Otherwise it says {@code ready}, and answers each of these lines:
 *
 * <pre>
 * run MILLIS   runs a slice: operations=COUNT, nanos=TIME
 * start PEER   starts a profiler of {@link Peers}: ok
 * stop         stops it: ok
 * watch        waits for the next line: ok, pause=NANOS (the longest stall of a thread meanwhile)
 *
 * load=FairLock  threads=8  depth=30 (frames below the operation)  virtual=false
 * </pre>
 */
public final class Throughput implements Scenario {
    private final LongAdder operations = new LongAdder();
    private Phaser slices;
    private Threads.Body stopPeer;
    private volatile boolean running;

    @Override
    public void warmUp(Args args) throws Exception {
        Load load = Class.forName("harness.loads." + args.text("load", "FairLock"))
                .asSubclass(Load.class)
                .getConstructor()
                .newInstance();
        int threads = args.number("threads", 8);
        int depth = args.number("depth", 30);
        slices = new Phaser(threads + 1);
        for (int worker = 0; worker < threads; worker++) {
            Threads.Body operation = load.operation(worker);
            Threads.start("worker-" + worker, args.flag("virtual"), () -> {
                while (slices.arriveAndAwaitAdvance() >= 0) {
                    descend(depth - Thread.currentThread().getStackTrace().length, operation);
                    slices.arriveAndAwaitAdvance();
                }
            });
        }
    }

    @Override
    public void run(Args args) throws Exception {
        if (args.number("millis", 0) > 0) {
            slice(args.number("millis", 0));
        } else {
            for (String line = Console.pause("ready"); line != null; line = Console.readLine()) {
                obey(line.split(" "));
            }
        }
        // Some loads have threads that would keep the JVM alive.
        System.exit(0);
    }

    private void obey(String[] words) throws Exception {
        switch (words[0]) {
            case "run":
                slice(Integer.parseInt(words[1]));
                break;
            case "start":
                stopPeer = Peers.start(words[1]);
                Console.say("ok");
                break;
            case "stop":
                stopPeer.run();
                Console.say("ok");
                break;
            case "watch":
                watch();
                break;
            default:
                throw new IllegalArgumentException("no such command: " + words[0]);
        }
    }

    private void slice(int millis) {
        running = true;
        long begin = System.nanoTime();
        slices.arriveAndAwaitAdvance();
        Threads.sleep(millis);
        running = false;
        slices.arriveAndAwaitAdvance();
        long nanos = System.nanoTime() - begin;
        Console.fact("operations", operations.sumThenReset());
        Console.fact("nanos", nanos);
    }

    private void descend(int frames, Threads.Body operation) throws Exception {
        if (frames > 1) {
            descend(frames - 1, operation);
        } else {
            repeat(operation);
        }
    }

    private void repeat(Threads.Body operation) throws Exception {
        long count = 0;
        while (running) {
            operation.run();
            count++;
        }
        operations.add(count);
    }

    private static void watch() throws Exception {
        AtomicBoolean watching = new AtomicBoolean(true);
        AtomicLong longest = new AtomicLong();
        Thread ticker = Threads.start("ticker", () -> {
            for (long before = System.nanoTime(); watching.get(); ) {
                LockSupport.parkNanos(100_000);
                long now = System.nanoTime();
                longest.set(Math.max(longest.get(), now - before));
                before = now;
            }
        });
        Console.pause("ok");
        watching.set(false);
        ticker.join();
        Console.fact("pause", longest.get());
    }
}
