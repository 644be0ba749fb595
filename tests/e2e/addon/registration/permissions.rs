//! The RoleBindings for `hubPermissions`.

use super::*;

fn agent(addon: &Addon, cluster: &str) -> Agent {
    Klusterlet::new(addon, cluster).certificate(KUBE_SIGNER)
}

#[test]
fn two_clusters_share_a_namespace_and_neither_gains_the_others() {
    let addon = Addon::new();
    install(&addon, &["c1", "c2"], &[both_namespaces(&addon)]);
    let (c1, c2) = (agent(&addon, "c1"), agent(&addon, "c2"));
    for (agent, own) in [(&c1, "c1"), (&c2, "c2")] {
        agent.until_reads(&addon.name);
        agent.until_reads(&addon.cluster(own));
    }
    assert!(!c1.reads(&addon.cluster("c2")) && !c2.reads(&addon.cluster("c1")));

    addon.place("all", &["c2"]);
    c1.until_barred_from(&addon.name);
    c1.until_barred_from(&addon.cluster("c1"));
    assert_eq!(bindings(&addon, "c1"), [Value::Null; 0]);
    assert!(c2.reads(&addon.name));
}

#[test]
fn a_subject_that_a_cluster_claims_in_its_status_gets_no_rights() {
    let addon = Addon::new();
    install(&addon, &["c1"], &[both_namespaces(&addon)]);
    let klusterlet = Klusterlet::new(&addon, "c1");
    let (registered, before) = (klusterlet.subject(KUBE_SIGNER), bindings(&addon, "c1"));
    let claimed = json!({"user": "somebody", "groups": ["everybody"]});

    klusterlet.report(json!({"driver": "csr", "subject": claimed}));
    eventually("the subject is restored", || klusterlet.subject(KUBE_SIGNER) == registered);
    assert_eq!(addon.on("c1").get()["status"]["registrations"][0]["kubeClient"]["driver"], "csr");
    assert_eq!(bindings(&addon, "c1"), before);

    klusterlet.report(json!({"driver": "token", "subject": claimed}));
    addon.on("c1").until_state(TOKEN_READY);
    assert_eq!(klusterlet.subject(KUBE_SIGNER), claimed);
    let account = json!([{"kind": "ServiceAccount", "namespace": addon.cluster("c1"), "name": klusterlet.account().name()}]);
    assert_eq!(
        bindings(&addon, "c1").iter().map(|binding| &binding["subjects"]).collect::<Vec<_>>(),
        [&account; 2]
    );
}

#[test]
fn edited_and_deleted_bindings_are_repaired_and_keep_what_others_added() {
    let addon = Addon::new();
    install(&addon, &["c1"], &[both_namespaces(&addon)]);
    let [edited, deleted] = <[Value; 2]>::try_from(bindings(&addon, "c1")).unwrap();
    let edit = json!({"metadata": {"annotations": {"example.com/note": "kept"}}, "subjects": [role_ref("User", "x")]});
    live(&edited).edit(edit);
    live(&deleted).delete();

    let repaired = live(&edited).until("is repaired", |binding| binding["subjects"] == edited["subjects"]);
    assert_eq!(repaired.annotation("example.com/note"), Some("kept"));
    live(&deleted).until("is back", |binding| binding["subjects"] == deleted["subjects"]);
}

#[test]
fn rights_follow_the_template_as_the_rollout_reaches_each_cluster() {
    let addon = Addon::new();
    install(&addon, &["c1", "c2"], &[kube_client(&[shared_namespace(&addon)])]);
    addon.roll_by(json!({"type": "Progressive", "progressive": {"maxConcurrency": 1}}));
    let (c1, c2) = (agent(&addon, "c1"), agent(&addon, "c2"));

    // With the same manifests, a cluster would have nothing to wait for.
    let template = addon.template(&[config_map("settings", "new")]);
    live(&template)
        .edit(template.with_spec(json!({"registration": [kube_client(&[own_namespace(&addon)])]})));
    c1.until_reads(&addon.cluster("c1"));
    c1.until_barred_from(&addon.name);
    addon.settle();
    assert!(c2.reads(&addon.name) && !c2.reads(&addon.cluster("c2")));

    addon.complete("c1");
    c2.until_reads(&addon.cluster("c2"));
    c2.until_barred_from(&addon.name);
}

