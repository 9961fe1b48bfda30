package shop;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** A pool of two connections. */
final class Database {
    private final BlockingQueue<Object> idle = new ArrayBlockingQueue<>(2);

    Database() {
        idle.add(new Object());
        idle.add(new Object());
    }

    Object borrow() throws InterruptedException {
        return idle.take();
    }

    void giveBack(Object connection) {
        idle.add(connection);
    }
}
