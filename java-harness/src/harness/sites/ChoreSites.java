package harness.sites;

import harness.Turn;

/** Monitors around everyday code, in place of a loop on the clock. */
final class ChoreSites extends Sites {
    private final Chores chores = new Chores();

    @Override
    synchronized void first(Turn turn) {
        chores.index(turn.begin());
        turn.end();
    }

    @Override
    void second(Turn turn) {
        synchronized (this) {
            chores.checksum(turn.begin());
            turn.end();
        }
    }

    @Override
    synchronized void third(Turn turn) {
        chores.copy(turn.begin());
        turn.end();
    }
}
