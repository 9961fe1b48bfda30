package evtrace;

/**
 * Puts named markers into an evtrace recording, so that a report can begin or end at one.
 *
 * <p>Without the agent this class does nothing, so calls may stay in production code. The agent
 * finds it by name in any class loader: do not relocate it when shading.
 */
public final class Trace {
    /** The agent sets this once it has bound {@link #record}. */
    private static volatile boolean bound;

    private Trace() {}

    /**
     * Marks this moment in the recording, if there is one.
     *
     * @param name the marker's name; {@code null} is recorded as {@code "null"}
     */
    public static void mark(String name) {
        if (bound) {
            record(String.valueOf(name));
        }
    }

    private static native void record(String name);
}
