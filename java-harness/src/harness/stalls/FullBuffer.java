package harness.stalls;

import harness.Threads;

/** As {@link FullQueue}, with a buffer made of one monitor. */
public final class FullBuffer extends Stall {
    private int used;

    @Override
    public void start() {
        Threads.start("consumer", this::drain);
        clients("client", 3, 1, this::put);
    }

    private synchronized void put() throws InterruptedException {
        while (used == 4) {
            wait();
        }
        used++;
        notifyAll();
    }

    private synchronized void take() throws InterruptedException {
        while (used == 0) {
            wait();
        }
        used--;
        notifyAll();
    }

    private void drain() throws InterruptedException {
        while (true) {
            take();
            plantedStore();
        }
    }

    private void plantedStore() {
        delay(30);
    }
}
