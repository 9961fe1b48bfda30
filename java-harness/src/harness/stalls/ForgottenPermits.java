package harness.stalls;

import harness.Threads;
import java.util.concurrent.Semaphore;

/** Both permits are taken and kept before any client comes. */
public final class ForgottenPermits extends Stall {
    private final Semaphore permits = new Semaphore(2);

    @Override
    public void start() throws InterruptedException {
        permits.acquire(2);
        clients("client", 3, 5, this::query).forEach(Threads::untilStuck);
    }

    private void query() throws InterruptedException {
        permits.acquire();
        permits.release();
    }
}
