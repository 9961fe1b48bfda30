package harness.chaos;

import harness.Threads;
import java.util.Random;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Sends numbers out through a condition and back through {@code wait} and {@code notify}. */
final class HandOff implements Activity {
    private static final int ITEMS = 40;

    private int answer;

    @Override
    public void round(Random random) throws InterruptedException {
        BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(1, random.nextBoolean());
        Object reply = new Object();
        Thread echo = Threads.start("echo", Mayhem.HAS_VIRTUAL_THREADS && random.nextBoolean(), () -> {
            for (int item = 0; item < ITEMS; item++) {
                int number = queue.take();
                synchronized (reply) {
                    answer = -number;
                    reply.notifyAll();
                }
            }
        });
        for (int item = 1; item <= ITEMS; item++) {
            queue.put(item);
            synchronized (reply) {
                while (answer == 0) {
                    reply.wait(random.nextInt(2));
                }
                Activity.check(answer == -item, "the echo");
                answer = 0;
            }
        }
        echo.join();
    }
}
