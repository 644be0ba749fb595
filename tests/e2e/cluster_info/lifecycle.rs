//! One Info for each ManagedCluster, and what happens when a write does not hold.

use std::sync::atomic::{AtomicBool, Ordering};

use fleetwright_testbed::{Verdict, Webhook};

use super::harness::*;

/// Sends updates of objects labelled `intercepted=<cluster>` to a judge, until it is dropped.
struct Interceptor {
    configuration: Live,
    _webhook: Webhook,
}

impl Interceptor {
    /// `judge` sees only the manager's requests.
    fn start(
        hub: &Hub,
        cluster: &Cluster,
        judge: impl Fn(&Value) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        let manager = hub.user();
        let webhook = Webhook::start(move |request| match request {
            _ if request["userInfo"]["username"] == *manager => judge(request),
            _ if request["dryRun"] == true => Verdict::Deny("the interceptor is in effect".into()),
            _ => Verdict::Allow,
        })
        .unwrap();
        let mut configuration = webhook.configuration(&cluster.name, &["CREATE", "UPDATE"], &["*/*"]);
        let hook = &mut configuration["webhooks"][0];
        hook["namespaceSelector"] = json!({});
        hook["objectSelector"] = json!({"matchLabels": {"intercepted": cluster.name}});
        hook["rules"][0]["scope"] = json!("*");
        let configuration = create(plane(), &configuration);
        let probe = cluster_object("v1", "Namespace", "probe").labelled("intercepted", &cluster.name);
        eventually("the interceptor is in effect", || {
            plane()
                .client()
                .request("POST", "/api/v1/namespaces?dryRun=All", "application/json", &probe)
                .is_err()
        });
        Self { configuration, _webhook: webhook }
    }
}

impl Drop for Interceptor {
    fn drop(&mut self) {
        self.configuration.delete();
    }
}

#[test]
fn a_cluster_gets_the_finalizer_at_once_and_its_info_when_the_namespace_appears() {
    let hub = Hub::shared();
    let cluster = hub.unborn("a");
    cluster.register();
    cluster.managed.until("has the finalizer", |managed| managed.finalizers() == [FINALIZER]);
    assert_eq!(
        cluster.until_event("Warning", "NamespaceNotFound")["involvedObject"]["kind"],
        "ManagedCluster"
    );
    assert!(!cluster.info.exists());

    cluster.create_namespace();
    assert_eq!(cluster.info.until_present()["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn a_deleted_cluster_loses_its_info_and_only_our_finalizer() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    cluster.managed.edit(json!({"metadata": {"finalizers": ["example.com/a", FINALIZER, "example.com/b"]}}));
    cluster.managed.delete();
    cluster.until_managed(json!({"metadata": {"finalizers": ["example.com/a", "example.com/b"]}}));
    hub.settle();
    assert!(!cluster.info.exists());

    let homeless = hub.unborn("b");
    homeless.register();
    homeless.until_managed(json!({"metadata": {"finalizers": [FINALIZER]}}));
    homeless.managed.delete();
    homeless.managed.until_gone();
}

#[test]
fn a_deleted_info_comes_back_with_what_was_collected() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("n1"));
    let cluster = hub.collected(&remote);
    let before = cluster.until_nodes(&["n1"]);
    cluster.info.delete();
    cluster.info.until("is back", |info| {
        info.uid() != before.uid() && values(info) == values(&before) && shows(info, SYNCED)
    });
}

#[test]
fn a_finalizer_that_is_added_during_our_patch_survives() {
    let hub = Hub::shared();
    let cluster = hub.unborn("a");
    let (managed, raced) = (cluster.managed.clone(), AtomicBool::new(false));
    let _interceptor = Interceptor::start(&hub, &cluster, move |_| {
        if !raced.swap(true, Ordering::SeqCst) {
            managed.hold();
        }
        Verdict::Allow
    });
    create(plane(), &cluster.manifest().labelled("intercepted", &cluster.name));
    let managed =
        cluster.managed.until("has our finalizer", |managed| managed.finalizers().contains(&FINALIZER));
    assert_eq!(managed.finalizers(), ["example.com/hold", FINALIZER]);
}

#[test]
fn a_refused_write_is_an_event_and_is_tried_again() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    let interceptor = Interceptor::start(&hub, &cluster, |_| Verdict::Deny("refused by policy".into()));
    cluster.managed.label("intercepted", &*cluster.name);
    let event = cluster.until_event("Warning", "WriteFailed");
    assert_mentions(event["message"].as_str().unwrap(), &["refused by policy"]);

    drop(interceptor);
    cluster.info.until("has the label", |info| info.label("intercepted").is_some());
}

#[test]
fn a_rival_that_keeps_reverting_is_named_and_not_fought() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    cluster.managed.label("tier", "gold");
    let info = cluster.info.until("has the label", |info| info.label("tier").is_some());
    let rival = Live::new(&plane().client().as_field_manager("rival-operator"), &info);
    let mark = hub.mark();
    let event = eventually("the controller gives way", || {
        rival.label("tier", "tin");
        cluster.events().into_iter().find(|event| event["reason"] == "Contested")
    });
    assert_mentions(event["message"].as_str().unwrap(), &["rival-operator"]);
    assert!(hub.writes(mark).len() <= 15, "{:#?}", hub.writes(mark));
}

#[test]
fn a_confined_release_serves_only_the_clusters_of_its_namespaces() {
    let hub = Hub::alone();
    let remote = Remote::plain(&hub);
    let (outside, inside) = (hub.unborn("outside"), hub.unborn("inside"));
    outside.create_namespace();
    inside.create_namespace();
    hub.reinstall(json!({"watchNamespaces": [inside.name]}));
    for cluster in [&outside, &inside] {
        cluster.register();
        cluster.connect(&remote.access());
    }
    inside.until_state(SYNCED);
    remote.outlast_probes();
    assert!(outside.managed.get().finalizers().is_empty() && !outside.info.exists());
    assert_eq!(remote.network.total_connections(), 1);
}
