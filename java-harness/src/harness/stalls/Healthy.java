package harness.stalls;

import harness.Threads;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;

/** Threads wait a great deal, but only for work, or for work that they handed out. */
public final class Healthy extends Stall {
    private final Semaphore ticks = new Semaphore(0);
    private final BlockingQueue<String> mail = new ArrayBlockingQueue<>(100);
    private final Queue<String> notes = new ArrayDeque<>();

    @Override
    public void start() {
        clients("ticked", 3, 1, ticks::acquire);
        clients("postman", 3, 1, mail::take);
        clients("reader", 3, 1, this::nextNote);
        clients("source", 1, 60, this::feed);

        ExecutorService workers = pool(6);
        clients("submitter", 2, 5, () -> workers.submit(() -> delay(40)).get());
        clients("composer", 2, 5, () -> CompletableFuture.runAsync(() -> delay(40), workers).join());
        clients("racer", 1, 5, this::race);
        CyclicBarrier barrier = new CyclicBarrier(2);
        clients("hare", 1, 1, barrier::await);
        clients("tortoise", 1, 50, barrier::await);
    }

    private void feed() throws InterruptedException {
        ticks.release();
        mail.put("letter");
        synchronized (notes) {
            notes.add("note");
            notes.notifyAll();
        }
    }

    private String nextNote() throws InterruptedException {
        synchronized (notes) {
            while (notes.isEmpty()) {
                notes.wait();
            }
            return notes.remove();
        }
    }

    private void race() throws InterruptedException {
        CountDownLatch go = new CountDownLatch(1);
        CountDownLatch finished = new CountDownLatch(3);
        for (int runner = 0; runner < 3; runner++) {
            Threads.start("runner", () -> {
                go.await();
                delay(30);
                finished.countDown();
            });
        }
        delay(60);
        go.countDown();
        finished.await();
    }
}
