package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Takes both carriers of a scheduler that has two. Prints {@code ready}, and again once it has done
 * what a line of stdin asks:
 *
 * <pre>
 * hang    parked and blocked wait, pinned, for a lock and for a monitor that main holds. The lock
 *         is free, but the thread next, which is first in line for it, has no carrier. Once only
 * occupy  spinning computes and reading waits in a system call, while three threads are queued
 * free    lets them all end
 * </pre>
 */
public final class BusyCarriers implements Scenario {
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final Guard GUARD = new Guard();

    private final List<Thread> threads = new ArrayList<>();
    private final AtomicInteger occupants = new AtomicInteger();

    @Override
    public void run(Args args) throws Exception {
        for (String line = Console.pause("ready"); line != null; line = Console.pause("ready")) {
            if (line.equals("hang")) {
                hang();
            } else {
                occupy();
            }
            Threads.join(threads);
        }
    }

    private Thread start(String name, Threads.Body body) {
        Thread thread = Threads.start(name, true, body);
        threads.add(thread);
        return thread;
    }

    private void hang() throws Exception {
        synchronized (GUARD) {
            LOCK.lock();
            Threads.untilStuck(start("next", BusyCarriers::passLock));
            Threads.untilStuck(start("parked", () -> Parked.touch()));
            Threads.untilStuck(start("blocked", () -> Blocked.touch()));
            LOCK.unlock();
            Console.pause("ready");
        }
    }

    private void occupy() throws Exception {
        // Opened as a file, the pipe is read by a plain system call.
        Process silent = new ProcessBuilder("cat").start();
        String output = "/proc/" + Process.class.getMethod("pid").invoke(silent) + "/fd/1";
        InputStream pipe = Files.newInputStream(Paths.get(output));
        start("reading", () -> read(pipe));
        start("spinning", this::spin);
        Threads.until(() -> occupants.get() == 2);
        for (int i = 0; i < 3; i++) {
            start("queued", () -> {});
        }
        Console.pause("ready");
        occupants.set(0);
        silent.getOutputStream().close();
    }

    private void read(InputStream pipe) throws Exception {
        occupants.incrementAndGet();
        pipe.read();
    }

    private void spin() {
        occupants.incrementAndGet();
        while (occupants.get() > 0) {
            continue;
        }
    }

    static void passLock() {
        LOCK.lock();
        LOCK.unlock();
    }

    static void passMonitor() {
        synchronized (GUARD) {
            GUARD.getClass();
        }
    }

    /** A static initializer keeps a virtual thread on its carrier on every JDK. */
    private static final class Parked {
        static {
            passLock();
        }

        static void touch() {}
    }

    private static final class Blocked {
        static {
            passMonitor();
        }

        static void touch() {}
    }
}
