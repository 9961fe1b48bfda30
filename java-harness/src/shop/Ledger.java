package shop;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Sales, behind a {@code ReentrantLock}, saved in batches. */
final class Ledger {
    private static final int BATCH = 50;

    private final Lock lock = new ReentrantLock();
    private final StringBuilder unsaved = new StringBuilder();
    private int entries;

    void record(int item, int price) {
        lock.lock();
        try {
            unsaved.append(item).append(' ').append(price).append('\n');
            if (++entries % BATCH == 0) {
                save();
            }
        } finally {
            lock.unlock();
        }
    }

    private void save() {
        Remote.call(10);
        unsaved.setLength(0);
    }
}
