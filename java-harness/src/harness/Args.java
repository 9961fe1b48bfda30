package harness;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A scenario's {@code KEY=VALUE} arguments. */
public final class Args {
    private final Map<String, String> values = new HashMap<>();

    Args(List<String> words) {
        for (String word : words) {
            String[] pair = word.split("=", 2);
            if (pair.length != 2) {
                throw new IllegalArgumentException("expected KEY=VALUE, not " + word);
            }
            values.put(pair[0], pair[1]);
        }
    }

    /** These arguments and some more, for a scenario that runs another. */
    public Args with(String... words) {
        Args more = new Args(Arrays.asList(words));
        values.forEach(more.values::putIfAbsent);
        return more;
    }

    public String text(String key, String otherwise) {
        return values.getOrDefault(key, otherwise);
    }

    public int number(String key, int otherwise) {
        return values.containsKey(key) ? Integer.parseInt(values.get(key)) : otherwise;
    }

    /** Numbers with commas between them. */
    public int[] numbers(String key, String otherwise) {
        return Arrays.stream(text(key, otherwise).split(",")).mapToInt(Integer::parseInt).toArray();
    }

    /** Whether the value is {@code true}. */
    public boolean flag(String key) {
        return Boolean.parseBoolean(values.get(key));
    }
}
