package harness.loads;

import java.sql.SQLException;

/** H2, in memory. Its tables take hardly any locks, so workers share connections in pairs. */
public final class H2 extends Database {
    public H2() throws SQLException {
        super("jdbc:h2:mem:bank;DB_CLOSE_DELAY=-1", 2);
    }
}
