package harness.sites;

import harness.Turn;
import java.util.concurrent.Semaphore;

/** A semaphore with one permit, which has no owner to read. */
final class SemaphoreSites extends Sites {
    private final Semaphore permit = new Semaphore(1);

    @Override
    void first(Turn turn) {
        permit.acquireUninterruptibly();
        try {
            turn.hold();
        } finally {
            permit.release();
        }
    }

    @Override
    void second(Turn turn) {
        permit.acquireUninterruptibly();
        try {
            turn.hold();
        } finally {
            permit.release();
        }
    }

    @Override
    void third(Turn turn) {
        permit.acquireUninterruptibly();
        try {
            turn.hold();
        } finally {
            permit.release();
        }
    }
}
