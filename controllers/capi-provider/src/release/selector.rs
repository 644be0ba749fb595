//! Releases that the user keeps in ConfigMaps, one for each version.

use fleetwright_apply::json::{entries, items, label, text};
use fleetwright_runtime::text::one_line;
use semver::Version;
use serde_json::Value;

use super::{FETCH_ERROR, cache, invalid, version};
use crate::provider::Fault;

pub(super) const VERSION_LABEL: &str = "provider.cluster.x-k8s.io/version";

/// A LabelSelector as the API server reads it in a query. It never matches our downloads.
pub(super) fn query(selector: &Value) -> Result<String, Fault> {
    let word = |word: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
        let refuse = || invalid(format!("fetchConfig.selector: no label can hold {:?}", one_line(word, 100)));
        word.bytes().all(is_allowed).then(|| word.to_owned()).ok_or_else(refuse)
    };
    let mut terms = Vec::new();
    for (key, value) in entries(&selector["matchLabels"]) {
        terms.push(format!("{}={}", word(key)?, word(text(value))?));
    }
    for expression in items(&selector["matchExpressions"]) {
        let key = word(text(&expression["key"]))?;
        let values: Vec<_> =
            items(&expression["values"]).iter().map(|it| word(text(it))).collect::<Result<_, _>>()?;
        terms.push(match (text(&expression["operator"]), values.is_empty()) {
            ("In", false) => format!("{key} in ({})", values.join(",")),
            ("NotIn", false) => format!("{key} notin ({})", values.join(",")),
            ("Exists", true) => key,
            ("DoesNotExist", true) => format!("!{key}"),
            _ => {
                let rule = "In or NotIn with values, or Exists or DoesNotExist without";
                return Err(invalid(format!(
                    "fetchConfig.selector: the operator for {key:?} must be {rule}"
                )));
            }
        });
    }
    terms.push(format!("!{}", cache::OWNER_LABEL));
    Ok(terms.join(","))
}

/// The one of `matches` that has the version, or else the highest.
pub(super) fn choose<'a>(
    matches: &'a [Value],
    wanted: Option<&Version>,
) -> Result<(Version, &'a Value), Fault> {
    let fault = |message: String| Fault::new(FETCH_ERROR, message);
    let releases: Vec<(Version, &Value)> =
        matches.iter().filter_map(|it| Some((version_of(it)?, it))).collect();
    let Some(highest) = releases.iter().map(|(version, _)| version).max() else {
        return Err(fault(match matches.first().map(name) {
            None => "fetchConfig.selector matches no ConfigMap in this namespace".to_owned(),
            Some(name) => format!(
                "ConfigMap {name} matches fetchConfig.selector, but neither its label {VERSION_LABEL} nor, \
                 without that, its name is a version such as v1.2.3"
            ),
        }));
    };
    let version = wanted.unwrap_or(highest);
    let mut found: Vec<&Value> = releases.iter().filter(|it| it.0 == *version).map(|it| it.1).collect();
    // The operator's downloads have the labels that users give their own ConfigMaps.
    if !found.iter().all(|it| cache::is_from_operator(it)) {
        found.retain(|it| !cache::is_from_operator(it));
    }
    match found[..] {
        [only] => Ok((version.clone(), only)),
        [one, other, ..] => Err(fault(format!(
            "ConfigMaps {} and {} both match fetchConfig.selector and hold v{version}; narrow the selector",
            name(one),
            name(other)
        ))),
        [] => {
            let versions: Vec<_> = releases.iter().map(|(version, _)| format!("v{version}")).collect();
            let versions = one_line(&versions.join(", "), 300);
            Err(fault(format!(
                "no ConfigMap that fetchConfig.selector matches holds v{version}; they hold {versions}"
            )))
        }
    }
}

pub(super) fn version_of(config_map: &Value) -> Option<Version> {
    version::parse(
        Some(label(config_map, VERSION_LABEL)).filter(|it| !it.is_empty()).unwrap_or(name(config_map)),
    )
}

pub(super) fn name(config_map: &Value) -> &str {
    text(&config_map["metadata"]["name"])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_becomes_a_query_that_says_no_more_than_it() {
        let expressions = json!([
            {"key": "b", "operator": "In", "values": ["1", "2"]},
            {"key": "c", "operator": "NotIn", "values": ["3"]},
            {"key": "d", "operator": "Exists"},
            {"key": "e", "operator": "DoesNotExist"},
        ]);
        assert_eq!(
            query(&json!({"matchLabels": {"x.io/a": ""}, "matchExpressions": expressions})).unwrap(),
            "x.io/a=,b in (1,2),c notin (3),d,!e,!fleetwright.dev/download-of"
        );
        for selector in [
            json!({"matchLabels": {"a": "1,b"}}),
            json!({"matchExpressions": [{"key": "a", "operator": "In"}]}),
            json!({"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}),
        ] {
            assert_eq!(query(&selector).unwrap_err().reason, "FetchConfigValidationError", "{selector}");
        }
    }

    #[test]
    fn exactly_one_config_map_must_hold_the_version() {
        let labelled =
            |name, version| json!({"metadata": {"name": name, "labels": {VERSION_LABEL: version}}});
        let mut download = labelled("download", "v1.9.0");
        download["metadata"]["labels"][cache::OPERATOR_LABEL] = "true".into();
        let matches = [
            labelled("notes", ""),
            labelled("v1.10.0", ""),
            labelled("v9.0.0", "1.9.0"),
            download,
            labelled("a", "v1.0.0"),
            labelled("b", "v1.0.0"),
        ];
        let chosen = |matches, wanted| {
            choose(matches, version::parse(wanted).as_ref())
                .map_or_else(|it| it.message, |it| name(it.1).into())
        };
        assert_eq!(chosen(&matches, ""), "v1.10.0");
        assert_eq!(chosen(&matches, "v1.9.0"), "v9.0.0");
        assert!(chosen(&matches, "v1.0.0").contains("a and b both"));
        assert!(chosen(&matches, "v2.0.0").contains("they hold v1.10.0, v1.9.0"));
        assert!(chosen(&matches[..1], "").contains("ConfigMap notes"));
        assert!(chosen(&[], "").contains("matches no ConfigMap"));
    }
}
