package harness;

/** Keeps the processor busy. */
public final class Work {
    /** Racy on purpose: it only keeps the JIT from dropping the arithmetic. */
    static long sink;

    private Work() {}

    /** Computes until {@code System.nanoTime} reaches the deadline, and returns its last reading. */
    public static long until(long deadline) {
        long now;
        do {
            steps(128);
            now = System.nanoTime();
        } while (now < deadline);
        return now;
    }

    public static void forNanos(long nanos) {
        until(System.nanoTime() + nanos);
    }

    /** A fixed amount of arithmetic, about 2 ns a step, for loads whose throughput is measured. */
    public static void steps(int count) {
        long state = count | 1;
        for (int step = 0; step < count; step++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        if (state == 0) {
            sink++;
        }
    }
}
