package harness.sites;

import harness.Turn;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;

/** A lock of the user's own, which does not record its owner. */
final class SynchronizerSites extends Sites {
    private final Mutex mutex = new Mutex();

    @Override
    void first(Turn turn) {
        mutex.acquire(1);
        try {
            turn.hold();
        } finally {
            mutex.release(1);
        }
    }

    @Override
    void second(Turn turn) {
        mutex.acquire(1);
        try {
            turn.hold();
        } finally {
            mutex.release(1);
        }
    }

    @Override
    void third(Turn turn) {
        mutex.acquire(1);
        try {
            turn.hold();
        } finally {
            mutex.release(1);
        }
    }

    private static final class Mutex extends AbstractQueuedSynchronizer {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean tryAcquire(int ignored) {
            return compareAndSetState(0, 1);
        }

        @Override
        protected boolean tryRelease(int ignored) {
            setState(0);
            return true;
        }
    }
}
