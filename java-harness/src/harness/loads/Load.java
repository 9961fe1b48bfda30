package harness.loads;

import harness.Threads;

/** A kind of work whose throughput is measured. It is found by its name in this package. */
public interface Load {
    /** Returns what one worker repeats. The main thread calls this once for each. */
    Threads.Body operation(int worker) throws Exception;
}
