//! When the resource manager's webhooks are called, and when they are not.

use fleetwright_testbed::{Launch, eventually, parse_yaml};
use serde_json::{Value, json};

use super::harness::Extras;
use super::pods::{ALL, HOST, PURPOSE, SECCOMP, SPREAD, TOKEN, account, changed_by, pod, with_host};
use crate::support::release::only_controllers;
use crate::support::*;

#[test]
fn while_the_manager_is_down_its_own_pods_are_admitted_and_others_wait() {
    let mut extras = with_host(Extras::new(&ALL)).run();
    let chart = repository("charts/fleetwright");
    let arguments = ["template", "own", chart.to_str().unwrap(), "--namespace", &extras.namespace];
    let rendered = parse_yaml(&extras.cluster.helm().run(arguments).unwrap()).unwrap();
    let deployment = rendered.iter().find(|object| object["kind"] == "Deployment").unwrap();
    let own = extras.object("v1", "Pod", "own").with(deployment["spec"]["template"].clone());

    extras.stop();

    extras.admit(deployment);
    extras.admit(&own);
    let other = own.labelled("app.kubernetes.io/name", "other");
    assert_mentions(&extras.try_admit(&other).unwrap_err().message, &["failed calling webhook"]);
}

#[test]
fn a_webhook_that_is_turned_off_is_withdrawn_and_kube_system_never_waits_for_one() {
    let mut extras = with_host(Extras::new(&[SECCOMP, HOST, SPREAD]));
    let served = json!([extras.namespace, extras.probing_namespace(), "kube-system"]);
    extras.resume();
    assert_eq!(changed_by(&extras.admit(&pod(&extras))), [SECCOMP, HOST, SPREAD]);

    extras.stop();
    extras.merge_values(json!({"controllers": only_controllers(&[SPREAD])}));
    extras.merge_values(json!({"controllers": {"managed-resource": {"targetNamespaces": served}}}));
    extras.resume();

    let names = Value::from_iter(extras.webhooks().iter().map(|webhook| webhook["name"].clone()));
    assert_eq!(names, json!(["pod-topology-spread-constraints.resources.gardener.cloud"]));
    eventually("only that one is called", || {
        extras.try_admit(&pod(&extras)).is_ok_and(|admitted| changed_by(&admitted) == [SPREAD])
    });
    assert_eq!(changed_by(&extras.admit(&pod(&extras).in_namespace("kube-system"))), [""; 0]);
}

#[test]
fn a_restart_leaves_the_registration_as_it_is() {
    let mut extras = with_host(Extras::new(&ALL)).run();
    let before = extras.configuration().get();

    extras.stop();
    let mark = extras.mark();
    extras.resume();

    assert_eq!(extras.writes(mark), [""; 0]);
    assert_eq!(extras.configuration().get()["webhooks"], before["webhooks"]);
    let terms = |webhook: &Value| {
        json!([webhook["failurePolicy"], webhook["timeoutSeconds"], webhook["matchPolicy"]])
    };
    for webhook in extras.webhooks() {
        let is_optional = webhook["name"] == "kubernetes-service-host.resources.gardener.cloud";
        let expected = if is_optional { json!(["Ignore", 2, "Exact"]) } else { json!(["Fail", 10, "Exact"]) };
        assert_eq!(terms(&webhook), expected);
    }
}

#[test]
fn a_separate_target_calls_the_webhooks_for_its_system_namespaces_until_the_last_is_turned_off() {
    let mut extras = with_host(Extras::with_separate_target(&ALL))
        .set("managed-resource", json!({"managedByLabel": "us"}));
    let ordinary = extras.add_namespace();
    extras.namespace_object(&extras.namespace).label(PURPOSE, "kube-system");
    extras.create(&account(&extras, "web", Some(false)));
    extras.resume();
    let managed = pod(&extras).labelled(MANAGED_BY, "us");

    assert_eq!(changed_by(&extras.admit(&managed)), ALL);
    assert_eq!(changed_by(&extras.admit(&pod(&extras))), [TOKEN, SECCOMP, HOST]);
    assert_eq!(changed_by(&extras.admit(&managed.in_namespace(&ordinary))), [HOST]);
    assert_eq!(changed_by(&super::harness::rehearse(extras.cluster, &managed).unwrap()), [""; 0]);

    extras.stop();
    extras.merge_values(json!({"controllers": only_controllers(&["garbage-collector"])}));
    extras.launch();

    extras.configuration().until_gone();
}

#[test]
fn the_charts_last_job_withdraws_the_webhooks_from_a_separate_target() {
    let mut extras = Extras::with_separate_target(&[SECCOMP]).run();
    let target = json!({"controllers": {"managed-resource": {"targetKubeconfig": {"secretName": "target"}}}});
    let values =
        json!({"controllers": only_controllers(&[SECCOMP]), "webhook": {"url": "https://127.0.0.1"}});
    let jobs = |values: &Value| {
        let (chart, name) = (repository("charts/fleetwright"), extras.release_name());
        let arguments = ["template", name, chart.to_str().unwrap(), "-n", &extras.namespace, "--values=-"];
        let rendered =
            parse_yaml(&extras.cluster.helm().run_with_input(arguments, &values.to_string()).unwrap());
        Vec::from_iter(rendered.unwrap().into_iter().filter(|object| object["kind"] == "Job"))
    };
    assert_eq!(jobs(&values), [Value::Null; 0]);
    let job = jobs(&values.with(target)).remove(0);
    assert_eq!(job["metadata"]["annotations"]["helm.sh/hook"], "post-delete");
    assert_eq!(job["spec"]["template"]["spec"]["volumes"][0]["secret"]["secretName"], "target");
    super::harness::rehearse(extras.cluster, &job).unwrap();
    let on_hub = format!("{}.{}", extras.release_name(), extras.namespace);
    let on_target = format!("{on_hub}.target");
    let [blind, launch] = [&on_hub, &on_target].map(|name| {
        let (groups, resources) = (["admissionregistration.k8s.io"], ["mutatingwebhookconfigurations"]);
        let rule = json!({"apiGroups": groups, "resources": resources, "resourceNames": [name], "verbs": ["get", "delete"]});
        let kubeconfig = user_with(extras.target, name, json!([rule])).kubeconfig().unwrap();
        Launch::bare(BINARY)
            .args(items(&job.container()["args"]).iter().filter_map(Value::as_str))
            .args([format!("--kubeconfig={}", kubeconfig.display()), "--again-after=0s".to_owned()])
    });
    extras.stop();
    let mut refused = blind.spawn().unwrap();
    assert!(!refused.wait().unwrap().success());
    assert_mentions(&refused.log(), &["cannot withdraw", &on_target]);
    assert!(extras.configuration().exists());

    for expected in ["withdrew MutatingWebhookConfiguration", "no webhooks"] {
        let mut command = launch.spawn().unwrap();
        assert!(command.wait().unwrap().success());
        assert_mentions(&command.log(), &[expected]);
        assert!(!extras.configuration().exists());
    }
}
