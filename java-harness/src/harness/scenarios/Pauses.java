package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;

/**
 * Causes collections and other safepoints. Prints {@code before} and {@code after} (of
 * {@code nanoTime}) and {@code used} for each collection, and inflates the monitor of one
 * {@link Inflated}.
 *
 * <pre>
 * collections=3  dumps=5 (of all threads' stacks)  rest=0 (milliseconds after each collection)
 * objects=0      how many small objects to keep alive, which makes a collection long
 * </pre>
 */
public final class Pauses implements Scenario {
    private static final class Inflated {}

    private final byte[] ballast = new byte[24 << 20];
    private final Object monitor = new Inflated();
    private Object[] chain;

    @Override
    public void run(Args args) throws Exception {
        for (int count = args.number("objects", 0); count > 0; count--) {
            chain = new Object[] {chain};
        }
        inflate();
        for (int count = args.number("dumps", 5); count > 0; count--) {
            Thread.getAllStackTraces();
        }
        Runtime runtime = Runtime.getRuntime();
        for (int count = args.number("collections", 3); count > 0; count--) {
            long before = System.nanoTime();
            System.gc();
            long after = System.nanoTime();
            Console.fact("used", runtime.totalMemory() - runtime.freeMemory());
            Console.fact("before", before);
            Console.fact("after", after);
            Threads.sleep(args.number("rest", 0));
        }
        Console.fact("ballast", ballast.length);
    }

    private void inflate() throws InterruptedException {
        synchronized (monitor) {
            monitor.wait(1);
        }
    }
}
