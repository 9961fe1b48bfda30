package libraries;

import com.sun.net.httpserver.HttpServer;
import harness.Args;
import harness.stalls.Stall;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.impl.client.CloseableHttpClient;
import org.apache.http.impl.client.HttpClients;

/** Two connections of HttpClient {@code version=4} or {@code 5} are read slowly, or with {@code leak=true} never given back. */
public final class Responses extends Stall {
    private final List<Closeable> kept = new ArrayList<>();
    private Callable<Closeable> open;

    @Override
    public void prepare(Args args) throws Exception {
        super.prepare(args);
        String url = serve();
        if (args.number("version", 4) == 4) {
            CloseableHttpClient client = HttpClients.createDefault();
            open = () -> client.execute(new HttpGet(url));
        } else {
            org.apache.hc.client5.http.classic.HttpClient client = org.apache.hc.client5.http.impl.classic.HttpClients.custom()
                    .setConnectionManager(PoolingHttpClientConnectionManagerBuilder.create().setMaxConnPerRoute(2).build())
                    .build();
            open = () -> client.executeOpen(null, new org.apache.hc.client5.http.classic.methods.HttpGet(url), null);
        }
        ping();
    }

    private static String serve() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 1);
            exchange.getResponseBody().write('1');
            exchange.close();
        });
        server.start();
        return "http://127.0.0.1:" + server.getAddress().getPort() + "/";
    }

    @Override
    public void start() throws Exception {
        if (args.flag("leak")) {
            kept.add(open.call());
            kept.add(open.call());
            clients("client", 3, 5, this::ping);
        } else {
            clients("downloader", 2, 5, this::plantedDownload);
            clients("client", 3, 5, this::ping);
        }
    }

    private void plantedDownload() throws Exception {
        Closeable response = open.call();
        delay(150);
        response.close();
    }

    private void ping() throws Exception {
        open.call().close();
    }
}
