//! `metrics.secure`: the real binary under the chart's roles, and callers of every kind.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{
    Access, ApiError, AuditMark, Authority, Launch, Manager, Prometheus, eventually, http_get,
};
use serde_json::{Value, json};

use super::release::{Manifest, NAME, Release, text};
use crate::support::{BINARY, Live, Manifest as _, assert_mentions, cluster_object, hub};

const READER: &str = "reader";

/// ServiceAccount `reader` may scrape it.
fn install(release: &Release, metrics: Value) {
    let readers = json!([{"kind": "ServiceAccount", "namespace": release.namespace, "name": READER}]);
    release.install(&json!({
        "crds": {"install": false},
        "watchNamespaces": [release.namespace],
        "metrics": json!({"secure": true, "readers": readers}).with(metrics),
    }));
}

/// Each call gives another token.
fn token_of(release: &Release, account: &str) -> String {
    hub()
        .client()
        .apply(&cluster_object("v1", "ServiceAccount", account).in_namespace(&release.namespace))
        .unwrap();
    let token = hub().kubectl().run(["create", "token", account, "--namespace", &release.namespace]);
    token.unwrap().trim().to_owned()
}

fn get(caller: &Access) -> Result<String, ApiError> {
    caller.client().unwrap().get_text("/metrics")
}

fn code(caller: &Access) -> u16 {
    get(caller).map_or_else(|error| error.code, |_| 200)
}

/// The endpoint of the ServiceMonitor, which cannot be installed without its CRD.
fn endpoint(namespace: &str, monitor: Value) -> Value {
    let metrics = json!({"secure": true, "serviceMonitor": monitor.with(json!({"enabled": true}))});
    let manifest =
        Manifest::try_render(NAME, namespace, &json!({"crds": {"install": false}, "metrics": metrics}));
    manifest.unwrap().only("ServiceMonitor")["spec"]["endpoints"][0].clone()
}

#[test]
fn only_a_token_with_the_right_gets_metrics_and_nobody_does_while_tokens_cannot_be_checked() {
    let (release, authority) = (Release::new(hub()), Authority::new().unwrap());
    let issued = authority.issue_server().unwrap();
    let secret = cluster_object("v1", "Secret", "own").in_namespace(&release.namespace);
    let files = json!({"stringData": {"tls.crt": issued.certificate, "tls.key": issued.key}});
    hub().client().create(&secret.with(files)).unwrap();
    install(&release, json!({"certSecretName": "own"}));
    let manager = release.launch().start().unwrap();
    let address = manager.address("metrics").unwrap();
    let server = hub().admin().via(address).trusting(authority.pem());
    let reader = server.with_token(&token_of(&release, READER));
    let reviews_since = |mark: AuditMark| {
        let user = format!("system:serviceaccount:{}:{NAME}", release.namespace);
        let requests = hub().audit().requests(&user, mark).unwrap();
        requests.iter().filter(|request| request.resource.ends_with("reviews")).count()
    };

    assert_mentions(&eventually("the reader is served", || get(&reader)), &["fleetwright_controller_state"]);
    let mark = hub().audit().mark();
    let tokenless =
        server.with_certificate(hub().authority().issue_client("a", Some("system:masters")).unwrap());
    assert_eq!([&tokenless, &reader, &reader].map(code), [401, 200, 200]);
    assert_eq!(reviews_since(mark), 0);
    assert_eq!(code(&server.with_token("planted-as-a-token")), 401);
    let refusal = get(&server.with_token(&token_of(&release, "other"))).unwrap_err();
    assert!(refusal.code == 403 && refusal.message.contains("may not get /metrics"), "{refusal}");
    assert_eq!(reader.client().unwrap().get_text("/other").unwrap_err().code, 404);
    assert_eq!(http_get(&format!("http://{address}/metrics")).unwrap_err().code, 0);

    let mut guesses = 0..;
    eventually("a crowd of strangers is refused unheard", || {
        let crowd =
            Vec::from_iter(guesses.by_ref().take(40).map(|n| server.with_token(&format!("guess-{n}"))));
        let codes: Vec<_> = std::thread::scope(|scope| {
            let calls = Vec::from_iter(crowd.iter().map(|stranger| scope.spawn(|| code(stranger))));
            calls.into_iter().map(|call| call.join().unwrap()).collect()
        });
        assert!(!codes.contains(&200), "{codes:?}");
        codes.contains(&429)
    });
    assert_eq!(code(&reader), 200);

    let renewed = Authority::new().unwrap();
    let (issued, folder) = (renewed.issue_server().unwrap(), release.mounted("metrics-cert-path"));
    std::fs::write(folder.join("tls.crt"), issued.certificate).unwrap();
    std::fs::write(folder.join("tls.key"), issued.key).unwrap();
    let reader = reader.trusting(renewed.pem());
    eventually("the new certificate is served", || get(&reader));

    let binding = format!("fleetwright:{}:{NAME}:manager:review", release.namespace);
    hub().client().resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding").delete(&binding).unwrap();
    eventually("a reader with a new token is turned away", || {
        code(&reader.with_token(&token_of(&release, READER))) == 503
    });
    assert_mentions(&manager.log(), &["their tokens cannot be checked", "cannot create resource"]);
    assert!(!manager.log().contains("planted-as-a-token"));
}

