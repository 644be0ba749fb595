//! Harnesses for `fuzz/`.

use fleetwright_apply::{decode, json};
use fleetwright_runtime::fuzzing::{Harness, utf8};
use serde_json::{Value, json};

use super::{
    Node, Role, check_butane,
    jinja::{self, Piece},
    render, yaml,
};

pub(crate) const HARNESSES: &[Harness] = &[JINJA, BUTANE, CLOUD_CONFIG, WRITER];

const JINJA: Harness = Harness {
    name: "jinja",
    seeds: &[b"a {{- m['}}'] -}} ${#b} {% raw %}{{ .Go }}{% endraw %}\n{# c #}\r\n{% if (x) +%}"],
    check: |input| {
        let text = utf8(input)?;
        let mut pieces = jinja::pieces(text);
        let joined = |pieces: &[Piece]| -> String {
            pieces.iter().map(|(Piece::Text(text) | Piece::Tag(text))| *text).collect()
        };
        assert_eq!(joined(&pieces), text);
        assert!(pieces.iter().enumerate().all(|(n, piece)| matches!(piece, Piece::Tag(_)) == (n % 2 == 1)));
        jinja::trim(&mut pieces);
        assert_eq!(joined(&pieces).replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
        pieces.get(1).map(drop)
    },
};

const BUTANE: Harness = Harness {
    name: "butane",
    seeds: &[include_bytes!("tests/everything.bu"), b"storage: {files: [{path: /a, contents: {inline: b}}]}"],
    check: |input| {
        let text = utf8(input)?;
        check_butane(text, false).ok()?;
        let config = json::from_str::<Value>(&rendered("ignition", text)?);
        assert!(config.is_ok_and(|config| config["ignition"]["version"] == "3.3.0"));
        Some(())
    },
};

const CLOUD_CONFIG: Harness = Harness {
    name: "cloud-config",
    seeds: &[
        b"users:\n- &u {name: a, uid: 1e3, n: y}\n- *u\nb: |\n  c\n",
        b"hostname: {{ v1.local_hostname }}",
    ],
    check: |input| {
        let document = rendered("cloud-config", utf8(input)?)?;
        if !jinja::has_tags(&document) {
            let read = decode::values_with(&document, |_, value| value);
            assert!(read.is_ok_and(|read| read.len() == 1 && read[0]["runcmd"].is_array()), "{document}");
        }
        Some(())
    },
};

const WRITER: Harness = Harness {
    name: "yaml-writer",
    seeds: &[br#"{"a": ["no", 1e-9, " b\n\n", {"": {}}], "{{ c }}": "{% if d %}\"{% endif %}\u0085"}"#],
    check: |input| {
        let read = decode::values(utf8(input)?).ok()?;
        let value = read.first().filter(|value| value.is_array() || value.is_object())?;
        let written = yaml(value);
        assert_eq!(decode::values(&written), Ok(vec![value.clone()]), "{written}");
        Some(())
    },
};

fn rendered(format: &str, config: &str) -> Option<String> {
    let spec = json!({ "agentConfig": { "format": format, "additionalUserData": { "config": config } } });
    let node = Node { role: Role::Agent, version: "v1.30.8+rke2r1", spec: &spec, files: Vec::new() };
    String::from_utf8(render(&node).ok()?.value).ok()
}
