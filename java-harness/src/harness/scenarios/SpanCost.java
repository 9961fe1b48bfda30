package harness.scenarios;

import evtrace.Trace;
import harness.Args;
import harness.Console;
import harness.Scenario;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/**
 * Opens and closes {@code rounds} times 10,000 spans, each with an id of its own, and prints the
 * thread's processor time for one in the median round. It rests between rounds, since no disk keeps
 * up with a thread that does nothing else.
 */
public final class SpanCost implements Scenario {
    private static final int SPANS = 10_000;

    @Override
    public void run(Args args) throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long[] costs = new long[args.number("rounds", 1000)];
        String[] ids = new String[SPANS];
        for (int round = 0; round < costs.length; round++) {
            for (int index = 0; index < SPANS; index++) {
                ids[index] = Integer.toString(round * SPANS + index);
            }
            long began = threads.getCurrentThreadCpuTime();
            for (String id : ids) {
                Trace.span("request", id).close();
            }
            costs[round] = threads.getCurrentThreadCpuTime() - began;
            Thread.sleep(args.number("rest", 10));
        }
        Arrays.sort(costs);
        Console.fact("ns_per_span", costs[costs.length / 2] / SPANS);
    }
}
