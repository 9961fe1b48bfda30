package harness.stalls;

/** A lock made of a flag, {@code wait} and {@code notifyAll}, whose names say nothing. */
public final class HomeMadeLock extends Stall {
    private boolean taken;

    @Override
    public void start() {
        clients("batch", 1, 10, this::plantedBatch);
        clients("client", 3, 5, this::glance);
    }

    private synchronized void arrive() throws InterruptedException {
        while (taken) {
            wait();
        }
        taken = true;
    }

    private synchronized void depart() {
        taken = false;
        notifyAll();
    }

    private void plantedBatch() throws InterruptedException {
        arrive();
        delay(80);
        depart();
    }

    private void glance() throws InterruptedException {
        arrive();
        delay(1);
        depart();
    }
}
