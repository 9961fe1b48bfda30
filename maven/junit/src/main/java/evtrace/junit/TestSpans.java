package evtrace.junit;

import evtrace.internal.Spans;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/**
 * Opens a span for each test, named {@code package.Class.method}, with JUnit's unique id as its id.
 *
 * <p>{@code evtrace run} compiles this file against the declarations in {@code src/stubs}, so all
 * that it uses of JUnit must be there too.
 */
public final class TestSpans implements TestExecutionListener {
    private final Map<String, Long> running = new ConcurrentHashMap<>();

    /** JUnit finds the listener as a service. */
    public TestSpans() {}

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.isTest()) {
            running.put(test.getUniqueId(), Spans.begin(0, Spans.TEST, name(test), test.getUniqueId()));
        }
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Long span = running.remove(test.getUniqueId());
        if (span != null && span != 0) {
            Spans.end(span);
        }
    }

    /** A display name can hold a test's arguments, which differ from run to run. */
    private static String name(TestIdentifier test) {
        TestSource source = test.getSource().orElse(null);
        if (source instanceof MethodSource) {
            MethodSource method = (MethodSource) source;
            return method.getClassName() + "." + method.getMethodName();
        }
        return test.getDisplayName();
    }
}
