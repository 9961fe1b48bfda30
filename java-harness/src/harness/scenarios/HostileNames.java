package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Threads whose names would break a careless output. Each holds a monitor while the others wait. */
public final class HostileNames implements Scenario {
    private static final String[] NAMES = {
        "emoji \uD83D\uDD12",
        "nul \0 nul",
        "surrogate \uD800 alone",
        "semi;colon",
        "new\nline",
        "back\\slash",
        "quo\"te, comma",
        "</script><script>alert(1)</script>",
        "=1+1",
        "escape \u001b[2J\u001b]0;title\u0007",
        String.join("", Collections.nCopies(25_000, "long")),
        "",
    };

    private final Guard guard = new Guard();

    @Override
    public void run(Args args) throws Exception {
        List<Thread> threads = new ArrayList<>();
        synchronized (guard) {
            for (String name : NAMES) {
                threads.add(Threads.start(name, this::hold));
            }
            threads.forEach(Threads::untilStuck);
        }
        Threads.join(threads);
        Console.fact("names", NAMES.length);
    }

    private void hold() {
        synchronized (guard) {
            Threads.sleep(5);
        }
    }
}
