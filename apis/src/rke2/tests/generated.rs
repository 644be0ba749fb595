//! Properties of objects that are generated from the schemas.

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 150;
const TIMEOUTS: [&str; 5] = ["0s", "2m", "2m0s", "1.5s", "1h30m"];

/// `density` is the chance of each field, in percent.
fn generate(schema: &Value, density: u8, rng: &mut Rng) -> Value {
    let word = |rng: &mut Rng| ["a", "b", "c", "\"é\n"][rng.usize(..4)];
    if let Some(values) = schema["enum"].as_array() {
        return rng.choice(Vec::from_iter(values.iter().filter(|value| *value != ""))).unwrap().clone();
    }
    match schema["type"].as_str() {
        Some("object") if schema["additionalProperties"].is_null() => {
            let fields = entries(&schema["properties"]).filter_map(|(name, field)| {
                let is_set = rng.u8(..100) < density || !field["default"].is_null();
                is_set.then(|| (name, generate(field, density, rng)))
            });
            fields.collect()
        }
        Some("object") => json!({word(rng): generate(&schema["additionalProperties"], density, rng)}),
        Some("array") => (0..rng.u8(1..4)).map(|_| generate(&schema["items"], density, rng)).collect(),
        Some("boolean") => rng.bool().into(),
        Some("string") if schema["pattern"] == schema::DURATION => rng.choice(TIMEOUTS).into(),
        Some("string") => word(rng).into(),
        _ => rng.u8(..4).into(),
    }
}

fn sample(kind: Kind, version: Version, density: u8, rng: &mut Rng) -> Value {
    let mut sample = object(kind, version, Value::Null);
    for (part, schema) in
        entries(&schema::of(kind, version)["properties"]).filter(|(part, _)| *part != "metadata")
    {
        put(&mut sample, part, generate(schema, density, rng));
    }
    let Some(spec) = fields::get_mut(&mut sample, kind.spec_path()).filter(|_| version < V1Beta2) else {
        return sample;
    };
    // Two homes that disagree, and a foreign namespace, do not come back. Other tests have those.
    for field in ["infrastructureRef", "nodeDrainTimeout"] {
        let homes = [field.to_owned(), format!("machineTemplate.{field}")];
        if homes.iter().all(|home| !get(spec, home).is_null()) {
            take(spec, &homes[rng.usize(..2)]);
        }
    }
    for home in ["infrastructureRef", "machineTemplate.infrastructureRef"] {
        if !get(spec, home).is_null() {
            let reference =
                with(&old_reference(["a", "b"][rng.usize(..2)]), "namespace", rng.bool().then_some("fleet"));
            put(spec, home, with(&reference, "kind", ["BoxTemplate", "Unheard"][rng.usize(..2)]));
        }
    }
    sample
}

fn for_all(property: impl Fn(Kind, &mut dyn FnMut(Version) -> Value, &str)) {
    for (kind, seed) in Kind::ALL.into_iter().flat_map(|kind| (0..SEEDS).map(move |seed| (kind, seed))) {
        let mut rng = Rng::with_seed(seed);
        let density = rng.u8(15..=90);
        property(
            kind,
            &mut |version| sample(kind, version, density, &mut rng),
            &format!("{kind:?}, seed {seed}"),
        );
    }
}

/// Every value that is no object or list, by its path.
fn leaves(path: &str, value: &Value) -> Vec<(String, Value)> {
    match value {
        Value::Object(_) => {
            entries(value).flat_map(|(name, it)| leaves(&format!("{path}/{name}"), it)).collect()
        }
        Value::Array(_) => {
            items(value).enumerate().flat_map(|(at, it)| leaves(&format!("{path}/{at}"), it)).collect()
        }
        leaf => vec![(path.to_owned(), leaf.clone())],
    }
}

#[track_caller]
fn assert_says_all_of(said: &Value, shown: &Value, case: &str) {
    for (path, leaf) in leaves("", said) {
        assert_eq!(shown.pointer(&path), Some(&leaf), "{path} of {case}");
    }
}

