//! The delay from each event that allows a step to that step, as watches on the hub see them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fleetwright_testbed::Client;
use fleetwright_testbed::rke2::{BOOTSTRAP_API, CONTROL_PLANE_API};
use serde_json::Value;

use super::{CONTRACT, NAMESPACE, NODES};
use crate::feed::{Feed, has_condition};
use crate::report::Row;

/// The numbers count a control plane's Machines, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Moment {
    HasOwner,
    HasInfrastructure,
    ClusterInitialized,
    MachineMade(usize),
    ConfigHasOwner(usize),
    DataMade(usize),
    MachineReady(usize),
    AllReady,
}

#[derive(Default)]
struct Life {
    moments: HashMap<Moment, Instant>,
    machines: Vec<String>,
    configs: Vec<String>,
}

/// The moments that an object shows to have come.
type Reader = fn(&mut Life, &Value) -> Vec<(Moment, bool)>;

#[derive(Clone, Default)]
pub struct Timeline(Arc<Mutex<HashMap<String, Life>>>);

impl Timeline {
    pub fn record(client: &Client) -> Result<Self> {
        let timeline = Self::default();
        for (api_version, kind, read) in [
            (CONTRACT.api_version(), "Cluster", read_cluster as Reader),
            (CONTRACT.api_version(), "Machine", read_machine),
            (BOOTSTRAP_API, "RKE2Config", read_config),
            (CONTROL_PLANE_API, "RKE2ControlPlane", read_control_plane),
        ] {
            let feed = Feed::open(client, &client.resource(api_version, kind).within(NAMESPACE), "")?;
            let timeline = timeline.clone();
            std::thread::spawn(move || feed.until(Duration::MAX, || Ok(()), |it| timeline.note(it, read)));
        }
        Ok(timeline)
    }

    fn note(&self, object: &Value, read: Reader) -> bool {
        let (now, metadata) = (Instant::now(), &object["metadata"]);
        let cluster =
            metadata["labels"]["cluster.x-k8s.io/cluster-name"].as_str().or(metadata["name"].as_str());
        let mut lives = self.lives();
        let life = lives.entry(cluster.unwrap_or_default().into()).or_default();
        for (moment, _) in read(life, object).into_iter().filter(|(_, has_come)| *has_come) {
            life.moments.entry(moment).or_insert(now);
        }
        false
    }

    /// How many control planes report three ready Machines and a healthy etcd.
    pub fn finished(&self) -> usize {
        self.lives().values().filter(|life| life.moments.contains_key(&Moment::AllReady)).count()
    }

    pub fn report(&self, row: &mut Row) -> Result<()> {
        use Moment::{
            AllReady, ClusterInitialized, ConfigHasOwner, DataMade, HasInfrastructure, HasOwner, MachineMade,
            MachineReady,
        };
        let joiners = || 1..NODES.len();
        let join = |at| (vec![ConfigHasOwner(at), ClusterInitialized], DataMade(at));
        for (median, maximum, steps) in [
            (
                "ms from infrastructure to the first Machine, median",
                "ms from infrastructure to the first Machine, maximum",
                vec![(vec![HasOwner, HasInfrastructure], MachineMade(0))],
            ),
            (
                "ms from a config's owner to its bootstrap data, median",
                "ms from a config's owner to its bootstrap data, maximum",
                joiners().map(join).chain([(vec![ConfigHasOwner(0)], DataMade(0))]).collect(),
            ),
            (
                "ms from a Ready Machine to the next, median",
                "ms from a Ready Machine to the next, maximum",
                joiners().map(|at| (vec![MachineReady(at - 1)], MachineMade(at))).collect(),
            ),
            (
                "ms from the last Ready Machine to the status, median",
                "ms from the last Ready Machine to the status, maximum",
                vec![(vec![MachineReady(NODES.len() - 1)], AllReady)],
            ),
        ] {
            let mut delays = Vec::new();
            for (name, life) in self.lives().iter() {
                let at = |moment| {
                    life.moments.get(moment).copied().with_context(|| format!("{name} lacks {moment:?}"))
                };
                for (causes, step) in &steps {
                    let allowed = causes.iter().map(at).collect::<Result<Vec<_>>>()?.into_iter().max();
                    delays
                        .push(at(step)?.duration_since(allowed.context("no cause")?).as_secs_f64() * 1000.0);
                }
            }
            delays.sort_by(f64::total_cmp);
            row.figures.insert(median, *delays.get(delays.len() / 2).context("no step")?);
            row.figures.insert(maximum, *delays.last().context("no step")?);
        }
        Ok(())
    }

    fn lives(&self) -> MutexGuard<'_, HashMap<String, Life>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_cluster(_: &mut Life, cluster: &Value) -> Vec<(Moment, bool)> {
    let reached = &cluster["status"]["initialization"];
    vec![
        (Moment::HasInfrastructure, reached["infrastructureProvisioned"] == true),
        (Moment::ClusterInitialized, reached["controlPlaneInitialized"] == true),
    ]
}

fn read_machine(life: &mut Life, machine: &Value) -> Vec<(Moment, bool)> {
    let at = ordinal(&mut life.machines, machine);
    vec![(Moment::MachineMade(at), true), (Moment::MachineReady(at), has_condition(machine, "Ready", "True"))]
}

fn read_config(life: &mut Life, config: &Value) -> Vec<(Moment, bool)> {
    let at = ordinal(&mut life.configs, config);
    vec![
        (Moment::ConfigHasOwner(at), is_owned_by(config, "Machine")),
        (Moment::DataMade(at), config["status"]["dataSecretName"].is_string()),
    ]
}

fn read_control_plane(_: &mut Life, it: &Value) -> Vec<(Moment, bool)> {
    let is_ready =
        it["status"]["readyReplicas"] == NODES.len() && has_condition(it, "EtcdClusterHealthy", "True");
    vec![(Moment::HasOwner, is_owned_by(it, "Cluster")), (Moment::AllReady, is_ready)]
}

fn ordinal(seen: &mut Vec<String>, object: &Value) -> usize {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    seen.iter().position(|it| it == name).unwrap_or_else(|| {
        seen.push(name.into());
        seen.len() - 1
    })
}

fn is_owned_by(object: &Value, kind: &str) -> bool {
    object["metadata"]["ownerReferences"].as_array().into_iter().flatten().any(|owner| owner["kind"] == kind)
}
