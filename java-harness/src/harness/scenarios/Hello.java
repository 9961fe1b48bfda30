package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Scenario;

/** Says {@code hello} and ends: the least that a program can do. */
public final class Hello implements Scenario {
    @Override
    public void run(Args args) {
        Console.say("hello");
    }
}
