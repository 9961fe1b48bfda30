package shop;

final class Cart {
    private int items;

    int add() throws InterruptedException {
        synchronized (this) {
            Thread.sleep(Boolean.getBoolean("regression") ? 200 : 0);
            return ++items;
        }
    }

    synchronized int items() {
        return items;
    }
}
