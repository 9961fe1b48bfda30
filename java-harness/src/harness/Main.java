package harness;

import java.util.Arrays;

/**
 * Runs one scenario: {@code java -jar harness.jar NAME [KEY=VALUE...]}.
 *
 * <p>With {@code gated=true} it prints {@code ready} after the warm-up and {@code done} after the
 * run, and each time waits for a line on stdin, so that a test can attach and detach in between.
 */
public final class Main {
    private Main() {}

    public static void main(String[] words) throws Exception {
        if (words.length == 0) {
            System.err.println("usage: java -jar harness.jar SCENARIO [KEY=VALUE...]");
            System.exit(2);
        }
        Thread.setDefaultUncaughtExceptionHandler(Main::fail);
        Args args = new Args(Arrays.asList(words).subList(1, words.length));
        Scenario scenario = Class.forName("harness.scenarios." + words[0])
                .asSubclass(Scenario.class)
                .getConstructor()
                .newInstance();

        boolean gated = args.flag("gated");
        scenario.warmUp(args);
        if (gated) {
            Console.pause("ready");
        }
        scenario.run(args);
        if (gated) {
            Console.pause("done");
        }
    }

    /** A scenario that lost a thread has no known answer any more, and would probably hang. */
    private static void fail(Thread thread, Throwable cause) {
        System.err.println("scenario failed in thread " + thread.getName());
        cause.printStackTrace();
        Runtime.getRuntime().halt(70);
    }
}
