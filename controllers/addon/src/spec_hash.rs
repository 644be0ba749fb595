//! The hash by which a config's content is known. It is a stored format: agents and other
//! controllers compute the same one, from JSON as Go writes it.

use aws_lc_rs::digest::{SHA256, digest};
use fleetwright_apply::json;
use fleetwright_runtime::text::hex;
use serde_json::Value;

pub(crate) fn spec_hash(object: &Value) -> String {
    let content = json::entries(object)
        .filter(|(key, _)| !["apiVersion", "kind", "metadata", "status"].contains(&key.as_str()));
    let mut text = String::new();
    write_map(content, &mut text);
    hex(digest(&SHA256, text.as_bytes()))
}

/// The entries come sorted by key.
fn write_map<'a>(entries: impl Iterator<Item = (&'a String, &'a Value)>, text: &mut String) {
    text.push('{');
    for (index, (key, value)) in entries.enumerate() {
        text.extend((index > 0).then_some(','));
        write_string(key, text);
        text.push(':');
        write(value, text);
    }
    text.push('}');
}

fn write(value: &Value, text: &mut String) {
    match value {
        Value::Object(map) => write_map(map.iter(), text),
        Value::Array(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.extend((index > 0).then_some(','));
                write(item, text);
            }
            text.push(']');
        }
        Value::String(string) => write_string(string, text),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            // Go uses an exponent only outside this range, and signs it.
            Some(float) if float == 0.0 || (1e-6..1e21).contains(&float.abs()) => {
                text.push_str(&float.to_string())
            }
            Some(float) => text.push_str(&format!("{float:e}").replace('e', "e+").replace("+-", "-")),
            None => text.push_str(&number.to_string()),
        },
        Value::Null | Value::Bool(_) => text.push_str(&value.to_string()),
    }
}

fn write_string(string: &str, text: &mut String) {
    for character in Value::from(string).to_string().chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                text.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            _ => text.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_hash_is_the_one_that_other_controllers_compute_whatever_the_metadata() {
        let namespace = "open-cluster-management-agent-addon";
        let plain = json!({"kind": "K", "metadata": {"name": "any"}, "status": {}, "spec": {
            "proxyConfig": {}, "customizedVariables": [{"value": "test", "name": "test"}], "agentInstallNamespace": namespace,
        }});
        assert_eq!(spec_hash(&plain), "ea4e6089e8b2f584c1cd8b86e16a15df3186b30744f433ede7436091c93a4cc7");
        let escaped = json!({"spec": {"agentInstallNamespace": namespace, "customizedVariables": [{"name": "Q", "value": "a<b&é"}]}});
        assert_eq!(spec_hash(&escaped), "4bbf904d54ac818c9a42dd57422e4457a59079ca56074e8bd279b8be957817a2");
    }

    #[test]
    fn numbers_are_written_as_go_writes_them() {
        let mut text = String::new();
        write(&json!([1, 2.0, 0.5, 1e20, 1e21, 0.000001, 1.5e-7]), &mut text);
        assert_eq!(text, "[1,2,0.5,100000000000000000000,1e+21,0.000001,1.5e-7]");
    }
}
