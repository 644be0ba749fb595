//! The oldest clusters, bundles and control planes go, and new ones come under names that were never used.
//! So the hub keeps its size, and whatever the subject forgets to free adds up.

use std::time::{Duration, Instant};

use anyhow::Result;
use fleetwright_testbed::fleet::WORK_API;
use fleetwright_testbed::rke2::SimCluster;
use fleetwright_testbed::{ControlPlane, Process, Report as AgentReport};
use serde_json::json;

use super::Size;
use crate::bundles::objects as bundle;
use crate::cluster_info::objects as cluster;
use crate::control_planes::nursery::Nursery;
use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::subject::Subject;
use crate::{addons, cluster_info, providers};

const WINDOWS: u32 = 6;
/// Of clusters, and of bundles, in each round. A round also has one control plane and one edit of a provider.
const REPLACED: usize = 5;

pub struct Churn<'a> {
    hub: &'a ControlPlane,
    nursery: &'a Nursery<'a>,
    control_planes: &'a mut Vec<SimCluster>,
    size: Size,
    timeout: Duration,
    rounds: usize,
    _garbage_collector: Process,
}

impl<'a> Churn<'a> {
    pub fn start(
        hub: &'a ControlPlane,
        nursery: &'a Nursery<'a>,
        control_planes: &'a mut Vec<SimCluster>,
        size: Size,
        timeout: Duration,
    ) -> Result<Self> {
        let _garbage_collector = hub.spawn_controllers(&["garbagecollector", "namespace"])?;
        let (client, works) = (
            hub.client().clone(),
            Feed::open(hub.client(), &hub.client().resource(WORK_API, "ManifestWork"), "")?,
        );
        // A work agent for the new clusters.
        std::thread::spawn(move || {
            works.until(
                Duration::MAX,
                || Ok(()),
                |work| {
                    if !has_condition(work, "Applied", "True") {
                        let _ = AgentReport::Healthy.send(&client, work);
                    }
                    false
                },
            )
        });
        Ok(Self { hub, nursery, control_planes, size, timeout, rounds: 0, _garbage_collector })
    }

    pub fn run(&mut self, subject: &Subject, meter: &mut Meter, duration: Duration) -> Result<()> {
        let began = Instant::now();
        for window in 1..=WINDOWS {
            let (start, earlier) =
                (meter.start(&format!("Churn, {window} of {WINDOWS}"), Some(subject.id()?))?, self.rounds);
            while began.elapsed() < duration * window / WINDOWS {
                self.round(subject)?;
            }
            meter
                .finish(start, subject.id()?, Instant::now())?
                .figures
                .insert("rounds", (self.rounds - earlier) as f64);
        }
        Ok(())
    }

    fn round(&mut self, subject: &Subject) -> Result<()> {
        let Size { clusters, bundles, control_planes, .. } = self.size;
        let (client, oldest) = (self.hub.client(), self.rounds * REPLACED..(self.rounds + 1) * REPLACED);
        for number in oldest.clone() {
            cluster_info::create_cluster(self.hub, number + clusters)?;
            client.create(&bundle::secret(number + bundles)?)?;
            client.create(&bundle::managed_resource(number + bundles))?;
        }
        addons::place(client, (oldest.end..oldest.end + clusters).map(cluster::cluster_name).collect())?;
        for number in oldest {
            cluster::managed_clusters(client).delete(&cluster::cluster_name(number))?;
            client.resource("v1", "Namespace").delete(&cluster::cluster_name(number))?;
            bundle::managed_resources(client).delete(&bundle::name(number))?;
            client.resource("v1", "Secret").within(bundle::SOURCE).delete(&bundle::name(number))?;
        }
        let (provider, edit) =
            (providers::name(1), json!({"spec": {"variables": {"ROUND": self.rounds.to_string()}}}));
        client.resource(providers::API, "CAPIProvider").within(&provider).patch(&provider, &edit)?;

        let next = control_planes + self.rounds;
        self.control_planes.extend(self.nursery.raise(next..next + 1, 1, subject, self.timeout)?);
        self.nursery.delete(self.control_planes.remove(0), self.timeout)?;
        self.rounds += 1;
        subject.await_idle(self.timeout)
    }
}
