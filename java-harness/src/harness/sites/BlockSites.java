package harness.sites;

import harness.Guard;
import harness.Turn;

/** Synchronized blocks. */
final class BlockSites extends Sites {
    private final Guard guard = new Guard();

    @Override
    void first(Turn turn) {
        synchronized (guard) {
            turn.hold();
        }
    }

    @Override
    void second(Turn turn) {
        synchronized (guard) {
            turn.hold();
        }
    }

    @Override
    void third(Turn turn) {
        synchronized (guard) {
            turn.hold();
        }
    }
}
