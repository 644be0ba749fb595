//! The API types that fleetwright serves, and their CRDs.
