package harness.scenarios;

import harness.Args;
import harness.Scenario;
import harness.Threads;
import harness.stalls.Stall;

/**
 * Lets a program with a planted stall, or a healthy one, run for a while.
 *
 * <pre>
 * case=harness.stalls.SharedFuture   the program's class
 * millis=700
 * early=false                        whether it starts during the warm-up, before an attach
 * </pre>
 */
public final class Stalled implements Scenario {
    private Stall stall;

    @Override
    public void warmUp(Args args) throws Exception {
        stall = Class.forName(args.text("case", null)).asSubclass(Stall.class).getConstructor().newInstance();
        stall.prepare(args);
        if (args.flag("early")) {
            stall.start();
        }
    }

    @Override
    public void run(Args args) throws Exception {
        if (!args.flag("early")) {
            stall.start();
        }
        Threads.sleep(args.number("millis", 700));
        if (!args.flag("gated")) {
            System.exit(0);
        }
    }
}
