package harness;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;

/**
 * A platform thread as Linux sees it. Java calls a thread {@code BLOCKED} before the JVM announces
 * its wait, so a holder that lets go on that sign may be gone by then.
 */
public final class KernelThread {
    private final File stat;

    private KernelThread(File stat) {
        this.stat = stat;
    }

    public static KernelThread current() throws IOException {
        return new KernelThread(new File("/proc/thread-self/stat").getCanonicalFile());
    }

    /** Polls until the thread neither runs nor waits for a processor. */
    public void untilAsleep() throws IOException {
        while (state() != 'S') {
            Threads.sleep(1);
        }
    }

    private char state() throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(stat, "r")) {
            String line = file.readLine();
            // It follows the thread's name, which is in parentheses.
            return line.charAt(line.lastIndexOf(')') + 2);
        }
    }
}
