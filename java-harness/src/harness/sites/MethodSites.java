package harness.sites;

import harness.Turn;

/** Synchronized methods, small enough for the JIT to inline. */
final class MethodSites extends Sites {
    @Override
    synchronized void first(Turn turn) {
        turn.hold();
    }

    @Override
    synchronized void second(Turn turn) {
        turn.hold();
    }

    @Override
    synchronized void third(Turn turn) {
        turn.hold();
    }
}
