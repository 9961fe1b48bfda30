package harness.stalls;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/** All requests wait for a key that another thread fetches anew now and then. */
public final class SharedFuture extends Stall {
    private volatile CompletableFuture<String> key = CompletableFuture.completedFuture("first");

    @Override
    public void start() {
        ExecutorService fetcher = pool(1);
        clients("rotator", 1, 150, () -> key = CompletableFuture.supplyAsync(this::plantedFetch, fetcher));
        clients("client", args.number("clients", 4), 5, this::sign);
    }

    private String plantedFetch() {
        delay(120);
        return "next";
    }

    private void sign() {
        key.join();
    }
}
