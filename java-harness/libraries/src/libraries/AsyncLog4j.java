package libraries;

import harness.Args;
import harness.stalls.Stall;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.async.AsyncLoggerContextSelector;

/** Log4j's asynchronous loggers fill their ring buffer before a slow appender. */
public final class AsyncLog4j extends Stall {
    private Logger log;

    @Override
    public void prepare(Args args) throws Exception {
        super.prepare(args);
        System.setProperty("log4j2.contextSelector", AsyncLoggerContextSelector.class.getName());
        System.setProperty("log4j2.asyncLoggerRingBufferSize", "128");
        System.setProperty("log4j2.shutdownHookEnabled", "false");
        AbstractAppender slow = new AbstractAppender("slow", null, null, true, null) {
            @Override
            public void append(LogEvent event) {
                plantedShip();
            }
        };
        slow.start();
        log = (Logger) LogManager.getLogger("orders");
        log.addAppender(slow);
        log.setAdditive(false);
    }

    @Override
    public void start() {
        clients("client", 4, 1, () -> log.error("an order"));
    }

    private void plantedShip() {
        delay(3);
    }
}
