package shop;

/** Stands for anything across a network. */
final class Remote {
    private Remote() {}

    static void call(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException cause) {
            throw new IllegalStateException(cause);
        }
    }
}