#[test]
fn v1beta2_comes_back_whole_from_any_way_through_the_older_versions() {
    for_all(|_, sample, case| {
        let new = sample(V1Beta2);
        for way in [&[V1Alpha1][..], &[V1Beta1], &[V1Alpha1, V1Beta1], &[V1Beta1, V1Alpha1]] {
            let old = way.iter().fold(new.clone(), |object, version| to(*version, &object));
            assert_eq!(to(V1Beta2, &old), new, "{case} through {way:?}");
        }
    });
}

#[test]
fn an_older_version_comes_back_with_all_that_it_said_and_a_second_trip_changes_nothing() {
    for_all(|_, sample, case| {
        for (version, other) in [(V1Alpha1, V1Beta1), (V1Beta1, V1Alpha1)] {
            let old = sample(version);
            for far in [V1Beta2, other] {
                let back = to(version, &to(far, &old));
                assert_says_all_of(&old, &back, case);
                let again = to(version, &to(far, &back));
                assert_eq!([&again["spec"], &again["status"]], [&back["spec"], &back["status"]], "{case}");
            }
        }
    });
}

#[test]
fn whatever_is_written_over_an_older_view_reads_back() {
    for_all(|_, sample, case| {
        let new = sample(V1Beta2);
        for version in [V1Alpha1, V1Beta1] {
            let written = sample(version)["spec"].take();
            let edited = with(&to(version, &new), "spec", written.clone());
            // As in a manifest that the schema admits.
            let has_source =
                |file: &Value| file["contentFrom"].is_null() || !fields::is_blank(&file["contentFrom"]);
            if items(&get(&edited, Kind::of(&new).unwrap().spec_path())["files"]).all(has_source) {
                assert_says_all_of(&written, &to(version, &to(V1Beta2, &edited))["spec"], case);
            }
        }
    });
}

#[test]
fn every_field_of_v1alpha1_reaches_the_spec_that_the_controllers_read() {
    for kind in [Kind::ControlPlane, Kind::Config, Kind::ConfigTemplate] {
        let mut old = sample(kind, V1Alpha1, 100, &mut Rng::with_seed(0));
        let new = to(V1Beta2, &old);
        if kind == Kind::ControlPlane {
            assert_eq!(new["spec"]["version"], take(&mut old, "spec.agentConfig.version"));
            assert_eq!(get(&new, REFERENCE)["name"], take(&mut old, "spec.infrastructureRef")["name"]);
            assert!(get(&new, DRAIN).is_i64() && take(&mut old, "spec.nodeDrainTimeout").is_string());
        }
        assert_says_all_of(&old["spec"], &new["spec"], kind.name());
    }
}

#[test]
fn no_content_makes_conversion_defaulting_or_validation_fail() {
    let junk =
        [json!(null), json!(-1), json!("-"), json!([7]), json!({"": {}}), json!(u64::MAX), json!(i64::MIN)];
    for (seed, kind) in (0..4 * SEEDS).zip(Kind::ALL.into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let from = rng.choice(Version::ALL).unwrap();
        let mut damaged = to(from, &sample(kind, V1Beta2, 60, &mut rng));
        let mut paths = leaves("", &damaged);
        paths.retain(|(path, _)| !["/kind", "/apiVersion"].contains(&path.as_str()));
        for _ in 0..8 {
            let steps: Vec<_> = paths[rng.usize(..paths.len())].0.split('/').collect();
            if let Some(field) = damaged.pointer_mut(&steps[..rng.usize(2..=steps.len())].join("/")) {
                *field = rng.choice(&junk).unwrap().clone();
            }
        }
        for version in Version::ALL {
            assert_eq!(to(version, &damaged)["apiVersion"], kind.api_version(version), "seed {seed}");
        }
        set_defaults(&mut damaged);
        assert_eq!(validate(&damaged, Some(&damaged)), Findings::default(), "seed {seed}");
    }
}
