//! Generated pods, with fields that we do not know and fields of the wrong type.

use std::cell::Cell;

use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

type Json = BoxedStrategy<Value>;

fn one_of(texts: &'static [&'static str]) -> Json {
    select(texts).prop_map(Value::from).boxed()
}

fn sometimes_malformed(usual: Json) -> Json {
    prop_oneof![20 => usual, 1 => select(vec![Value::Null, json!(7), json!("text"), json!([]), json!({})])]
        .boxed()
}

fn list(item: Json) -> Json {
    sometimes_malformed(vec(item, 0..3).prop_map(Value::from).boxed())
}

fn map<const N: usize>(fields: [(&'static str, Json); N]) -> Json {
    let unknown = ("fromTheFuture", Just(json!({ "a/b~c": [1.5, null] })).boxed());
    let field = |(key, value): (&'static str, Json)| option::weighted(0.8, (Just(key), value));
    let fields: Vec<_> = fields.into_iter().chain([unknown]).map(field).collect();
    sometimes_malformed(fields.prop_map(|fields| fields.into_iter().flatten().collect()).boxed())
}

pub(crate) fn pods() -> Json {
    let labels = || map([("pod-template-hash", one_of(&["abc", ""])), ("app", one_of(&["web"]))]);
    let keys = || one_of(&["pod-template-hash", "app"]);
    let paths = one_of(&["/data", "/var/run/secrets/kubernetes.io/serviceaccount"]);
    let containers = list(map([
        ("env", list(map([("name", one_of(&["HOME", "KUBERNETES_SERVICE_HOST"]))]))),
        ("volumeMounts", list(map([("mountPath", paths)]))),
    ]));
    let expressions = list(map([("key", keys()), ("operator", one_of(&["In", "Exists"]))]));
    let selector = map([("matchLabels", labels()), ("matchExpressions", expressions)]);
    let profile = map([("type", one_of(&["Unconfined", "Localhost"]))]);
    let spec = map([
        ("automountServiceAccountToken", any::<bool>().prop_map(Value::from).boxed()),
        ("containers", containers.clone()),
        ("initContainers", containers),
        ("volumes", list(map([("name", one_of(&["data", "kube-api-access-x"]))]))),
        ("securityContext", map([("seccompProfile", profile)])),
        (
            "topologySpreadConstraints",
            list(map([("labelSelector", selector), ("matchLabelKeys", list(keys()))])),
        ),
    ]);
    map([("metadata", map([("labels", labels())])), ("spec", spec)])
}

/// Whether all of `before` is in its place in `after`, apart from the fields that `may_shrink`.
fn is_kept(before: &Value, after: &Value, may_shrink: &[&str]) -> bool {
    match (before, after) {
        (Value::Null, _) => true,
        (Value::Object(before), Value::Object(after)) => before.iter().all(|(key, before)| {
            after
                .get(key)
                .is_some_and(|after| may_shrink.contains(&&**key) || is_kept(before, after, may_shrink))
        }),
        (Value::Array(before), Value::Array(after)) => {
            before.len() <= after.len() && before.iter().zip(after).all(|(a, b)| is_kept(a, b, may_shrink))
        }
        _ => before == after,
    }
}

pub(crate) fn assert_only_adds_once(mutate: impl Fn(Value) -> Value, may_shrink: &[&str]) {
    let config =
        Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let changed = Cell::new(0);
    let check = |pod: Value| {
        let once = mutate(pod.clone());
        changed.set(changed.get() + usize::from(once != pod));
        prop_assert!(is_kept(&pod, &once, may_shrink), "it became {once}");
        prop_assert_eq!(mutate(once.clone()), once);
        Ok(())
    };
    TestRunner::new(config).run(&pods(), check).unwrap();
    assert!(changed.get() >= 20, "only {} pods were changed", changed.get());
}