#[test]
fn prometheus_set_up_as_the_service_monitor_says_scrapes_the_leader_and_the_standby() {
    if Prometheus::program().is_none() {
        return eprintln!("skipped: prometheus is not installed; see scripts/tools");
    }
    let release = Release::new(hub());
    install(&release, json!({}));
    let launch = release.launch();
    let replicas = [launch.start().unwrap(), launch.start().unwrap()];
    let endpoint = endpoint(&release.namespace, json!({}));
    let (tls, ca) = (&endpoint["tlsConfig"], &endpoint["tlsConfig"]["ca"]["secret"]);
    let secret = cluster_object("v1", "Secret", text(&ca["name"])).in_namespace(&release.namespace);
    let secret = Live::new(hub().client(), &secret).until_present();
    let ca = BASE64_STANDARD.decode(text(&secret["data"][text(&ca["key"])])).unwrap();

    let address = |replica: &Manager| replica.address("metrics").unwrap();
    let job = json!({
        "job_name": "testbed",
        "scheme": endpoint["scheme"],
        "metrics_path": endpoint["path"],
        "authorization": {"credentials": token_of(&release, READER)},
        "tls_config": {"server_name": tls["serverName"], "ca_file": hub().scratch().write("ca.crt", ca).unwrap()},
        "static_configs": [{"targets": replicas.each_ref().map(address)}],
    });
    let prometheus = Prometheus::with_job(&job, &[]).unwrap();

    let query =
        "count(leader_election_master_status == 1) == 1 and count(leader_election_master_status == 0) == 1";
    eventually("both are scraped", || !prometheus.query(query).unwrap().is_empty());
}

#[test]
fn the_service_monitor_sends_prometheus_own_token_unless_it_is_given_one() {
    let usual = endpoint("system", json!({}));
    assert_eq!(usual["bearerTokenFile"], "/var/run/secrets/kubernetes.io/serviceaccount/token");

    let own = endpoint("system", json!({"tokenSecretName": "010", "tlsConfig": {"caFile": "/roots"}}));
    let authorization = json!({"credentials": {"name": "010", "key": "token"}});
    let secured =
        json!({"scheme": "https", "authorization": authorization, "tlsConfig": {"caFile": "/roots"}});
    assert_eq!(own, secured.with(json!({"port": "metrics", "path": "/metrics"})));
}

#[test]
fn a_certificate_without_the_guard_or_an_unreadable_one_stops_the_start() {
    for (flag, complaint) in [
        ("--metrics-secure=false", "without --metrics-secure"),
        ("--metrics-secure", "--metrics-cert-path: cannot read"),
    ] {
        let release = Release::new(hub());
        let folder = format!("--metrics-cert-path={}", release.mounted("missing").display());
        let namespaces =
            ["--namespace", "--watch-namespaces"].map(|flag| format!("{flag}={}", release.namespace));
        let launch = Launch::run(BINARY, hub().kubeconfig()).args(namespaces);
        let failure = launch.args(["--controllers=managed-resource", flag, &folder]).start().err().unwrap();
        assert_mentions(&failure.to_string(), &[complaint]);
    }
}
