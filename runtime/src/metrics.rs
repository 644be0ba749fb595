//! Prometheus metrics. Where controller-runtime has a name for one, we use it, so dashboards carry over.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use parking_lot::Mutex;
use prometheus::{
    CounterVec, GaugeVec, HistogramOpts, HistogramVec, IntGaugeVec, Opts, TextEncoder, core::Collector,
};

use crate::{
    controller::{STATES, Status},
    verdict,
};

const SECONDS: &[f64] =
    &[0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];

#[expect(clippy::expect_used, reason = "names and labels are constants, so this fails in any test or never")]
fn register<M: Collector + Clone + 'static>(metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("a valid metric");
    prometheus::register(Box::new(metric.clone())).expect("a metric name that is used once");
    metric
}

/// Defines a counter. Call it once per name.
pub fn counter(name: &str, help: &str, labels: &[&str]) -> CounterVec {
    register(CounterVec::new(Opts::new(name, help), labels))
}

/// Defines a gauge. Call it once per name.
pub fn gauge(name: &str, help: &str, labels: &[&str]) -> GaugeVec {
    register(GaugeVec::new(Opts::new(name, help), labels))
}

/// Defines a histogram of seconds. Call it once per name.
pub fn histogram(name: &str, help: &str, labels: &[&str]) -> HistogramVec {
    register(HistogramVec::new(HistogramOpts::new(name, help).buckets(SECONDS.to_vec()), labels))
}

static CONTROLLERS: LazyLock<GaugeVec> = LazyLock::new(|| {
    gauge(
        "fleetwright_controller_state",
        "1 for the state that a controller is in.",
        &["controller", "state"],
    )
});

/// Everything, in the text exposition format.
pub(crate) fn render(controllers: &[(&'static str, Arc<Status>)]) -> String {
    for (name, status) in controllers {
        let current = status.state();
        for state in STATES {
            CONTROLLERS.with_label_values(&[*name, state]).set(f64::from(state == current));
        }
    }
    crate::runner::refresh_metrics();
    TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap_or_default()
}

static OBJECTS: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    register(IntGaugeVec::new(
        Opts::new("fleetwright_objects", "Objects that this manager serves."),
        &["kind"],
    ))
});
static CONDITIONS: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let opts = Opts::new("fleetwright_object_conditions", "Served objects, by the status of each condition.");
    register(IntGaugeVec::new(opts, &["kind", "condition", "status"]))
});

/// A condition's type and status. Both come from closed sets, which bounds the number of series.
pub type ConditionLabels = (&'static str, &'static str);

/// How a condition is counted. One that is absent is `Unknown`.
pub fn condition_labels(conditions: &[Condition], kind: &'static str) -> ConditionLabels {
    let found = verdict::find(conditions, kind).map(|condition| condition.status.as_str());
    (kind, ["True", "False"].into_iter().find(|status| found == Some(status)).unwrap_or("Unknown"))
}

/// How something that is derived from an object's conditions is counted.
pub fn derived_labels(kind: &'static str, holds: bool) -> ConditionLabels {
    (kind, if holds { "True" } else { "False" })
}

/// Counts the objects of one kind by condition. Its series go when it is dropped.
pub struct ObjectCounts {
    kind: &'static str,
    counts: Mutex<HashMap<ConditionLabels, i64>>,
}

impl ObjectCounts {
    /// Starts at no objects.
    pub fn new(kind: &'static str) -> Self {
        OBJECTS.with_label_values(&[kind]).set(0);
        Self { kind, counts: Mutex::default() }
    }

    /// Records that an object appeared, changed or went.
    pub fn update(&self, before: Option<&[ConditionLabels]>, after: Option<&[ConditionLabels]>) {
        if before == after {
            return;
        }
        let mut counts = self.counts.lock();
        for (conditions, step) in [(before, -1), (after, 1)] {
            let Some(conditions) = conditions else { continue };
            OBJECTS.with_label_values(&[self.kind]).add(step);
            for &(condition, status) in conditions {
                let count = counts.entry((condition, status)).or_default();
                *count += step;
                CONDITIONS.with_label_values(&[self.kind, condition, status]).set(*count);
            }
        }
    }
}

impl Drop for ObjectCounts {
    fn drop(&mut self) {
        let _ = OBJECTS.remove_label_values(&[self.kind]);
        for (condition, status) in self.counts.get_mut().keys() {
            let _ = CONDITIONS.remove_label_values(&[self.kind, condition, status]);
        }
    }
}
