package libraries;

import com.zaxxer.hikari.HikariDataSource;
import harness.sites.Lender;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.commons.pool2.BasePooledObjectFactory;
import org.apache.commons.pool2.PooledObject;
import org.apache.commons.pool2.impl.DefaultPooledObject;
import org.apache.commons.pool2.impl.GenericObjectPool;

/** Libraries' pools, for the scenario {@code Borrow}. */
public final class Lenders {
    private Lenders() {}

    public static final class Hikari implements Lender {
        private final HikariDataSource source = new HikariDataSource();

        public Hikari() throws SQLException {
            source.setJdbcUrl("jdbc:h2:mem:pool");
            source.setMaximumPoolSize(SIZE);
            // The pool fills itself in the background.
            Connection[] all = {source.getConnection(), source.getConnection(), source.getConnection()};
            for (Connection connection : all) {
                connection.close();
            }
        }

        @Override
        public Object take() throws SQLException {
            return source.getConnection();
        }

        @Override
        public void give(Object thing) throws SQLException {
            ((Connection) thing).close();
        }
    }

    public static final class Commons implements Lender {
        private final GenericObjectPool<Object> pool = new GenericObjectPool<>(new BasePooledObjectFactory<Object>() {
            @Override
            public Object create() {
                return new Object();
            }

            @Override
            public PooledObject<Object> wrap(Object thing) {
                return new DefaultPooledObject<>(thing);
            }
        });

        public Commons() {
            pool.setMaxTotal(SIZE);
        }

        @Override
        public Object take() throws Exception {
            return pool.borrowObject();
        }

        @Override
        public void give(Object thing) {
            pool.returnObject(thing);
        }
    }
}
