//! The metrics of one controller's queue and passes.

use std::{
    sync::{Arc, LazyLock, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use prometheus::{Counter, CounterVec, Gauge, GaugeVec, Histogram, HistogramVec};

use super::queue::Shared;
use crate::metrics::{counter, gauge, histogram};

struct Families {
    total: CounterVec,
    errors: CounterVec,
    terminal_errors: CounterVec,
    panics: CounterVec,
    timeouts: CounterVec,
    time: HistogramVec,
    active: GaugeVec,
    concurrency: GaugeVec,
    depth: GaugeVec,
    adds: CounterVec,
    retries: CounterVec,
    queue_duration: HistogramVec,
    work_duration: HistogramVec,
    unfinished: GaugeVec,
    longest: GaugeVec,
}

static ALL: LazyLock<Families> = LazyLock::new(|| {
    let (controller, queue) = (&["controller"], &["name", "controller"]);
    Families {
        total: counter("controller_runtime_reconcile_total", "Passes, by result.", &["controller", "result"]),
        errors: counter("controller_runtime_reconcile_errors_total", "Passes that failed.", controller),
        terminal_errors: counter(
            "controller_runtime_terminal_reconcile_errors_total",
            "Failures that only an edit can cure.",
            controller,
        ),
        panics: counter("controller_runtime_reconcile_panics_total", "Passes that panicked.", controller),
        timeouts: counter(
            "controller_runtime_reconcile_timeouts_total",
            "Passes that ran out of time.",
            controller,
        ),
        time: histogram("controller_runtime_reconcile_time_seconds", "Length of a pass.", controller),
        active: gauge("controller_runtime_active_workers", "Passes that are running.", controller),
        concurrency: gauge(
            "controller_runtime_max_concurrent_reconciles",
            "Passes that may run at once.",
            controller,
        ),
        depth: gauge("workqueue_depth", "Objects that wait for a pass.", &["name", "controller", "priority"]),
        adds: counter("workqueue_adds_total", "Objects put in the queue.", queue),
        retries: counter("workqueue_retries_total", "Retries after a failure.", queue),
        queue_duration: histogram("workqueue_queue_duration_seconds", "Wait before a pass.", queue),
        work_duration: histogram("workqueue_work_duration_seconds", "Length of a pass.", queue),
        unfinished: gauge("workqueue_unfinished_work_seconds", "Age of all running passes, summed.", queue),
        longest: gauge(
            "workqueue_longest_running_processor_seconds",
            "Age of the oldest running pass.",
            queue,
        ),
    }
});

pub(super) struct Stats {
    pub(super) controller: &'static str,
    pub(super) successes: Counter,
    pub(super) requeues: Counter,
    pub(super) delayed_requeues: Counter,
    failures: Counter,
    errors: Counter,
    pub(super) terminal_errors: Counter,
    pub(super) panics: Counter,
    pub(super) timeouts: Counter,
    pub(super) concurrency: Gauge,
    pub(super) adds: Counter,
    pub(super) retries: Counter,
    pub(super) queue_duration: Histogram,
    durations: [Histogram; 2],
}

impl Stats {
    pub(super) fn new(controller: &'static str) -> Self {
        let (one, two) = (&[controller], &[controller, controller]);
        let result = |result| ALL.total.with_label_values(&[controller, result]);
        Self {
            controller,
            successes: result("success"),
            requeues: result("requeue"),
            delayed_requeues: result("requeue_after"),
            failures: result("error"),
            errors: ALL.errors.with_label_values(one),
            terminal_errors: ALL.terminal_errors.with_label_values(one),
            panics: ALL.panics.with_label_values(one),
            timeouts: ALL.timeouts.with_label_values(one),
            concurrency: ALL.concurrency.with_label_values(one),
            adds: ALL.adds.with_label_values(two),
            retries: ALL.retries.with_label_values(two),
            queue_duration: ALL.queue_duration.with_label_values(two),
            durations: [ALL.time.with_label_values(one), ALL.work_duration.with_label_values(two)],
        }
    }

    pub(super) fn failed(&self) {
        self.failures.inc();
        self.errors.inc();
    }

    pub(super) fn took(&self, duration: Duration) {
        self.durations.iter().for_each(|histogram| histogram.observe(duration.as_secs_f64()));
    }
}

static QUEUES: Mutex<Vec<(&'static str, Weak<Shared>)>> = Mutex::new(Vec::new());

pub(super) fn track(queue: &Arc<Shared>) {
    let mut queues = QUEUES.lock();
    queues.retain(|(controller, _)| *controller != queue.stats.controller);
    queues.push((queue.stats.controller, Arc::downgrade(queue)));
}

/// Sets the gauges from one snapshot per queue, so that they agree with each other.
pub(crate) fn refresh_metrics() {
    for &(name, ref queue) in QUEUES.lock().iter() {
        let (ages, depth) = queue.upgrade().map(|queue| queue.snapshot()).unwrap_or_default();
        let seconds = || ages.iter().map(Duration::as_secs_f64);
        ALL.active.with_label_values(&[name]).set(ages.len() as f64);
        ALL.unfinished.with_label_values(&[name, name]).set(seconds().fold(0.0, |sum, age| sum + age));
        ALL.longest.with_label_values(&[name, name]).set(seconds().fold(0.0, f64::max));
        // controller-runtime's numbers for low and normal priority.
        for (priority, depth) in ["-100", "0"].into_iter().zip(depth) {
            ALL.depth.with_label_values(&[name, name, priority]).set(depth as f64);
        }
    }
}
