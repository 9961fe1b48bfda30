package evtrace.opentelemetry;

import evtrace.internal.Spans;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizer;
import io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizerProvider;
import io.opentelemetry.sdk.trace.ReadWriteSpan;
import io.opentelemetry.sdk.trace.ReadableSpan;
import io.opentelemetry.sdk.trace.SpanProcessor;

/**
 * Records each span that OpenTelemetry samples, with its trace id as the id. A thread works for a
 * span while that is current on it, so spans cross executors wherever their context does.
 */
public final class Extension implements AutoConfigurationCustomizerProvider {
    /** The OpenTelemetry agent finds the extension as a service. */
    public Extension() {}

    @Override
    public void customize(AutoConfigurationCustomizer configuration) {
        ContextStorage.addWrapper(Storage::new);
        configuration.addTracerProviderCustomizer((tracers, properties) -> tracers.addSpanProcessor(new Processor()));
    }

    /** Made from the span's own random id, so that no table of open spans is needed. */
    private static long number(SpanContext span) {
        String hex = span.getSpanId();
        long number = 0;
        for (int at = 0; at < hex.length(); at++) {
            number = number << 4 | Character.digit(hex.charAt(at), 16);
        }
        return Math.min(number | Long.MIN_VALUE, -2);
    }

    private static final class Processor implements SpanProcessor {
        @Override
        public void onStart(Context parent, ReadWriteSpan span) {
            if (Spans.recording) {
                SpanContext context = span.getSpanContext();
                Spans.begin(number(context), Spans.DETACHED, span.getName(), context.getTraceId());
            }
        }

        @Override
        public void onEnd(ReadableSpan span) {
            if (Spans.recording) {
                // A server's span gets its route only after it has begun.
                long number = number(span.getSpanContext());
                Spans.rename(number, span.getName());
                Spans.end(number);
            }
        }

        @Override
        public boolean isStartRequired() {
            return true;
        }

        @Override
        public boolean isEndRequired() {
            return true;
        }
    }

    private static final class Storage implements ContextStorage {
        private final ContextStorage inner;

        Storage(ContextStorage inner) {
            this.inner = inner;
        }

        @Override
        public Scope attach(Context context) {
            Scope scope = inner.attach(context);
            Span span = Spans.recording && context != null ? Span.fromContextOrNull(context) : null;
            if (span == null || !span.isRecording()) {
                return scope;
            }
            long number = number(span.getSpanContext());
            Spans.enter(number, 0, 0);
            return () -> {
                Spans.leave(number);
                scope.close();
            };
        }

        @Override
        public Context current() {
            return inner.current();
        }

        @Override
        public Context root() {
            return inner.root();
        }
    }
}
