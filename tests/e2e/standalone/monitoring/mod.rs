//! The chart's alerts and dashboard, in a real Prometheus that scrapes real managers.

mod chart;
mod fleet;
mod kinds;
mod manager;
mod promql;
mod watcher;
