package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import harness.Work;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * In each of {@code rounds} (100), a thread begins to initialize a new copy of the class {@code Wanted}
 * and never ends, and two threads named {@code rusher} come to need it at the same moment. Then prints
 * {@code rushed}, and ends at the next line.
 */
public final class ClassRush implements Scenario {
    private static final int HEAD_START_MILLIS = 2;

    @Override
    public void run(Args args) throws Exception {
        URL[] jar = {ClassRush.class.getProtectionDomain().getCodeSource().getLocation()};
        String name = ClassRush.class.getName() + "$Wanted";
        for (int round = 0; round < args.number("rounds", 100); round++) {
            ClassLoader loader = new URLClassLoader(jar, null);
            Thread initializer = Threads.start("initializer", () -> Class.forName(name, true, loader));
            Threads.untilState(initializer, Thread.State.TIMED_WAITING);
            long moment = System.nanoTime() + HEAD_START_MILLIS * 1_000_000L;
            Threads.Body rush = () -> {
                Work.until(moment);
                Class.forName(name, true, loader);
            };
            Threads.start("rusher", rush);
            Threads.start("rusher", rush);
            Threads.sleep(HEAD_START_MILLIS + 1);
        }
        Console.pause("rushed");
    }

    static final class Wanted {
        static {
            Threads.sleep(Long.MAX_VALUE);
        }
    }
}
