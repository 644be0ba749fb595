//! A harness for `fuzz/`.

use fleetwright_runtime::fuzzing::{Harness, parts};
use serde_json::json;

use super::annotations::{Annotations, PREFIX};

pub(crate) const HARNESSES: &[Harness] = &[Harness {
    name: "network-annotations",
    seeds: &[
        br#"from-world-to-ports@@[{"protocol":"UDP"},{"Port":80,"endPort":90}]"#,
        br#"from-all-a.b-allowed-ports@@[{"port":"http"}]"#,
        br#"namespace-selectors@@[{"matchExpressions":[{"key":"a","operator":"In","values":["b"]}]}]"#,
    ],
    check: |input| {
        let [name, text] = parts(input)?;
        let read = |text: &str| Annotations::read(&[(format!("{PREFIX}{name}"), text.to_owned())].into());
        let found = read(text);
        if !found.malformed.is_empty() {
            assert_eq!(Annotations { malformed: Vec::new(), ..found }, Annotations::default());
            return None;
        }
        assert!(found.groups.iter().all(|(_, port)| !port.port.is_null()));
        if let Some(ports) = &found.from_world {
            assert_eq!(read(&json!(ports).to_string()), found);
        }
        Some(())
    },
}];
