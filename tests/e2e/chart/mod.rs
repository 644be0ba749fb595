//! The Helm chart, with the real Helm, API server and binary.

mod lifecycle;
mod release;
mod rendering;
mod rights;
mod running;
