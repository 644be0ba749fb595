//! Manifests, and the values inside them.

use fleetwright_apply::{
    Manifest, decode, json, quantity,
    selector::{Labels, Selectors},
};
use fleetwright_runtime::{
    fuzzing::{Harness, utf8},
    selector::Selector,
};
use serde_json::{Value, json};

pub const HARNESSES: &[Harness] = &[MANIFESTS, YAML, JSON, BROTLI, QUANTITIES, SELECTORS];

const MANIFESTS: Harness = Harness {
    name: "manifests",
    seeds: &[
        b"---\napiVersion: v1\nkind: Secret\nmetadata: &m {name: a, labels: {b: ~}}\nstringData:\n  <<: *m\n...\n",
        br#"{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"a"},"n":[1.0,"\u00e9"]}]} null"#,
    ],
    check: |input| {
        let read = objects(input);
        for object in read.iter().flatten() {
            let required = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]];
            assert!(required.iter().all(|field| !json::text(field).is_empty()));
            assert!(json::entries(&object["metadata"]["labels"]).all(|(_, value)| value.is_string()));
            assert_eq!(Manifest::new(object.clone()).value()["metadata"]["name"], *required[2]);
            assert_eq!(objects(object.to_string().as_bytes()), [Ok(object.clone())]);
        }
        read.first()?.as_ref().ok().map(drop)
    },
};

fn objects(text: &[u8]) -> Vec<Result<Value, decode::DecodeError>> {
    let mut objects = Vec::new();
    decode::objects(text, |object| objects.push(object));
    objects
}

const YAML: Harness = Harness {
    name: "yaml",
    seeds: &[
        b"a: &a [0x1f, 0o7, -1_0.5e3, on, ~, s3:, !!binary eA==]\n? 1.5\n: >-\n  b\n\n  c\nd: *a # e\n",
        b"- \"it\\'s\\u00e9\"\r\n- !!timestamp 2030-01-01t00:00:00Z\r\n---\n{<<: [{a: 'b''c'}], ! c: !<d> e}",
    ],
    check: |input| {
        for value in decode::values(utf8(input)?).ok()? {
            assert!(depth(&value) <= decode::MAX_DEPTH);
            assert_eq!(json::from_str::<Value>(&value.to_string()).ok(), Some(value));
        }
        Some(())
    },
};

fn depth(value: &Value) -> usize {
    let children = json::items(value).iter().chain(json::entries(value).map(|(_, child)| child));
    usize::from(value.is_array() || value.is_object()) + children.map(depth).max().unwrap_or(0)
}

const JSON: Harness = Harness {
    name: "json",
    seeds: &[br#"{"a":[1,-0.5,true,null,"\"\\\u0024"],"$serde_json::private::RawValu":{"":1e2}}"#],
    check: |input| {
        let text = utf8(input)?;
        let value: Value = json::from_str(text).ok()?;
        let wrapped = format!(r#"{{"apiVersion":"v1","kind":"A","metadata":{{"name":"a"}},"v":{text}}}"#);
        // The decoder builds its own tree, so this also shows if serde_json has met the reserved key.
        match objects(wrapped.as_bytes()).remove(0) {
            Ok(object) => assert_eq!(with_floats(&object["v"]), with_floats(&value)),
            Err(error) => assert!(error.to_string().contains("nested more than"), "{error}"),
        }
        Some(())
    },
};

/// Like kubectl, the decoder does not keep 1 and 1.0 apart.
fn with_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(list) => list.iter().map(with_floats).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key.clone(), with_floats(value))).collect(),
        other => other.clone(),
    }
}

const BROTLI: Harness = Harness {
    name: "brotli",
    seeds: &[b"\x0b\x01\x80abc\x03"],
    check: |input| {
        let text = decode::decompress(input).ok()?;
        assert!(text.len() <= decode::MAX_TEXT_BYTES);
        assert!(decode::decompress(&input[..input.len() - 1]).is_err());
        Some(())
    },
};

const QUANTITIES: Harness = Harness {
    name: "quantities",
    seeds: &[b"1500m", b"-1.5Gi", b"1e3"],
    check: |input| {
        let text = utf8(input)?;
        let millis = quantity::millis(&text.into())?;
        assert!(text.contains(|c: char| c.is_ascii_digit()));
        // Beyond this, a float does not hold every thousandth.
        if millis.unsigned_abs() < 1 << 48 {
            assert_eq!(quantity::millis(&quantity::text(millis).into()), Some(millis));
        }
        Some(())
    },
};

const SELECTORS: Harness = Harness {
    name: "label-selectors",
    seeds: &[b"a in (1, b),!c,d.e/f==,g notin(h),a>0"],
    check: |input| {
        let text = utf8(input)?;
        let labels = json!({"a": "1", "d.e/f": ""});
        let matches = |text: &str| Selector::parse(text).map(|selector| selector.matches(&labels));
        // As one key and one value, against kube's reading of the same selector.
        let (key, value) = text.split_once(' ').unwrap_or((text, ""));
        let written = json!([{"matchExpressions": [{"key": key, "operator": "NotIn", "values": [value]}]}]);
        if let Ok(selectors) = Selectors::read(&written) {
            let labels: Labels = serde_json::from_value(labels.clone()).ok()?;
            assert_eq!(matches(&format!("{key} notin ({value})")), Some(selectors.any_matches(&labels)));
        }
        let is_match = matches(text)?;
        assert!(text.trim().is_empty() || matches(&format!("{text},a")) == Some(is_match));
        is_match.then_some(())
    },
};
