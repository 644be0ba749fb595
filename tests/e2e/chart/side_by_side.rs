//! Two releases in one namespace that split the controllers between them, as in `examples/split/`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fleetwright_testbed::fleet::{ADDON_API, CLUSTER_API, PLACEMENT_API};
use fleetwright_testbed::rke2::{self, BOOTSTRAP_API, Contract};
use fleetwright_testbed::{AuditMark, ControlPlane, Manager, Options, Port, eventually, parse_yaml};
use serde_json::{Value, json};

use super::release::{CHART, Release, text};
use crate::support::{
    APPLIED, Live, Manifest as _, RESOURCES_API, assert_mentions, cluster_object, items, repository,
};

const NAMESPACE: &str = "fleetwright-system";
const FLEET: [&str; 5] = ["addon", "cluster-import", "cluster-info", "placement", "work"];
const INFRA: [&str; 4] = ["capi-provider", "managed-resource", "rke2-bootstrap", "rke2-control-plane"];
const CRD: &str = "CustomResourceDefinition";

/// It gets every CRD, so no other test can share it.
static HUB: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::start(&Options::default()).unwrap());

struct Half {
    release: Release,
    /// Stands for its webhook Service.
    port: Port,
}

impl Half {
    fn new(name: &'static str) -> Self {
        Self {
            release: Release { cluster: &HUB, namespace: NAMESPACE.into(), name },
            port: Port::claim().unwrap(),
        }
    }

    fn helm(&self, verb: &str, more: &[&str]) -> anyhow::Result<String> {
        let (name, chart) = (self.release.name, repository(CHART));
        let values = format!("--values={}", repository(&format!("examples/split/{name}.yaml")).display());
        let webhook = format!("--set=webhook.url={},webhook.shutdownDelay=0s", self.url());
        let arguments = [verb, name, chart.to_str().unwrap(), "--namespace", NAMESPACE, &values, &webhook];
        HUB.helm().run([&arguments, more].concat())
    }

    fn url(&self) -> String {
        format!("https://{}", self.port.address())
    }

    /// Returns once exactly `controllers` run, which they do only under a Lease.
    fn run(&self, controllers: &[&str]) -> Manager {
        let launch = self.release.launch().args([format!("--webhook-bind-address={}", self.port.address())]);
        let manager = launch.start().unwrap();
        until_running(&manager, controllers);
        manager
    }

    fn user(&self) -> String {
        format!("system:serviceaccount:{NAMESPACE}:{}", self.release.name)
    }

    /// All that Helm made for it, as it is now.
    fn objects(&self) -> Vec<Value> {
        self.release.manifest().0.iter().map(|object| self.release.live(object).unwrap()).collect()
    }
}

#[track_caller]
fn until_running(manager: &Manager, controllers: &[&str]) {
    eventually("its controllers run", || {
        let (_, report) = manager.probe("/readyz?verbose").unwrap();
        let running = report.lines().filter_map(|line| line.strip_prefix("[+]")?.split_once(" ok (running"));
        let running = BTreeSet::from_iter(running.map(|(name, _)| name));
        if running == controllers.iter().copied().collect() { Ok(()) } else { Err(report) }
    });
}

fn create(object: &Value) -> Live {
    Live::new(HUB.client(), &HUB.client().create(object).unwrap())
}

fn in_older_version(object: &Value, version: &str) -> Live {
    let (group, _) = text(&object["apiVersion"]).split_once('/').unwrap();
    Live::new(HUB.client(), &object.with(json!({"apiVersion": format!("{group}/{version}")})))
}

/// The add-on reaches a cluster through `placement` and `addon`, and is converted.
fn assert_fleet_serves(cluster: &str) {
    let labelled = cluster_object(CLUSTER_API, "ManagedCluster", cluster).labelled("env", "prod");
    create(&cluster_object("v1", "Namespace", cluster));
    let managed = create(&labelled.with_spec(json!({"hubAcceptsClient": true})));
    // It has no kubeconfig, and would be passed over as unreachable.
    let tolerant = json!({"spec": {"tolerations": [{"operator": "Exists"}]}});
    HUB.client().resource(PLACEMENT_API, "Placement").within("fleet").patch("production", &tolerant).unwrap();

    let addon =
        cluster_object(ADDON_API, "ManagedClusterAddOn", "reporter").in_namespace(managed.get().name());
    Live::new(HUB.client(), &addon).until_present();
    in_older_version(&addon, "v1alpha1").assert_exists();
}

fn assert_delivers(name: &str) {
    let map = cluster_object("v1", "ConfigMap", name).in_namespace("default");
    create(&cluster_object("v1", "Secret", name).with(json!({"stringData": {"objects": map.to_string()}})));
    let spec = json!({"secretRefs": [{"name": name}]});
    create(&cluster_object(RESOURCES_API, "ManagedResource", name).with_spec(spec)).until_state(APPLIED);
    Live::new(HUB.client(), &map).assert_exists();
}

