package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.locks.LockSupport;

/**
 * The thread {@code main} blocks on a monitor and parks when it has almost no stack or no heap left.
 * Prints {@code waits}, and {@code errors}: how many came out of blocking or parking itself.
 *
 * <pre>of=stack|heap</pre>
 */
public final class Exhausted implements Scenario {
    /** How many of the deepest frames wait, each with a little more stack than the last. */
    private static final int WAITS = 40;

    private final Guard guard = new Guard();
    private final Thread main = Thread.currentThread();
    private volatile boolean wanted;
    private volatile boolean held;
    private volatile boolean entering;
    private int waits;
    private int errors;
    private Object[] ballast;

    @Override
    public void run(Args args) {
        Threads.start("holder", this::holdWhenWanted);
        // Whatever loads classes or allocates the first time does so now.
        block();
        park();
        if (args.text("of", "stack").equals("stack")) {
            overflow();
        } else {
            fillHeap();
            for (int wait = 0; wait < WAITS; wait++) {
                waitWithoutHeap();
            }
            ballast = null;
        }
        Console.fact("waits", waits);
        Console.fact("errors", errors);
    }

    private void overflow() {
        try {
            overflow();
        } catch (StackOverflowError expected) {
            // The frames return one by one from here.
        }
        if (waits <= WAITS) {
            // A call that overflows is Java's own affair, and the frame below catches it.
            block();
            park();
        }
    }

    private void fillHeap() {
        for (int size = 1 << 16; size > 0; size /= 2) {
            try {
                while (true) {
                    Object[] more = new Object[size];
                    more[0] = ballast;
                    ballast = more;
                }
            } catch (OutOfMemoryError expected) {
                // Smaller pieces may still fit.
            }
        }
    }

    private void waitWithoutHeap() {
        block();
        try {
            park();
        } catch (OutOfMemoryError ours) {
            errors++;
        }
    }

    /** Makes no calls, so that the contended monitor cannot overflow or allocate unless the agent does. */
    private void block() {
        synchronized (this) {
            // The interpreter needs stack for any monitor. If that is too much, it overflows here.
            wanted = true;
        }
        while (!held) {
            continue;
        }
        // Until here a collection may have blocked this thread on a monitor of the JDK.
        entering = true;
        try {
            synchronized (guard) {
                entering = false;
                held = false;
                waits++;
            }
        } catch (VirtualMachineError ours) {
            errors++;
        }
    }

    private void park() {
        LockSupport.unpark(main);
        LockSupport.park(guard);
    }

    private void holdWhenWanted() {
        while (true) {
            LockSupport.parkNanos(100_000);
            if (wanted) {
                wanted = false;
                synchronized (guard) {
                    held = true;
                    do {
                        LockSupport.parkNanos(100_000);
                    } while (!entering || main.getState() != Thread.State.BLOCKED);
                }
            }
        }
    }
}
