package harness;

/** An object to synchronize on. Its class tells a scenario's monitors from the JDK's own. */
public final class Guard {}
