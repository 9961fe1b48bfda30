package harness.scenarios;

import evtrace.Trace;
import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/**
 * A span on a virtual thread, which sleeps in {@code ponder}, reads a socket in {@code fetch}, is
 * interrupted in {@code doze}, and computes. It prints how long each took by its own clock.
 */
public final class VirtualRequest implements Scenario {
    private static final long STEP_MILLIS = 150;

    private volatile int step;

    @Override
    public void warmUp(Args args) throws Exception {
        // Loading the classes of these steps would count as running.
        request("warm-up", 0);
    }

    @Override
    public void run(Args args) throws Exception {
        request("measured", STEP_MILLIS);
    }

    private void request(String id, long millis) throws Exception {
        step = 0;
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket peer = server.accept()) {
            Thread request = Threads.start("request", true, () -> serve(id, millis, client));
            awaitRest(request, 1, millis);
            peer.getOutputStream().write(1);
            awaitRest(request, 2, millis);
            request.interrupt();
            request.join();
        }
    }

    private void awaitRest(Thread request, int wanted, long millis) {
        Threads.until(() -> step == wanted && request.getState().name().endsWith("WAITING"));
        Threads.sleep(millis);
    }

    private void serve(String id, long millis, Socket client) throws Exception {
        long[] times = new long[5];
        Trace.Span span = Trace.span("request", id);
        times[0] = System.nanoTime();
        ponder(millis);
        times[++step] = System.nanoTime();
        fetch(client);
        times[++step] = System.nanoTime();
        doze();
        times[++step] = System.nanoTime();
        do {
            times[4] = System.nanoTime();
        } while (times[4] - times[3] < millis * 1_000_000);
        span.close();
        String[] names = {"ponder", "fetch", "doze", "compute"};
        for (int index = 0; index < names.length; index++) {
            Console.fact(id.replace('-', '_') + "_" + names[index], times[index + 1] - times[index]);
        }
    }

    private static void ponder(long millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    private static int fetch(Socket client) throws IOException {
        return client.getInputStream().read();
    }

    private static void doze() {
        try {
            Thread.sleep(3_600_000);
        } catch (InterruptedException expected) {
            // The main thread ends this step.
        }
    }
}
