package shop;

/** Prices, behind a monitor. */
final class Catalog {
    static final int ITEMS = 100;

    private final int[] prices = new int[ITEMS];

    synchronized int priceOf(int item) {
        return prices[item];
    }

    /** The flaw to find: it keeps the monitor while it waits for the database. */
    synchronized void reload() {
        Remote.call(60);
        for (int item = 0; item < ITEMS; item++) {
            prices[item] = 100 + item;
        }
    }
}
