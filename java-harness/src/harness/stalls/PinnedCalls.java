package harness.stalls;

import harness.Threads;

/** Before JDK 24, virtual threads keep both carriers within monitors that nobody else wants. */
public final class PinnedCalls extends Stall {
    @Override
    public void start() {
        for (int index = 0; index < 2; index++) {
            Threads.start("caller-" + index, true, () -> {
                while (true) {
                    plantedCall(new Object());
                    Threads.sleep(1);
                }
            });
        }
        clients("acceptor", 1, 10, () -> Threads.start("request", true, () -> {}));
    }

    private void plantedCall(Object session) {
        synchronized (session) {
            delay(150);
        }
    }
}
