//! The process that fleetwright's controllers live in.
