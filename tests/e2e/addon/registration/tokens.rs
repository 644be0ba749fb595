//! The token driver.

use super::*;

/// The ServiceAccount, Role and RoleBinding.
fn infrastructure(addon: &Addon, klusterlet: &Klusterlet) -> [Value; 3] {
    let rbac = |kind| {
        cluster_object(RBAC, kind, &format!("{}-token-role", addon.name)).in_namespace(&addon.cluster("c1"))
    };
    [klusterlet.account(), rbac("Role"), rbac("RoleBinding")]
}

fn ready_message(addon: &Addon, account: &Value) -> String {
    format!("ServiceAccount {}/{} (UID: {}) is ready", addon.cluster("c1"), account.name(), account.uid())
}

#[test]
fn a_klusterlet_gets_tokens_for_its_own_agent_alone_until_the_driver_changes() {
    let addon = Addon::new();
    install(&addon, &["c1", "c2"], &[both_namespaces(&addon)]);
    let (c1, c2) = (Klusterlet::new(&addon, "c1"), Klusterlet::new(&addon, "c2"));
    let (agent, other) = (c1.token(), c2.token());
    assert_eq!(
        message(&addon.on("c1").get(), TOKEN_READY),
        ready_message(&addon, &live(&c1.account()).get())
    );
    assert_eq!(agent.identity().unwrap()["username"], c1.subject(KUBE_SIGNER)["user"]);
    agent.until_reads(&addon.name);
    agent.until_reads(&addon.cluster("c1"));
    assert!(!other.reads(&addon.cluster("c1")));

    let bystander = c1.account().with(json!({"metadata": {"name": "bystander"}}));
    create(&bystander);
    for account in [c2.account(), bystander] {
        assert_eq!(c1.ask_for_token(&account).err().map(|error| error.code), Some(403));
    }

    c1.choose_driver("csr");
    addon.on("c1").until("has no token condition", |add_on| condition(add_on, TOKEN_READY).is_null());
    assert!(infrastructure(&addon, &c1).iter().all(|object| !live(object).exists()));
    c1.certificate(KUBE_SIGNER).until_reads(&addon.cluster("c1"));
}

#[test]
fn an_add_on_with_its_own_controller_gets_an_account_that_is_kept_and_goes_with_it() {
    let addon = Addon::new();
    addon.add_clusters(&["c1"]);
    create(&addon.definition().with_spec(json!({"defaultConfigs": null, "installStrategy": null})));
    create(&addon.by_hand("c1"));
    let klusterlet = Klusterlet::new(&addon, "c1");
    klusterlet.token().identity().unwrap();
    let [account, role, binding] = infrastructure(&addon, &klusterlet).map(|object| live(&object));

    let rules = role.get()["rules"].take();
    role.edit(json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]}));
    role.until("is repaired", |role| role["rules"] == rules);
    account.delete();
    addon.on("c1").until_message(TOKEN_READY, &ready_message(&addon, &account.until_present()));
    assert!(condition(&addon.on("c1").get(), REGISTERED).is_null());

    addon.on("c1").delete();
    for object in [account, role, binding] {
        object.until_gone();
    }
}

#[test]
fn somebody_elses_account_of_the_same_name_gives_no_token_and_gets_no_rights() {
    let addon = Addon::new();
    install(&addon, &["c1"], &[both_namespaces(&addon)]);
    let klusterlet = Klusterlet::new(&addon, "c1");
    let theirs = create(&klusterlet.account());
    let before = (theirs.get(), bindings(&addon, "c1"));

    klusterlet.choose_token();
    let failed = State("TokenInfrastructureReady", "False", "TokenInfrastructureApplyFailed");
    addon.on("c1").until_message(failed, "exists but was not made for this add-on");
    addon.on("c1").until_state(State("RegistrationApplied", "False", "PermissionConfigPending"));
    assert_eq!(klusterlet.ask_for_token(&klusterlet.account()).err().map(|error| error.code), Some(403));
    assert_eq!((theirs.get(), bindings(&addon, "c1")), before);

    theirs.delete();
    klusterlet.token().until_reads(&addon.name);
    addon.on("c1").until_state(REGISTERED);
}

#[test]
fn upstreams_token_objects_are_adopted_without_a_write() {
    let addon = Addon::alone();
    install(&addon, &["c1"], &[kube_client(&[])]);
    let klusterlet = Klusterlet::new(&addon, "c1");
    let agent = klusterlet.token();
    addon.stop_manager();
    let objects = infrastructure(&addon, &klusterlet).map(|object| live(&object));
    // They differ from ours only in having no owner.
    let before = objects.each_ref().map(|object| object.edit(json!({"metadata": {"ownerReferences": null}})));
    addon.restart_manager(&[]);
    addon.settle();
    assert_eq!(objects.each_ref().map(Live::get), before);
    agent.identity().unwrap();

    addon.place("all", &[]);
    objects.iter().for_each(Live::until_gone);
}
