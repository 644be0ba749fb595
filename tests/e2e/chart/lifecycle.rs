//! Install, upgrade, roll back and uninstall.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::{Compression, write::GzEncoder};
use fleetwright_testbed::{Scratch, eventually, parse_yaml};
use serde_json::{Value, json};

use super::release::{CHART, NAME, Release, items};
use crate::support::{
    MANAGED_RESOURCE_CRD, RESOURCES_API, bare_cluster, fresh_namespace, hub, repository, unique_name,
};

fn live_crd(release: &Release) -> Option<Value> {
    let crds = release.cluster.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    crds.find(MANAGED_RESOURCE_CRD).unwrap()
}

fn create_managed_resource(release: &Release) -> Value {
    let object = json!({
        "apiVersion": RESOURCES_API,
        "kind": "ManagedResource",
        "metadata": {"namespace": release.namespace, "name": "kept"},
        "spec": {"secretRefs": []},
    });
    eventually("ManagedResources are served", || release.cluster.client().create(&object))
}

#[track_caller]
fn assert_survives(release: &Release, object: &Value) {
    let live = release.live(object).unwrap_or_else(|| panic!("{} is gone", object["metadata"]["name"]));
    assert_eq!(live["metadata"]["uid"], object["metadata"]["uid"]);
    assert_eq!(live["metadata"]["deletionTimestamp"], Value::Null);
}

/// A copy of the chart whose CRD has one more short name.
fn chart_with_short_name(folder: &Path, short_name: &str) -> PathBuf {
    let chart = folder.join("chart");
    assert!(Command::new("cp").arg("-R").arg(repository(CHART)).arg(&chart).status().unwrap().success());
    let file = chart.join("files/crds/resources/resources.gardener.cloud_managedresources.yaml");
    let mut crd = parse_yaml(&std::fs::read_to_string(&file).unwrap()).unwrap().remove(0);
    crd["spec"]["names"]["shortNames"].as_array_mut().unwrap().push(short_name.into());
    std::fs::write(file, crd.to_string()).unwrap();
    chart
}

#[test]
fn an_upgrade_changes_the_crd_and_a_rollback_changes_it_back() {
    let cluster = bare_cluster();
    let release = Release::installed(cluster.get(), &json!({}));
    let bundle = create_managed_resource(&release);
    let specs = || {
        let deployment = release.live(release.manifest().only("Deployment")).unwrap();
        (live_crd(&release).unwrap()["spec"].take(), deployment["spec"].clone())
    };
    let before = specs();

    let folder = Scratch::new().unwrap();
    release
        .deploy("upgrade", &chart_with_short_name(folder.path(), "next"), &json!({"replicas": 3}))
        .unwrap();
    let (crd, deployment) = specs();
    assert!(items(&crd["names"]["shortNames"]).contains(&json!("next")));
    assert_eq!(deployment["replicas"], 3);

    release.helm(&["rollback", NAME, "1"]);
    assert_eq!(specs(), before);
    assert_survives(&release, &bundle);
}

#[test]
fn uninstalling_keeps_only_the_crd_and_its_objects_and_a_reinstall_adopts_them() {
    let cluster = bare_cluster();
    let release = Release::installed(cluster.get(), &json!({}));
    let (bundle, crd) = (create_managed_resource(&release), live_crd(&release).unwrap());
    let manifest = release.manifest();
    let live = || manifest.0.iter().filter(|object| release.live(object).is_some()).collect::<Vec<_>>();
    assert_eq!(live().len(), manifest.0.len());

    release.helm(&["uninstall", NAME]);
    eventually("only the CRD is left", || live() == manifest.all("CustomResourceDefinition"));
    assert_survives(&release, &crd);
    assert_survives(&release, &bundle);

    release.install(&json!({}));
    assert_eq!(live().len(), manifest.0.len());
    assert_survives(&release, &crd);
    assert_survives(&release, &bundle);
}

#[test]
fn disabling_a_controller_removes_its_roles_but_keeps_its_crd() {
    let cluster = bare_cluster();
    let release = Release::installed(cluster.get(), &json!({}));
    let (bundle, crd) = (create_managed_resource(&release), live_crd(&release).unwrap());
    let roles = (cluster.get().client().resource("rbac.authorization.k8s.io/v1", "ClusterRole"))
        .labelled("app.kubernetes.io/component=managed-resource");
    let role = format!("fleetwright:{}:{NAME}:managed-resource", release.namespace);
    roles.get(&role).unwrap();

    let controllers = json!({"managed-resource": {"enabled": false}, "garbage-collector": {"enabled": true}});
    release.deploy("upgrade", &repository(CHART), &json!({"controllers": controllers})).unwrap();

    eventually("the role is gone", || roles.find(&role).unwrap().is_none());
    assert_survives(&release, &crd);
    assert_survives(&release, &bundle);
}

