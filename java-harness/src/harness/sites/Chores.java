package harness.sites;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Three sorts of everyday work, each unit of which takes very roughly a microsecond. */
final class Chores {
    private final Map<String, Integer> counts = new HashMap<>();
    private final StringBuffer log = new StringBuffer();
    private final int[] numbers = new int[1024];
    private final byte[] bytes = new byte[16384];
    private int seed;

    /** Allocation, library calls, and a monitor within the lock. */
    void index(int units) {
        for (int step = 0; step < 10 * units; step++) {
            String key = "item-" + (seed++ & 255);
            counts.merge(key, 1, Integer::sum);
            log.setLength(0);
            log.append(key);
        }
    }

    /** Counted loops, which have few safepoints or none. */
    void checksum(int units) {
        int sum = seed;
        for (int step = 0; step < units; step++) {
            for (int index = 0; index < numbers.length; index++) {
                sum = 31 * sum + numbers[index];
            }
        }
        seed = sum;
    }

    /** The JVM's stubs, which have no frame. */
    void copy(int units) {
        for (int step = 0; step < 3 * units; step++) {
            Arrays.fill(bytes, (byte) step);
            System.arraycopy(bytes, 0, bytes, bytes.length / 2, bytes.length / 2);
        }
    }
}
