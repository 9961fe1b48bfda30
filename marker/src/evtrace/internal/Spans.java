package evtrace.internal;

import java.nio.charset.StandardCharsets;

/**
 * The agent's end of spans, for {@link evtrace.Trace} and evtrace's own integrations. It is no API.
 *
 * <p>Reading a string through JNI would cost more than all else in a span. So a name goes to the
 * agent once, for a token, and an id goes as numbers. The agent initializes this class while the
 * JVM links it, so it must have no static initializer.
 */
public final class Spans {
    /** The calling thread works for the span. */
    public static final int ON_THREAD = 0;
    /** No thread works for the span until one enters it, and its name may change until it ends. */
    public static final int DETACHED = 1;
    /** A test, for which all threads work. */
    public static final int TEST = 2;

    /** The agent sets this while it records, once it has bound the native methods. */
    public static volatile boolean recording;

    private static final int PIECE_BYTES = 24;
    private static final int MOST_ID_BYTES = 42 * PIECE_BYTES;
    /** What {@link #open} returns for a token that the agent has forgotten. */
    private static final long STALE = -1;

    private Spans() {}

    /**
     * Begins a span.
     *
     * @param number the span's number, which is below -1, or 0 for the agent to choose one
     * @param mode {@link #ON_THREAD}, {@link #DETACHED} or {@link #TEST}
     * @param name its name
     * @param id its id, or {@code null}
     * @return its number, or 0 if it is not recorded
     */
    public static long begin(long number, int mode, String name, String id) {
        if (!recording) {
            return 0;
        }
        String bytes = id == null ? "" : utf8(id);
        int at = 0;
        for (; bytes.length() - at > PIECE_BYTES; at += PIECE_BYTES) {
            number = piece(number, word(bytes, at), word(bytes, at + 8), word(bytes, at + 16));
        }
        long a = word(bytes, at);
        long b = word(bytes, at + 8);
        long c = word(bytes, at + 16);
        Name known = Name.of(String.valueOf(name));
        long opened = open(number, mode, known.token, a, b, c);
        if (opened == STALE) {
            opened = open(number, mode, known.renew().token, a, b, c);
        }
        return opened == STALE ? 0 : opened;
    }

    /**
     * Gives a detached span its last name.
     *
     * @param number the span's number
     * @param name its name
     */
    public static void rename(long number, String name) {
        if (recording) {
            Name known = Name.of(name);
            if (!name(number, known.token)) {
                name(number, known.renew().token);
            }
        }
    }

    /**
     * Makes the calling thread work for a span.
     *
     * @param number the span's number
     * @param since the {@link System#nanoTime} at which the work was handed out, or 0
     * @param from the id of the thread that handed it out, or 0
     */
    public static void enter(long number, long since, long from) {
        if (recording) {
            entered(number, since, from);
        }
    }

    /**
     * Ends the calling thread's work for a span.
     *
     * @param number the span's number
     */
    public static void leave(long number) {
        if (recording) {
            left(number);
        }
    }

    /**
     * Ends a span.
     *
     * @param number the span's number
     */
    public static void end(long number) {
        if (recording) {
            ended(number);
        }
    }

    /**
     * The calling thread's id.
     *
     * @return what {@link #enter} takes
     */
    @SuppressWarnings("deprecation") // Its successor needs Java 19.
    public static long currentThread() {
        return Thread.currentThread().getId();
    }

    /** The bytes of an id, one to a character. A zero byte is padding, so none is among them. */
    private static String utf8(String id) {
        String bytes = id;
        for (int at = 0; at < id.length(); at++) {
            if ((char) (id.charAt(at) - 1) >= 0x7f) {
                byte[] encoded = id.replace('\0', '\ufffd').getBytes(StandardCharsets.UTF_8);
                bytes = new String(encoded, StandardCharsets.ISO_8859_1);
                break;
            }
        }
        return bytes.length() > MOST_ID_BYTES ? bytes.substring(0, MOST_ID_BYTES) : bytes;
    }

    private static long word(String bytes, int from) {
        long word = 0;
        for (int at = Math.min(from + 8, bytes.length()) - 1; at >= from; at--) {
            word = word << 8 | bytes.charAt(at);
        }
        return word;
    }

    private static native long token(String name);

    private static native long piece(long number, long a, long b, long c);

    private static native long open(long number, int mode, long token, long a, long b, long c);

    private static native boolean name(long number, long token);

    private static native void entered(long number, long since, long from);

    private static native void left(long number);

    private static native void ended(long number);

    /** A name and its token. The fields are final, so threads may share the cache without a lock. */
    private static final class Name {
        private static final Name[] CACHE = new Name[1024];

        final String text;
        final long token;

        private Name(String text, long token) {
            this.text = text;
            this.token = token;
        }

        static Name of(String text) {
            Name cached = CACHE[place(text)];
            return cached != null && cached.text.equals(text) ? cached : new Name(text, 0).renew();
        }

        Name renew() {
            Name fresh = new Name(text, token(text));
            CACHE[place(text)] = fresh;
            return fresh;
        }

        private static int place(String text) {
            return text.hashCode() & (CACHE.length - 1);
        }
    }
}
