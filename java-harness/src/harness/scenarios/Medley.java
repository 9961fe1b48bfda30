package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;
import java.util.Arrays;

/**
 * A little of everything that the agent has a probe for: monitors and locks whose holders compute,
 * threads, collections and classes that unload. Says {@code whole} last.
 */
public final class Medley implements Scenario {
    @Override
    public void run(Args args) throws Exception {
        for (String lock : Arrays.asList("block", "fair")) {
            Args settings = args.with("lock=" + lock, "warm=0", "millis=200");
            Contend contend = new Contend();
            contend.warmUp(settings);
            contend.run(settings);
        }
        new ChangingCode().run(args.with("mazes=3", "walks=4", "waits=4"));
        Console.say("whole");
    }
}
