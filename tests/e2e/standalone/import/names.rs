//! A name that is taken is reported, never adopted.

use super::*;

#[test]
fn a_managed_cluster_that_was_made_by_hand_is_left_alone_until_it_goes() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    turn.create(&managed_cluster(&it.name).with_spec(json!({})));
    let before = it.managed.until("is tainted", |it| !taints(it).is_empty());
    it.cluster.edit(json!({"metadata": {"labels": {IMPORT: "true", "env": "prod"}}}));
    it.cluster.until_warning("exists and was not imported");
    it.cluster.label(IMPORT, Value::Null);
    settle(&turn);
    assert_eq!(it.managed.get(), before);

    it.cluster.label(IMPORT, "true");
    it.managed.delete();
    it.until_ready();
}

#[test]
fn a_namespace_for_another_purpose_and_somebody_elses_secret_each_stop_the_import() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    let namespace = turn.create(&cluster_object("v1", "Namespace", &it.name));
    settle(&turn);
    it.cluster.label(IMPORT, "true");
    it.cluster.until_warning("exists for another purpose");

    let secret = cluster_object("v1", "Secret", KUBECONFIG_SECRET).in_namespace(&it.name);
    let before = turn.create(&secret.with(json!({"stringData": {"kubeconfig": "theirs"}}))).get();
    it.cluster.until_warning("was not made for this Cluster");
    namespace.label(CLUSTER_NAME, &*it.name);
    settle(&turn);
    assert_eq!(it.secret.get(), before);
    assert!(!it.managed.exists() && !it.binding.exists());

    it.secret.delete();
    it.until_ready();
}

#[test]
fn of_two_clusters_with_one_name_the_second_waits_until_the_first_is_detached() {
    let turn = FLEET.shared();
    let first = Provisioned::imported(&turn, "a");
    let second = Provisioned::named(&turn, Contract::V1Beta2, &turn.name("elsewhere"), &first.name);
    second.cluster.label(IMPORT, "true");
    second.cluster.until_warning(&format!("was imported from Cluster {}", first.home.get().name()));
    assert_eq!(second.network.total_connections(), 0);

    first.cluster.delete();
    second.managed.until_message(IMPORTED, &turn.name("elsewhere"));
    second.until_ready();
}

#[test]
fn a_name_that_cannot_be_a_clusters_namespace_is_refused() {
    let turn = FLEET.shared();
    let dotted = turn.name("a.b");
    for (index, (name, cause)) in [
        (&*dotted, "InvalidName"),
        ("kube-system", "is reserved"),
        (MANAGER_NAMESPACE, "is reserved"),
        ("default", "exists for another purpose"),
    ]
    .into_iter()
    .enumerate()
    {
        let it = Provisioned::named(&turn, Contract::V1Beta2, &turn.name(&format!("home-{index}")), name);
        it.cluster.label(IMPORT, "true");
        it.cluster.until_warning(cause);
        assert!(!it.managed.exists() && !it.secret.exists(), "{name}");
    }
}
