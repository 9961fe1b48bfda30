package harness;

import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.ThreadFactory;
import java.util.function.BooleanSupplier;

/** Starts threads and waits for them, in ways that cause no contention of their own. */
public final class Threads {
    /** The work of a thread. An exception ends the JVM with a failure. */
    public interface Body {
        void run() throws Exception;
    }

    /** A constant, so that its class is loaded before any thread starts. */
    private static final Thread.State BLOCKED = Thread.State.BLOCKED;

    private Threads() {}

    /** Starts a daemon thread. */
    public static Thread start(String name, Body body) {
        return start(name, false, body);
    }

    /** Starts a daemon thread, or a virtual one, which takes JDK 21. */
    public static Thread start(String name, boolean virtual, Body body) {
        Runnable task = unchecked(body);
        Thread thread = virtual ? Virtual.FACTORY.newThread(task) : new Thread(task);
        thread.setName(name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static Runnable unchecked(Body body) {
        return () -> {
            try {
                body.run();
            } catch (Exception cause) {
                throw new IllegalStateException(cause);
            }
        };
    }

    public static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) {
            thread.join();
        }
    }

    /** Polls until the condition holds. */
    public static void until(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            sleep(1);
        }
    }

    public static void untilState(Thread thread, Thread.State state) {
        untilEither(thread, state, state);
    }

    /** Polls until the thread is blocked or parked without a timeout. */
    public static void untilStuck(Thread thread) {
        untilEither(thread, BLOCKED, Thread.State.WAITING);
    }

    /**
     * Links no lambda and loads no class. A new thread that needs the same class would block on us,
     * and seem to have arrived where it should wait.
     */
    private static void untilEither(Thread thread, Thread.State one, Thread.State other) {
        for (Thread.State state = thread.getState(); state != one && state != other; state = thread.getState()) {
            sleep(1);
        }
    }

    public static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException cause) {
            throw new IllegalStateException(cause);
        }
    }

    /** Reached by reflection, so that JDK 8 can compile the harness. */
    private static final class Virtual {
        static final ThreadFactory FACTORY = factory();

        private static ThreadFactory factory() {
            try {
                Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
                Method factory = Class.forName("java.lang.Thread$Builder").getMethod("factory");
                return (ThreadFactory) factory.invoke(builder);
            } catch (ReflectiveOperationException cause) {
                throw new UnsupportedOperationException("virtual threads need JDK 21", cause);
            }
        }
    }
}
