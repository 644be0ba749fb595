//! The pure parts, fed with objects as the API server would send them.

mod choosing;
mod grouping;
mod moving;
mod reading;

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apply::selector::Selectors;
use fleetwright_runtime::client::RawObject;
use jiff::Timestamp;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{
    choice::{Situation, Usage},
    objects::Cluster,
    rules::Rules,
};

const NOW: i64 = 1_800_000_000;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn raw(name: &str, mut object: Value) -> RawObject {
    object["metadata"]["name"] = json!(name);
    RawObject::new(object.to_string()).unwrap()
}

fn cluster(name: &str, object: Value) -> Arc<Cluster> {
    Arc::new(Cluster::read(&raw(name, object)))
}

fn rules(spec: &Value) -> Rules {
    Rules::read("web", spec).unwrap()
}

/// The selected names, and the seconds until the choice expires. `others` are other Placements' clusters.
fn choose(spec: &Value, clusters: &[Arc<Cluster>], held: &str, others: &str) -> (String, Option<i64>) {
    let held: HashMap<_, _> = held.split_whitespace().map(|name| (name, "")).collect();
    let situation = Situation {
        rules: &rules(spec),
        sets: &[Selectors::read(&json!([{}])).unwrap()],
        clusters,
        held: &held,
        outage_grace: Duration::from_secs(900),
        now: Timestamp::from_second(NOW).unwrap(),
    };
    let choice = situation.choose(|| {
        let mut usage = Usage::default();
        usage.add(&Vec::from_iter(others.split_whitespace().map(str::to_owned)));
        usage
    });
    let names = Vec::from_iter(choice.selected.iter().map(|it| it.name.as_str()));
    (names.join(" "), choice.expires.map(|at| at.as_second() - NOW))
}
