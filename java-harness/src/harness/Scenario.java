package harness;

/** A program with a known answer. {@link Main} finds it by its name in {@code harness.scenarios}. */
public interface Scenario {
    /** Gets the JVM into the state in which the scenario is meant to run, causing no contention. */
    default void warmUp(Args args) throws Exception {}

    /** Does what is to be traced. */
    void run(Args args) throws Exception;
}
