package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import java.io.File;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * Sets markers through two copies of the marker {@code jar}: one that is first used in the warm-up,
 * and one that is loaded in the run. Prints {@code before} and {@code after} around the marker
 * {@code old}.
 */
public final class Markers implements Scenario {
    private Method old;

    @Override
    public void warmUp(Args args) throws Exception {
        old = load(args);
        old.invoke(null, "warm-up");
    }

    @Override
    public void run(Args args) throws Exception {
        Console.fact("before", System.nanoTime());
        old.invoke(null, "old");
        Console.fact("after", System.nanoTime());
        Method fresh = load(args);
        for (String name : new String[] {"new \uD83D\uDD12\0\n", "", null}) {
            fresh.invoke(null, name);
        }
    }

    private static Method load(Args args) throws Exception {
        URL[] path = {new File(args.text("jar", "")).toURI().toURL()};
        return new URLClassLoader(path, null).loadClass("evtrace.Trace").getMethod("mark", String.class);
    }
}
