package harness.loads;

import harness.Threads;
import java.lang.reflect.Method;
import java.util.Properties;
import java.util.Random;

/** Logs through one file appender of log4j 1.2, by reflection so that the harness builds without it. */
public final class Log4j implements Load {
    private final Object logger;
    private final Method info;

    public Log4j() throws ReflectiveOperationException {
        Properties settings = new Properties();
        settings.put("log4j.rootLogger", "INFO, file");
        settings.put("log4j.appender.file", "org.apache.log4j.FileAppender");
        settings.put("log4j.appender.file.File", "/dev/null");
        settings.put("log4j.appender.file.layout", "org.apache.log4j.PatternLayout");
        settings.put("log4j.appender.file.layout.ConversionPattern", "%d [%t] %-5p %c - %m%n");
        Class.forName("org.apache.log4j.PropertyConfigurator")
                .getMethod("configure", Properties.class)
                .invoke(null, settings);
        Class<?> type = Class.forName("org.apache.log4j.Logger");
        logger = type.getMethod("getLogger", String.class).invoke(null, "orders");
        info = type.getMethod("info", Object.class);
    }

    @Override
    public Threads.Body operation(int worker) {
        Random orders = new Random(worker);
        return () -> info.invoke(logger, "shipped order " + orders.nextInt());
    }
}
