package shop;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A checkout hands its pricing to a pool, whose worker needs the lock that a report holds. */
@SpringBootApplication
@RestController
public class Service {
    private final ExecutorService pricing = Executors.newFixedThreadPool(4);
    private final Prices prices = new Prices();

    public static void main(String[] args) {
        SpringApplication.run(Service.class, args);
    }

    @GetMapping("/checkout")
    String checkout() throws Exception {
        return pricing.submit(prices::quote).get();
    }

    @GetMapping("/report")
    String report() throws InterruptedException {
        return prices.export();
    }

    static final class Prices {
        synchronized String quote() {
            return "42\n";
        }

        synchronized String export() throws InterruptedException {
            Thread.sleep(2000);
            return "all prices\n";
        }
    }
}
