import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/**
 * Loads the service on this machine: {@code java Load.java PORT SECONDS}. Prints the milliseconds
 * that its clients spent waiting for answers, the exports' own aside.
 */
public final class Load {
    private static final LongAdder WAITED = new LongAdder();

    private Load() {}

    public static void main(String[] args) throws InterruptedException {
        System.setProperty("http.maxConnections", "32");
        long end = System.nanoTime() + 1_000_000_000 * Long.parseLong(args[1]);
        List<Thread> clients = new ArrayList<>();
        for (String path : "export export export order order order order order order order order price price price price price price price price login login".split(" ")) {
            clients.add(new Thread(() -> ask(URI.create("http://127.0.0.1:" + args[0] + "/" + path), end)));
        }
        clients.forEach(Thread::start);
        for (Thread client : clients) {
            client.join();
        }
        System.out.println(WAITED.sum() / 1_000_000);
    }

    private static void ask(URI address, long end) {
        for (long start = System.nanoTime(); start < end; start = System.nanoTime()) {
            try (InputStream answer = address.toURL().openStream()) {
                answer.readAllBytes();
                WAITED.add(address.getPath().equals("/export") ? 0 : System.nanoTime() - start);
                Thread.sleep(address.getPath().equals("/login") ? 60 : 40);
            } catch (Exception cause) {
                cause.printStackTrace();
                System.exit(1);
            }
        }
    }
}
