package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/**
 * The thread {@code main} holds a monitor in {@code fetch} while it reads from a slow loopback
 * server, and the thread {@code waiter} waits for it.
 *
 * <pre>millis=500</pre>
 */
public final class SocketHolder implements Scenario {
    private Thread waiter;

    @Override
    public void run(Args args) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket served = server.accept()) {
            fetch(client.getInputStream(), () -> {
                Threads.untilStuck(waiter);
                Threads.sleep(args.number("millis", 500));
                served.getOutputStream().write(1);
            });
            waiter.join();
        }
    }

    private synchronized void fetch(InputStream reply, Threads.Body server) throws IOException {
        waiter = Threads.start("waiter", this::lookUp);
        Threads.start("server", server);
        if (reply.read() != 1) {
            throw new IOException("the server did not answer");
        }
    }

    private synchronized void lookUp() {}
}
