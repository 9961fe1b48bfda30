//! The options of the agent.