#[test]
fn a_release_that_installs_no_crds_says_how_to_get_them() {
    let cluster = bare_cluster();
    let release = Release::installed(cluster.get(), &json!({"crds": {"install": false}}));

    assert_eq!(live_crd(&release), None);
    assert!(
        release.helm(&["get", "notes", NAME]).contains("fleetwright crds --controllers managed-resource")
    );
}

#[test]
fn a_release_with_every_crd_fills_under_half_of_the_secret_that_helm_keeps_it_in() {
    let (namespace, chart) = (fresh_namespace(hub()), repository(CHART));
    let arguments = ["install", NAME, chart.to_str().unwrap(), "--namespace", &namespace];
    let record = hub().helm().run([&arguments[..], &["--dry-run=client", "--output=json"]].concat()).unwrap();

    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(record.as_bytes()).unwrap();
    let size = packed.finish().unwrap().len() * 4 / 3;
    assert!(record.contains("rke2controlplanetemplates") && size < 512 << 10, "{size} bytes in base64");
}

#[test]
fn two_releases_with_one_name_share_no_object() {
    let watched = unique_name();
    hub().create_namespace(&watched).unwrap();
    let values = json!({"crds": {"install": false}, "watchNamespaces": [watched]});
    let [first, second] = [(); 2].map(|()| Release::installed(hub(), &values));
    let objects: Vec<_> = second.manifest().0.iter().map(|object| second.live(object).unwrap()).collect();

    first.helm(&["uninstall", NAME]);

    objects.iter().for_each(|object| assert_survives(&second, object));
}

#[test]
fn the_pod_passes_the_restricted_pod_security_standard() {
    let release = Release { cluster: hub(), namespace: unique_name(), name: NAME };
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    let metadata = json!({"name": release.namespace, "labels": labels});
    hub().client().create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).unwrap();
    release.install(&json!({
        "crds": {"install": false},
        "controllers": {"managed-resource": {"targetKubeconfig": {"secretName": "target"}}},
    }));
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": release.namespace, "name": "manager"},
        "spec": release.manifest().pod()["spec"],
    });

    hub().client().create(&pod).unwrap();

    pod["metadata"]["name"] = json!("unrestricted");
    pod["spec"]["containers"][0]["securityContext"] = json!({});
    assert!(hub().client().create(&pod).unwrap_err().message.contains("violates PodSecurity"));
}

#[test]
fn the_common_values_reach_the_pod_on_a_real_server() {
    let requirement = json!({"key": "pool", "operator": "In", "values": ["hub"]});
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [requirement]}]});
    let values = json!({
        "crds": {"install": false},
        "image": {"repository": "registry.example/fleetwright", "tag": "1.10"},
        "imagePullSecrets": [{"name": "pull"}],
        "priorityClassName": "system-cluster-critical",
        "nodeSelector": {"spot": "no"},
        "tolerations": [{"key": "hub", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "resources": {"limits": {"memory": "1Gi"}},
        "podLabels": {"team": "010", "app.kubernetes.io/name": "breaks-the-selector"},
        "podAnnotations": {"note": "a: b\n---\n{{ c }}"},
        "proxy": {"httpsProxy": "http://proxy.example:3128", "noProxy": "*"},
        "extraEnv": [{"name": "TZ", "value": "UTC"}],
        "extraArgs": ["--extra=$(TZ)"],
        "extraVolumes": [{"name": "roots", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "roots", "mountPath": "/roots"}],
    });
    let release = Release::installed(hub(), &values);

    let deployment = release.live(release.manifest().only("Deployment")).unwrap();
    let pod = &deployment["spec"]["template"];
    let container = &pod["spec"]["containers"][0];
    for field in ["imagePullSecrets", "priorityClassName", "nodeSelector", "tolerations", "affinity"] {
        assert_eq!(pod["spec"][field], values[field]);
    }
    assert_eq!(pod["metadata"]["labels"]["team"], "010");
    assert_eq!(pod["metadata"]["annotations"], values["podAnnotations"]);
    assert_eq!(pod["spec"]["volumes"], values["extraVolumes"]);
    assert_eq!(container["volumeMounts"], values["extraVolumeMounts"]);
    assert_eq!(container["image"], "registry.example/fleetwright:1.10");
    assert_eq!(container["resources"]["limits"], values["resources"]["limits"]);
    assert_eq!(items(&container["args"]).last().unwrap(), "--extra=$(TZ)");
    let environment = json!([
        {"name": "HTTPS_PROXY", "value": "http://proxy.example:3128"},
        {"name": "NO_PROXY", "value": "*"},
        {"name": "TZ", "value": "UTC"},
    ]);
    assert_eq!(container["env"], environment);
}
