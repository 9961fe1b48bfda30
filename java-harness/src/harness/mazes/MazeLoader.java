package harness.mazes;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** Defines one renumbered copy of the maze's classes, so that a stale name in a stack shows. */
public final class MazeLoader extends ClassLoader {
    private static final String PATTERN = "Maze0000";

    private final String copy;

    private MazeLoader(int number) {
        super(MazeLoader.class.getClassLoader());
        copy = String.format("Maze%04d", number);
    }

    /** A maze of a new class, for a number from 1 to 9999. */
    public static Maze maze(int number) throws ReflectiveOperationException {
        MazeLoader loader = new MazeLoader(number);
        return (Maze) loader.loadClass("harness.mazes." + loader.copy).getConstructor().newInstance();
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        String resource = name.replace(copy, PATTERN).replace('.', '/') + ".class";
        StringBuilder text = new StringBuilder();
        try (InputStream in = new BufferedInputStream(getParent().getResourceAsStream(resource))) {
            for (int next = in.read(); next >= 0; next = in.read()) {
                text.append((char) next);
            }
        } catch (IOException cause) {
            throw new ClassNotFoundException(name, cause);
        }
        // Both names are equally long, so nothing else in the class file moves.
        byte[] bytes = text.toString().replace(PATTERN, copy).getBytes(StandardCharsets.ISO_8859_1);
        return defineClass(name, bytes, 0, bytes.length);
    }
}
