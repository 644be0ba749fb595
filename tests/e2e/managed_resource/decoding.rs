//! From the bytes in Secrets to objects.

use serde_json::{Value, json};

use crate::support::*;

/// Five lines of block YAML.
fn yaml_config_map(site: &Site, name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: {}\n", site.namespace)
}

#[test]
fn a_json_stream_without_namespaces_lands_in_default() {
    let site = Site::start();
    let bundle = site.bundle("app");
    bundle.write_text(concat!(
        r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}"#,
        r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}"#,
    ));

    let status = bundle.submit().until_applied()["status"].take();

    assert_eq!(
        status["secretsDataChecksum"],
        "773b1c710c7183db53dd22f99912b1eac84b5de3e2bd05eeba67bf74e4367c65"
    );
    for (index, name) in ["a", "b"].into_iter().enumerate() {
        assert!(site.live(&site.config_map(name).in_namespace("default")).exists());
        assert!(!site.live(&site.config_map(name)).exists());
        assert_eq!(status["resources"][index]["namespace"], "default");
    }
}

#[test]
fn a_bundle_without_objects_is_applied_and_healthy() {
    let site = Site::start();
    let only_comments = site.bundle("comments");
    only_comments.write_text("# nothing\n---\n\n--- # still nothing\n");
    let no_secrets = site.bundle("no-secrets").spec(json!({"secretRefs": []}));

    for bundle in [only_comments.submit(), no_secrets.submit()] {
        bundle.until_applied();
        assert_eq!(bundle.checksum(), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
        assert!(bundle.inventory().is_empty());
        bundle.until_state(HEALTHY);
        bundle.until_state(ROLLED_OUT);
    }
}

#[test]
fn a_missing_secret_prunes_nothing_and_the_bundle_recovers_when_it_is_back() {
    let site = Site::start();
    let map = site.config_map("settings");
    let bundle = site.deploy(&[&map]);
    let before = site.live(&map).get();

    bundle.secret().delete();
    assert_mentions(&bundle.until_said(not_applied("CannotReadSecret")), &["app"]);
    site.settle();
    assert_eq!(site.live(&map).get(), before);
    assert_eq!(bundle.inventory(), ["ConfigMap/settings"]);

    bundle.update(&[&map.holding("recovered")]);
    assert_eq!(site.live(&map).value(), "recovered");
    assert_eq!(site.live(&map).get().uid(), before.uid());
}

#[test]
fn a_bundle_created_before_its_secret_waits_for_it() {
    let site = Site::start();
    let bundle = site.bundle("app").submit();
    bundle.until_state(not_applied("CannotReadSecret"));
    assert_eq!(bundle.until_event("CannotReadSecret")["type"], "Warning");

    bundle.update(&[&site.config_map("settings")]);

    assert!(site.live(&site.config_map("settings")).exists());
}

#[test]
fn a_leading_zero_is_octal_and_yes_is_true() {
    let site = Site::start();
    let bundle = site.bundle("app");
    bundle.write_text(&format!(
        "apiVersion: v1
kind: Pod
metadata: {{name: web, namespace: {}}}
spec:
  hostNetwork: yes
  enableServiceLinks: off
  containers: [{{name: main, image: app}}]
  volumes:
    - name: settings
      configMap:
        name: settings
        defaultMode: 0644
    - name: keys
      secret:
        secretName: keys
        defaultMode: 0400
",
        site.namespace
    ));

    bundle.submit().until_applied();

    let spec = site.live(&site.pod("web", "web")).get()["spec"].take();
    assert_eq!(spec["volumes"][0]["configMap"]["defaultMode"], 420);
    assert_eq!(spec["volumes"][1]["secret"]["defaultMode"], 256);
    assert_eq!((&spec["hostNetwork"], &spec["enableServiceLinks"]), (&json!(true), &json!(false)));
}

#[test]
fn yaml_gives_the_same_object_as_it_does_through_kubectl() {
    let site = Site::start();
    site.cluster.install_crd(&site.widget_crd()).unwrap();
    let widget = |name: &str| {
        format!(
            "apiVersion: {0}.example.com/v1
kind: Widget
metadata: {{name: {name}, namespace: {0}}}
spec:
  booleans: [y, N, On, OFF, 'yes', True]
  numbers: [0o17, 017, 0x1F, 0b11, 1_000, 1e3, 1.50, +12, 08]
  strings: [2001-01-01, 1:30, 1.2.3, '007', =]
  base: &base {{a: 1, b: 2}}
  merged: {{<<: *base, b: 3}}
  1: a number as key
  on: a boolean as key
  folded: >-
    one
    two
  literal: |
    ---
    not a separator
",
            site.namespace
        )
    };
    site.cluster
        .kubectl()
        .run_with_input(["create", "--validate=false", "-f", "-"], &widget("theirs"))
        .unwrap();
    let bundle = site.bundle("app");
    bundle.write_text(&widget("ours"));

    bundle.submit().until_applied();

    let spec = |name| site.live(&site.widget(name)).get()["spec"].take();
    assert_eq!(spec("ours"), spec("theirs"));
}

#[test]
fn the_last_manifest_of_an_object_wins_in_the_order_of_secrets_keys_and_documents() {
    let site = Site::start();
    let [by_secret, by_key, by_document] =
        ["by-secret", "by-key", "by-document"].map(|name| site.config_map(name));
    let bundle = site.bundle("app").spec(json!({"secretRefs": [{"name": "z"}, {"name": "a"}]}));
    bundle.write_secret("z", &[("z", stream(&[&by_secret.holding("first")]).as_bytes())]);
    bundle.write_secret(
        "a",
        &[
            ("Z", stream(&[&by_key.holding("first"), &by_secret.holding("last")]).as_bytes()),
            ("a", stream(&[&by_key.holding("last")]).as_bytes()),
            ("b", stream(&[&by_document.holding("first"), &by_document.holding("last")]).as_bytes()),
        ],
    );

    bundle.submit().until_applied();
    site.settle();

    for map in [by_secret, by_key, by_document] {
        assert_eq!(site.live(&map).value(), "last", "{}", map.name());
    }
}

#[test]
fn a_key_ending_in_br_is_decompressed_and_checksummed_as_stored() {
    let site = Site::start();
    let compressed = brotli(stream(&[&site.config_map("one"), &site.config_map("two")]).as_bytes());
    let bundle = site.bundle("app");
    bundle.write_secret("app", &[("data.yaml.br", &compressed)]);

    let bundle = bundle.submit();
    bundle.until_applied();

    assert_eq!(site.live(&site.config_map("two")).value(), "original");
    assert_eq!(bundle.checksum(), sha256(compressed.repeat(2)));
}

#[test]
fn a_list_is_expanded_and_each_item_counts_in_the_checksum() {
    let site = Site::start();
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": [site.config_map("one"), site.secret("two")]});

    let bundle = site.deploy(&[&list]);

    assert!(site.live(&site.secret("two")).exists());
    assert_eq!(bundle.inventory(), ["ConfigMap/one", "Secret/two"]);
    assert_eq!(bundle.checksum(), sha256(stream(&[&list]).repeat(2)));
}

#[test]
fn a_decoding_error_names_secret_key_document_and_line_but_no_value() {
    let site = Site::start();
    let bundle = site.bundle("app").spec(json!({"secretRefs": [{"name": "payload"}]}));
    let [one, two, three] = ["one", "two", "three"].map(|name| yaml_config_map(&site, name));
    let text = format!("{one}---\n{two}---\n{three}data:\n  password: hunter2: swordfish\n");
    bundle.write_secret("payload", &[("broken.yaml", text.as_bytes())]);

    let bundle = bundle.submit();

    let message = bundle.until_said(DECODING_FAILED);
    assert_mentions(&message, &["payload", "broken.yaml", "document 3", "line 19"]);
    let published = format!("{message}{}{}", bundle.until_event("DecodingFailed"), site.manager().log());
    assert!(!published.contains("hunter2") && !published.contains("swordfish"), "{published}");
}

#[test]
fn with_a_decoding_error_the_rest_is_applied_and_nothing_is_pruned() {
    let site = Site::start();
    let [broken, changed, dropped] = ["broken", "changed", "dropped"].map(|name| site.config_map(name));
    let bundle = site.deploy(&[&broken, &changed, &dropped]);
    let changed = changed.holding("new");

    bundle.write_text(&format!("{}data: [\n{}", yaml_config_map(&site, "broken"), stream(&[&changed])));

    bundle.until_state(DECODING_FAILED);
    site.live(&changed).until_value("new");
    site.settle();
    assert!(site.live(&broken).exists() && site.live(&dropped).exists());
    assert_eq!(bundle.inventory(), ["ConfigMap/broken", "ConfigMap/changed", "ConfigMap/dropped"]);

    bundle.update(&[&broken, &changed]);
    assert!(site.live(&broken).exists() && !site.live(&dropped).exists());
}

#[test]
fn input_that_is_no_manifest_fails_decoding_and_prunes_nothing() {
    let site = Site::start();
    let aliases: String = (1..12)
        .map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(10)))
        .collect();
    let header = yaml_config_map(&site, "other");
    let whole = brotli(stream(&site.ten_objects().iter().collect::<Vec<_>>()).as_bytes());
    let inputs: [(&str, Vec<u8>); 10] = [
        ("malformed.json", br#"{"apiVersion": "planted-in-json", "kind": planted-as-a-word]"#.into()),
        ("truncated.json", br#"{"apiVersion": "v1", "kind": "#.into()),
        ("scalar.yaml", b"planted-in-a-scalar".into()),
        ("sequence.yaml", b"- one\n- planted-in-a-list\n".into()),
        ("kindless.yaml", b"apiVersion: v1\nmetadata: {name: other}\nnote: planted-in-a-field\n".into()),
        ("binary", vec![0xff, 0xfe, 0xfd, 0x00, 0x80]),
        ("uncompressed.br", header.clone().into()),
        ("truncated.br", whole[..whole.len() / 2].into()),
        ("nested.yaml", format!("{header}data: {}{}", "[".repeat(50_000), "]".repeat(50_000)).into()),
        ("aliases.yaml", format!("{header}l0: &l0 text\n{aliases}").into()),
    ];

    for (index, (key, input)) in inputs.iter().enumerate() {
        let name = format!("bundle-{index}");
        let map = site.config_map(&name);
        let bundle = site.bundle(&name).deploy(&[&map]);

        bundle.write_secret(&name, &[(key, input)]);

        assert_mentions(&bundle.until_said(DECODING_FAILED), &[key]);
        assert!(site.live(&map).exists(), "{key}");
    }
}

#[test]
fn a_key_that_decompresses_beyond_the_limit_fails_decoding() {
    let site = Site::start();
    let bundle = site.bundle("app");
    bundle.write_secret("app", &[("data.yaml.br", &compressed_blank_lines(1024))]);

    assert_mentions(&bundle.submit().until_said(DECODING_FAILED), &["data.yaml.br"]);
}

/// Compresses one mebibyte and repeats the result, which is far quicker than compressing them all.
fn compressed_blank_lines(mebibytes: usize) -> Vec<u8> {
    use std::io::Write;

    let mut writer = brotli::CompressorWriter::new(Vec::new(), 4096, 1, 22);
    let mut flushed_length = || {
        writer.write_all(&[b'\n'; 1 << 20]).unwrap();
        writer.flush().unwrap();
        writer.get_ref().len()
    };
    let (first, second) = (flushed_length(), flushed_length());
    let whole = writer.into_inner();
    [&whole[..first], &whole[first..second].repeat(mebibytes - 1), &whole[second..]].concat()
}

#[test]
fn fields_that_no_compiled_type_knows_reach_the_api_server() {
    let site = Site::start();
    let unknown = json!({"fromTheFuture": {"enabled": true}});
    site.cluster.install_crd(&site.widget_crd()).unwrap();
    // Newer than the oldest Kubernetes that we compile against.
    let rule = json!({"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}});
    let recent = json!({"hostnameOverride": "web", "containers": [{"name": "main", "image": "app", "restartPolicyRules": [rule]}]});
    let sent = site.observe("CREATE", &["deployments"]);

    site.deploy(&[&site.widget("one").with_spec(unknown), &site.deployment("web").with_pod_spec(recent)]);

    assert_eq!(site.live(&site.widget("one")).get()["spec"]["fromTheFuture"]["enabled"], true);
    let deployment: Value = sent.first_request_for("web")["object"].take();
    assert_eq!(deployment["spec"]["template"]["spec"]["hostnameOverride"], "web");
    assert_eq!(deployment.container()["restartPolicyRules"], json!([rule]));
}
