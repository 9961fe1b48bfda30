package com.example.orders;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Keeps a connection for a whole transaction. */
@Service
public class Reports {
    private final JdbcTemplate database;

    public Reports(JdbcTemplate database) {
        this.database = database;
    }

    @Transactional
    public String plantedExport() {
        String report = database.queryForObject("values 'report'", String.class);
        Application.delay("pool", 400);
        return report;
    }
}
