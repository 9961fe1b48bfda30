package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.AbstractQueuedLongSynchronizer;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Goes through every call that the agent patches in the JDK, and prints
 * {@code hooked} for each virtual thread that it finds parked inside a hook.
 *
 * <pre>
 * copy=A,B       only write these classes of the JDK into the working folder
 * load=A,B       first load, verify and reflect on these classes
 * virtual=false  whether to park virtual threads
 * </pre>
 */
public final class PatchedLocks implements Scenario {
    private static final long HOUR_MILLIS = 3_600_000;

    @Override
    public void run(Args args) throws Exception {
        if (args.text("copy", null) != null) {
            for (String name : args.text("copy", null).split(",")) {
                copy(name + ".class");
            }
            return;
        }
        for (String name : args.text("load", "").split(",")) {
            Class.forName(name.replace('/', '.')).getDeclaredMethods();
        }
        ReentrantLock lock = new ReentrantLock();
        signalTwice(lock::lock, lock::unlock, lock.newCondition());
        LongMutex mutex = new LongMutex();
        signalTwice(() -> mutex.acquire(1), () -> mutex.release(1), mutex.new ConditionObject());
        if (args.flag("virtual")) {
            park(LockSupport::park);
            park(() -> LockSupport.parkNanos(HOUR_MILLIS * 1_000_000));
            park(() -> LockSupport.parkUntil(System.currentTimeMillis() + HOUR_MILLIS));
            park(() -> {
                try {
                    Thread.sleep(HOUR_MILLIS);
                } catch (InterruptedException expected) {
                    Console.fact("interrupted", true);
                }
            });
        }
    }

    private static void copy(String file) throws Exception {
        Path target = Paths.get(file);
        Files.createDirectories(target.getParent());
        try (InputStream in = ClassLoader.getSystemResourceAsStream(file)) {
            Files.copy(in, target);
        }
    }

    private static void signalTwice(Runnable lock, Runnable unlock, Condition condition) throws Exception {
        for (Runnable signal : new Runnable[] {condition::signal, condition::signalAll}) {
            AtomicBoolean locked = new AtomicBoolean();
            Thread waiter = Threads.start("waiter", () -> {
                lock.run();
                locked.set(true);
                condition.await();
                unlock.run();
            });
            Threads.until(locked::get);
            lock.run();
            signal.run();
            unlock.run();
            waiter.join();
        }
    }

    private static void park(Runnable park) throws Exception {
        Thread thread = Threads.start("parker", true, park::run);
        Threads.until(() -> thread.getState().name().endsWith("WAITING"));
        for (StackTraceElement frame : thread.getStackTrace()) {
            if (frame.getClassName().endsWith(".EvtraceHooks")) {
                Console.fact("hooked", frame.getMethodName());
            }
        }
        LockSupport.unpark(thread);
        thread.interrupt();
        thread.join();
    }

    private static final class LongMutex extends AbstractQueuedLongSynchronizer {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean tryAcquire(long unused) {
            return compareAndSetState(0, 1);
        }

        @Override
        protected boolean tryRelease(long unused) {
            setState(0);
            return true;
        }

        @Override
        protected boolean isHeldExclusively() {
            return getState() == 1;
        }
    }
}
