//! Compares analyses with each other and with budgets.
