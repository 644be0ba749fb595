//! What holds a control plane back, and how that shows.

use super::*;

const PAUSED: State = State("Paused", "True", "Paused");
const NOT_PAUSED: State = State("Paused", "False", "NotPaused");

impl Tenant {
    /// Creates the control plane of `cluster`, with the owner that core would give it.
    pub(super) fn adopt(&self, manifest: &Value, cluster: &Live) -> Live {
        self.create(&controlled_by(manifest, &cluster.get()))
    }

    pub(super) fn provisioned(&self, spec: Value) -> Live {
        let cluster = self.create(&self.cluster(NAME).with_spec(spec));
        self.provision(&cluster);
        cluster
    }

    #[track_caller]
    fn assert_nothing_made(&self) {
        self.settle();
        assert_eq!((self.census(), self.list("v1", "Secret").len()), ([0; 3], 0));
    }
}

#[test]
fn nothing_is_made_without_an_owner_while_paused_or_before_the_infrastructure_is_ready() {
    for contract in [Contract::V1Beta1, Contract::V1Beta2] {
        let tenant = Tenant::under(contract);
        tenant.create(&tenant.machine_template(NAME));
        let cluster = tenant.provisioned(json!({}));
        let control_plane = tenant.create(&tenant.control_plane(NAME));
        tenant.assert_nothing_made();

        cluster.edit(json!({"spec": {"paused": true}}));
        tenant.settle();
        control_plane.edit(controlled_by(&json!({}), &cluster.get()));
        control_plane.until_state(PAUSED);
        tenant.assert_nothing_made();

        control_plane.annotate("cluster.x-k8s.io/paused", "");
        tenant.settle();
        cluster.edit(json!({"spec": {"paused": false}}));
        tenant.assert_nothing_made();
        control_plane.assert_state(PAUSED);

        let lacking =
            json!({"infrastructureReady": false, "initialization": {"infrastructureProvisioned": false}});
        cluster.report(lacking);
        tenant.settle();
        control_plane.annotate("cluster.x-k8s.io/paused", Value::Null);
        control_plane.until_state(NOT_PAUSED);
        control_plane.until_message(SCALING_UP, "infrastructure");
        tenant.assert_nothing_made();

        tenant.supply_authorities(NAME);
        tenant.provision(&cluster);
        tenant.until_one_machine();
        assert_eq!(control_plane.get().finalizers(), [FINALIZER]);
    }
}

#[test]
fn the_kubeconfig_and_the_first_machine_wait_for_the_endpoint() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    tenant.create(&tenant.machine_template(NAME));
    let cluster = tenant.provisioned(json!({"controlPlaneEndpoint": null}));
    tenant.adopt(&tenant.control_plane(NAME), &cluster).until_message(SCALING_UP, "ndpoint");
    tenant.settle();
    let kubeconfig = tenant.object("v1", "Secret", &format!("{NAME}-kubeconfig"));
    assert!(tenant.census() == [0; 3] && !kubeconfig.exists());

    cluster.edit(json!({"spec": tenant.cluster(NAME)["spec"]}));
    tenant.until_one_machine();
    kubeconfig.assert_exists();
}

#[test]
fn a_missing_template_is_named_and_holds_back_only_the_making_of_its_machines() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    let cluster = tenant.provisioned(json!({}));
    let reference = json!({"machineTemplate": {"spec": {"infrastructureRef": {"name": "belated"}}}});
    let control_plane = tenant.adopt(&tenant.control_plane(NAME).with_spec(reference), &cluster);
    let waiting = control_plane.until_message(SCALING_UP, "belated");
    assert_mentions(message(&waiting, SCALING_UP), &[TEMPLATE]);
    assert!(shows(&waiting, State("CertificatesAvailable", "True", "Available")));
    control_plane.until_warning("belated");

    let neighbour = tenant.neighbour();
    neighbour.supply_authorities(NAME);
    neighbour.by_hand(NAME);
    neighbour.until_one_machine();
    assert_eq!(tenant.census(), [0; 3]);

    let template = tenant.create(&tenant.machine_template("belated"));
    let machine = tenant.until_one_machine();
    template.until("belongs to the Cluster", |it| {
        it["metadata"]["ownerReferences"][0]["uid"] == cluster.get().uid()
    });

    template.delete();
    control_plane.edit(json!({"spec": {"machineTemplate": {"metadata": {"labels": {"tier": "gold"}}}}}));
    Live::new(tenant.client(), &machine).until("is relabelled", |it| it.label("tier") == Some("gold"));
    control_plane.until("is up to date", |it| {
        it["status"]["observedGeneration"] == 2 && it["status"]["replicas"] == 1 && shows(it, NOT_ROLLING_OUT)
    });
}

#[test]
fn a_server_that_is_not_ours_is_neither_adopted_nor_joined_by_another() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    let foreign = tenant.create(&tenant.machine(NAME, "foreign").labelled(CONTROL_PLANE_LABEL, ""));
    let before = foreign.get();
    tenant.settle();
    let ByHand { control_plane, .. } = tenant.by_hand(NAME);
    control_plane.until_message(SCALING_UP, "foreign");
    tenant.settle();
    assert_eq!(tenant.machines(), [before]);

    foreign.delete();
    assert_ne!(tenant.until_one_machine().name(), "foreign");
}
