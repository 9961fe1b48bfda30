package harness.mazes;

/** The pattern of all mazes. Each copy has its own number in place of the zeros. */
public final class Maze0000 implements Maze {
    private Step step = new Step();

    @Override
    public void walk(int path, int turns, Runnable end) {
        if (turns == 0) {
            end.run();
        } else if (path % 2 == 0) {
            left(path, turns, end);
        } else {
            right(path, turns, end);
        }
    }

    private void left(int path, int turns, Runnable end) {
        walk(step.next(path), turns - 1, end);
    }

    private void right(int path, int turns, Runnable end) {
        walk(step.next(path), turns - 1, end);
    }

    @Override
    public void hold(Object guard, Runnable action) {
        synchronized (guard) {
            action.run();
        }
    }

    @Override
    public void deoptimize() {
        try {
            // By name, or the verifier would load the subclass before anything is compiled.
            Class<?> subclass = Class.forName(getClass().getName() + "$Stride");
            step = (Step) subclass.getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        }
    }

    /** The JIT inlines {@code next} on the assumption that nothing overrides it. */
    static class Step {
        int next(int path) {
            return path / 2;
        }
    }

    static final class Stride extends Step {
        @Override
        int next(int path) {
            return path >> 1;
        }
    }
}
