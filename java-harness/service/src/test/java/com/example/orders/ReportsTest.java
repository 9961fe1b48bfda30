package com.example.orders;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** An ordinary test, whose trace must have no findings. */
class ReportsTest {
    @Test
    void anExportHasItsReport() {
        try (ConfigurableApplicationContext context = SpringApplication.run(Application.class)) {
            assertEquals("report", context.getBean(Reports.class).plantedExport());
        }
    }
}
