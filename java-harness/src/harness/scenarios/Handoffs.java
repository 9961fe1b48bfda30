package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import harness.Work;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.SynchronousQueue;

/**
 * Threads that stay outside every recorded wait until the test sends a line: {@code computer} computes,
 * and {@code listener} rests in a socket after it has completed a future. The threads {@code left-N}
 * and {@code right-N} wait at two queues, and {@code joiner-N} for two futures.
 *
 * <pre>computers=1  virtual=false (whether the listener is)</pre>
 */
public final class Handoffs implements Scenario {
    private volatile boolean isOver;

    @Override
    public void run(Args args) throws Exception {
        SynchronousQueue<String> left = new SynchronousQueue<>(true);
        SynchronousQueue<String> right = new SynchronousQueue<>(true);
        for (int index = 0; index < 2; index++) {
            Threads.untilStuck(Threads.start("left-" + index, left::take));
            Threads.untilStuck(Threads.start("right-" + index, right::take));
            Threads.untilStuck(Threads.start("joiner-" + index, new CompletableFuture<String>()::join));
        }
        CompletableFuture<String> greeting = new CompletableFuture<>();
        Threads.untilStuck(Threads.start("greeted", greeting::join));
        CountDownLatch bound = new CountDownLatch(1);
        Threads.start("listener", args.flag("virtual"), () -> {
            try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                greeting.complete("hello");
                bound.countDown();
                socket.accept();
            }
        });
        bound.await();
        for (int index = 0; index < args.number("computers", 1); index++) {
            Threads.start("computer", this::compute);
        }
        Console.pause("busy");
        isOver = true;
    }

    private void compute() {
        while (!isOver) {
            Work.steps(1000);
        }
    }
}
