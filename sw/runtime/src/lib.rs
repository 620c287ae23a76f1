//! Schedules tasks across CPU workers and accelerators.
