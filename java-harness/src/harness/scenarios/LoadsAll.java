package harness.scenarios;

import harness.Args;
import harness.Scenario;
import java.util.Collections;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** Loads every class of the jar that is its class path, and runs none: the training run for an archive. */
public final class LoadsAll implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        try (JarFile jar = new JarFile(System.getProperty("java.class.path"))) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                String path = entry.getName().replaceFirst("^META-INF/versions/\\d+/", "");
                if (path.endsWith(".class")) {
                    String name = path.replaceFirst("\\.class$", "").replace('/', '.');
                    Class.forName(name, false, LoadsAll.class.getClassLoader());
                }
            }
        }
    }
}
