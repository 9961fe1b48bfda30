package harness;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;

/** Plays another vendor's agent, when the harness's jar is also given as {@code -javaagent}. */
public final class Retransformer {
    private static volatile Instrumentation instrumentation;

    private Retransformer() {}

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Gives the classes new versions of their methods, and discards the code compiled from the old. */
    public static void retransform(Class<?>... classes) throws UnmodifiableClassException {
        instrumentation().retransformClasses(classes);
    }

    /** Replaces a class by another class file. */
    public static void redefine(Class<?> type, byte[] file)
            throws ClassNotFoundException, UnmodifiableClassException {
        instrumentation().redefineClasses(new ClassDefinition(type, file));
    }

    private static Instrumentation instrumentation() {
        if (instrumentation == null) {
            throw new IllegalStateException("this scenario needs -javaagent:harness.jar");
        }
        return instrumentation;
    }
}
