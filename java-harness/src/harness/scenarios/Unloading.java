package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Loads {@link Plugin} in loaders of its own, keeps one, and collects until the others are gone.
 * Half of them are loaded in the warm-up. Prints {@code unloaded}.
 *
 * <pre>
 * loaders=20  calls=0 (of each plugin's {@code run}, to have it compiled)
 * </pre>
 */
public final class Unloading implements Scenario {
    public static final class Plugin implements Runnable {
        private long calls;

        @Override
        public void run() {
            calls++;
        }
    }

    private static final class PluginLoader extends URLClassLoader {
        PluginLoader() {
            super(new URL[] {Unloading.class.getProtectionDomain().getCodeSource().getLocation()}, null);
        }
    }

    private final List<Runnable> plugins = new ArrayList<>();
    private final List<WeakReference<Class<?>>> dropped = new ArrayList<>();

    @Override
    public void warmUp(Args args) throws Exception {
        load(args.number("loaders", 20) / 2, args);
    }

    @Override
    public void run(Args args) throws Exception {
        load(args.number("loaders", 20) - plugins.size(), args);
        while (plugins.size() > 1) {
            dropped.add(new WeakReference<>(plugins.remove(0).getClass()));
        }
        Threads.until(() -> {
            System.gc();
            return dropped.stream().allMatch(plugin -> plugin.get() == null);
        });
        // A class can outlive the references to it by one collection.
        System.gc();
        Console.fact("unloaded", dropped.size());
    }

    private void load(int count, Args args) throws Exception {
        for (int index = 0; index < count; index++) {
            try (PluginLoader loader = new PluginLoader()) {
                Class<?> type = loader.loadClass(Unloading.class.getName() + "$Plugin");
                Runnable plugin = (Runnable) type.getConstructor().newInstance();
                for (int call = args.number("calls", 0); call > 0; call--) {
                    plugin.run();
                }
                plugins.add(plugin);
            }
        }
    }
}
