//! The Helm chart, with the real Helm, API server and binary.

mod lifecycle;
mod metrics;
mod release;
mod rendering;
mod rights;
mod running;
mod side_by_side;
