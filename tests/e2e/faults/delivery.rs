//! A Cluster that is imported, is given works, and is detached along with its workloads.

use anyhow::{Result, ensure};
use fastrand::Rng;
use fleetwright_testbed::capi::{self, Contract, IMPORT};
use fleetwright_testbed::fleet::{AGENT_NAMESPACE, CLUSTER_API, WORK_API};
use fleetwright_testbed::{Access, Client, Options};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::handling::Handling;
use super::rig::{Rig, Scenario, World, withstands_faults};
use crate::standalone::harness::KUBECONFIG_SECRET;
use crate::standalone::import::{AVAILABLE, CLUSTER_NAME, IMPORTED, ON_DETACH, RENEW_AT};
use crate::standalone::work::{APPLIED, asking_for, configs, listing};
use crate::support::{Manifest, cluster_object, condition, items, shows};

const CLUSTER: &str = "north";
/// Of the Cluster on the hub, and of the workloads on the cluster.
const NAMESPACE: &str = "default";
const WORKS: [&str; 2] = ["app", "extra"];

#[test]
fn delivery_ends_the_same_under_every_fault() {
    withstands_faults::<Delivery>();
}

struct Delivery {
    hub: Client,
    remote: Client,
    /// The cluster's administrator, through the proxy.
    admin: Access,
}

#[derive(Clone, Debug)]
struct Spec {
    /// For each work, a bit for each of its objects. Without any, the work is deleted.
    chosen: [u8; 2],
    edition: u8,
}

fn cluster() -> Value {
    capi::cluster(Contract::V1Beta2, NAMESPACE, CLUSTER)
        .labelled(IMPORT, "true")
        .annotated(ON_DETACH, "delete")
}

fn managed_cluster() -> Value {
    cluster_object(CLUSTER_API, "ManagedCluster", CLUSTER)
}

fn credential() -> Value {
    cluster_object("v1", "Secret", KUBECONFIG_SECRET).in_namespace(CLUSTER)
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    cluster_object(api_version, kind, name).in_namespace(NAMESPACE)
}

fn deployment(name: &str, edition: u8) -> Value {
    let pod = json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "main", "image": format!("app:{edition}")}]},
    });
    object("apps/v1", "Deployment", name)
        .with_spec(json!({"selector": {"matchLabels": {"app": name}}, "template": pod}))
}

fn manifests(spec: &Spec, work: usize) -> Vec<Value> {
    let (name, edition) = (WORKS[work], spec.edition.to_string());
    let all = [
        // Both works may list it.
        object("v1", "ConfigMap", "shared").holding("steady"),
        object("v1", "ConfigMap", name).holding(&edition).labelled(&format!("edition-{edition}"), "true"),
        deployment(name, spec.edition),
        cluster_object("rbac.authorization.k8s.io/v1", "ClusterRole", name),
    ];
    let chosen = all.into_iter().enumerate().filter(|(bit, _)| spec.chosen[work] >> bit & 1 == 1);
    chosen.map(|(_, it)| it).collect()
}

fn work(name: &str, manifests: &[Value]) -> Value {
    let feedback = asking_for("image", ".spec.template.spec.containers[0].image");
    cluster_object(WORK_API, "ManifestWork", name)
        .in_namespace(CLUSTER)
        .with(listing(&Vec::from_iter(manifests)))
        .with_spec(configs(&[(&deployment(name, 0), feedback)]))
}

impl Delivery {
    fn admin_secret(&self) -> Value {
        capi::admin_secret(&cluster(), &self.admin.kubeconfig_text())
    }

    fn detach(&self) -> Result<()> {
        if self.hub.find(&cluster())?.is_some() {
            // Deleting a CRD may have released the works, whose objects only new works can then remove.
            let [first, _] = self.specs();
            if self.hub.find(&work(WORKS[0], &[]))?.is_none() {
                self.ask(Some(&first))?;
            }
            for work in self.hub.resource(WORK_API, "ManifestWork").list()? {
                ensure!(shows(&work, APPLIED), "{}", work["status"]);
            }
            self.hub.remove(&cluster())?;
        }
        ensure!(self.hub.find(&managed_cluster())?.is_none(), "it is still attached");
        self.hub.remove(&self.admin_secret())
    }
}

impl Scenario for Delivery {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &["work", "cluster-import"];
    const CRDS: &[&str] = &[
        "manifestworks.work.open-cluster-management.io",
        "managedclusters.cluster.open-cluster-management.io",
    ];

