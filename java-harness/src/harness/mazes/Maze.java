package harness.mazes;

/** Code with many call paths, in a class that can be unloaded. {@link MazeLoader} makes them. */
public interface Maze {
    /** Turns left at each 0 and right at each 1 of {@code path}, lowest bit first, then calls {@code end}. */
    void walk(int path, int turns, Runnable end);

    /** Runs {@code action} holding the monitor of {@code guard}. */
    void hold(Object guard, Runnable action);

    /** Invalidates the maze's compiled code, including the frames of it that are on a stack now. */
    void deoptimize();
}
