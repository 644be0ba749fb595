//! What cannot be read, or written, takes no cluster away.

use fleetwright_testbed::Verdict;

use super::*;
use crate::support::Interceptor;

#[test]
fn an_unsupported_field_or_a_broken_set_freezes_the_decisions() {
    let team = Team::start();
    let cluster = team.cluster("a", json!({"tier": "gold"}));
    let placement = team.placement("web", requiring(labelled("tier", "gold")));
    placement.until_state(SATISFIED);
    let before = team.decision("web-decision-1").get();

    let spread = json!({"spreadConstraints": [{"topologyKey": "zone", "topologyKeyType": "Label"}]});
    placement.edit(json!({"spec": {"spreadPolicy": spread}}));
    placement.until_message(MISCONFIGURED, "spec.spreadPolicy");
    placement.until_warning("spec.spreadPolicy");
    cluster.label("tier", "tin");

    let odd = json!({"matchExpressions": [{"key": "a", "operator": "Near"}]});
    team.set
        .edit(json!({"spec": {"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": odd}}}));
    team.set.until_state(State("ClusterSetEmpty", "Unknown", "Misconfigured"));
    placement.edit(json!({"spec": {"spreadPolicy": null}}));
    placement.until_message(MISCONFIGURED, &format!("ManagedClusterSet {}", team.namespace));

    team.binding.edit(json!({"spec": {"clusterSet": "other"}}));
    team.binding.until_state(State("Bound", "False", "Misconfigured"));
    team.set.edit(json!({"spec": {"clusterSelector": null}}));
    let frozen = placement.until_message(MISCONFIGURED, "ManagedClusterSetBinding");
    team.settle();
    assert_eq!(team.decision("web-decision-1").get(), before);
    assert_eq!(frozen["status"]["numberOfSelectedClusters"], 1);

    team.binding.edit(json!({"spec": {"clusterSet": team.namespace}}));
    team.until_selection("web", "");
}

#[test]
fn a_cluster_that_cannot_be_read_stays_selected() {
    let team = Team::start();
    let cluster = team.cluster("a", json!({}));
    let placement = team.placement("web", json!({}));
    placement.until_state(SATISFIED);

    // As a newer CRD would have allowed.
    let odd = cluster.get().with_spec(json!({"taints": [{"key": "gpu", "effect": "Evict"}]}));
    let key = format!("cluster.open-cluster-management.io/managedclusters/{}", odd.name());
    team.hub.plant(&key, &odd.with(json!({"metadata": {"resourceVersion": null}}))).unwrap();
    placement.until_message(State("UnreadableClusters", "True", "UnreadableClusters"), odd.name());
    team.cluster("b", json!({}));
    team.placement("late", json!({}));
    team.until_selection("late", "b");
    team.until_selection("web", "a b");
}

#[test]
fn a_refused_write_is_reported_and_stops_the_removals_behind_it() {
    let team = Team::start();
    let [_, b] = ["a", "b"].map(|name| team.cluster(name, json!({})));
    let placement = team.placement("web", grouped(&["early"]));
    team.assert_selection("web", "a b");
    let deny = |_: &Value| Verdict::Deny("refused by policy".into());
    let policy =
        Interceptor::start(team.hub.client(), &team.namespace, &["CREATE"], &["placementdecisions"], deny);

    b.label("ring", "early");
    placement.until_message(unsatisfied("NotAllDecisionsScheduled"), "refused by policy");
    placement.until_warning("web-decision-2");
    assert_eq!(team.selection("web"), "a b");

    policy.lift();
    placement.until_state(SATISFIED);
    assert_eq!(team.selection("web"), "early: b | a");
}

