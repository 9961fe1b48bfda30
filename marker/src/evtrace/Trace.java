package evtrace;

import evtrace.internal.Spans;
import java.util.concurrent.Callable;

/**
 * Puts markers and spans into an evtrace recording. A report can begin or end at a marker, and
 * {@code evtrace explain} says where a span's time went.
 *
 * <p>Without the agent this class does nothing, so calls may stay in production code. The agent
 * finds it by name in any class loader: do not relocate it when shading.
 */
public final class Trace {
    /** The agent sets this once it has bound {@link #record}. */
    private static volatile boolean bound;

    private Trace() {}

    /**
     * Marks this moment in the recording, if there is one.
     *
     * @param name the marker's name; {@code null} is recorded as {@code "null"}
     */
    public static void mark(String name) {
        if (bound) {
            record(String.valueOf(name));
        }
    }

    /**
     * Begins a span: one request, job or step. The calling thread works for it until it is closed
     * or {@linkplain Span#leave left}.
     *
     * @param name what sort of work it is, such as {@code "checkout"}; reports group by it
     * @param id which one it is, or {@code null}; its first 1,008 bytes of UTF-8 are recorded
     * @return the span, never {@code null}
     */
    public static Span span(String name, String id) {
        return Spans.recording ? new Span(Spans.begin(0, Spans.ON_THREAD, name, id)) : Span.NONE;
    }

    /**
     * Begins a span whose id is a number.
     *
     * @param name what sort of work it is
     * @param id which one it is
     * @return the span, never {@code null}
     */
    public static Span span(String name, long id) {
        return Spans.recording ? span(name, Long.toString(id)) : Span.NONE;
    }

    private static native void record(String name);

    /** A piece of work from its beginning until {@link #close}. Any thread may use it. */
    public static final class Span implements AutoCloseable {
        private static final Span NONE = new Span(0);

        /** 0 if the span is not recorded. */
        private final long number;

        private Span(long number) {
            this.number = number;
        }

        /**
         * Carries the span to the thread that runs {@code task}. The time from this call until
         * then counts as queued.
         *
         * @param task the work to hand out
         * @return what to give to the executor
         */
        public Runnable wrap(Runnable task) {
            if (number == 0) {
                return task;
            }
            long since = System.nanoTime();
            long from = Spans.currentThread();
            return () -> {
                Spans.enter(number, since, from);
                try {
                    task.run();
                } finally {
                    leave();
                }
            };
        }

        /**
         * The same for a task with a result.
         *
         * @param <T> the type of the result
         * @param task the work to hand out
         * @return what to give to the executor
         */
        public <T> Callable<T> wrap(Callable<T> task) {
            if (number == 0) {
                return task;
            }
            long since = System.nanoTime();
            long from = Spans.currentThread();
            return () -> {
                Spans.enter(number, since, from);
                try {
                    return task.call();
                } finally {
                    leave();
                }
            };
        }

        /** Makes the calling thread work for this span, until it leaves or the span is closed. */
        public void enter() {
            if (number != 0) {
                Spans.enter(number, 0, 0);
            }
        }

        /** Ends the calling thread's work for this span, which stays open. */
        public void leave() {
            if (number != 0) {
                Spans.leave(number);
            }
        }

        /** Ends the span. Only the first call counts. */
        @Override
        public void close() {
            if (number != 0) {
                Spans.end(number);
            }
        }
    }
}
