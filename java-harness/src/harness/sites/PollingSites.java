package harness.sites;

import harness.Turn;

/**
 * Synchronized methods that were quick while the JIT watched, and are slow now. It has put their
 * loops out of line, where the next safepoint in memory belongs to another site.
 */
final class PollingSites extends Sites {
    static long seldomLong(int visit) {
        return visit % 64 == 0 ? 200 : 0;
    }

    @Override
    long warmUpHold(int visit) {
        return seldomLong(visit);
    }

    @Override
    synchronized void first(Turn turn) {
        turn.poll();
    }

    @Override
    synchronized void second(Turn turn) {
        turn.poll();
    }

    @Override
    synchronized void third(Turn turn) {
        turn.poll();
    }
}
