package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import java.util.concurrent.CountDownLatch;

/**
 * Two circles of class initializers. The threads {@code east} and {@code west} initialize classes that
 * need each other; {@code base} needs a subclass of its class, for which {@code leaf} needs the base.
 * Prints {@code arrived} when {@code leaf} is about to wait and, after a line, {@code stuck} when the
 * others are. Ends at the next line.
 */
public final class InitDeadlocks implements Scenario {
    static final CountDownLatch BEGUN = new CountDownLatch(3);
    static final CountDownLatch GO = new CountDownLatch(1);

    @Override
    public void run(Args args) throws Exception {
        Threads.start("east", () -> East.touch());
        Threads.start("west", () -> West.touch());
        Threads.start("base", () -> Base.touch());
        BEGUN.await();
        CountDownLatch arriving = new CountDownLatch(1);
        Threads.start("leaf", () -> {
            arriving.countDown();
            Leaf.touchLeaf();
        });
        arriving.await();
        Console.pause("arrived");
        GO.countDown();
        Console.pause("stuck");
    }

    static void meet() {
        BEGUN.countDown();
        Threads.unchecked(GO::await).run();
    }

    static final class East {
        static {
            meet();
            West.touch();
        }

        static void touch() {}
    }

    static final class West {
        static {
            meet();
            East.touch();
        }

        static void touch() {}
    }

    static class Base {
        static {
            meet();
            Leaf.touchLeaf();
        }

        static void touch() {}
    }

    static final class Leaf extends Base {
        static void touchLeaf() {}
    }
}
