package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.Threads;
import harness.Turn;
import harness.sites.Sites;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;

/**
 * Daemons contend for a monitor and a fair lock for ever. Says {@code contending}, and on the next line
 * ends as {@code how=return|exit|halt} says, the last two with status 7.
 */
public final class Exits implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        CountDownLatch holds = new CountDownLatch(200);
        for (String kind : Arrays.asList("block", "fair")) {
            Sites sites = Sites.of(kind);
            for (int count = 0; count < Sites.COUNT; count++) {
                int site = count;
                Turn turn = new Turn(kind, true);
                Threads.start(kind + "-" + site, () -> {
                    while (true) {
                        sites.visit(0, site, turn, 300_000);
                        holds.countDown();
                    }
                });
            }
        }
        holds.await();
        Console.pause("contending");
        String how = args.text("how", "return");
        if (how.equals("exit")) {
            System.exit(7);
        } else if (how.equals("halt")) {
            Runtime.getRuntime().halt(7);
        }
    }
}
