package harness.loads;

import harness.Threads;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Random;

/** Logs through one file appender of Logback, by reflection so that the harness builds without it. */
public final class Logback implements Load {
    private static final String SETTINGS = "<configuration>"
            + "<appender name='file' class='ch.qos.logback.core.FileAppender'><file>/dev/null</file>"
            + "<encoder><pattern>%d [%t] %-5p %c - %m%n</pattern></encoder></appender>"
            + "<root level='INFO'><appender-ref ref='file'/></root></configuration>";

    private final Object logger;
    private final Method info;

    public Logback() throws IOException, ReflectiveOperationException {
        Path settings = Files.write(Paths.get("logback.xml"), SETTINGS.getBytes(StandardCharsets.UTF_8));
        System.setProperty("logback.configurationFile", settings.toString());
        logger = Class.forName("org.slf4j.LoggerFactory").getMethod("getLogger", String.class).invoke(null, "orders");
        info = Class.forName("org.slf4j.Logger").getMethod("info", String.class);
    }

    @Override
    public Threads.Body operation(int worker) {
        Random orders = new Random(worker);
        return () -> info.invoke(logger, "shipped order " + orders.nextInt());
    }
}
