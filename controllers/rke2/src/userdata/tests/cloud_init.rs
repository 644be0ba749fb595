use super::*;

#[test]
fn the_document_has_its_header_and_sections_in_order() {
    let spec = json!({ "agentConfig": {
        "ntp": { "servers": ["a.example"] },
        "additionalUserData": { "data": { "users": "\n- name: a\n", "disk_setup": "\n  sdb:\n    layout: true\n  " } },
    } });
    let text = rendered(&spec, &[File::of_root("/f", "640", "x\n")]);
    let top: Vec<_> = text.lines().filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(
        top,
        ["## template: jinja", "#cloud-config", "write_files:", "ntp:", "disk_setup:", "users:", "runcmd:"]
    );
    let document = parsed(&text);
    assert_eq!(
        document["write_files"],
        json!([{ "path": "/f", "owner": "root:root", "permissions": "0640", "content": "x\n" }])
    );
    assert_eq!(document["ntp"], json!({ "enabled": true, "servers": ["a.example"] }));
    assert_eq!(document["disk_setup"], json!({ "sdb": { "layout": true } }));
}

#[test]
fn user_data_with_runcmd_and_users_keeps_only_users() {
    let data = json!({ "runcmd": "[theirs]", "write_files": "[theirs]", "ntp": "{pools: [theirs]}", "users": "[a]" });
    for spec in [
        with_config("runcmd: [theirs]\nwrite_files: [theirs]\nntp: {pools: [theirs]}\nusers: [a]"),
        json!({ "agentConfig": { "additionalUserData": { "data": data } } }),
    ] {
        let text = rendered(&spec, &[]);
        assert!(!text.contains("theirs"), "{text}");
        assert_eq!(parsed(&text)["users"], json!(["a"]));
        assert!(text.contains("systemctl start"));
    }
}

#[test]
fn a_template_in_a_kubelet_argument_appears_verbatim() {
    for tag in ["{{ ds.meta_data.uuid }}", r#"{{ ds.meta_data["instance-id"] | replace('\\', "") }}"#] {
        let config = json!({ "kubelet-arg": [format!("provider-id={}://{tag}", "long ".repeat(40)), tag] });
        let text = rendered(&json!({}), &[file("/config.yaml", yaml(&config))]);
        assert_eq!(text.matches(tag).count(), 2, "{text}");
        assert_eq!(parsed(str::from_utf8(&content(&parsed(&text), "/config.yaml")).unwrap()), config);
    }
}

#[test]
fn an_unquoted_template_in_additional_user_data_is_kept() {
    let config = "hostname: {{ v1.local_hostname }}\nfqdn: {{ ds['a: b'] }}.example\nusers: [{{ a }}, 1]";
    let wanted = json!(["{{ v1.local_hostname }}", "{{ ds['a: b'] }}.example", ["{{ a }}", 1]]);
    let document = parsed(&rendered(&with_config(config), &[]));
    assert_eq!(json!([document["hostname"], document["fqdn"], document["users"]]), wanted);
}

#[test]
fn bare_values_keep_the_type_that_cloud_init_would_give_them() {
    let text = rendered(&with_config("a: [y, yes, 1e3, 1.0, 0644, 089, '7']\nn: 1"), &[]);
    assert!(
        text.ends_with(
            "a:\n  - \"y\"\n  - true\n  - \"1e3\"\n  - 1.0\n  - 420\n  - \"089\"\n  - \"7\"\n\"n\": 1\n"
        ),
        "{text}"
    );
}

#[test]
fn a_broken_data_value_is_refused_by_its_key() {
    let spec = json!({ "agentConfig": { "additionalUserData": { "data": { "users": "[a" } } } });
    assert!(refusal(&spec, &[]).contains("data[\"users\"]"));
}

#[test]
fn our_own_text_and_what_only_looks_like_a_template_are_hidden_from_jinja() {
    let lookalikes =
        ["echo ${#list[@]}\n", "{{ range .Items }}\n{{ end }}\n", "printf '{%s}'", "a{{b", "{{}}"];
    let mut files: Vec<_> = lookalikes.iter().map(|text| file("/f", *text)).collect();
    files.push(cis_script("cis", VERSION).unwrap());
    let agent = json!({ "cisProfile": "cis", "airGappedChecksum": "{{ a }}" });
    let text = rendered(&json!({ "agentConfig": agent, "preRKE2Commands": lookalikes }), &files);
    assert!(!["{{", "{%", "{#"].iter().any(|opening| text.contains(opening)), "{text}");
    assert_eq!(items(&parsed(&text)["runcmd"])[..lookalikes.len()], lookalikes);
}

