package harness.loads;

import harness.Threads;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** Reads and updates random rows of one table in an embedded database. */
abstract class Database implements Load {
    private static final int ROWS_PER_WORKER = 200;

    private final String url;
    private final int workersPerConnection;
    private Connection connection;

    Database(String url, int workersPerConnection) throws SQLException {
        this.url = url;
        this.workersPerConnection = workersPerConnection;
        try (Statement statement = DriverManager.getConnection(url).createStatement()) {
            statement.execute("CREATE TABLE account (id INT PRIMARY KEY, balance INT)");
        }
    }

    /** Each worker has its own rows: the database's latches are contended, and no transaction fails. */
    @Override
    public final Threads.Body operation(int worker) throws SQLException {
        if (worker % workersPerConnection == 0) {
            connection = DriverManager.getConnection(url);
        }
        int firstRow = worker * ROWS_PER_WORKER;
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO account VALUES (?, 0)")) {
            for (int row = 0; row < ROWS_PER_WORKER; row++) {
                insert.setInt(1, firstRow + row);
                insert.executeUpdate();
            }
        }
        PreparedStatement select = connection.prepareStatement("SELECT balance FROM account WHERE id = ?");
        PreparedStatement update = connection.prepareStatement("UPDATE account SET balance = ? WHERE id = ?");
        Random random = new Random(worker);
        return () -> {
            int row = firstRow + random.nextInt(ROWS_PER_WORKER);
            select.setInt(1, row);
            try (ResultSet account = select.executeQuery()) {
                account.next();
                update.setInt(1, account.getInt(1) + 1);
            }
            update.setInt(2, row);
            update.executeUpdate();
        };
    }
}
