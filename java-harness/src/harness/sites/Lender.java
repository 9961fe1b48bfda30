package harness.sites;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Semaphore;

/** A pool of three things. */
public interface Lender {
    int SIZE = 3;

    Object take() throws Exception;

    void give(Object thing) throws Exception;

    /** The things lie in one of the JDK's queues. */
    final class Queued implements Lender {
        private final BlockingQueue<Object> free = new ArrayBlockingQueue<>(SIZE);

        public Queued() {
            while (free.offer(new Object())) {
                // Until it is full.
            }
        }

        @Override
        public Object take() throws InterruptedException {
            return free.take();
        }

        @Override
        public void give(Object thing) {
            free.add(thing);
        }
    }

    /** The things are counted under a monitor. */
    final class Counted implements Lender {
        private int free = SIZE;

        @Override
        public synchronized Object take() throws InterruptedException {
            while (free == 0) {
                wait();
            }
            return free--;
        }

        @Override
        public synchronized void give(Object thing) {
            free++;
            notify();
        }
    }

    /** The things are a semaphore's permits. */
    final class Permits implements Lender {
        private final Semaphore free = new Semaphore(SIZE);

        @Override
        public Object take() throws InterruptedException {
            free.acquire();
            return this;
        }

        @Override
        public void give(Object thing) {
            free.release();
        }
    }
}
