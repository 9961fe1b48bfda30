package harness.chaos;

import harness.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Short-lived threads, renamed and interrupted, on a lock that dies with them. */
final class ThreadChurn implements Activity {
    private final boolean virtual;

    ThreadChurn(boolean virtual) {
        this.virtual = virtual;
    }

    @Override
    public void round(Random random) throws InterruptedException {
        Account account = Account.any(random);
        int count = 2 + random.nextInt(virtual ? 60 : 6);
        int deposits = 1 + random.nextInt(virtual ? 8 : 60);
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            Random own = new Random(random.nextLong());
            threads.add(Threads.start("churn-" + index, virtual, () -> {
                for (int turn = 0; turn < deposits; turn++) {
                    account.deposit(own);
                }
            }));
        }
        threads.get(random.nextInt(count)).setName("renamed-" + random.nextInt());
        threads.get(random.nextInt(count)).interrupt();
        Threads.join(threads);
        Activity.check(account.balance() == (long) count * deposits, "the balance after thread churn");
    }
}
