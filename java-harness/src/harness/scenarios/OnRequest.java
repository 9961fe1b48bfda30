package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Main;
import harness.Scenario;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;

/**
 * A service to attach to. Prints {@code ready}, and then answers each line until stdin closes.
 *
 * <p>{@code code-cache} prints {@code code-cache}, the bytes in use. Any other line holds the
 * arguments for one round of {@link ScriptedWaits}.
 */
public final class OnRequest implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        for (String line = Console.pause("ready"); line != null; line = Console.readLine()) {
            if (line.equals("code-cache")) {
                Console.fact("code-cache", codeCacheBytes());
            } else {
                Main.main(("ScriptedWaits " + line).split(" "));
            }
        }
    }

    private static long codeCacheBytes() {
        long used = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().startsWith("Code")) {
                used += pool.getUsage().getUsed();
            }
        }
        return used;
    }
}
