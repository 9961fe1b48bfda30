package harness.loads;

import harness.Threads;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Embedded Tomcat on a loopback port. Each worker is a client with one kept-alive connection. */
public final class Tomcat implements Load {
    private static final byte[] REQUEST = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(StandardCharsets.UTF_8);
    /** Ends the body, and is in no header. */
    private static final char LAST = '$';
    private static final byte[] BODY = ("Hello" + LAST).getBytes(StandardCharsets.UTF_8);

    private final InetAddress loopback = InetAddress.getLoopbackAddress();
    private final int port;

    /** By reflection, so that the harness builds without Tomcat. */
    public Tomcat() throws ReflectiveOperationException {
        Object tomcat = Class.forName("org.apache.catalina.startup.Tomcat").getConstructor().newInstance();
        call(tomcat, "setPort", 0);
        Object connector = call(tomcat, "getConnector");
        call(connector, "setProperty", "address", loopback.getHostAddress());
        call(connector, "setProperty", "maxKeepAliveRequests", "-1");
        call(connector, "setProperty", "connectionTimeout", "-1");

        call(tomcat, "addContext", "", new File("").getAbsolutePath());
        Class<?> servlet = Class.forName("jakarta.servlet.Servlet");
        Object wrapper = tomcat.getClass()
                .getMethod("addServlet", String.class, String.class, servlet)
                .invoke(tomcat, "", "hello", helloServlet(servlet));
        call(wrapper, "addMapping", "/");
        call(tomcat, "start");
        port = (Integer) call(connector, "getLocalPort");
    }

    @Override
    public Threads.Body operation(int worker) throws IOException {
        Socket socket = new Socket(loopback, port);
        socket.setTcpNoDelay(true);
        OutputStream requests = socket.getOutputStream();
        InputStream responses = socket.getInputStream();
        byte[] buffer = new byte[1024];
        return () -> {
            requests.write(REQUEST);
            int length;
            do {
                length = responses.read(buffer);
                if (length < 0) {
                    throw new IOException("Tomcat closed the connection");
                }
            } while (buffer[length - 1] != LAST);
        };
    }

    private static Object helloServlet(Class<?> servlet) throws ReflectiveOperationException {
        Method getOutputStream = Class.forName("jakarta.servlet.ServletResponse").getMethod("getOutputStream");
        return Proxy.newProxyInstance(servlet.getClassLoader(), new Class<?>[] {servlet}, (self, method, args) -> {
            if (method.getName().equals("service")) {
                ((OutputStream) getOutputStream.invoke(args[1])).write(BODY);
            }
            return method.getDeclaringClass() == Object.class ? method.invoke(servlet, args) : null;
        });
    }

    /** Calls the method whose parameters are the given strings and ints. */
    private static Object call(Object target, String name, Object... args) throws ReflectiveOperationException {
        Class<?>[] types = Arrays.stream(args)
                .map(arg -> arg instanceof Integer ? int.class : String.class)
                .toArray(Class<?>[]::new);
        return target.getClass().getMethod(name, types).invoke(target, args);
    }
}
