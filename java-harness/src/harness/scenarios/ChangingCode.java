package harness.scenarios;

import harness.Args;
import harness.Console;
import harness.Guard;
import harness.Scenario;
import harness.Threads;
import harness.mazes.Maze;
import harness.mazes.MazeLoader;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/**
 * The thread {@code main} waits at the ends of random paths through mazes that are interpreted,
 * compiled, deoptimized under its feet and unloaded. Before each wait it notes the class and the turns
 * that lead there. Prints those as {@code wait=CLASS TURNS}, and the mazes {@code unloaded}.
 *
 * <pre>
 * wait=park|monitor   a park that ends at once, or a monitor that the thread "holder" has in the maze
 * mazes=10  walks=4000 (in each maze)  waits=100 (in each maze)  turns=5  micros=100 (the shortest hold)
 * </pre>
 */
public final class ChangingCode implements Scenario {
    private final Guard guard = new Guard();
    private final Random random = new Random(1);
    private final List<String> waits = new ArrayList<>();
    private final Thread main = Thread.currentThread();
    private Thread holder;
    private long holdNanos;
    private volatile Maze toHold;
    private volatile boolean held;

    @Override
    public void run(Args args) throws Exception {
        holdNanos = 1000L * args.number("micros", 100);
        holder = Threads.start("holder", this::holdOnRequest);
        List<WeakReference<Class<?>>> classes = new ArrayList<>();
        for (int number = 1; number <= args.number("mazes", 10); number++) {
            classes.add(explore(MazeLoader.maze(number), args));
            System.gc();
        }
        Console.fact("unloaded", classes.stream().filter(type -> type.get() == null).count());
        waits.forEach(wait -> Console.fact("wait", wait));
    }

    private WeakReference<Class<?>> explore(Maze maze, Args args) {
        int walks = args.number("walks", 4000);
        int turns = args.number("turns", 5);
        int period = walks / args.number("waits", 100);
        boolean monitor = args.text("wait", "park").equals("monitor");
        for (int count = 0; count < walks; count++) {
            int path = random.nextInt(1 << turns);
            boolean waiting = count % period == 0;
            boolean deoptimizing = waiting && count / period == walks / period * 3 / 4;
            if (waiting) {
                waits.add(maze.getClass().getName() + " " + describe(path, turns));
            }
            maze.walk(path, turns, () -> {
                if (deoptimizing) {
                    maze.deoptimize();
                }
                if (waiting && monitor) {
                    block(maze);
                } else if (waiting) {
                    LockSupport.unpark(main);
                    LockSupport.park(guard);
                }
            });
        }
        return new WeakReference<>(maze.getClass());
    }

    private void block(Maze maze) {
        held = false;
        toHold = maze;
        LockSupport.unpark(holder);
        while (!held) {
            LockSupport.park();
        }
        maze.hold(guard, () -> {});
    }

    private void holdOnRequest() {
        while (true) {
            LockSupport.park();
            if (toHold != null) {
                toHold.hold(guard, this::untilMainBlocks);
            }
        }
    }

    private void untilMainBlocks() {
        toHold = null;
        held = true;
        LockSupport.unpark(main);
        do {
            LockSupport.parkNanos(holdNanos);
        } while (main.getState() != Thread.State.BLOCKED);
    }

    private static String describe(int path, int turns) {
        StringBuilder text = new StringBuilder();
        for (int turn = 0; turn < turns; turn++) {
            text.append((path >> turn) % 2 == 0 ? 'l' : 'r');
        }
        return text.toString();
    }
}
