//! Reads and edits the current user and cluster of a kubeconfig, and keeps all its other fields.
//!
//! It is only data here: nothing connects with it. No error quotes it.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_apply::{decode, json};
use serde_json::Value;

const AUTHORITY: &str = "certificate-authority-data";

pub(super) struct Kubeconfig {
    tree: Value,
    is_json: bool,
}

impl Kubeconfig {
    pub(super) fn read(stored: &[u8]) -> Result<Self, String> {
        if let Ok(tree) = json::from_slice(stored) {
            return Ok(Self { tree, is_json: true });
        }
        let text = str::from_utf8(stored).map_err(|_| "it is not UTF-8 text")?;
        let documents =
            decode::values(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
        let [tree] = <[Value; 1]>::try_from(documents).map_err(|_| "it must be one YAML document")?;
        Ok(Self { tree, is_json: false })
    }

    /// Empty if there is none.
    pub(super) fn token(&self) -> Result<&str, String> {
        Ok(json::text(&self.tree["users"][self.current("user")?]["user"]["token"]))
    }

    pub(super) fn trusts(&self, authority: &str) -> Result<bool, String> {
        let cluster = &self.tree["clusters"][self.current("cluster")?]["cluster"];
        Ok(cluster[AUTHORITY] == BASE64_STANDARD.encode(authority))
    }

    pub(super) fn set_token(&mut self, token: &str) -> Result<(), String> {
        self.set("user", "token", &token.into())
    }

    pub(super) fn set_authority(&mut self, authority: &str) -> Result<(), String> {
        // Clients refuse a cluster that has both.
        self.set("cluster", "certificate-authority", &Value::Null)?;
        self.set("cluster", AUTHORITY, &BASE64_STANDARD.encode(authority).into())
    }

    /// In the format that it came in, unless kubectl would read that YAML differently.
    pub(super) fn text(&self) -> String {
        let is_faithful = |yaml: &String| decode::values(yaml).is_ok_and(|read| read == [self.tree.clone()]);
        let yaml = (!self.is_json).then(|| serde_saphyr::to_string(&self.tree).ok()).flatten();
        yaml.filter(is_faithful).unwrap_or_else(|| format!("{:#}\n", self.tree))
    }

    /// Where the current context's `user` or `cluster` is in its list.
    fn current(&self, part: &str) -> Result<usize, String> {
        let position = |list: &str, name: &Value| {
            json::items(&self.tree[list]).iter().position(|it| json::text(&it["name"]) == json::text(name))
        };
        let context = position("contexts", &self.tree["current-context"])
            .ok_or("its current-context names none of its contexts")?;
        let list = format!("{part}s");
        let is_editable =
            |entry: &Value| entry.is_object() && (entry[part].is_object() || entry[part].is_null());
        position(&list, &self.tree["contexts"][context]["context"][part])
            .filter(|index| is_editable(&self.tree[&list][*index]))
            .ok_or_else(|| format!("its current context names none of its {list}"))
    }

    fn set(&mut self, part: &str, field: &str, value: &Value) -> Result<(), String> {
        let index = self.current(part)?;
        if let Some(entry) = json::items_mut(&mut self.tree, &[&format!("{part}s")]).get_mut(index) {
            json::set(entry, &[part, field], value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HEAD: &str = "current-context: a\ncontexts: [{name: a, context: {user: u}}]\n";

    fn with_token(text: &str) -> Result<String, String> {
        let mut config = Kubeconfig::read(text.as_bytes())?;
        config.set_token("new")?;
        Ok(config.text())
    }

    #[test]
    fn strings_that_look_like_other_types_stay_strings() {
        for odd in ["yes", "n", "0123", "1e3", "1_000", "~", "", "2030-01-01", "a: b\n c ", "<<"] {
            let text = format!("{HEAD}users: [{{name: u}}]\nfuture: {}", json!({ "odd": odd }));
            let written = decode::values(&with_token(&text).unwrap()).unwrap().remove(0);
            assert_eq!(written["future"], json!({ "odd": odd }));
            assert_eq!(written["users"], json!([{"name": "u", "user": {"token": "new"}}]));
        }
    }

    #[test]
    fn yaml_stays_yaml_and_json_stays_json() {
        let yaml = format!("{HEAD}users: [{{name: u, user: {{token: old}}}}]");
        assert!(with_token(&yaml).unwrap().contains("token: new\n"));
        let json = decode::values(&yaml).unwrap()[0].to_string();
        assert!(with_token(&json).unwrap().contains(r#""token": "new""#));
    }

    #[test]
    fn a_kubeconfig_without_a_place_for_the_token_is_refused_and_not_quoted() {
        let users =
            ["[]", "[{name: hush}]", "[{name: u, user: hush}]", "hush", "[hush", "[{name: u}]\n---\nhush"];
        let texts = users.map(|users| format!("{HEAD}users: {users}"));
        for text in texts.iter().map(String::as_str).chain(["", "hush", "7", "[]", "{}"]) {
            let message = with_token(text).unwrap_err();
            assert!(!message.contains("hush"), "{message}");
        }
    }
}
