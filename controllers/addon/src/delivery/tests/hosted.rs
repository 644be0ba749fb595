use super::*;

const HOSTING: &str = "h/addon-a-deploy-hosting-c1-0";
const CLEANUP: &str = "addon.open-cluster-management.io/hosting-manifests-cleanup";

fn hosted() -> Hub {
    let at = |manifest, location| annotated(manifest, names::LOCATION, location);
    let manifests = [
        at(deployment("d"), "hosting"),
        config_map("m", ""),
        at(config_map("n", ""), "none"),
        at(hook(), "hosting"),
    ];
    Hub { hosting: Some(("h", true)), ..Hub::new(manifests) }
}

#[test]
fn manifests_go_where_their_location_says() {
    let mut hub = hosted().installed();
    assert_eq!([hub.names(DEPLOY), hub.names(HOSTING)], [["m"], ["d"]]);
    assert_eq!(hub.works[HOSTING]["metadata"]["labels"][names::CLUSTER_LABEL], "c1");
    assert_eq!(hub.works[HOSTING]["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(hub.finalizers, [CLEANUP, "addon.open-cluster-management.io/hosting-addon-pre-delete"]);
    assert_eq!(hub.says("HostingClusterValidity"), "True HostingClusterValid");
    assert_eq!(hub.says("HostingManifestApplied"), "True AddonManifestApplied");
    assert_eq!(hub.plan().works, Works::Ready);
    hub.report(HOSTING, "True", json!({"Replicas": 1}));
    hub.pass();
    assert_eq!(hub.says("Available"), "False ProbeUnavailable");

    hub.edit([annotated(deployment("d"), names::LOCATION, "elsewhere")]);
    assert_eq!(hub.pass(), NO_WRITES);
    assert!(hub.message("ManifestApplied").contains("use managed, hosting or none"));
}

#[test]
fn an_unknown_hosting_cluster_gets_no_works() {
    let mut hub = Hub { hosting: Some(("h", false)), ..hosted() };
    assert_eq!(hub.pass(), ["create c1/addon-a-deploy-0"]);
    assert_eq!(hub.says("HostingClusterValidity"), "False HostingClusterInvalid");
    assert!(hub.finalizers.is_empty());
}

#[test]
fn hosting_works_follow_the_annotation() {
    let mut hub = Hub { hosting: Some(("g", true)), ..hosted().installed() };
    assert_eq!(hub.pass(), ["create g/addon-a-deploy-hosting-c1-0", "delete h/addon-a-deploy-hosting-c1-0"]);
    hub.hosting = None;
    assert_eq!(hub.pass(), ["update c1/addon-a-deploy-0", "delete g/addon-a-deploy-hosting-c1-0"]);
    assert_eq!(hub.finalizers, [CLEANUP, names::HOOK]);
    hub.pass();
    assert_eq!(hub.finalizers, [names::HOOK]);
    assert_eq!([hub.says("HostingClusterValidity"), hub.says("HostingManifestApplied")], ["", ""]);
}

#[test]
fn hosting_works_outlast_the_hook_and_the_finalizer_outlasts_them() {
    let hooks = "h/addon-a-pre-delete-hosting-c1";
    for gate in [Gate::Admitted, Gate::Held] {
        let mut hub = Hub { is_deleted: true, gate, ..hosted().installed() };
        assert_eq!(hub.pass(), [format!("create {hooks}")]);
        hub.report(hooks, "True", json!({"JobComplete": "True"}));
        assert_eq!(hub.pass(), [format!("delete {HOSTING}"), format!("delete {hooks}")]);
        assert_eq!(hub.finalizers, [CLEANUP]);
        assert_eq!(hub.pass(), NO_WRITES);
        assert!(hub.finalizers.is_empty());
    }
}

#[test]
fn only_the_hosting_works_of_a_vanished_add_on_are_deleted() {
    let plan = plan::decide_gone(&Key::new("c1", "a"), &hosted().installed().cached());
    assert!(matches!(&plan.steps[..], [Step::Delete(work)] if work.key.to_string() == HOSTING));
}
