package shop;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The demo: a small service whose requests are slowed by code that none of them runs. */
public final class Shop {
    private static final int CLERKS = 8;
    private static final long OPEN_NANOS = 2_000_000_000L;

    private final Catalog catalog = new Catalog();
    private final Ledger ledger = new Ledger();
    private final long closingTime = System.nanoTime() + OPEN_NANOS;

    private Shop() {}

    public static void main(String[] args) throws Exception {
        Shop shop = new Shop();
        Thread refresher = new Thread(shop::refreshPrices, "price-refresher");
        refresher.start();

        ExecutorService exporters = Executors.newFixedThreadPool(2);
        exporters.submit(shop::exportSales);
        exporters.submit(shop::exportSales);
        exporters.shutdown();

        ExecutorService clerks = Executors.newFixedThreadPool(CLERKS);
        List<Callable<Integer>> shifts = new ArrayList<>();
        for (int clerk = 0; clerk < CLERKS; clerk++) {
            shifts.add(shop::serveCustomers);
        }
        int orders = 0;
        for (Future<Integer> shift : clerks.invokeAll(shifts)) {
            orders += shift.get();
        }
        clerks.shutdown();
        refresher.join();
        System.out.println("The shop took " + orders + " orders.");
    }

    private int serveCustomers() throws InterruptedException {
        Random customers = new Random();
        int orders = 0;
        while (System.nanoTime() < closingTime) {
            checkOut(customers.nextInt(Catalog.ITEMS));
            orders++;
            Remote.call(2 + customers.nextInt(10));
        }
        return orders;
    }

    private void checkOut(int item) throws InterruptedException {
        ledger.record(item, catalog.priceOf(item));
    }

    private Void exportSales() throws InterruptedException {
        while (System.nanoTime() < closingTime) {
            ledger.export();
            Remote.call(150);
        }
        return null;
    }

    private void refreshPrices() {
        while (System.nanoTime() < closingTime) {
            Remote.call(150);
            catalog.reload();
        }
    }
}
