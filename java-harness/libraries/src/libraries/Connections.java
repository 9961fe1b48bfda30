package libraries;

import com.mchange.v2.c3p0.ComboPooledDataSource;
import com.zaxxer.hikari.HikariDataSource;
import harness.Args;
import harness.stalls.Stall;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/**
 * Exports keep both connections of {@code pool=hikari}, {@code dbcp}, {@code tomcat} or {@code c3p0}.
 * With more than two {@code exporters}, they are sure to wait too.
 */
public final class Connections extends Stall {
    private static final String URL = "jdbc:h2:mem:orders;DB_CLOSE_DELAY=-1";

    private DataSource source;

    @Override
    public void prepare(Args args) throws Exception {
        super.prepare(args);
        source = open(args.text("pool", "hikari"));
        query();
    }

    private static DataSource open(String pool) {
        switch (pool) {
            case "hikari":
                HikariDataSource hikari = new HikariDataSource();
                hikari.setJdbcUrl(URL);
                hikari.setMaximumPoolSize(2);
                return hikari;
            case "dbcp":
                BasicDataSource dbcp = new BasicDataSource();
                dbcp.setUrl(URL);
                dbcp.setMaxTotal(2);
                return dbcp;
            case "tomcat":
                org.apache.tomcat.jdbc.pool.DataSource tomcat = new org.apache.tomcat.jdbc.pool.DataSource();
                tomcat.setUrl(URL);
                tomcat.setDriverClassName("org.h2.Driver");
                tomcat.setInitialSize(2);
                tomcat.setMaxActive(2);
                return tomcat;
            default:
                ComboPooledDataSource c3p0 = new ComboPooledDataSource();
                c3p0.setJdbcUrl(URL);
                c3p0.setMinPoolSize(2);
                c3p0.setInitialPoolSize(2);
                c3p0.setMaxPoolSize(2);
                return c3p0;
        }
    }

    @Override
    public void start() {
        clients("exporter", args.number("exporters", 2), 5, this::plantedExport);
        clients("client", 4, 5, this::query);
    }

    private void plantedExport() throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setReadOnly(false);
            delay(120);
        }
    }

    private void query() throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.createStatement().execute("values 1");
        }
    }
}
