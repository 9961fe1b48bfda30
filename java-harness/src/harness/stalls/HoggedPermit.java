package harness.stalls;

import java.util.concurrent.Semaphore;

/** One thread keeps a permit and never has to wait; the only other waits and never wakes anybody. */
public final class HoggedPermit extends Stall {
    private final Semaphore permit = new Semaphore(1);

    @Override
    public void start() {
        clients("batch", 1, 30, this::plantedBatch);
        clients("client", 1, 40, this::glance);
    }

    private void plantedBatch() throws InterruptedException {
        permit.acquire();
        try {
            delay(150);
        } finally {
            permit.release();
        }
    }

    private void glance() throws InterruptedException {
        permit.acquire();
        permit.release();
    }
}
