package harness;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** The lines that a scenario and its test exchange over stdin and stdout. */
public final class Console {
    private static final BufferedReader IN =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    private Console() {}

    public static void say(String line) {
        System.out.println(line);
        System.out.flush();
    }

    /** Tells the test something that the scenario knows for itself, as {@code KEY=VALUE}. */
    public static void fact(String key, Object value) {
        say(key + "=" + value);
    }

    /** The test's next line, or null once it has closed stdin. */
    public static String readLine() throws IOException {
        return IN.readLine();
    }

    /** Says {@code line}, and returns the test's answer. */
    public static String pause(String line) throws IOException {
        say(line);
        return readLine();
    }
}
