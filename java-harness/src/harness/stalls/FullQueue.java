package harness.stalls;

import harness.Threads;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Producers fill a queue faster than its consumer empties it. */
public final class FullQueue extends Stall {
    private final BlockingQueue<String> lines = new ArrayBlockingQueue<>(4);

    @Override
    public void start() {
        Threads.start("consumer", this::drain);
        clients("client", 3, 1, () -> lines.put("line"));
    }

    private void drain() throws InterruptedException {
        while (true) {
            plantedStore(lines.take());
        }
    }

    private void plantedStore(String line) {
        delay(30);
    }
}
