package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import harness.chaos.Mayhem;

/**
 * Does everything at once that could upset an agent, and checks its own results.
 *
 * <p>It says {@code running}, and again after each line {@code exhaust}, which fills the heap for a
 * moment. Any other line ends it, and it says {@code intact}. Keys: {@code seed}. It needs the
 * harness's jar as {@code -javaagent}.
 */
public final class Chaos implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        Mayhem mayhem = new Mayhem(args.number("seed", 0));
        while ("exhaust".equals(Console.pause("running"))) {
            mayhem.exhaustHeap();
        }
        mayhem.stop();
        Console.say("intact");
    }
}
