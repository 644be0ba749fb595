mod butane;
mod cloud_init;
mod ignition;
mod properties;
mod shell;
mod tools;

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetwright_apply::decode;
use fleetwright_apply::json::{items, text};
use serde_json::{Value, json};

use super::*;

const VERSION: &str = "v1.30.8+rke2r1";
const FORMATS: [&str; 2] = ["cloud-config", "ignition"];

fn file(path: &str, content: impl Into<Vec<u8>>) -> File {
    File::of_root(path, "0644", content)
}

fn in_format(format: &str, mut spec: Value) -> Value {
    spec["agentConfig"]["format"] = format.into();
    spec
}

fn with_config(config: &str) -> Value {
    json!({ "agentConfig": { "additionalUserData": { "config": config } } })
}

fn try_render(spec: &Value, files: &[File]) -> Result<Vec<u8>, String> {
    render(&Node { role: Role::Server, version: VERSION, spec, files: files.to_vec() }).map(|data| data.value)
}

fn rendered(spec: &Value, files: &[File]) -> String {
    String::from_utf8(try_render(spec, files).unwrap()).unwrap()
}

fn refusal(spec: &Value, files: &[File]) -> String {
    try_render(spec, files).map(drop).unwrap_err()
}

/// Either format, as a reader without Jinja sees it.
fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| decode::values(text).unwrap().remove(0))
}

fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

fn fetch(resource: &Value) -> Vec<u8> {
    let (kind, content) = text(&resource["source"]).split_once(',').unwrap();
    let bytes = if kind.ends_with(";base64") {
        STANDARD.decode(content).unwrap()
    } else {
        let mut parts = content.split('%');
        let start = parts.next().unwrap().bytes();
        let unescape =
            |part: &str| [&[u8::from_str_radix(&part[..2], 16).unwrap()], &part.as_bytes()[2..]].concat();
        start.chain(parts.flat_map(unescape)).collect()
    };
    if resource["compression"] == "gzip" { gunzip(&bytes) } else { bytes }
}

fn entry<'a>(document: &'a Value, path: &str) -> &'a Value {
    let mut files = items(&document["write_files"]).iter().chain(items(&document["storage"]["files"]));
    files.rfind(|file| file["path"] == path).unwrap_or(&Value::Null)
}

/// What the machine would write.
fn content(document: &Value, path: &str) -> Vec<u8> {
    let file = entry(document, path);
    match (file["content"].as_str(), text(&file["encoding"])) {
        (None, _) => fetch(&file["contents"]),
        (Some(content), "") => content.into(),
        (Some(content), "base64") => STANDARD.decode(content).unwrap(),
        (Some(content), _) => gunzip(&STANDARD.decode(content).unwrap()),
    }
}

#[test]
fn a_cis_profile_that_the_version_lacks_is_refused_with_a_reason() {
    let why = cis_script("cis-1.6", VERSION).map(drop).unwrap_err();
    assert!(why.contains("cisProfile") && why.contains("before v1.25") && why.contains(VERSION), "{why}");
    for (profile, old, new) in [
        ("cis", false, true),
        ("cis-1.23", false, true),
        ("cis-1.5", true, false),
        ("cis-1.6", true, false),
        ("x", false, false),
    ] {
        assert_eq!(cis_script(profile, "v1.24.17+rke2r1").is_ok(), old, "{profile}");
        assert_eq!(cis_script(profile, "1.25.0-rc1+rke2r1").is_ok(), new, "{profile}");
        assert!(cis_script(profile, "latest").is_err());
    }
}

#[test]
fn content_with_tabs_leading_spaces_or_colons_survives_both_formats() {
    for format in FORMATS {
        for text in
            ["\tall:\n\t\tmake\n", "  indented\nless: so\n", "a: b", "no end", "\n\nends\n\n", "", "\r\n"]
        {
            let document = parsed(&rendered(&in_format(format, json!({})), &[file("/f", text)]));
            assert_eq!(content(&document, "/f"), text.as_bytes(), "{format}");
        }
    }
}

#[test]
fn base64_content_is_decoded_once_and_may_be_wrapped() {
    let wrapped = File { encoding: "base64".into(), ..file("/f", "AP8A\r\n/w==\n") };
    for format in FORMATS {
        let document = parsed(&rendered(&in_format(format, json!({})), std::slice::from_ref(&wrapped)));
        assert_eq!(content(&document, "/f"), [0, 255, 0, 255]);
    }
}

