package harness.stalls;

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.FutureTask;

/** The first caller computes a value, and the others wait for its future. */
public final class Memoizer extends Stall {
    private final ConcurrentMap<String, FutureTask<String>> running = new ConcurrentHashMap<>();

    @Override
    public void start() {
        clients("client", 4, 5, () -> lookUp("rate"));
    }

    private String lookUp(String key) throws Exception {
        FutureTask<String> mine = new FutureTask<>(this::plantedQuery);
        FutureTask<String> other = running.putIfAbsent(key, mine);
        if (other != null) {
            return other.get();
        }
        mine.run();
        running.remove(key);
        return mine.get();
    }

    private String plantedQuery() {
        delay(100);
        return "1.1";
    }
}
