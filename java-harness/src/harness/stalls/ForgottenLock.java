package harness.stalls;

import harness.Threads;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** A task takes a lock and keeps it. Its thread then is {@code fate=busy}, {@code idle} or {@code ended}. */
public final class ForgottenLock extends Stall {
    private final Lock lock = new ReentrantLock();

    @Override
    public void start() throws Exception {
        String fate = args.text("fate", "idle");
        if (fate.equals("ended")) {
            Threads.start("departed", lock::lock).join();
        } else {
            ExecutorService worker = pool(1);
            worker.submit(lock::lock).get();
            if (fate.equals("busy")) {
                worker.execute(this::innocentChore);
            }
        }
        clients("client", 3, 5, lock::lock).forEach(Threads::untilStuck);
    }

    private void innocentChore() {
        while (true) {
            delay(20);
        }
    }
}
