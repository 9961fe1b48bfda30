package harness.chaos;

import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Overflows the stack, and blocks, notifies and parks in each of the deepest frames. */
final class Overflow implements Activity {
    private static final int FRAMES_THAT_BLOCK = 40;

    private final Object monitor = new Object();

    @Override
    public void round(Random random) {
        Activity.check(descend() > FRAMES_THAT_BLOCK, "the depth of the stack");
        Activity.check(!Thread.holdsLock(monitor), "a monitor held after an overflow");
    }

    /** Returns the number of frames from here to the end of the stack. */
    private int descend() {
        int below = 0;
        try {
            below = descend();
        } catch (StackOverflowError expected) {
            // This is the deepest frame.
        }
        if (below < FRAMES_THAT_BLOCK) {
            try {
                block();
            } catch (StackOverflowError expected) {
                // A frame further up has more room.
            }
        }
        return below + 1;
    }

    private void block() {
        synchronized (monitor) {
            monitor.notify();
            LockSupport.parkNanos(monitor, 50_000);
        }
        LockSupport.unpark(Thread.currentThread());
        LockSupport.park(this);
    }
}
