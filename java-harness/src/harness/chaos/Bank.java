package harness.chaos;

import java.util.Random;
import java.util.concurrent.atomic.AtomicLongArray;

/** Long-lived threads on long-lived locks. They go on contending while the heap is full. */
final class Bank implements Activity {
    /** These survive a failed allocation in every JDK. */
    private final Account[] accounts = {
        new Account(Account.Kind.BLOCK), new Account(Account.Kind.METHOD),
        new Account(Account.Kind.FAIR), new Account(Account.Kind.UNFAIR),
    };
    private final AtomicLongArray deposits = new AtomicLongArray(accounts.length);

    @Override
    public void round(Random random) {
        for (int turn = 0; turn < 50; turn++) {
            int index = random.nextInt(accounts.length);
            accounts[index].deposit(random);
            deposits.incrementAndGet(index);
        }
    }

    /** Call once no thread is in a round. */
    void audit() {
        for (int index = 0; index < accounts.length; index++) {
            Activity.check(accounts[index].balance() == deposits.get(index), "the bank's balance");
        }
    }
}
