package harness;

import java.lang.reflect.Method;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;

/** Switches the profilers that evtrace is compared with on and off, by reflection. */
public final class Peers {
    private static final String[] JFR_EVENTS = {"jdk.JavaMonitorEnter", "jdk.JavaMonitorWait", "jdk.ThreadPark"};

    private Peers() {}

    /** Starts {@code jfr} or {@code async-profiler}, writing to {@code NAME.jfr}. Returns what stops it. */
    public static Threads.Body start(String name) throws ReflectiveOperationException {
        switch (name) {
            case "jfr":
                return flightRecorder();
            case "async-profiler":
                return asyncProfiler();
            default:
                throw new IllegalArgumentException("no such profiler: " + name);
        }
    }

    private static Threads.Body flightRecorder() throws ReflectiveOperationException {
        Map<String, String> settings = new HashMap<>();
        for (String event : JFR_EVENTS) {
            settings.put(event + "#enabled", "true");
            settings.put(event + "#stackTrace", "true");
            settings.put(event + "#threshold", "0 ns");
        }
        Class<?> type = Class.forName("jdk.jfr.Recording");
        Object recording = type.getConstructor(Map.class).newInstance(settings);
        type.getMethod("setDestination", Path.class).invoke(recording, Paths.get("jfr.jfr"));
        type.getMethod("start").invoke(recording);
        return () -> type.getMethod("stop").invoke(recording);
    }

    private static Threads.Body asyncProfiler() throws ReflectiveOperationException {
        Class<?> type = Class.forName("one.profiler.AsyncProfiler");
        Object profiler = type.getMethod("getInstance").invoke(null);
        Method execute = type.getMethod("execute", String.class);
        execute.invoke(profiler, "start,lock=0,file=async-profiler.jfr");
        return () -> execute.invoke(profiler, "stop");
    }
}
