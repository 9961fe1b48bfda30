package harness;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/**
 * The scenario's own log, from which true blame is computed without the agent.
 *
 * <p>A line is {@code LOCK SITE THREAD REQUESTED ACQUIRED RELEASED}, with times from
 * {@code System.nanoTime}. Only the main thread uses a journal.
 */
public final class Journal {
    private final List<Turn> turns = new ArrayList<>();
    private final Args args;

    /** With {@code work=sleep}, holders sleep instead of computing. */
    public Journal(Args args) {
        this.args = args;
    }

    public Turn turnFor(String thread) {
        Turn turn = new Turn(thread, args.text("work", "spin").equals("sleep"));
        turns.add(turn);
        return turn;
    }

    /** Writes the file that {@code truth=} names, if any. Every thread must have been joined. */
    public void write(List<String> siteNames) throws IOException {
        String path = args.text("truth", null);
        if (path == null) {
            return;
        }
        try (Writer out = Files.newBufferedWriter(Paths.get(path))) {
            for (Turn turn : turns) {
                long[] fields = turn.records;
                for (int at = 0; at < turn.length; at += Turn.FIELDS) {
                    out.write(fields[at] + " " + siteNames.get((int) fields[at + 1]) + " " + turn.thread
                            + " " + fields[at + 2] + " " + fields[at + 3] + " " + fields[at + 4] + "\n");
                }
            }
        }
    }
}
