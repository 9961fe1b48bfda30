package harness.scenarios;

import harness.Args;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import harness.Work;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;

/**
 * One wait of 100 ms whose holder and waiter both come through a lambda, a proxy and reflection.
 * The names that the JVM gives those classes shift with {@code decoys=0}.
 */
public final class GeneratedFrames implements Scenario {
    private final Guard guard = new Guard();

    @Override
    public void run(Args args) throws Exception {
        Class<?>[] decoys = {AutoCloseable.class, Cloneable.class, Readable.class};
        for (int decoy = 0; decoy < args.number("decoys", 0); decoy++) {
            Proxy.newProxyInstance(loader(), new Class<?>[] {decoys[decoy]}, (self, method, values) -> null);
        }
        Runnable enter = indirect(this::enter);
        Thread[] waiter = new Thread[1];
        indirect(() -> waiter[0] = hold(enter)).run();
        waiter[0].join();
    }

    private static Runnable indirect(Runnable target) {
        InvocationHandler forward = (self, method, values) -> method.invoke(target, values);
        return (Runnable) Proxy.newProxyInstance(loader(), new Class<?>[] {Runnable.class}, forward);
    }

    private static ClassLoader loader() {
        return GeneratedFrames.class.getClassLoader();
    }

    private Thread hold(Runnable enter) {
        synchronized (guard) {
            Thread waiter = Threads.start("waiter", enter::run);
            Threads.untilStuck(waiter);
            Threads.sleep(100);
            return waiter;
        }
    }

    private void enter() {
        synchronized (guard) {
            Work.steps(1);
        }
    }
}
