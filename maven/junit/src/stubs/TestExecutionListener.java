package org.junit.platform.launcher;

import org.junit.platform.engine.TestExecutionResult;

public interface TestExecutionListener {
    void executionStarted(TestIdentifier test);

    void executionFinished(TestIdentifier test, TestExecutionResult result);
}
