package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Retransformer;
import harness.Scenario;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.LockSupport;

/**
 * Another agent replaces code while {@code main} uses it. Prints {@code ready}, and answers each line:
 *
 * <pre>
 * park   parks once in Former.park, and prints the line of that call
 * move   redefines Former with the same code on other lines
 * undo   redefines ConditionObject from its file, and prints undone
 * </pre>
 */
public final class Redefined implements Scenario {
    private static final Guard GUARD = new Guard();

    static final class Former {
        static int park(Guard guard) {
            LockSupport.park(guard); return new Throwable().getStackTrace()[0].getLineNumber();
        }
    }

    static final class Latter {
        static int park(Guard guard) {
            LockSupport.park(guard); return new Throwable().getStackTrace()[0].getLineNumber();
        }
    }

    @Override
    public void run(Args args) throws Exception {
        for (String line = Console.pause("ready"); line != null; line = Console.readLine()) {
            if (line.equals("park")) {
                LockSupport.unpark(Thread.currentThread());
                Console.fact("line", Former.park(GUARD));
            } else if (line.equals("move")) {
                // The two names are equally long, so either fits in the other's class file.
                String text = new String(fileOf(Latter.class), StandardCharsets.ISO_8859_1)
                        .replace("Latter", "Former");
                Retransformer.redefine(Former.class, text.getBytes(StandardCharsets.ISO_8859_1));
            } else {
                Class<?> condition = AbstractQueuedSynchronizer.ConditionObject.class;
                Retransformer.redefine(condition, fileOf(condition));
                Console.say("undone");
            }
        }
    }

    private static byte[] fileOf(Class<?> type) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            for (int next = in.read(); next >= 0; next = in.read()) {
                bytes.write(next);
            }
        }
        return bytes.toByteArray();
    }
}
