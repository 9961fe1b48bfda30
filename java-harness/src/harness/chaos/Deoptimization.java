package harness.chaos;

import harness.Threads;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.Random;

/** Invalidates compiled code while threads hold a monitor in it, and wait for one. */
final class Deoptimization implements Activity {
    private static final int CALLS = 20_000;
    private static final MutableCallSite STEP = new MutableCallSite(MethodHandles.constant(int.class, 1));
    private static final MethodHandle CALL_STEP = STEP.dynamicInvoker();

    private long total;

    @Override
    public void round(Random random) throws InterruptedException {
        total = 0;
        Thread other = Threads.start("deoptimized", () -> count(-1));
        count(random.nextInt(8) == 0 ? CALLS / 2 : -1);
        other.join();
        Activity.check(total == 2L * CALLS, "the count across a deoptimization");
    }

    private void count(int retargetAt) {
        for (int call = 0; call < CALLS; call++) {
            // The JIT removes this lock, and a deoptimization has to take it after all.
            synchronized (new Object()) {
                synchronized (this) {
                    if (call == retargetAt) {
                        retarget();
                    }
                    total += step();
                }
            }
        }
    }

    private static void retarget() {
        STEP.setTarget(MethodHandles.constant(int.class, 1));
    }

    private static int step() {
        try {
            return (int) CALL_STEP.invokeExact();
        } catch (Throwable cause) {
            throw new IllegalStateException(cause);
        }
    }
}
