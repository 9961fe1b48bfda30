package com.example.orders;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Prints its port once it serves. The property {@code faults} lists any of pool, cache and log. */
@SpringBootApplication
public class Application {
    public static void main(String[] args) {
        System.out.println(SpringApplication.run(Application.class, args).getEnvironment().getProperty("local.server.port"));
    }

    /** Stands for a call across the network, which is slow if {@code fault} is planted. */
    static void delay(String fault, long millis) {
        try {
            Thread.sleep(System.getProperty("faults", "").contains(fault) ? millis : 0);
        } catch (InterruptedException cause) {
            throw new IllegalStateException(cause);
        }
    }
}
