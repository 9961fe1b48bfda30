package harness.loads;

import java.sql.SQLException;

/** Derby, in memory. */
public final class Derby extends Database {
    public Derby() throws SQLException {
        super("jdbc:derby:memory:bank;create=true", 1);
    }
}
