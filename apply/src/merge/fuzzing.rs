//! A harness for `fuzz/`.

use fleetwright_runtime::fuzzing::{Harness, parts};
use serde_json::{Value, json};

use super::Pointer;
use crate::json;

/// The annotation that lists the fields to ignore.
pub const POINTERS: Harness = Harness {
    name: "ignored-fields",
    seeds: &[
        br#"/a/b~1c@@{"a":{"b/c":1}}@@{"a":{"b/c":2}}"#,
        br#"/a/*/b, /c/1@@{"a":[{"name":"n","b":1}],"c":[1]}@@{"a":[{"name":"n","b":2}],"c":[2,3]}"#,
    ],
    check: |input| {
        let [text, manifest, live] = parts(input)?;
        let pointers = Pointer::parse_list(text).ok()?;
        let (mut merged, live): (Value, Value) = (json::from_str(manifest).ok()?, json::from_str(live).ok()?);
        let parent = text.rsplit_once('/')?.0;
        let is_plain = !input.iter().any(|byte| b"*[".contains(byte)) && !text.contains("stringData");
        let has_parents = [&merged, &live].iter().all(|it| it.pointer(parent).is_some_and(Value::is_object));
        pointers.iter().for_each(|pointer| pointer.keep(&mut merged, &live));
        if is_plain && has_parents && Pointer::parse_list(&json!([text]).to_string()) == Ok(pointers) {
            assert_eq!(json!(merged.pointer(text)), json!(live.pointer(text)));
        }
        Some(())
    },
};
