package shop;

/** Sales, in a database. */
final class Ledger {
    private final Database database = new Database();

    void record(int item, int price) throws InterruptedException {
        Object connection = database.borrow();
        try {
            Remote.call(1);
        } finally {
            database.giveBack(connection);
        }
    }

    /** The other flaw: it keeps its connection while it uploads. */
    void export() throws InterruptedException {
        Object connection = database.borrow();
        try {
            Remote.call(100);
        } finally {
            database.giveBack(connection);
        }
    }
}
