package harness.scenarios;

import harness.Args;
import harness.Guard;
import harness.KernelThread;
import harness.Scenario;
import harness.Threads;
import java.io.IOException;

/**
 * A thread that is born as {@code larva}, renames itself {@code pupa}, is renamed {@code imago} by
 * {@code main}, sleeps until {@code main} interrupts it, times out in {@code Object.wait(20)}, blocks
 * on a monitor, waits to be notified, and ends.
 */
public final class ThreadLife implements Scenario {
    private final Guard guard = new Guard();
    private volatile int stage;
    private volatile KernelThread inKernel;

    @Override
    public void run(Args args) throws Exception {
        Thread subject = Threads.start("larva", this::live);
        Threads.until(() -> stage == 1);
        Threads.untilState(subject, Thread.State.TIMED_WAITING);
        // Where the JVM does not announce a rename, the agent re-reads names about once a second.
        Threads.sleep(args.number("millis", 1200));
        subject.setName("imago");
        Threads.sleep(args.number("millis", 1200));
        subject.interrupt();
        stage = 2;

        Threads.until(() -> stage == 3);
        synchronized (guard) {
            stage = 4;
            Threads.untilState(subject, Thread.State.BLOCKED);
            inKernel.untilAsleep();
        }
        Threads.untilState(subject, Thread.State.WAITING);
        synchronized (guard) {
            stage = 5;
            guard.notify();
        }
        subject.join();
    }

    private void live() throws InterruptedException, IOException {
        inKernel = KernelThread.current();
        Thread.currentThread().setName("pupa");
        stage = 1;
        try {
            Thread.sleep(Integer.MAX_VALUE);
        } catch (InterruptedException expected) {
            // An interrupt that is still under way would also wake the wait.
            while (stage != 2) {
                Thread.yield();
            }
            synchronized (guard) {
                guard.wait(20);
            }
        }
        stage = 3;
        Threads.until(() -> stage == 4);
        synchronized (guard) {
            while (stage != 5) {
                guard.wait();
            }
        }
    }
}