#[test]
fn gzip_bytes_travel_as_base64() {
    let files = [File { encoding: "gzip".into(), ..file("/f", gzip(b"text").unwrap()) }];
    assert_eq!(content(&parsed(&rendered(&json!({}), &files)), "/f"), b"text");
}

#[test]
fn yaml_is_sorted_and_quotes_what_an_old_reader_would_retype() {
    let value = json!({ "z": ["on", "0644", "1:20", "2026-01-01", "~", "a b", ""], "a": { "c": {}, "b": [] }, "m": 1e21 });
    let lines = [
        "a:",
        "  b: []",
        "  c: {}",
        "m: 1.0e+21",
        "z:",
        r#"  - "on""#,
        r#"  - "0644""#,
        r#"  - "1:20""#,
        r#"  - "2026-01-01""#,
        r#"  - "~""#,
        "  - a b",
        r#"  - """#,
    ];
    assert_eq!(yaml(&value).lines().collect::<Vec<_>>(), lines);
}

#[test]
fn a_short_text_cannot_expand_without_bound() {
    let repeated = |anchored: &str, times| format!("\n- &a {anchored}\n- [{}]", "*a,".repeat(times));
    let many_keys: Value = (0..5).map(|n| (format!("k{n}"), repeated(&"x".repeat(5000), 3000))).collect();
    let tags = repeated(&format!("{{{{ {} }}}}", "x".repeat(2000)).repeat(10), 4000);
    let lines = format!("[&a \"{}\", {}]", "x\\n".repeat(1000), "*a,".repeat(400));
    let indented = format!("{}{lines}{}", "[".repeat(95), "]".repeat(95));
    for data in [many_keys, json!({ "k": tags }), json!({ "k": indented })] {
        let why = refusal(&json!({ "agentConfig": { "additionalUserData": { "data": data } } }), &[]);
        assert!(why.contains("expands to more than 64 MiB"), "{why}");
    }
}

#[test]
fn cloud_init_renders_templates_and_leaves_the_rest() {
    let Some(cloud_init) = tools::CloudInit::find() else { return };
    let cases = [
        ("{{ id }}", "i-1"),
        ("{{\u{a0}id\u{a0}}}", "i-1"),
        ("  {{ quotes }}\n\tend\n", "  it's \"q\": \\ #\n\tend\n"),
        ("{{ map[\"a\"] ~ '}}' }}\r\n", "b}}\r\n"),
        ("n=${#list[@]} id={{ map[\"a\"] }}\n", "n=${#list[@]} id=b\n"),
        ("{% if id == \"i-1\" %}\n  yes\n{% else %}\nno\n{% endif %}\n", "  yes\n"),
        ("{% for n in [1, 2] -%}\n  {{ n }}\n{% endfor %}", "1\n2\n"),
        ("{% raw %}{{ .Go }} ${#a} \"{{ id }}{% endraw %} {{ id }}", "{{ .Go }} ${#a} \"{{ id }} i-1"),
        ("a {# it's a comment #}\nb\n  {{- id -}}\n", "a bi-1"),
        ("{{ if .Go }}\n{{ end }}\n", "{{ if .Go }}\n{{ end }}\n"),
    ];
    let arguments =
        ["{{ id }}", "p{#w{{", "{% if id == \"i-1\" %}a{% endif %}", "{% if id %}b{% endif %}", "end"];
    let mut files: Vec<_> =
        cases.iter().enumerate().map(|(n, (text, _))| file(&format!("/{n}"), *text)).collect();
    files.push(file("/config.yaml", yaml(&json!({ "kubelet-arg": arguments }))));
    files.push(file("/quotes.yaml", yaml(&json!(["{{ quotes }}", "{#"]))));
    let mut spec = with_config("hostname: {{ id }}\nusers:\n- name: a\n  sudo: ALL=(ALL) NOPASSWD:ALL");
    spec["preRKE2Commands"] = cases.iter().map(|(text, _)| *text).collect();
    spec["agentConfig"]["ntp"] = json!({ "servers": ["a.example"] });
    spec["agentConfig"]["airGappedChecksum"] = "0123".into();

    let document = cloud_init.read(&rendered(&spec, &files));
    for (n, (_, wanted)) in cases.iter().enumerate() {
        assert_eq!(entry(&document, &format!("/{n}"))["content"], *wanted);
        assert_eq!(document["runcmd"][n], *wanted);
    }
    let config = parsed(text(&entry(&document, "/config.yaml")["content"]));
    assert_eq!(config["kubelet-arg"], json!(["i-1", "p{#w{{", "a", "b", "end"]));
    assert_eq!(parsed(text(&entry(&document, "/quotes.yaml")["content"])), json!(["it's \"q\": \\ #", "{#"]));
    assert_eq!(document["hostname"], "i-1");
}
