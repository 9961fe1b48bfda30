package harness.sites;

import harness.Turn;
import java.util.concurrent.locks.Lock;

/** Any {@link Lock}. The first site may take it in another mode than the others do. */
final class LockSites extends Sites {
    private final Lock atFirst;
    private final Lock others;

    LockSites(Lock atFirst, Lock others) {
        this.atFirst = atFirst;
        this.others = others;
    }

    @Override
    void first(Turn turn) {
        atFirst.lock();
        try {
            turn.hold();
        } finally {
            atFirst.unlock();
        }
    }

    @Override
    void second(Turn turn) {
        others.lock();
        try {
            turn.hold();
        } finally {
            others.unlock();
        }
    }

    @Override
    void third(Turn turn) {
        others.lock();
        try {
            turn.hold();
        } finally {
            others.unlock();
        }
    }
}
