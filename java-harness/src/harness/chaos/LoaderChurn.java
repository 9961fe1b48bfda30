package harness.chaos;

import harness.Threads;
import harness.Work;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Random;
import java.util.function.LongSupplier;

/** Contends in classes that are compiled and then unloaded, which also churns the code cache. */
final class LoaderChurn implements Activity {
    /** Loaded afresh in each round, as is {@link Work}. */
    public static final class Plugin implements LongSupplier {
        private static long calls;

        @Override
        public long getAsLong() {
            return call();
        }

        private static synchronized long call() {
            Work.steps(20);
            if (++calls % 512 == 0) {
                Thread.yield();
            }
            return calls;
        }
    }

    @Override
    public void round(Random random) throws IOException, ReflectiveOperationException, InterruptedException {
        URL[] jar = {Plugin.class.getProtectionDomain().getCodeSource().getLocation()};
        int calls = 1 << (4 + random.nextInt(10));
        try (URLClassLoader loader = new URLClassLoader(jar, null)) {
            LongSupplier plugin = (LongSupplier) loader.loadClass(Plugin.class.getName()).getConstructor().newInstance();
            Runnable task = () -> {
                for (int call = 0; call < calls; call++) {
                    plugin.getAsLong();
                }
            };
            Thread other = Threads.start("plugin", task::run);
            task.run();
            other.join();
            Activity.check(plugin.getAsLong() == 2L * calls + 1, "the plugin's count");
        }
        if (random.nextInt(20) == 0) {
            System.gc();
        }
    }
}
