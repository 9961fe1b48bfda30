package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Short virtual threads in batches. In each batch one, called {@code waiter}, waits for a lock and
 * then ends; the others have nothing to say. Prints {@code waits}, and {@code resident}: the bytes of
 * the process after the first tenth of the batches and after each further one.
 *
 * <pre>threads=1000000  batch=1000</pre>
 */
public final class VirtualSwarm implements Scenario {
    private final ReentrantLock lock = new ReentrantLock();

    @Override
    public void run(Args args) throws Exception {
        int size = args.number("batch", 1000);
        int batches = args.number("threads", 1_000_000) / size;
        for (int batch = 1; batch <= batches; batch++) {
            CountDownLatch ended = new CountDownLatch(size - 1);
            lock.lock();
            Thread waiter = Threads.start("waiter", true, this::pass);
            for (int thread = 1; thread < size; thread++) {
                Threads.start("quiet", true, ended::countDown);
            }
            ended.await();
            Threads.untilStuck(waiter);
            lock.unlock();
            waiter.join();
            if (batch % (batches / 10) == 0) {
                Console.fact("resident", residentBytes());
            }
        }
        Console.fact("waits", batches);
    }

    private void pass() {
        lock.lock();
        lock.unlock();
    }

    private static long residentBytes() throws IOException {
        String line = Files.readAllLines(Paths.get("/proc/self/status")).stream()
                .filter(field -> field.startsWith("VmRSS:"))
                .findFirst()
                .orElseThrow(IOException::new);
        return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
    }
}