#[test]
fn a_faulty_or_missing_template_takes_no_rights_away() {
    let addon = Addon::new();
    install(&addon, &["c1"], &[both_namespaces(&addon)]);
    let before = bindings(&addon, "c1");

    let nameless = json!({"type": "CurrentCluster", "currentCluster": {"clusterRoleName": ""}});
    register(&addon, &[kube_client(&[nameless])]);
    addon.on("c1").until_message(NOT_PERMITTED, "hubPermissions[0] needs currentCluster.clusterRoleName");
    live(&addon.template(&[])).delete();
    addon.on("c1").until_state(NOT_DELIVERED);
    addon.settle();
    assert_eq!(bindings(&addon, "c1"), before);
}

#[test]
fn somebody_elses_binding_of_the_same_name_is_reported_and_left_alone() {
    let addon = Addon::new();
    prepare(&addon, &["c1"], &[both_namespaces(&addon)]);
    let name = format!("fleetwright:addon:{0}:{1}:clusterrole:{0}", addon.name, addon.cluster("c1"));
    let content =
        json!({"roleRef": role_ref("ClusterRole", &addon.name), "subjects": [role_ref("User", "x")]});
    let theirs = create(&cluster_object(RBAC, "RoleBinding", &name).in_namespace(&addon.name).with(content));
    let before = theirs.get();

    create(&addon.definition());
    addon.on("c1").until_message(NOT_PERMITTED, &format!("{name} exists but was not made for this add-on"));
    assert_eq!(theirs.get(), before);
    assert_eq!(bindings(&addon, "c1").len(), 1);

    theirs.delete();
    addon.on("c1").until_state(REGISTERED);
    assert_eq!(bindings(&addon, "c1").len(), 2);
}

#[test]
fn rights_last_until_the_add_on_is_gone_even_if_that_happens_while_the_manager_is_down() {
    let addon = Addon::alone();
    install(&addon, &["c1"], &[both_namespaces(&addon)]);
    let agent = Klusterlet::new(&addon, "c1").token();
    addon.on("c1").hold();
    addon.place("all", &[]);
    addon.on("c1").until("is being deleted", Value::is_terminating);
    addon.settle();
    assert!(agent.reads(&addon.name) && agent.reads(&addon.cluster("c1")));

    addon.stop_manager();
    addon.on("c1").let_go();
    addon.on("c1").until_gone();
    addon.restart_manager(&[]);
    eventually("the bindings are gone", || bindings(&addon, "c1").is_empty());
}

#[test]
fn upstreams_binding_for_one_cluster_is_replaced_and_its_shared_one_stays() {
    let addon = Addon::new();
    install(&addon, &["c1", "c2"], &[both_namespaces(&addon)]);
    let name = format!("open-cluster-management:{}:clusterrole:agent", addon.name);
    let upstreams = cluster_object(RBAC, "RoleBinding", &name).with(json!({
        "metadata": {"labels": {ADDON_LABEL: addon.name, "open-cluster-management.io/addon-template-name": ""}},
        "roleRef": role_ref("ClusterRole", &addon.name),
        "subjects": [role_ref("Group", &format!("{SYSTEM}:addon:{}", addon.name))],
    }));
    let owner = addon.on("c1").get();
    let owner = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": addon.name, "uid": owner.uid()});
    let shared = create(&upstreams.in_namespace(&addon.name));
    let owned =
        upstreams.in_namespace(&addon.cluster("c1")).with(json!({"metadata": {"ownerReferences": [owner]}}));

    create(&owned).until_gone();
    agent(&addon, "c2").until_barred_from(&addon.cluster("c1"));
    agent(&addon, "c1").until_reads(&addon.cluster("c1"));
    addon.settle();
    shared.assert_exists();
}

#[test]
fn a_template_that_a_cluster_names_in_its_status_grants_nothing() {
    let addon = Addon::new();
    install(&addon, &["c1"], &[kube_client(&[own_namespace(&addon)])]);
    let other = addon.neighbour();
    install(&other, &["c1"], &[both_namespaces(&other)]);
    let claim = json!({"configReferences": other.on("c1").get()["status"]["configReferences"]});
    let before = bindings(&addon, "c1");

    // In the last two of these states, no plan corrects the status.
    let states: [fn(&Addon); 3] = [
        |_| (),
        |addon| live(&addon.placement("all")).delete(),
        |addon| {
            addon.on("c1").hold();
            addon.on("c1").delete();
        },
    ];
    for (index, enter) in states.iter().enumerate() {
        enter(&addon);
        addon.settle();
        set_status(&addon.on("c1").get(), claim.clone());
        addon.settle();
        assert_eq!(bindings(&addon, "c1"), before, "state {index}");
    }
}
