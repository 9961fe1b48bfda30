package com.example.orders;

import ch.qos.logback.classic.AsyncAppender;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import org.slf4j.LoggerFactory;

/** Ships log lines from behind Logback's queue. */
final class Audit extends AppenderBase<ILoggingEvent> {
    static Logger logger() {
        Logger logger = (Logger) LoggerFactory.getLogger("audit");
        Audit audit = new Audit();
        audit.start();
        AsyncAppender async = new AsyncAppender();
        async.setContext(logger.getLoggerContext());
        async.setQueueSize(16);
        async.addAppender(audit);
        async.start();
        logger.setAdditive(false);
        logger.addAppender(async);
        return logger;
    }

    @Override
    protected void append(ILoggingEvent event) {
        plantedShip();
    }

    private void plantedShip() {
        Application.delay("log", 60);
    }
}
