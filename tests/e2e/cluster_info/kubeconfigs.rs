//! What the Secret may hold.

use fleetwright_testbed::Proxy;

use super::harness::*;

const TOKEN: &str = "s3cr3t-t0k3n";

fn kubeconfig(remote: &Remote) -> Value {
    serde_json::from_str(&remote.access().kubeconfig_text()).unwrap()
}

fn with(config: &Value, section: &str, fields: Value) -> Value {
    let mut config = config.clone();
    let entry = &mut config[format!("{section}s")][0][section];
    *entry = entry.with(fields);
    config
}

#[test]
fn programs_files_and_plain_http_are_refused_by_name() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("n1"));
    let cluster = hub.collected(&remote);
    let good = cluster.until_nodes(&["n1"]);
    let connections = remote.network.total_connections();
    let config = kubeconfig(&remote);
    let file = remote.plane.scratch().write("ca.crt", remote.plane.authority().pem()).unwrap();
    let trace = remote.plane.scratch().path().join("ran");
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [trace]});

    for (section, field, value, cause) in [
        ("user", "exec", exec, "exec"),
        ("user", "auth-provider", json!({"name": "oidc", "config": {}}), "auth-provider"),
        ("user", "tokenFile", json!(file), "tokenFile"),
        ("user", "client-certificate", json!(file), "client-certificate"),
        ("user", "client-key", json!(file), "client-key"),
        ("cluster", "certificate-authority", json!(file), "certificate-authority"),
        ("cluster", "server", json!(format!("http://{}", remote.network.address())), "https"),
    ] {
        cluster.store_kubeconfig(with(&config, section, json!({field: value})).to_string());
        assert_eq!(values(&cluster.until_failure(&[cause])), values(&good));
        remote.until_connections(0);
    }
    assert!(!trace.exists());
    assert_eq!(remote.network.total_connections(), connections);
    cluster.connect(&remote.access());
    cluster.until_state(SYNCED);
}

#[test]
fn a_broken_kubeconfig_is_a_failure_that_never_shows_the_credential() {
    let hub = Hub::alone();
    hub.restart_manager(&["--log-level=debug"]);
    let remote = Remote::plain(&hub);
    let config = with(&kubeconfig(&remote), "user", json!({"token": TOKEN}));
    let user = |fields| with(&config, "user", fields).to_string().into_bytes();
    let at = |server: String| with(&config, "cluster", json!({"server": server})).to_string().into_bytes();
    let texts = [
        user(json!({})),
        user(json!({"token": format!("{TOKEN}\n\u{1}")})),
        user(json!({"token": {"nested": TOKEN}})),
        user(json!({"client-certificate-data": TOKEN, "client-key-data": TOKEN})),
        user(json!({"client-certificate-data": base64(TOKEN), "client-key-data": base64(TOKEN)})),
        user(json!({"exec": {"command": "true", "args": [TOKEN]}})),
        at(format!("http://admin:{TOKEN}@{}", remote.network.address())),
        at(format!("https://admin:{TOKEN}@{}", remote.network.address())),
        config.with(json!({"users": TOKEN})).to_string().into_bytes(),
        config.with(json!({"current-context": "missing"})).to_string().into_bytes(),
        format!("users:\n- user:\n    token: \"{TOKEN}\n  name: [").into_bytes(),
        TOKEN.into(),
        [TOKEN.as_bytes(), &[0xff, 0xfe, 0]].concat(),
        Vec::new(),
    ];
    let clusters: Vec<_> = (0..texts.len()).map(|index| hub.cluster(&index.to_string())).collect();
    clusters.iter().zip(texts).for_each(|(cluster, text)| cluster.store_kubeconfig(text));
    let keyless = hub.cluster("keyless");
    create(plane(), &secret(&keyless.name, KUBECONFIG_SECRET, "value", TOKEN));
    keyless.until_failure(&["kubeconfig"]);

    let mut shown = String::new();
    for cluster in clusters.iter().chain([&keyless]) {
        shown += &format!("{}\n", cluster.until_state(NOT_SYNCED));
        shown += &format!("{}\n", cluster.until_event("Warning", "SyncFailed"));
    }
    shown += &manager().log();
    shown += &manager().metrics().unwrap().text;
    let leaks: Vec<_> =
        shown.lines().filter(|line| line.contains(TOKEN) || line.contains(&base64(TOKEN))).collect();
    assert_eq!(leaks, [""; 0]);
}

#[test]
fn a_kubeconfig_from_windows_with_one_unselected_context_works() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let config = kubeconfig(&remote);
    let (server, token) = (&config["clusters"][0]["cluster"], &config["users"][0]["user"]["token"]);
    let lines = [
        "\u{feff}apiVersion: v1".into(),
        "kind: Config".into(),
        "preferences: {}".into(),
        "clusters:\n- name: c\n  cluster:".into(),
        format!("    server: {}/", server["server"].as_str().unwrap()),
        format!("    certificate-authority-data: {}", server["certificate-authority-data"].as_str().unwrap()),
        format!("users:\n- name: u\n  user:\n    token: {}", token.as_str().unwrap()),
        "contexts:\n- name: only\n  context:\n    cluster: c\n    user: u\n".into(),
    ];
    let cluster = hub.cluster("a");
    cluster.store_kubeconfig(lines.join("\n").replace('\n', "\r\n"));
    cluster.until_state(SYNCED);
}

#[test]
fn a_cluster_is_reached_through_the_proxy_that_its_kubeconfig_names() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let tunnel = Proxy::tunnel(remote.plane.admin().server).unwrap();
    let config =
        with(&kubeconfig(&remote), "cluster", json!({"proxy-url": format!("http://{}", tunnel.address())}));
    let cluster = hub.cluster("a");
    cluster.store_kubeconfig(config.to_string());
    cluster.until_state(SYNCED);
    remote.add(&node("n1"));
    cluster.until_nodes(&["n1"]);
    assert_eq!(remote.network.total_connections(), 0);
}
