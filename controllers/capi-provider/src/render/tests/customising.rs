use super::*;

fn customised(spec: Value) -> Value {
    Case::new(spec).objects(&[DEPLOYMENT]).remove(0)
}

#[test]
fn every_manager_field_becomes_its_flag_in_the_operators_order() {
    let deployment = customised(json!({
        "deployment": {"containers": [{"name": "manager", "args": {"--webhook-port": "1", "--own": "x"}}]},
        "manager": {
            "additionalArgs": {"--extra": "e"}, "cacheNamespace": "c", "profilerAddress": ":6060", "verbosity": 4,
            "controller": {"groupKindConcurrency": {"AWSMachine": 3}, "recoverPanic": true}, "gracefulShutDown": "1s",
            "featureGates": {"B": false, "C": true}, "maxConcurrentReconciles": 5, "syncPeriod": "1m0.5s",
            "health": {"healthProbeBindAddress": ":1", "livenessEndpointName": "l", "readinessEndpointName": "r"},
            "metrics": {"bindAddress": ":2", "diagnosticsAddress": ":3", "insecureDiagnostics": true},
            "webhook": {"host": "h", "port": 9, "certDir": "/d"},
            "leaderElection": {
                "leaderElect": true, "resourceNamespace": "n", "resourceName": "l",
                "leaseDuration": "1m", "renewDeadline": "400ms", "retryPeriod": "2s",
            },
        },
    }));
    let expected = "--leader-elect --v=4 --feature-gates=A2=true,A=false,B=false,C=true --own=x --webhook-port=9 \
        --awsmachine-concurrency=3 --max-concurrent-reconciles=5 --namespace=c --health-addr=:1 \
        --metrics-bind-addr=:2 --diagnostics-address=:3 --webhook-host=h --webhook-cert-dir=/d \
        --profiler-address=:6060 --leader-elect=true --leader-election-id=n/l --leader-elect-lease-duration=60s \
        --leader-elect-retry-period=2s --insecure-diagnostics=true --sync-period=61s --extra=e";
    let manager = &pod(&deployment)["containers"][1];
    assert_eq!(manager["args"], expected.split(' ').collect::<Value>());
    assert_eq!(manager["livenessProbe"]["httpGet"]["path"], "/l");
    assert_eq!(manager["readinessProbe"], json!({"exec": {"command": ["ready"]}}));
}

#[test]
fn fields_at_their_defaults_leave_the_pod_template_as_it_was_shipped() {
    let shipped = parse(DEPLOYMENT, "", &Variables::new()).unwrap().remove(0);
    let manager = json!({
        "verbosity": 1, "featureGates": {}, "maxConcurrentReconciles": 0, "syncPeriod": "0s",
        "metrics": {"insecureDiagnostics": false}, "health": {}, "webhook": {},
    });
    let deployment = json!({"serviceAccountName": "", "containers": [{"name": "proxy"}]});
    assert_eq!(customised(json!({"manager": manager, "deployment": deployment}))["spec"], shipped["spec"]);
}

#[test]
fn deployment_fields_replace_and_a_variable_that_is_set_again_moves_to_the_end() {
    let replaced = json!({
        "nodeSelector": {"a": "b"}, "tolerations": [], "affinity": {"nodeAffinity": {}},
        "serviceAccountName": "s", "imagePullSecrets": [{"name": "p"}],
    });
    let mut wishes = replaced.clone();
    wishes["replicas"] = 0.into();
    wishes["containers"] = json!([{
        "name": "manager", "imageUrl": "i", "command": ["c"], "resources": {"limits": {"cpu": "1"}},
        "env": [{"name": "A", "value": "3"}],
    }]);
    let deployment = customised(json!({"deployment": wishes}));
    assert_eq!(deployment["spec"]["replicas"], 0);
    for (field, value) in replaced.as_object().unwrap() {
        assert_eq!(&pod(&deployment)[field], value);
    }
    let manager = &pod(&deployment)["containers"][1];
    assert_eq!(
        json!([manager["image"], manager["command"], manager["resources"], manager["env"]]),
        json!(["i", ["c"], {"limits": {"cpu": "1"}}, [{"name": "B", "value": "2"}, {"name": "A", "value": "3"}]])
    );
}

#[test]
fn among_several_deployments_each_takes_only_its_own_settings() {
    let other =
        |name| object("apps/v1", "Deployment", name, "spec: {template: {spec: {containers: [name: c]}}}");
    let case = Case::new(json!({
        "manager": {"verbosity": 2},
        "additionalDeployments": {"aso": {"manager": {"verbosity": 3}, "deployment": {"replicas": 2}}},
    }));
    let args = |deployment: &Value| pod(deployment)["containers"][0]["args"].clone();
    let objects = case.objects(&[&other("capz-controller-manager"), &other("aso"), &other("third")]);
    assert_eq!(objects.iter().map(args).collect::<Value>(), json!([["--v=2"], ["--v=3"], null]));
    assert_eq!(objects[1]["spec"]["replicas"], 2);
    assert_eq!(args(&case.objects(&[&other("aso")])[0]), json!(["--v=2"]), "a sole one is the provider's");
}

#[test]
fn a_setting_that_cannot_be_met_names_its_field() {
    for (spec, part) in [
        (json!({"deployment": {"containers": [{"name": "init"}]}}), "has no container \"init\""),
        (json!({"manager": {"additionalArgs": {"--v": "2"}}}), "spec.manager.additionalArgs: \"--v\""),
        (json!({"manager": {"syncPeriod": "soon"}}), "spec.manager.syncPeriod"),
    ] {
        Case::new(spec).fails(&[DEPLOYMENT], "ComponentsCustomizationError", part);
    }
}
