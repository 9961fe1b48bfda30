package harness.stalls;

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;

/** A slow function runs within {@code ConcurrentHashMap.compute}. */
public final class SlowMapping extends Stall {
    private final ConcurrentMap<String, String> cache = new ConcurrentHashMap<>();

    @Override
    public void start() {
        clients("refresher", 1, 20, () -> cache.compute("rate", this::plantedMapping));
        clients("client", 3, 5, () -> cache.put("rate", "1.0"));
    }

    private String plantedMapping(String key, String old) {
        delay(100);
        return "1.1";
    }
}
