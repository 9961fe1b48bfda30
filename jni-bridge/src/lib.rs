//! Safe JNI and JVMTI for agents.
