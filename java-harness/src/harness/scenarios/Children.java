package harness.scenarios;

import harness.Args;
import harness.Scenario;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs {@link ScriptedWaits}, while two child JVMs with its environment wait 5 and 7 times.
 */
public final class Children implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        String java = System.getProperty("java.home") + "/bin/java";
        String classPath = System.getProperty("java.class.path");
        List<Process> children = new ArrayList<>();
        for (String waits : new String[] {"waits=5", "waits=7"}) {
            ProcessBuilder child = new ProcessBuilder(java, "-cp", classPath, "harness.Main", "ScriptedWaits", waits);
            children.add(child.inheritIO().start());
        }
        new ScriptedWaits().run(args);
        for (Process child : children) {
            if (child.waitFor() != 0) {
                throw new IllegalStateException("a child exited with " + child.exitValue());
            }
        }
    }
}