    fn set_up(world: &mut World) -> Self {
        let (remote, entrance) = world.remote(CLUSTER, &Options::with_controllers(&["garbagecollector"]));
        let hub = world.hub.client().clone();
        capi::install_cluster_crd(world.hub, Contract::V1Beta2).unwrap();
        // These two outlast a detach.
        hub.create(&cluster_object("v1", "Namespace", CLUSTER).labelled(CLUSTER_NAME, CLUSTER)).unwrap();
        remote.create_namespace(AGENT_NAMESPACE).unwrap();
        Self { hub, remote: remote.client().clone(), admin: remote.admin().via(entrance) }
    }

    fn specs(&self) -> [Spec; 2] {
        [Spec { chosen: [0b0111, 0b0011], edition: 1 }, Spec { chosen: [0b1011, 0], edition: 2 }]
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        Spec { chosen: [random.u8(1..16), random.u8(..16)], edition: random.u8(1..4) }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        let Some(spec) = goal else { return self.detach() };
        self.hub.apply(&self.admin_secret())?;
        self.hub.apply(&cluster().labelled("edition", &spec.edition.to_string()))?;
        capi::report_control_plane(&self.hub, &cluster(), true)?;
        for (index, name) in WORKS.into_iter().enumerate() {
            let work = work(name, &manifests(spec, index));
            if spec.chosen[index] == 0 {
                self.hub.remove(&work)?;
            } else {
                ensure!(!self.hub.apply(&work)?.is_terminating(), "the last work {name} is still going");
            }
        }
        Ok(())
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        let refused = object("v1", "Service", WORKS[0]).with_spec(json!({"ports": [{"port": 0}]}));
        self.hub.apply(&match random.u8(..4) {
            0 => work(WORKS[0], &[refused]),
            1 => work(WORKS[0], &[object("example.com/v1", "Unknown", WORKS[0])]),
            2 => cluster().labelled(IMPORT, "ture"),
            _ => capi::admin_secret(&cluster(), "clusters: [unclosed"),
        })?;
        Ok(())
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        let managed = self.hub.find(&managed_cluster())?;
        let Some(spec) = goal else {
            let accounts = self.remote.resource("v1", "ServiceAccount").list()?;
            ensure!(managed.is_none() && accounts.is_empty(), "{managed:?} {accounts:?}");
            return Ok(());
        };
        let managed = managed.unwrap_or_default();
        let is_current = managed.label("edition") == Some(&spec.edition.to_string());
        let is_up = shows(&managed, IMPORTED) && shows(&managed, AVAILABLE);
        ensure!(is_current && is_up && items(&managed["spec"]["taints"]).is_empty(), "{managed}");
        for (index, name) in WORKS.into_iter().enumerate() {
            let (wanted, found) = (manifests(spec, index), self.hub.find(&work(name, &[]))?);
            ensure!(found.is_none() == wanted.is_empty(), "{name}: {found:?}");
            let Some(work) = found else { continue };
            let is_current =
                condition(&work, APPLIED)["observedGeneration"] == work["metadata"]["generation"];
            let all_hold = items(&work["status"]["conditions"]).iter().all(|it| it["status"] == "True");
            ensure!(is_current && all_hold, "{}", work["status"]);
            wanted.iter().try_for_each(|manifest| self.remote.read(manifest).map(drop))?;
        }
        Ok(())
    }

    /// The hub's token for the cluster nears its end, and then is past it.
    fn own_mishaps(rig: &mut Rig<Self>) {
        rig.pass_stage(0);
        let (hub, mark) = (rig.scenario.hub.clone(), rig.world.proxy.mark());
        let due = credential().annotated(RENEW_AT, &format!("{:.0}", Timestamp::now()));
        let expired = json!({"kubeconfig": rig.scenario.admin.with_token("expired").kubeconfig_text()});
        for patch in [due.clone(), due.with(json!({"stringData": expired}))] {
            let before = hub.resource_of(&patch).patch(KUBECONFIG_SECRET, &patch).unwrap();
            rig.restart_manager();
            rig.until("the token is replaced", |_| {
                ensure!(hub.read(&credential())?["data"] != before["data"], "it is the same");
                Ok(())
            });
            rig.until_as_after_stage(0);
        }
        assert!(rig.deleted(mark).is_empty());
        rig.pass_stage(1);
        rig.pass_stage(2);
    }
}
