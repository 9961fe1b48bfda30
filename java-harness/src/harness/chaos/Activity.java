package harness.chaos;

import java.util.Random;

/** One sort of mischief, which a thread repeats. It throws if it sees a wrong result. */
interface Activity {
    void round(Random random) throws Exception;

    static void check(boolean holds, String what) {
        if (!holds) {
            throw new IllegalStateException("wrong result: " + what);
        }
    }
}
