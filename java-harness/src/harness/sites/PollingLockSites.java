package harness.sites;

import harness.Turn;
import java.util.concurrent.locks.ReentrantLock;

/** As {@link PollingSites}, on a {@link ReentrantLock}. */
final class PollingLockSites extends Sites {
    private final ReentrantLock lock = new ReentrantLock();

    @Override
    long warmUpHold(int visit) {
        return PollingSites.seldomLong(visit);
    }

    @Override
    void first(Turn turn) {
        lock.lock();
        try {
            turn.poll();
        } finally {
            lock.unlock();
        }
    }

    @Override
    void second(Turn turn) {
        lock.lock();
        try {
            turn.poll();
        } finally {
            lock.unlock();
        }
    }

    @Override
    void third(Turn turn) {
        lock.lock();
        try {
            turn.poll();
        } finally {
            lock.unlock();
        }
    }
}
