package libraries;

import com.github.benmanes.caffeine.cache.AsyncLoadingCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import harness.Args;
import harness.stalls.Stall;
import java.time.Duration;
import java.util.function.UnaryOperator;

/** An entry of {@code cache=guava}, {@code caffeine} or {@code caffeine-async} expires often and loads slowly. */
public final class Caches extends Stall {
    private UnaryOperator<String> rates;

    @Override
    public void prepare(Args args) throws Exception {
        super.prepare(args);
        Duration life = Duration.ofMillis(30);
        switch (args.text("cache", "guava")) {
            case "guava":
                rates = CacheBuilder.newBuilder().expireAfterWrite(life).build(new CacheLoader<String, String>() {
                    @Override
                    public String load(String currency) {
                        return plantedRate(currency);
                    }
                })::getUnchecked;
                break;
            case "caffeine":
                LoadingCache<String, String> cache = Caffeine.newBuilder().expireAfterWrite(life).build(this::plantedRate);
                rates = cache::get;
                break;
            default:
                AsyncLoadingCache<String, String> async =
                        Caffeine.newBuilder().expireAfterWrite(life).executor(pool(2)).buildAsync(this::plantedRate);
                rates = currency -> async.get(currency).join();
        }
        convert();
    }

    @Override
    public void start() {
        clients("client", 4, 5, this::convert);
    }

    private String plantedRate(String currency) {
        delay(120);
        return "1.1";
    }

    private void convert() {
        rates.apply("EUR");
    }
}
