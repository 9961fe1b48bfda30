package harness.scenarios;

import harness.Args;
import harness.Scenario;

/**
 * Loads a native agent into another JVM through the Java Attach API.
 *
 * <pre>
 * pid=PID  library=PATH  options=TEXT
 * </pre>
 *
 * <p>The API is reached by reflection because on JDK 8 it is in {@code tools.jar}.
 */
public final class AttachApi implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Class<?> api = Class.forName("com.sun.tools.attach.VirtualMachine");
        Object target = api.getMethod("attach", String.class).invoke(null, args.text("pid", ""));
        try {
            api.getMethod("loadAgentPath", String.class, String.class)
                    .invoke(target, args.text("library", ""), args.text("options", ""));
        } finally {
            api.getMethod("detach").invoke(target);
        }
    }
}
