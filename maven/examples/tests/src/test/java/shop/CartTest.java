package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class CartTest {
    private final Cart cart = new Cart();

    @Test
    void addsConcurrently() throws Exception {
        inFourThreads(cart::add);
        assertEquals(4, cart.items());
    }

    @Test
    void countsConcurrently() throws Exception {
        inFourThreads(cart::items);
        assertEquals(0, cart.items());
    }

    private static void inFourThreads(Callable<Integer> task) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        pool.invokeAll(Collections.nCopies(4, task));
        pool.shutdown();
    }
}
