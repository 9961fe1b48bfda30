package com.example.orders;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import java.time.Duration;
import org.slf4j.Logger;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Each fault holds up one endpoint. */
@RestController
public final class Endpoints {
    private final LoadingCache<String, String> rates =
            Caffeine.newBuilder().expireAfterWrite(Duration.ofMillis(500)).build(Endpoints::plantedRate);
    private final Logger audit = Audit.logger();
    private final JdbcTemplate database;
    private final Reports reports;

    public Endpoints(JdbcTemplate database, Reports reports) {
        this.database = database;
        this.reports = reports;
    }

    @GetMapping("/export")
    public String export() {
        return reports.plantedExport();
    }

    @GetMapping("/order")
    public String order() {
        return database.queryForObject("values 'order'", String.class);
    }

    @GetMapping("/price")
    public String price() {
        return rates.get("EUR");
    }

    @GetMapping("/login")
    public String login() {
        audit.warn("a login");
        return "welcome";
    }

    private static String plantedRate(String currency) {
        Application.delay("cache", 200);
        return "1.1";
    }
}