#[test]
fn nothing_is_decided_while_the_clusters_cannot_be_listed() {
    let team = Team::on(FLEET.alone());
    team.cluster("a", json!({}));
    team.placement("web", json!({}));
    team.assert_selection("web", "a");
    team.stop(CONTROLLER);

    // Another account, with all of the chart's rights but those to clusters and sets.
    let (user, rbac) = (team.name("blind"), "rbac.authorization.k8s.io/v1");
    let grant = |kind: &str, role: &str| {
        let role = format!("fleetwright:{MANAGER_NAMESPACE}:{CONTROLLER}:{role}");
        let binding = cluster_object(rbac, &format!("{kind}Binding"), &format!("{user}-{role}"));
        let grant =
            json!({"roleRef": {"kind": kind, "name": role}, "subjects": [{"kind": "User", "name": user}]});
        team.create(&binding.in_namespace(MANAGER_NAMESPACE).with(grant));
    };
    grant("Role", "manager:certificate");
    grant("ClusterRole", "manager");
    grant("ClusterRole", CONTROLLER);
    let access = team.hub.user(&user, None).unwrap();
    eventually("the roles are in effect", || {
        let client = access.client().unwrap();
        let certificate = client.resource("v1", "Secret").within(MANAGER_NAMESPACE);
        certificate.get(&format!("{CONTROLLER}-webhook-tls"))?;
        client.resource(PLACEMENT_API, "Placement").list()
    });
    let kubeconfig = access.kubeconfig().unwrap();
    let flags = [format!("--kubeconfig={}", kubeconfig.display()), "--leader-elect=false".to_owned()];
    let launch = team.manager(CONTROLLER).launch().clone().args(flags);
    *team.manager(CONTROLLER) = launch.start().unwrap();

    eventually("passes are put off", || {
        let metrics = team.manager(CONTROLLER).metrics().unwrap();
        metrics.sum("workqueue_retries_total", &[("controller", CONTROLLER)]) > Some(0.0)
    });
    assert_mentions(&team.manager(CONTROLLER).probe("/readyz?verbose").unwrap().1, &["waiting", "forbidden"]);
    team.cluster("b", json!({}));
    assert_eq!(team.selection("web"), "a");
    grant("ClusterRole", &format!("{CONTROLLER}:clusters"));
    team.until_selection("web", "a b");
    let requests = team.hub.audit().requests(&user, AuditMark::default()).unwrap();
    let is_ours =
        |it: &&AuditedRequest| it.is_write() && it.name == "web-decision-1" && it.namespace == team.namespace;
    assert_eq!(requests.iter().filter(is_ours).count(), 1);
}

#[test]
fn a_crd_that_takes_its_objects_with_it_drops_no_cluster() {
    static SPOILT: LazyLock<Fleet> = LazyLock::new(|| Fleet::start(&[CONTROLLER], json!({}), |_| ()));
    let team = Team::on(SPOILT.shared());
    team.cluster("a", json!({}));
    team.placement("web", json!({}));
    team.assert_selection("web", "a");
    // Keeps the CRD from going at once, which would stop the controller.
    bind(&team, &team.name("other")).1.hold();

    let crd = "managedclustersetbindings.cluster.open-cluster-management.io";
    team.live(&cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", crd)).delete();
    eventually("the manager refuses", || {
        team.manager(CONTROLLER).log().contains(&format!("{crd} was deleted"))
    });
    assert_eq!(team.selection("web"), "a");
}

#[test]
fn a_restart_keeps_an_unreachable_cluster_and_writes_nothing() {
    let team = Team::on(FLEET.alone());
    let [_, b] = ["a", "b"].map(|name| team.cluster(name, json!({})));
    team.placement("web", grouped(&["early"]));
    team.placement("unsatisfied", json!({"numberOfClusters": 3}));
    team.placement("misconfigured", json!({"sortBy": "Score"})).until_state(MISCONFIGURED);
    team.settle();

    let mark = team.mark();
    taints::taint(&b, taints::UNREACHABLE, "NoSelect", 0);
    team.restart(CONTROLLER, &[]);
    team.assert_no_writes_since(mark);
    assert_eq!([team.selection("web"), team.selection("unsatisfied")], ["a b"; 2]);
}