fn assert_checks_and_converts_rke2_configs() {
    let config = cluster_object(BOOTSTRAP_API, "RKE2Config", "node").in_namespace("default");
    let source = json!({"name": "a", "key": "b"});
    let faulty = json!({"files": [{"path": "/a", "contentFrom": {"secret": source, "configMap": source}}]});
    let path = format!("{}?dryRun=All", HUB.client().resource_of(&config).path().unwrap());
    eventually("the webhook refuses it", || {
        let answer =
            HUB.client().request("POST", &path, "application/json", &config.with_spec(faulty.clone()));
        answer.is_err_and(|error| error.message.contains("files[0].contentFrom"))
    });
    create(&config.with_spec(json!({})));
    in_older_version(&config, "v1beta1").assert_exists();
}

#[test]
fn two_releases_split_the_controllers_and_one_outlives_the_other_and_takes_over() {
    HUB.create_namespace(NAMESPACE).unwrap();
    rke2::install_crds(&HUB, Contract::V1Beta2, None).unwrap();
    let (fleet, infra) = (Half::new("fleet"), Half::new("infra"));
    for half in [&fleet, &infra] {
        half.helm("install", &[]).unwrap();
    }
    let (mut fleet_manager, mut infra_manager) = (fleet.run(&FLEET), infra.run(&INFRA));
    for file in ["placement.yaml", "reporter.yaml"] {
        let example = std::fs::read_to_string(repository("examples/fleet").join(file)).unwrap();
        parse_yaml(&example).unwrap().iter().for_each(|object| drop(create(object)));
    }

    assert_fleet_serves("first");
    assert_delivers("first");
    assert_checks_and_converts_rke2_configs();
    let (fleet_objects, infra_objects) = (fleet.objects(), infra.objects());
    for (half, objects, converted) in [(&fleet, &fleet_objects, 2), (&infra, &infra_objects, 4)] {
        let name = half.release.name;
        assert!(objects.iter().all(|object| object.annotation("meta.helm.sh/release-name") == Some(name)));
        let converters =
            objects.iter().filter_map(|crd| crd.pointer("/spec/conversion/webhook/clientConfig"));
        let urls = Vec::from_iter(converters.map(|client| text(&client["url"])));
        assert_eq!(urls, vec![format!("{}/convert", half.url()); converted]);
    }
    let leases = HUB.client().resource("coordination.k8s.io/v1", "Lease").within(NAMESPACE).list().unwrap();
    assert_eq!(Vec::from_iter(leases.iter().map(|lease| lease.name())), ["fleet", "infra"]);

    assert!(infra_manager.stop().unwrap().success());
    for half in [&fleet, &infra] {
        let mut requests = HUB.audit().requests(&half.user(), AuditMark::default()).unwrap();
        requests.retain(|request| request.code == Some(403));
        assert!(requests.is_empty(), "{requests:#?}");
    }
    infra.release.helm(&["uninstall", "infra"]);

    for before in infra_objects.iter().chain(&fleet_objects) {
        let stays = before["kind"] == CRD || fleet_objects.contains(before);
        let now = fleet.release.live(before);
        assert_eq!(now.as_ref(), stays.then_some(before), "{} {}", before["kind"], before.name());
    }
    assert_fleet_serves("second");

    let moved = "--set=controllers.managed-resource.enabled=true,controllers.rke2-bootstrap.enabled=true";
    assert_mentions(&fleet.helm("upgrade", &[moved]).unwrap_err().to_string(), &["ownership"]);
    fleet.helm("upgrade", &[moved, "--take-ownership"]).unwrap();
    assert!(fleet_manager.stop().unwrap().success());
    let controllers = [&FLEET[..], &["managed-resource"]].concat();
    let manager = fleet.run(&controllers);
    assert_delivers("second");

    let command = eventually("it says how to move the conversion", || {
        let (_, report) = manager.probe("/readyz?verbose").unwrap();
        Some(report.split_once("`kubectl ")?.1.split_once('`')?.0.to_owned())
    });
    HUB.kubectl().run(command.split(' ')).unwrap();
    until_running(&manager, &[&controllers[..], &["rke2-bootstrap"]].concat());
    let configs = HUB.client().resource("bootstrap.cluster.x-k8s.io/v1beta1", "RKE2Config").within("default");
    eventually("it converts", || configs.get("node"));
    let hooks = HUB.client().resource("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
    eventually("it registers", || {
        !items(&hooks.get(&format!("fleet.{NAMESPACE}")).unwrap()["webhooks"]).is_empty()
    });
    fleet.helm("upgrade", &[moved]).unwrap();
}
