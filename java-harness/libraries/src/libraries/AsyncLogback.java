package libraries;

import ch.qos.logback.classic.AsyncAppender;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import harness.Args;
import harness.stalls.Stall;
import org.slf4j.LoggerFactory;

/** Logback's asynchronous appender feeds a slow one. */
public final class AsyncLogback extends Stall {
    private final Logger log = (Logger) LoggerFactory.getLogger("orders");

    @Override
    public void prepare(Args args) throws Exception {
        super.prepare(args);
        AppenderBase<ILoggingEvent> slow = new AppenderBase<ILoggingEvent>() {
            @Override
            protected void append(ILoggingEvent event) {
                plantedShip();
            }
        };
        slow.start();
        AsyncAppender async = new AsyncAppender();
        async.setContext(log.getLoggerContext());
        async.setQueueSize(4);
        async.addAppender(slow);
        async.start();
        log.setAdditive(false);
        log.addAppender(async);
    }

    @Override
    public void start() {
        clients("client", 4, 1, () -> log.warn("an order"));
    }

    private void plantedShip() {
        delay(10);
    }
}