#[test]
fn a_bad_file_is_refused_by_path_and_its_content_is_not_shown() {
    let good = file("/etc/f", "hunter2!");
    for (bad, field) in [
        (File { encoding: "base64".into(), ..good.clone() }, "content"),
        (File { encoding: "gzip".into(), ..good.clone() }, "encoding"),
        (File { encoding: "rot13".into(), ..good.clone() }, "encoding"),
        (File { permissions: "rw-r--r--".into(), ..good.clone() }, "permissions"),
        (File { permissions: "17777".into(), ..good.clone() }, "permissions"),
        (File { path: "/etc/f/".into(), ..good.clone() }, "path"),
    ] {
        for format in FORMATS {
            let why = refusal(&in_format(format, json!({})), std::slice::from_ref(&bad));
            assert!(why.contains("/etc/f") && why.contains(field) && !why.contains("hunter2"), "{why}");
        }
    }
}

#[test]
fn an_ntp_server_cannot_add_a_line() {
    for format in FORMATS {
        let spec = json!({ "agentConfig": { "ntp": { "servers": ["a.example", "b.example\nallow all"] } } });
        assert!(refusal(&in_format(format, spec), &[]).contains("ntp.servers[1]"));
    }
}

#[test]
fn gzip_output_decompresses_to_the_plain_output() {
    let files = [file("/f", "text\n")];
    for format in FORMATS {
        let spec = in_format(format, json!({ "gzipUserData": true }));
        let data = render(&Node { role: Role::Server, version: VERSION, spec: &spec, files: files.to_vec() })
            .unwrap();
        let plain = match format {
            "ignition" => {
                fetch(&parsed(str::from_utf8(&data.value).unwrap())["ignition"]["config"]["replace"])
            }
            _ => gunzip(&data.value),
        };
        assert_eq!(data.format, format);
        assert_eq!(plain, try_render(&in_format(format, json!({})), &files).unwrap());
    }
}

#[test]
fn the_same_input_gives_the_same_bytes_whatever_the_order_of_its_keys() {
    let one = "storage: {links: [{path: /a, target: b}]}\npasswd: {users: [{name: a, uid: 7}]}";
    let other = "passwd: {users: [{uid: 7, name: a}]}\nstorage: {links: [{target: b, path: /a}]}";
    let files: Vec<_> = (0..20).map(|n| file(&format!("/f{n}"), "x")).collect();
    for format in FORMATS {
        let [one, other] = [one, other].map(|config| {
            let mut spec = in_format(format, with_config(config));
            spec["gzipUserData"] = true.into();
            try_render(&spec, &files).unwrap()
        });
        assert_eq!(one, other);
    }
    assert_eq!(gzip(b"x").unwrap()[4..8], [0; 4], "the header holds a time");
}

#[test]
fn what_no_secret_can_hold_is_refused_until_it_is_compressed() {
    let files = [file("/f", "x".repeat(1 << 20))];
    assert!(refusal(&json!({}), &files).contains("gzipUserData"));
    assert!(try_render(&json!({ "gzipUserData": true }), &files).is_ok());
}

#[test]
fn line_ends_marks_and_comments_in_additional_user_data_change_nothing() {
    let clean = "storage:\n  files:\n    - path: /a\n      contents:\n        inline: |\n          one\n          two\n";
    for format in FORMATS {
        let wanted = rendered(&in_format(format, with_config(clean)), &[]);
        for variant in [
            clean.replace('\n', "\r\n"),
            format!("\u{feff}{clean}"),
            format!("\u{feff}---\r\n{clean}...\n"),
            format!("## template: jinja\n#cloud-config\n\n{}", clean.replace("/a", "/a # {{ why")),
            format!("# title\n---\n{clean}---\n"),
        ] {
            assert_eq!(rendered(&in_format(format, with_config(&variant)), &[]), wanted, "{variant:?}");
        }
    }
}

#[test]
fn broken_additional_user_data_is_refused_by_field() {
    for format in FORMATS {
        for (config, cause) in [
            ("a: hunter2\n\tb: c", "line 2"),
            ("- hunter2", "mapping"),
            ("a: hunter2\n---\nb: c", "several"),
            ("a: !!binary /w==", "!!binary"),
        ] {
            let why = refusal(&in_format(format, with_config(config)), &[]);
            assert!(why.starts_with(USER_CONFIG) && why.contains(cause) && !why.contains("hunter2"), "{why}");
        }
    }
}
